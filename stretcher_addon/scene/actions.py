"""Editing one object's curves without touching anyone else who plays the same action."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import bpy

from .animation import strips_of
from .compat import assign_action, curves_of, drop_other_slots, new_curve, slot_name
from .curves import CurveData, digest, load_curve, save_curve
from .movables import Node
from .rollback import Journal

# Custom properties on the actions that we make.
_SOURCE, _DIGEST, _MADE = "stretcher_source", "stretcher_digest", "stretcher_made"


def animation_of(owner: Any, journal: Journal) -> Any:
    if owner.animation_data is None:
        owner.animation_data_create()
        journal.callback(owner.animation_data_clear)
    return owner.animation_data


def switch(user: Any, action: Any, slot: str, journal: Journal) -> None:
    """Make animation data or an NLA strip play another action."""
    journal.callback(assign_action, user, user.action, slot_name(user))
    assign_action(user, action, slot)


def new_action(name: str, journal: Journal) -> Any:
    return _own(bpy.data.actions.new(name), journal)


def _own(action: Any, journal: Journal) -> Any:
    journal.copies.add(action)
    journal.callback(bpy.data.actions.remove, action)
    return action


def is_shared(action: Any) -> bool:
    return bool(action.library or action.override_library or action.users - action.use_fake_user > 1)


def make_private(owner: Any, user: Any, journal: Journal) -> None:
    """See that the object's animation data, or one of its strips, has an action that may be edited."""
    action = user.action
    if action is None:
        switch(user, new_action(f"{owner.name}Action", journal), "", journal)
        user.action[_MADE] = True
    elif action not in journal.copies and (journal.scratch or is_shared(action)):
        copy = _own(action.copy(), journal)
        copy.use_fake_user = False
        if not journal.scratch and _SOURCE not in copy and _MADE not in copy:
            copy[_SOURCE], copy[_DIGEST] = action, digest(curves_of(user))
        switch(user, copy, slot_name(user), journal)
        drop_other_slots(user)


def hand_back(owner: Any) -> None:
    """Drop an action that we made, if it now holds nothing that the artist would miss."""
    data = owner.animation_data
    action = data and data.action
    if not action:
        return
    if _MADE in action and not curves_of(data):
        assign_action(data, None)
    elif action.get(_SOURCE) and action[_DIGEST] == digest(curves_of(data)):
        assign_action(data, action[_SOURCE], slot_name(data))
    if not action.users:
        bpy.data.actions.remove(action)


def drop_empty_animation(owner: Any) -> None:
    data = owner.animation_data
    if data and not (data.action or data.nla_tracks or data.drivers):
        owner.animation_data_clear()


@contextmanager
def editing(owner: Any, action: Any, slot: str, journal: Journal) -> Iterator[None]:
    """Make an action the active one for a moment, which is how Blender lets curves be added for an object."""
    data = owner.animation_data
    before = data.action, slot_name(data)
    switch(data, action, slot, journal)
    yield
    switch(data, *before, journal)


def own_curves(node: Node, user: Any, names: Collection[str]) -> list[Any]:
    paths = {node.path(name) for name in names}
    return [curve for curve in curves_of(user) if curve.data_path in paths]


def save_curves(node: Node, names: Collection[str]) -> list[CurveData]:
    return [
        {"name": node.own_path(curve.data_path), "index": curve.array_index, **save_curve(curve)}
        for curve in own_curves(node, node.object.animation_data, names)
    ]


def replace_curves(node: Node, names: Collection[str], new: list[CurveData], journal: Journal) -> None:
    """Swap some of the node's curves in the active action, which must be private, for saved ones."""
    if node.object.animation_data.action not in journal.copies:
        journal.callback(_replace, node, names, save_curves(node, names))
    _replace(node, names, new)


def _replace(node: Node, names: Collection[str], new: list[CurveData]) -> None:
    data = node.object.animation_data
    for curve in own_curves(node, data, names):
        curves_of(data).remove(curve)
    for saved in new:
        load_curve(new_curve(node.object, node.path(saved["name"]), saved["index"], saved["group"]), saved)
    data.action.update_tag()


def move_curves(node: Node, moves: Mapping[str, str]) -> None:
    """Make the keys and drivers of some of the node's properties animate others."""
    data = node.object.animation_data
    if data is None:
        return
    paths = {node.path(old): node.path(new) for old, new in moves.items()}
    with Journal(scratch=False) as journal:
        users = [user for user in (data, *strips_of(data)) if own_curves(node, user, moves)]
        for user in users:
            make_private(node.object, user, journal)
        journal.commit()
    for curves in (data.drivers, *map(curves_of, users)):
        for curve in curves:
            if curve.data_path in paths:
                curve.data_path = paths[curve.data_path]


def set_custom(block: Any, name: str, value: Any, journal: Journal) -> None:
    """Set a custom property that holds a plain value, or remove it with None."""
    journal.callback(_assign_custom, block, name, block.get(name))
    _assign_custom(block, name, value)


def _assign_custom(block: Any, name: str, value: Any) -> None:
    if value is not None:
        block[name] = value
    elif name in block:
        del block[name]
