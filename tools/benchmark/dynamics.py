"""Ropes that swing from a moving anchor, and the same as Blender's cloth."""

from typing import Any

import bpy
import numpy as np
import scenes

import stretcher

LENGTH, SPAN = 2.0, 1.6


def _ends(index: int, frames: int) -> tuple[Any, Any]:
    anchor, target = scenes.link(f"Anchor {index}", None), scenes.link(f"Target {index}", None)
    target.location = SPAN, 2.0 * index, 2.0
    for step, frame in enumerate(range(1, frames + 24, 24)):
        anchor.location = 0.3 * (step % 2), 2.0 * index + 0.6 * (step % 3 == 1), 2.0
        anchor.keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_set(1)
    return anchor, target


def swinging(count: int, segments: int = 24, frames: int = 250) -> list[tuple[Any, Any]]:
    """Replace the open file with ropes that are not simulated yet. Return each with its target."""
    scenes.empty_file()
    stretcher.register()
    bpy.context.scene.frame_end = frames
    pairs = [_ends(index, frames) for index in range(count)]
    return [(stretcher.add_rope(anchor, target, length=LENGTH, segments=segments), target) for anchor, target in pairs]


def as_cloth(count: int, segments: int = 24, frames: int = 250) -> list[Any]:
    """Each is a line of edges with the rope's shape, whose ends are pinned to hooks.

    It takes 240 steps a second too.
    """
    lines = []
    for rope, target in swinging(count, segments, frames):
        mesh = bpy.data.meshes.new("Line")
        points = [rope.matrix_world @ bone.head for bone in rope.pose.bones]
        mesh.from_pydata(points, [(index, index + 1) for index in range(segments)], [])
        line = scenes.link("Line", mesh)
        line.vertex_groups.new(name="Pins").add([0, segments], 1.0, "REPLACE")
        for index, end in ((0, rope.parent), (segments, target)):
            hook = line.modifiers.new("Hook", "HOOK")
            hook.object, hook.falloff_type = end, "NONE"
            hook.vertex_indices_set([index])
        cloth = line.modifiers.new("Cloth", "CLOTH")
        cloth.point_cache.frame_end = frames
        settings = cloth.settings
        settings.vertex_group_mass, settings.quality, settings.mass = "Pins", 10, 1.0 / segments
        settings.tension_stiffness = settings.compression_stiffness = 10_000.0
        settings.bending_stiffness, settings.air_damping = 0.0, 1.0 / segments
        bpy.data.batch_remove([*rope.children, rope])
        lines.append(line)
    stretcher.unregister()
    return lines


def length_of(thing: Any) -> float:
    shown = thing.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = [bone.head[:] for bone in shown.pose.bones] if shown.pose else [item.co[:] for item in shown.data.vertices]
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())
