"""Editing one object's curves without touching anyone else who plays the same action."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import cast

import bpy
from bpy.types import ID, Action, AnimData, FCurve, NlaStrip, Object

from .animation import action_users, strips_of
from .compat import (
    HAS_SLOTS,
    ActionUser,
    animation_of,
    assign_action,
    curves_in,
    curves_of,
    has_custom,
    keep_slots,
    remove_curve,
    remove_slot_curve,
    slot_name,
    slot_with,
)
from .curves import digest, is_parked
from .movables import Movable
from .rollback import Rollback
from .stamps import BAKED_TRACK, CLIP, STAMPS, assign_entry, clip_name, holds_bake, stamps_on

# Custom properties on the actions that we make. A copy has its original, and its own digest and name when it was made.
_SOURCE, _DIGEST, _NAME, _MADE = "stretcher_source", "stretcher_digest", "stretcher_name", "stretcher_made"
_STRIP_RANGE = ("action_frame_start", "action_frame_end")
_STRIP_OPTIONS = (
    "scale",
    "repeat",
    "frame_start_ui",
    "use_reverse",
    "blend_type",
    "blend_in",
    "blend_out",
    "extrapolation",
    "mute",
)


def ensure_animation(obj: Object, rollback: Rollback) -> AnimData:
    if obj.animation_data is None:
        obj.animation_data_create()
        rollback.callback(_clear_animation, obj)
    return cast(AnimData, obj.animation_data)


def _clear_animation(obj: Object) -> None:
    obj.animation_data_clear()


def switch(user: ActionUser, action: Action | None, slot: str, rollback: Rollback) -> None:
    """Make animation data or an NLA strip play another action."""
    rollback.callback(assign_action, user, user.action, slot_name(user))
    assign_action(user, action, slot)
    if action and user.action != action and isinstance(user, NlaStrip):
        _stand_in_for(user, action, slot, rollback)


def _stand_in_for(strip: NlaStrip, action: Action, slot: str, rollback: Rollback) -> None:
    """Before slots, a linked object's strip refuses a local action. A new strip takes one."""
    data = cast(AnimData, animation_of(cast(ID, strip.id_data)))
    home = next(track for track in data.nla_tracks if strip in list(strips_of(data, [track])))
    track = data.nla_tracks.new(prev=home)
    rollback.callback(data.nla_tracks.remove, track)
    new = track.strips.new(strip.name, int(strip.frame_start), action)
    assign_action(new, action, slot)
    for name in (*_STRIP_RANGE, *_STRIP_RANGE, *_STRIP_OPTIONS):  # Each end limits the other.
        setattr(new, name, getattr(strip, name))
    if new.extrapolation == "HOLD" and strip != home.strips[0]:
        new.extrapolation = "HOLD_FORWARD"
    track.name, track.mute, track.lock, strip.action = home.name, home.mute, home.lock, None


def new_action(name: str, rollback: Rollback) -> Action:
    """Make an action that is dropped again once it is empty."""
    action = bpy.data.actions.new(name)
    rollback.callback(bpy.data.actions.remove, action)
    action[_MADE] = True
    return action


def is_linked(action: Action) -> bool:
    return bool(action.library or action.override_library)


def users_of(obj: Object, action: Action) -> list[ActionUser]:
    """Return those of an object's animation data and strips that play an action."""
    return [user for user in action_users(obj.animation_data) if user.action == action] if obj.animation_data else []


def source_of(action: Action) -> Action | None:
    """Return the original of one of our copies."""
    return cast(Action | None, action.get(_SOURCE))


def is_shared(obj: Object, action: Action, slot: str) -> bool:
    """Return whether a change to a slot would reach another object, or one that is on a copy and will come back."""
    if is_linked(action):
        return True
    if action.users - action.use_fake_user <= len(users_of(obj, action)):
        return False
    if not HAS_SLOTS or any(source_of(other) == action for other in bpy.data.actions):
        return True
    return bool(slot) and any(block != obj for block in action.slots[slot].users())


def copy_action(action: Action, slots: Collection[str], rollback: Rollback) -> Action:
    """Copy some slots of an action. The copy remembers its original."""
    copy = cast(Action, action.copy())
    rollback.callback(bpy.data.actions.remove, copy)
    copy.use_fake_user = False
    keep_slots(copy, slots)
    for slot in slots:
        for curve in filter(is_parked, curves_in(copy, slot)):
            remove_slot_curve(copy, slot, curve)
    for stamp in stamps_on(copy):
        if slot_with(copy, stamp.slot) is None:
            assign_entry(copy, STAMPS, stamp.key, None)
    if not source_of(copy):
        copy[_SOURCE], copy[_DIGEST] = action, digest(curves_in(copy))
    copy[_NAME] = copy.name
    if not has_custom(copy, BAKED_TRACK):
        copy[CLIP] = clip_name(action)
    return copy


