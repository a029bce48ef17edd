"""The scenes that both tools are given."""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

import stretcher


def tethers(count: int, frames: int, *, ours: bool, others: int = 0, heavy: bool = False, reach: float = 2.0) -> None:
    """Replace the open file with bands, each stretched to a keyed target of its own that strays by up to `reach`."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene, random = bpy.context.scene, np.random.default_rng(1)
    scene.frame_end = frames
    mesh = bpy.data.meshes.new("Band")
    mesh.from_pydata([(x, y, 0) for x, y in ((-0.1, 0), (0.1, 0), (0.1, 2), (-0.1, 2))], [], [(0, 1, 2, 3)])
    (stretcher.register if ours else stretcher.unregister)()
    for index in range(count):
        target, band = _link(f"Target {index}", None), _link(f"Band {index}", mesh)
        band.location.x = index % 100
        for frame in (*range(1, frames, 125), frames):
            target.location = band.location + Vector((0, 4, 0)) + Vector(random.uniform(-reach, reach, 3))
            target.keyframe_insert("location", frame=frame)
        if ours:
            settings = band.stretcher
            settings.axis, settings.width_mode, settings.resting_length = "Y", "VOLUME", 2.0
            settings.target, settings.enabled = target, True
        else:
            constraint = band.constraints.new("STRETCH_TO")
            constraint.target, constraint.rest_length = target, 2.0
    for index in range(others):
        _link(f"Other {index}", mesh)
    if heavy:
        bpy.ops.mesh.primitive_grid_add(x_subdivisions=1000, y_subdivisions=1000)
        bpy.context.object.modifiers.new("Wave", "WAVE")
    scene.frame_set(1)


def _link(name: str, data: Any) -> Any:
    made = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(made)
    return made


def bands() -> list[Any]:
    return [item for item in bpy.data.objects if item.name.startswith("Band")]


def worst_gap(times: tuple[float, ...]) -> float:
    pairs = [(band, bpy.data.objects[band.name.replace("Band", "Target")]) for band in bands()]
    gaps = []
    for time in times:
        bpy.context.scene.frame_set(math.floor(time), subframe=time % 1)
        gaps += [(band.matrix_world @ Vector((0, 2, 0)) - target.location).length for band, target in pairs]
    return max(gaps)
