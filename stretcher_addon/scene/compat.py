"""Every difference between Blender versions."""

from typing import Any

import bpy
from bpy.types import Action, Object, PoseBone

HAS_SLOTS = bpy.app.version >= (4, 4)
UPDATE_CRASHES_RENDERS = bpy.app.version < (5, 0)
"""Updating a render's depsgraph from a handler crashes when render visibility is keyed."""


def current() -> Any:
    """Give the context. The stubs make its every member optional."""
    return bpy.context


def slot_of(user: Any) -> Any:
    """Give the slot that animation data or an NLA strip plays."""
    return user.action_slot if HAS_SLOTS else None


def curves_of(user: Any) -> Any:
    """Give the f-curves that animation data or an NLA strip plays: Blender's collection, or an empty tuple."""
    if user is None or user.action is None:
        return ()
    if not HAS_SLOTS:
        return user.action.fcurves
    if user.action_slot is not None:
        for layer in user.action.layers:
            for strip in layer.strips:
                if bag := strip.channelbag(user.action_slot):
                    return bag.fcurves
    return ()


def slot_name(user: Any) -> str:
    slot = slot_of(user)
    return slot.identifier if slot else ""


def assign_action(user: Any, action: Action | None, slot: str = "") -> None:
    """Make animation data or an NLA strip play an action, through the slot of that name."""
    user.action = action
    if HAS_SLOTS and action is not None:
        user.action_slot = action.slots.get(slot) if slot else None


def drop_other_slots(user: Any) -> None:
    if HAS_SLOTS:
        for slot in [slot for slot in user.action.slots if slot != user.action_slot]:
            user.action.slots.remove(slot)


def new_curve(obj: Object, path: str, index: int, group: str) -> Any:
    """Add an f-curve to the object's active action."""
    data: Any = obj.animation_data
    if not HAS_SLOTS:
        return data.action.fcurves.new(path, index=index, action_group=group)
    curve = data.action.fcurve_ensure_for_datablock(obj, path, index=index)
    if group:
        groups = data.action.layers[0].strips[0].channelbag(data.action_slot).groups
        curve.group = groups.get(group) or groups.new(group)
    return curve


def _selectable(bone: PoseBone) -> Any:
    return bone if bpy.app.version >= (5, 0) else bone.bone


def select_bone(bone: PoseBone, state: bool) -> None:
    _selectable(bone).select = state


def is_bone_selected(bone: PoseBone) -> bool:
    return bool(_selectable(bone).select)