def switch_to_copy(obj: Object, action: Action, rollback: Rollback) -> Action:
    """Replace an action with a copy, wherever an object plays it."""
    users = users_of(obj, action)
    copy = copy_action(action, {slot_name(user) for user in users}, rollback)
    for user in users:
        switch(user, copy, slot_name(user), rollback)
    return copy


def make_private(obj: Object, user: ActionUser, rollback: Rollback) -> None:
    """Make single-user the action that the object's animation data, or one of its strips, plays."""
    if user.action and is_shared(obj, user.action, slot_name(user)):
        switch_to_copy(obj, user.action, rollback)


def is_empty_of_ours(action: Action) -> bool:
    return has_custom(action, _MADE) and not holds_bake(action) and all(map(is_parked, curves_in(action)))


def is_needless_copy(action: Action) -> bool:
    """Return whether one of our copies holds nothing that the artist would miss in its original."""
    source = source_of(action)
    if not source or holds_bake(action) or action.get(_NAME, action.name) != action.name:
        return False
    slots = [slot.identifier for slot in action.slots] if HAS_SLOTS else [""]
    if any(slot_with(source, stamp.slot) in slots for stamp in stamps_on(source)):
        return False
    curves, theirs = curves_in(action), [curve for slot in slots for curve in curves_in(source, slot)]
    # A digest leaves out the names of bones.
    same_bones = {curve.data_path for curve in curves} <= {curve.data_path for curve in theirs}
    return same_bones and digest(curves) in {action[_DIGEST], digest(theirs)}


def disown(action: Action) -> None:
    """Remove our marks from an action that the artist has changed."""
    for name in (_SOURCE, _DIGEST, _NAME, _MADE, CLIP):
        assign_custom(action, name, None)


def drop_unneeded_action(obj: Object) -> None:
    """Drop the actions that we made for an object, if they now hold nothing that the artist would miss."""
    data = obj.animation_data
    for action in {user.action for user in (action_users(data) if data else ()) if user.action}:
        if is_needless_copy(action):
            for user in users_of(obj, action):
                assign_action(user, source_of(action), slot_name(user))
        elif data and action == data.action and is_empty_of_ours(action):
            assign_action(data, None)
        if not action.users:
            bpy.data.actions.remove(action)


def drop_empty_animation(obj: Object) -> None:
    data = obj.animation_data
    if data and not (data.action or data.nla_tracks or data.drivers):
        obj.animation_data_clear()


def own_curves(movable: Movable, user: ActionUser | None, names: Collection[str]) -> list[FCurve]:
    paths = {movable.path(name) for name in names}
    return [curve for curve in curves_of(user) if curve.data_path in paths]


def move_curves(movable: Movable, moves: Mapping[str, str], rollback: Rollback | None = None) -> None:
    """Retarget the keys and drivers of some of the movable's properties to other data paths."""
    data = movable.object.animation_data
    if data is None:
        return
    paths = {movable.path(old): movable.path(new) for old, new in moves.items()}
    with Rollback() as own:
        rollback = rollback or own
        users = [user for user in action_users(data) if own_curves(movable, user, moves)]
        for user in users:
            make_private(movable.object, user, rollback)
        for curve in [*data.drivers, *(curve for user in users for curve in curves_of(user))]:
            if curve.data_path in paths:
                rollback.set(curve, "data_path", paths[curve.data_path])
        own.commit()


def set_custom(block: ID, name: str, value: object, rollback: Rollback) -> None:
    """Set a custom property that holds a plain value, or remove it with None."""
    rollback.callback(assign_custom, block, name, block.get(name))
    assign_custom(block, name, value)


def assign_custom(block: ID, name: str, value: object) -> None:
    if value is not None:
        block[name] = value
    elif has_custom(block, name):
        del block[name]


def remove_curves(movable: Movable, is_unwanted: Callable[[str], bool]) -> bool:
    """Remove the keys and drivers of some of a movable's properties. Others that share an action keep theirs.

    Return whether there were any.
    """
    data = movable.object.animation_data
    if data is None:
        return False

    def unwanted(curves: Iterable[FCurve]) -> list[FCurve]:
        return [curve for curve in curves if (path := movable.own_path(curve.data_path)) and is_unwanted(path)]

    drivers, users = unwanted(data.drivers), [user for user in action_users(data) if unwanted(curves_of(user))]
    for driver in drivers:
        data.drivers.remove(driver)
    with Rollback() as rollback:
        for user in users:
            make_private(movable.object, user, rollback)
            for curve in unwanted(curves_of(user)):
                remove_curve(user, curve)
        rollback.commit()
    return bool(drivers or users)
