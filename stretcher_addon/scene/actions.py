"""Editing one object's curves without touching anyone else who plays the same action."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import bpy

from .animation import strips_of
from .compat import assign_action, curves_of, drop_other_slots, new_curve, slot_name
from .curves import CurveData, digest, load_curve, save_curve
from .movables import Movable
from .rollback import Rollback

# Custom properties on the actions that we make.
_SOURCE, _DIGEST, _MADE = "stretcher_source", "stretcher_digest", "stretcher_made"


def animation_of(obj: Any, rollback: Rollback) -> Any:
    if obj.animation_data is None:
        obj.animation_data_create()
        rollback.callback(obj.animation_data_clear)
    return obj.animation_data


def switch(user: Any, action: Any, slot: str, rollback: Rollback) -> None:
    """Make animation data or an NLA strip play another action."""
    rollback.callback(assign_action, user, user.action, slot_name(user))
    assign_action(user, action, slot)


def new_action(name: str, rollback: Rollback) -> Any:
    return _own(bpy.data.actions.new(name), rollback)


def _own(action: Any, rollback: Rollback) -> Any:
    rollback.copies.add(action)
    rollback.callback(bpy.data.actions.remove, action)
    return action


def is_shared(action: Any) -> bool:
    return bool(action.library or action.override_library or action.users - action.use_fake_user > 1)


def make_private(obj: Any, user: Any, rollback: Rollback) -> None:
    """See that the object's animation data, or one of its strips, has an action that may be edited."""
    action = user.action
    if action is None:
        switch(user, new_action(f"{obj.name}Action", rollback), "", rollback)
        user.action[_MADE] = True
    elif action not in rollback.copies and (rollback.scratch or is_shared(action)):
        copy = _own(action.copy(), rollback)
        copy.use_fake_user = False
        if not rollback.scratch and _SOURCE not in copy and _MADE not in copy:
            copy[_SOURCE], copy[_DIGEST] = action, digest(curves_of(user))
        switch(user, copy, slot_name(user), rollback)
        drop_other_slots(user)


def drop_unneeded_action(obj: Any) -> None:
    """Drop an action that we made, if it now holds nothing that the artist would miss."""
    data = obj.animation_data
    action = data and data.action
    if not action:
        return
    if _MADE in action and not curves_of(data):
        assign_action(data, None)
    elif action.get(_SOURCE) and action[_DIGEST] == digest(curves_of(data)):
        assign_action(data, action[_SOURCE], slot_name(data))
    if not action.users:
        bpy.data.actions.remove(action)


def drop_empty_animation(obj: Any) -> None:
    data = obj.animation_data
    if data and not (data.action or data.nla_tracks or data.drivers):
        obj.animation_data_clear()


@contextmanager
def editing(obj: Any, action: Any, slot: str, rollback: Rollback) -> Iterator[None]:
    """Make an action the active one for a moment, which is how Blender lets curves be added for an object."""
    data = obj.animation_data
    before = data.action, slot_name(data)
    switch(data, action, slot, rollback)
    yield
    switch(data, *before, rollback)


def own_curves(movable: Movable, user: Any, names: Collection[str]) -> list[Any]:
    paths = {movable.path(name) for name in names}
    return [curve for curve in curves_of(user) if curve.data_path in paths]


def save_curves(movable: Movable, names: Collection[str]) -> list[CurveData]:
    return [
        {"name": movable.own_path(curve.data_path), "index": curve.array_index, **save_curve(curve)}
        for curve in own_curves(movable, movable.object.animation_data, names)
    ]


def replace_curves(movable: Movable, names: Collection[str], new: list[CurveData], rollback: Rollback) -> None:
    """Swap some of the movable's curves in the active action, which must be private, for saved ones."""
    if movable.object.animation_data.action not in rollback.copies:
        rollback.callback(_replace, movable, names, save_curves(movable, names))
    _replace(movable, names, new)


def _replace(movable: Movable, names: Collection[str], new: list[CurveData]) -> None:
    data = movable.object.animation_data
    for curve in own_curves(movable, data, names):
        curves_of(data).remove(curve)
    for saved in new:
        load_curve(new_curve(movable.object, movable.path(saved["name"]), saved["index"], saved["group"]), saved)
    data.action.update_tag()


def move_curves(movable: Movable, moves: Mapping[str, str]) -> None:
    """Make the keys and drivers of some of the movable's properties animate others."""
    data = movable.object.animation_data
    if data is None:
        return
    paths = {movable.path(old): movable.path(new) for old, new in moves.items()}
    with Rollback(scratch=False) as rollback:
        users = [user for user in (data, *strips_of(data)) if own_curves(movable, user, moves)]
        for user in users:
            make_private(movable.object, user, rollback)
        rollback.commit()
    for curves in (data.drivers, *map(curves_of, users)):
        for curve in curves:
            if curve.data_path in paths:
                curve.data_path = paths[curve.data_path]


def set_custom(block: Any, name: str, value: Any, rollback: Rollback) -> None:
    """Set a custom property that holds a plain value, or remove it with None."""
    rollback.callback(_assign_custom, block, name, block.get(name))
    _assign_custom(block, name, value)


def _assign_custom(block: Any, name: str, value: Any) -> None:
    if value is not None:
        block[name] = value
    elif name in block:
        del block[name]
