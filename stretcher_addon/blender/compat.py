"""Every difference between Blender versions, and the types that Blender's stubs get wrong."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast

import bpy
from bpy import types
from bpy.types import Action, ActionGroup, AnimData, FCurve, NlaStrip, Object, PoseBone

HAS_SLOTS = bpy.app.version >= (4, 4)
ActionUser = AnimData | NlaStrip
"""What plays an action."""
Struct: TypeAlias = "types.bpy_struct[Any]"
EulerOrder = Literal["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]

if TYPE_CHECKING:
    from bpy.types import ActionChannelbag, ActionKeyframeStrip

    class Context(types.Context):
        """The stubs make every member optional. These are there whenever our code runs."""

        blend_data: types.BlendData
        collection: types.Collection
        preferences: types.Preferences
        region: types.Region
        scene: types.Scene
        selected_objects: list[Object]
        view_layer: types.ViewLayer
        window_manager: types.WindowManager
        workspace: types.WorkSpace

else:
    Context = types.Context
    ActionChannelbag = ActionKeyframeStrip = types.bpy_struct  # Blender 4.2 has neither.


def current() -> Context:
    return cast(Context, bpy.context)


def has_custom(struct: Struct, name: str) -> bool:
    return name in struct  # type: ignore[operator]


def animation_of(block: types.ID) -> AnimData | None:
    """Return the animation data of a datablock of any kind."""
    return getattr(block, "animation_data", None)


def _channelbag(user: ActionUser) -> ActionChannelbag | None:
    for layer in user.action.layers if user.action and user.action_slot else ():
        for strip in layer.strips:
            if bag := cast(ActionKeyframeStrip, strip).channelbag(user.action_slot):
                return bag
    return None


def _holder(user: ActionUser) -> ActionChannelbag | None:
    """Before slots, an action held its curves and groups itself."""
    return _channelbag(user) if HAS_SLOTS else cast(ActionChannelbag | None, user.action)


def curves_of(user: ActionUser | None) -> Collection[FCurve]:
    holder = user and _holder(user)
    return holder.fcurves if holder else ()  # type: ignore[return-value]


def curves_in(action: Action, slot: str | None = None) -> list[FCurve]:
    """Return the curves of one slot of an action, or by default of all."""
    if not HAS_SLOTS:
        return list(cast(ActionChannelbag, action).fcurves)
    strips = [cast(ActionKeyframeStrip, strip) for layer in action.layers for strip in layer.strips]
    bags = [bag for strip in strips for bag in strip.channelbags]
    return [
        curve for bag in bags if slot is None or (bag.slot and bag.slot.identifier == slot) for curve in bag.fcurves
    ]


def object_slots(action: Action) -> list[str]:
    """Return the slots of an action that an object can play."""
    if not HAS_SLOTS:
        return [""] if cast(Any, action).id_root == "OBJECT" else []
    return [slot.identifier for slot in action.slots if slot.target_id_type in {"OBJECT", "UNSPECIFIED"}]


def remove_curve(user: ActionUser, curve: FCurve) -> None:
    cast(ActionChannelbag, _holder(user)).fcurves.remove(curve)


def slot_name(user: ActionUser) -> str:
    return user.action_slot.identifier if HAS_SLOTS and user.action_slot else ""


def assign_action(user: ActionUser, action: Action | None, slot: str = "") -> None:
    """Make animation data or an NLA strip play an action, through the slot of that name."""
    user.action = action
    if HAS_SLOTS and action is not None:
        user.action_slot = action.slots.get(slot) if slot else None


def slot_handle(user: ActionUser) -> int:
    return user.action_slot.handle if HAS_SLOTS and user.action_slot else 0


def slot_handle_of(action: Action, slot: str) -> int:
    """Return the number by which an action knows a slot. Unlike the name, it never changes."""
    return action.slots[slot].handle if HAS_SLOTS else 0


def slot_with(action: Action, handle: int) -> str | None:
    """Return the slot that has a handle, if any. An action from before slots has become the first slot."""
    if not HAS_SLOTS:
        return ""
    return next((slot.identifier for slot in action.slots if handle in {0, slot.handle}), None)


def add_slot(action: Action, obj: Object) -> str:
    if HAS_SLOTS:
        return action.slots.new("OBJECT", obj.name).identifier
    cast(Any, action).id_root = "OBJECT"
    return ""


def remove_slot(action: Action, slot: str) -> None:
    action.slots.remove(action.slots[slot])


def keep_slots(action: Action, slots: Collection[str]) -> None:
    for other in [slot.identifier for slot in action.slots if slot.identifier not in slots] if HAS_SLOTS else ():
        remove_slot(action, other)


def _slot_holder(action: Action, slot: str) -> ActionChannelbag:
    if not HAS_SLOTS:
        return cast(ActionChannelbag, action)
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = cast(ActionKeyframeStrip, layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME"))
    return cast(ActionChannelbag, strip.channelbag(action.slots[slot], ensure=True))


def find_group(action: Action, slot: str, name: str) -> ActionGroup | None:
    return _slot_holder(action, slot).groups.get(name)


def new_curve(action: Action, slot: str, path: str, index: int, group: str) -> FCurve:
    holder = _slot_holder(action, slot)
    if not HAS_SLOTS:
        return cast(FCurve, cast(Any, holder).fcurves.new(path, index=index, action_group=group))
    curve = holder.fcurves.new(path, index=index)
    if group:
        curve.group = holder.groups.get(group) or holder.groups.new(group)
    return curve


def remove_slot_curve(action: Action, slot: str, curve: FCurve) -> None:
    _slot_holder(action, slot).fcurves.remove(curve)


def _selectable(bone: PoseBone) -> PoseBone:
    return bone if bpy.app.version >= (5, 0) else cast(PoseBone, bone.bone)


def select_bone(bone: PoseBone, state: bool) -> None:
    _selectable(bone).select = state


def is_bone_selected(bone: PoseBone) -> bool:
    return _selectable(bone).select
