"""Scenes for simulated ropes: 2 long, with a radius of 0.01, from (0, 0, 2)."""

import bpy
import numpy as np

import stretcher
from support.ropes import joints_at
from support.scenes import empty, key

START, RADIUS = (0, 0, 2), 0.01


def rope_to(end, segments=24, *, frames=48, start=START, **settings):
    bpy.context.scene.frame_end = frames
    target = None if end is None else empty("Target", end)
    return stretcher.add_rope(
        empty("Anchor", start), target, length=2, segments=segments, thickness=2 * RADIUS, **settings
    )


def ease(thing, first, last, to):
    """Move by a smoothstep, which is what Blender's own handles give between two keys."""
    return key(thing, "location", {first: thing.location[:], last: to})


def motion(rope, step=1.0):
    """Simulate, and return the joints as Blender shows them."""
    assert stretcher.simulate().ok
    return joints_at(rope, np.arange(1, bpy.context.scene.frame_end + 0.001, step))


def collide(rope, *things):
    rope.stretcher.colliders = bpy.data.collections.new("Colliders")
    for thing in things:
        rope.stretcher.colliders.objects.link(thing)
    return rope


def box(centre, half):
    bpy.ops.mesh.primitive_cube_add(location=centre, scale=half)
    return bpy.context.object


def cylinder(centre, radius):
    """Along Y."""
    bpy.ops.mesh.primitive_cylinder_add(vertices=256, radius=radius, location=centre, rotation=(np.pi / 2, 0, 0))
    return bpy.context.object


def along(points, count=20):
    """Return many points on each segment."""
    shares = np.linspace(0, 1, count)[:, None]
    return points[..., :-1, None, :] * (1 - shares) + points[..., 1:, None, :] * shares


def depth_in_box(points, centre, half):
    over = np.abs(along(points) - centre) - half
    return RADIUS - (np.linalg.norm(np.maximum(over, 0), axis=-1) + np.minimum(over.max(axis=-1), 0)).min()


def depth_in_cylinder(points, centre, radius):
    return RADIUS + radius - np.linalg.norm((along(points) - centre)[..., [0, 2]], axis=-1).min()
