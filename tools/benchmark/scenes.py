"""The scenes that both tools are given."""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

import stretcher

PAIRS: list[tuple[Any, Any]] = []
"""Each band of the open file, with its target."""


def tethers(count: int, frames: int, *, ours: bool, others: int = 0, heavy: bool = False, reach: float = 2.0) -> None:
    """Replace the open file with bands, each stretched to a target of its own."""
    pairs = bare_bands(count, frames, reach, ours=ours)
    for band, target in pairs:
        stretch(band, target, 2.0, ours=ours)
    for index in range(others):
        link(f"Other {index}", pairs[0][0].data)
    if heavy:
        bpy.ops.mesh.primitive_grid_add(x_subdivisions=1000, y_subdivisions=1000)
        bpy.context.object.modifiers.new("Wave", "WAVE")
    bpy.context.scene.frame_set(1)


def bare_bands(count: int, frames: int = 250, reach: float = 2.0, *, ours: bool) -> list[tuple[Any, Any]]:
    """Replace the open file with bands, each with a moving target."""
    empty_file()
    bpy.context.scene.frame_end = frames
    (stretcher.register if ours else stretcher.unregister)()
    mesh = strip(2.0)
    PAIRS[:] = [(link(f"Band {index}", mesh), target) for index, target in enumerate(targets(count, frames, reach))]
    for index, (band, _) in enumerate(PAIRS):
        band.location.x = index % 100
    bpy.context.scene.frame_set(1)
    return PAIRS


def empty_file() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def strip(length: float) -> Any:
    mesh = bpy.data.meshes.new("Band")
    mesh.from_pydata([(x, y, 0) for x, y in ((-0.1, 0), (0.1, 0), (0.1, length), (-0.1, length))], [], [(0, 1, 2, 3)])
    return mesh


def stretch(owner: Any, target: Any, length: float, *, ours: bool) -> None:
    """Have an object or bone reach for another along Y, and keep its volume."""
    holder = owner.stretcher if ours else owner.constraints.new("STRETCH_TO")
    holder.target = target.id_data
    holder.subtarget = target.name if isinstance(target, bpy.types.PoseBone) else ""
    if ours:
        holder.axis, holder.width_mode, holder.resting_length, holder.enabled = "Y", "VOLUME", length, True
    else:
        holder.rest_length = length


def link(name: str, data: Any) -> Any:
    made = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(made)
    return made


def bands() -> list[Any]:
    return [band for band, _ in PAIRS]


def present_gap() -> float:
    return max((band.matrix_world @ Vector((0, 2, 0)) - position(target)).length for band, target in PAIRS)


def worst_gap(times: tuple[float, ...]) -> float:
    return max(bpy.context.scene.frame_set(math.floor(time), subframe=time % 1) or present_gap() for time in times)


def targets(count: int, frames: int, reach: float) -> list[Any]:
    """Make targets that wander by up to `reach`: in turn a keyed object, the child of one, and a keyed bone."""
    rig = link("Bones", bpy.data.armatures.new("Bones"))
    bpy.context.view_layer.objects.active = rig
    with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):  # Loading a file clears it.
        bpy.ops.object.mode_set(mode="EDIT")
        for index in range(2, count, 3):
            rig.data.edit_bones.new(f"Target {index}").tail.y = 1.0
        bpy.ops.object.mode_set(mode="OBJECT")
    random, found = np.random.default_rng(1), []
    for index in range(count):
        target = keyed = rig.pose.bones.get(f"Target {index}") or link(f"Target {index}", None)
        if index % 3 == 1:
            keyed = target.parent = link(f"Parent {index}", None)
            target.location.z = 0.1
        for frame in (*range(1, frames, 125), frames):
            keyed.location = Vector((index % 100, 4, 0)) + Vector(random.uniform(-reach, reach, 3))
            keyed.keyframe_insert("location", frame=frame)
        found.append(target)
    return found


def position(thing: Any) -> Vector:
    return thing.id_data.matrix_world @ getattr(thing, "head", Vector())
