"""The armatures that both tools are given. Each function replaces the open file, and gives a bone to move."""

import sys
from pathlib import Path
from typing import Any

import bpy
import scenes
from mathutils import Matrix, Vector

import stretcher

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support.human import human

LENGTH = 0.2
_pairs: list[tuple[Any, Any]] = []


def tethered_human(*, ours: bool, rig: bool = False) -> Any:
    """Two tethers reach for the left hand, and two reach from it."""
    armature = _start(ours, human)
    hand = armature.pose.bones["DEF-hand.L"]
    for index in range(4):
        band, post = scenes.link(f"Band {index}", scenes.strip(LENGTH)), Vector((2, index - 1.5, 1))
        if index < 2:
            band.location, target = post, hand
        else:
            band.parent, band.parent_type, band.parent_bone = armature, "BONE", hand.name
            target = scenes.link(f"Post {index}", None)
            target.location = post
        _stretch(band, target, ours)
    if rig and ours:
        stretcher.convert_to_rig()
    return armature.pose.bones["hand_ik.L"]


def strapped_human(*, ours: bool, clips: int = 0) -> Any:
    """A bone hangs from each of 25 deform bones, and reaches for the next. Those on one arm move with its hand."""
    armature = _start(ours, human)
    names = [bone.name for bone in armature.pose.bones if bone.name.startswith("DEF-")][-26:]
    heads = [armature.data.bones[name].head_local + Vector((0, 0.1, 0)) for name in names]
    _add_bones(armature, {f"Strap {index}": (heads[index], names[index]) for index in range(25)})
    bones = armature.pose.bones
    for index in range(25):
        _stretch(bones[f"Strap {index}"], bones[names[index + 1]], ours)
    _add_clips(armature, clips)
    return bones["hand_ik.L"]


def crowd(count: int, stretching: int, *, ours: bool, clips: int = 0) -> Any:
    """Keyed bones in a row, of which some reach for a neighbour."""
    _start(ours, scenes.empty_file)
    armature = scenes.link("Crowd", bpy.data.armatures.new("Crowd"))
    _add_bones(armature, {f"Bone {index}": (Vector((index / 4, 0, 0)), "") for index in range(count)})
    bones = list(armature.pose.bones)
    for bone in bones:
        for channel in ("location", "rotation_quaternion", "scale"):
            bone.keyframe_insert(channel, frame=1)
    for index in range(stretching):
        _stretch(bones[2 * index], bones[2 * index + 1], ours)
    _add_clips(armature, clips)
    return bones[1]


def worst_gap() -> float:
    def world(thing: Any) -> Matrix:
        return thing.id_data.matrix_world @ getattr(thing, "matrix", Matrix())

    return max((world(owner) @ Vector((0, LENGTH, 0)) - world(target).translation).length for owner, target in _pairs)


def _start(ours: bool, open_file: Any) -> Any:
    _pairs.clear()
    opened = open_file()
    (stretcher.register if ours else stretcher.unregister)()
    return opened


def _stretch(owner: Any, target: Any, ours: bool) -> None:
    _pairs.append((owner, target))
    scenes.stretch(owner, target, LENGTH, ours=ours)


def _add_bones(armature: Any, bones: dict[str, tuple[Vector, str]]) -> None:
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    for name, (head, parent) in bones.items():
        bone = armature.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = head, head + Vector((0, LENGTH, 0)), armature.data.edit_bones.get(parent)
    bpy.ops.object.mode_set(mode="OBJECT")


def _add_clips(armature: Any, count: int) -> None:
    for index in range(count):
        track = armature.animation_data.nla_tracks.new()
        track.strips.new(f"Clip {index}", 1, armature.animation_data.action.copy())
        track.mute = True
