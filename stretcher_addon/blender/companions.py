"""Companion actions: a tether's own keys, which belong to another object's action, the leader.

A catch is keyed on the tether's tip, and a reel on the rope, while the clip is an action of the character. So such an
action is marked with its leader's name, and with an ID that both carry, which survives renaming. A pointer would count
as a user of the leader, and keep it from ever being deleted.
"""

import uuid
from typing import cast

import bpy
from bpy.types import ID, Action, NlaTrack

from .compat import has_custom

TIP = "stretcher_tip"
"""The custom property that marks the empty on which a stretcher's catches are keyed."""
OWN_STRIP, REST_TRACK = "Stretcher Keys", "Stretcher Rest"
SETTINGS_PATHS = ("stretcher.", '["stretcher_')
_LEADER, _LEADER_ID, _ID = "stretcher_leader", "stretcher_leader_id", "stretcher_id"


def is_tether_path(block: ID, path: str) -> bool:
    """Return whether a data path leads to an object's own settings, or to a tip's catch."""
    return path.startswith(SETTINGS_PATHS) or (path.startswith("constraints[") and has_custom(block, TIP))


def is_companion(action: Action | None) -> bool:
    return action is not None and has_custom(action, _LEADER)


def is_managed(track: NlaTrack) -> bool:
    """Return whether a track is one that plays companions in step with their leaders, and is rebuilt to do so."""
    return bool(track.strips) and all(strip.name.startswith(OWN_STRIP) for strip in track.strips)


def mark(companion: Action, leader: Action) -> None:
    if not (has_custom(leader, _ID) or leader.library):
        leader[_ID] = uuid.uuid4().hex
    for name, value in ((_LEADER, leader.name), (_LEADER_ID, leader.get(_ID, ""))):
        if companion.get(name) != value:
            companion[name] = value


def unmark(companion: Action) -> None:
    for name in (_LEADER, _LEADER_ID):
        companion.pop(name, None)


def forget_idle_leaders() -> None:
    wanted = {action.get(_LEADER_ID) for action in bpy.data.actions}
    for action in bpy.data.actions:
        if has_custom(action, _ID) and action[_ID] not in wanted and not action.library:
            del action[_ID]


def is_copy_of_leader(action: Action, companion: Action) -> bool:
    """Return whether an action is the companion's leader, or was duplicated from it."""
    return bool(companion[_LEADER_ID]) and action.get(_ID) == companion[_LEADER_ID]


def leader_of(companion: Action) -> Action | None:
    if not is_companion(companion):
        return None
    name, identity = companion[_LEADER], companion[_LEADER_ID]
    named = cast(Action | None, bpy.data.actions.get(name))
    if named and (not identity or named.get(_ID) == identity):
        return named
    found = [action for action in bpy.data.actions if is_copy_of_leader(action, companion)]
    taken = {action.get(_LEADER) for action in bpy.data.actions}
    return min(found, key=lambda action: (action.name != name, action.name in taken, action.session_uid), default=None)
