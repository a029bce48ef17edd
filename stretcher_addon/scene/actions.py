"""Editing one object's curves without touching anyone else who plays the same action."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import cast

import bpy
from bpy.types import ID, Action, AnimData, FCurve, Object

from .animation import action_users
from .compat import (
    ActionUser,
    assign_action,
    curves_of,
    drop_other_slots,
    has_custom,
    new_curve,
    remove_curve,
    slot_name,
)
from .curves import CurveData, digest, load_curve, save_curve
from .movables import Movable
from .rollback import Rollback

# Custom properties on the actions that we make.
_SOURCE, _DIGEST, _MADE = "stretcher_source", "stretcher_digest", "stretcher_made"


def ensure_animation(obj: Object, rollback: Rollback) -> AnimData:
    if obj.animation_data is None:
        obj.animation_data_create()
        rollback.callback(obj.animation_data_clear)
    return cast(AnimData, obj.animation_data)


def switch(user: ActionUser, action: Action | None, slot: str, rollback: Rollback) -> None:
    """Make animation data or an NLA strip play another action."""
    rollback.callback(assign_action, user, user.action, slot_name(user))
    assign_action(user, action, slot)


def new_action(name: str, rollback: Rollback) -> Action:
    return _own(bpy.data.actions.new(name), rollback)


def _own(action: Action, rollback: Rollback) -> Action:
    rollback.copies.add(action)
    rollback.callback(bpy.data.actions.remove, action)
    return action


def is_shared(action: Action) -> bool:
    return bool(action.library or action.override_library or action.users - action.use_fake_user > 1)


def make_private(obj: Object, user: ActionUser, rollback: Rollback) -> None:
    """Give the object's animation data, or one of its strips, an action that nothing else uses: a copy if need be."""
    action = user.action
    if action is None:
        action = new_action(f"{obj.name}Action", rollback)
        action[_MADE] = True
        switch(user, action, "", rollback)
    elif action not in rollback.copies and (rollback.scratch or is_shared(action)):
        copy = _own(cast(Action, action.copy()), rollback)
        copy.use_fake_user = False
        if not rollback.scratch and not has_custom(copy, _SOURCE) and not has_custom(copy, _MADE):
            copy[_SOURCE], copy[_DIGEST] = action, digest(curves_of(user))
        switch(user, copy, slot_name(user), rollback)
        drop_other_slots(user)


def drop_unneeded_action(obj: Object) -> None:
    """Drop an action that we made, if it now holds nothing that the artist would miss."""
    data = obj.animation_data
    action = data and data.action
    if not (data and action):
        return
    if has_custom(action, _MADE) and not curves_of(data):
        assign_action(data, None)
    elif action.get(_SOURCE) and action[_DIGEST] == digest(curves_of(data)):
        assign_action(data, action[_SOURCE], slot_name(data))
    if not action.users:
        bpy.data.actions.remove(action)


def drop_empty_animation(obj: Object) -> None:
    data = obj.animation_data
    if data and not (data.action or data.nla_tracks or data.drivers):
        obj.animation_data_clear()


@contextmanager
def editing(obj: Object, action: Action | None, slot: str, rollback: Rollback) -> Iterator[None]:
    """Make an action the active one for a moment, which is how Blender lets curves be added for an object."""
    data = ensure_animation(obj, rollback)
    before = data.action, slot_name(data)
    switch(data, action, slot, rollback)
    yield
    switch(data, *before, rollback)


def own_curves(movable: Movable, user: ActionUser | None, names: Collection[str]) -> list[FCurve]:
    paths = {movable.path(name) for name in names}
    return [curve for curve in curves_of(user) if curve.data_path in paths]


def save_curves(movable: Movable, names: Collection[str]) -> list[CurveData]:
    return [
        {"name": movable.own_path(curve.data_path), "index": curve.array_index, **save_curve(curve)}
        for curve in own_curves(movable, movable.object.animation_data, names)
    ]


def replace_curves(movable: Movable, names: Collection[str], new: list[CurveData], rollback: Rollback) -> None:
    """Swap some of the movable's curves in the active action, which must be private, for saved ones."""
    if ensure_animation(movable.object, rollback).action not in rollback.copies:
        rollback.callback(_replace, movable, names, save_curves(movable, names))
    _replace(movable, names, new)


def _replace(movable: Movable, names: Collection[str], new: list[CurveData]) -> None:
    data = cast(AnimData, movable.object.animation_data)
    for curve in own_curves(movable, data, names):
        remove_curve(data, curve)
    for saved in new:
        load_curve(new_curve(movable.object, movable.path(saved["name"]), saved["index"], saved["group"]), saved)
    cast(Action, data.action).update_tag()


def move_curves(movable: Movable, moves: Mapping[str, str], rollback: Rollback | None = None) -> None:
    """Make the keys and drivers of some of the movable's properties animate others."""
    data = movable.object.animation_data
    if data is None:
        return
    paths = {movable.path(old): movable.path(new) for old, new in moves.items()}
    with Rollback(scratch=False) as own:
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
    rollback.callback(_assign_custom, block, name, block.get(name))
    _assign_custom(block, name, value)


def _assign_custom(block: ID, name: str, value: object) -> None:
    if value is not None:
        block[name] = value
    elif has_custom(block, name):
        del block[name]
