"""Ropes, and measurements of them that use nothing but Blender."""

import bpy
import numpy as np

import stretcher
from support.scenes import empty, go, mover, select

TIMES = np.arange(1, 24, 0.237)


def hanging(target=(2, 0, 0), **options):
    """A rope 3 m long, from the origin."""
    return stretcher.add_rope(empty("Anchor"), empty("Target", target), length=3, **options)


def leash(**options):
    """A rope 5 m long, which is slack, then taut, then slack."""
    return stretcher.add_rope(empty("Anchor"), mover(), length=5, thickness=0.05, **options)


def joints(rope):
    shown = rope.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([(shown.matrix_world @ bone.head)[:] for bone in shown.pose.bones])


def skin(rope):
    return next(child for child in rope.children if child.type == "MESH")


def add_bones(rope, bones):
    """`bones` gives each new bone's head, tail, parent and children."""
    select(rope)
    bpy.ops.object.mode_set(mode="EDIT")
    present = rope.data.edit_bones
    for name, (head, tail, parent, children) in bones.items():
        children = present.keys() if children == "all" else children
        bone = present.new(name)
        bone.head, bone.tail, bone.parent = head, tail, parent and present[parent]
        for child in children:
            present[child].parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")


def drawn(rope):
    """Return the vertices of the rope's mesh in the world."""
    shown = skin(rope).evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = np.empty(3 * len(shown.data.vertices), dtype=np.float32)
    shown.data.vertices.foreach_get("co", points)
    matrix = np.array(shown.matrix_world)
    return points.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]


def played(rope, times=TIMES):
    return np.array([go(time) or drawn(rope) for time in times])


def wheel(location, name="Wheel"):
    """An empty whose Z axis is along Y."""
    thing = empty(name, location)
    thing.rotation_euler.x = -np.pi / 2
    return thing


def well(segments=96):
    """A rope 3 m long, from a hand over a wheel of radius 0.2. Return it and the hand."""
    hand = empty("Hand", (-0.2, 0, 1))
    rope = stretcher.add_rope(hand, None, length=3, segments=segments)
    stretcher.add_guide(rope, wheel((0, 0, 2)), radius=0.2)
    return rope, hand


def arc_length(points):
    return np.linalg.norm(np.diff(points, axis=-2), axis=-1).sum(axis=-1)


def distance_to(points, point):
    """Return how far a point is from the line through some others."""
    starts, steps = points[:-1], np.diff(points, axis=0)
    along = np.clip(((point - starts) * steps).sum(axis=1) / np.maximum((steps**2).sum(axis=1), 1e-30), 0, 1)
    return np.linalg.norm(starts + along[:, None] * steps - point, axis=1).min()


def joints_at(rope, times):
    return np.array([go(time) or joints(rope) for time in times])
