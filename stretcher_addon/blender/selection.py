"""Reading and setting the selection, for objects and bones alike."""

from collections.abc import Iterable
from typing import cast

import bpy
from bpy.types import Armature

from ..core.errors import StretcherError
from .compat import Context, is_bone_selected, select_bone
from .movables import Movable, MovableBone, as_movable

OWNER_MEMBER = "stretcher_owner"
"""The context member through which a panel tells its buttons whose panel it is."""
_FEW_BONES = 2


def active_movable(context: Context) -> Movable | None:
    owner = getattr(context, OWNER_MEMBER, None) or context.active_pose_bone or context.active_object
    return as_movable(owner) if owner else None


def selected_movables(context: Context) -> list[Movable]:
    """Return the active movable first. An armature in Pose Mode stands for its selected bones."""
    active = active_movable(context)
    bones = [as_movable(bone) for bone in context.selected_pose_bones or ()]
    objects = [Movable(obj) for obj in context.selected_objects if obj.mode != "POSE"]
    found = [*bones, *objects]
    shown = active is not None and (active in found or not found or getattr(context, OWNER_MEMBER, None))
    return list(dict.fromkeys([active, *found] if active and shown else found))


def as_ends(movables: Iterable[Movable]) -> list[Movable]:
    """Let each armature stand for its selected bones, as ends of tethers.

    New bones are all selected, so more than a few count only if some others are not.
    """
    ends: list[Movable] = []
    for movable in movables:
        bones = list(movable.object.pose.bones) if movable.object.pose and not movable.bone else []
        chosen = [bone for bone in bones if is_bone_selected(bone)]
        meant = chosen and (len(chosen) < len(bones) or len(bones) <= _FEW_BONES)
        ends += map(as_movable, chosen) if meant else [movable]
    return ends


def select_only(context: Context, movable: Movable) -> None:
    layer, obj = context.view_layer, movable.object
    if obj.name not in layer.objects or not obj.visible_get():
        raise StretcherError(f"{movable.label} is hidden, excluded or instanced. Find it in the Outliner.")
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in context.selected_objects:
        other.select_set(False)
    obj.select_set(True)
    layer.objects.active = obj
    if isinstance(movable, MovableBone) and obj.pose and not obj.library:
        bpy.ops.object.mode_set(mode="POSE")
        for bone in obj.pose.bones:
            select_bone(bone, bone.name == movable.bone)
        cast(Armature, obj.data).bones.active = movable.struct.bone
