"""Removing the actions, slots, strips and tracks that cleared bakes have left empty."""

from collections.abc import Collection, Mapping, Sequence
from typing import cast

import bpy
from bpy.types import Action, AnimData, NlaStrip, Object

from ..blender import actions
from ..blender.animation import action_users
from ..blender.compat import assign_action, curves_in, has_custom, remove_slot, slot_name, slot_with
from ..blender.stamps import ADDED_SLOTS, BAKED_TRACK, assign_entry, holds_bake, is_baked_user
from ..model.overrides import is_library_track
from ..model.settings import configured
from ..model.state import has_rig, is_baked
from .record import BakeRecord


def tidy(cleared: Mapping[Object, Sequence[BakeRecord]], changed: Collection[Action]) -> None:
    players: dict[Action, set[Object]] = {}
    for obj in bpy.data.objects:
        for user in action_users(obj.animation_data) if obj.animation_data and not obj.library else ():
            if user.action:
                players.setdefault(user.action, set()).add(obj)
    touched = {*changed, *(action for action, objects in players.items() if objects & cleared.keys())}
    copies = [action for action in bpy.data.actions if actions.source_of(action) in touched]
    busy: dict[Object, bool] = {}
    for action in dict.fromkeys([*copies, *touched]):
        if not actions.is_linked(action):
            objects = players.get(action, set())
            for obj in objects - busy.keys():
                busy[obj] = any(is_baked(owner) or has_rig(owner) for owner in configured(obj))
            _tidy_action(action, objects, players, in_use=any(busy[obj] for obj in objects))
    for obj, records in cleared.items():
        data = obj.animation_data
        if data and not all(record.had_nla for record in records) and not any(map(is_baked_user, action_users(data))):
            data.use_nla = False
        if not all(record.had_animation for record in records):
            actions.drop_empty_animation(obj)


def _tidy_action(action: Action, objects: set[Object], players: dict[Action, set[Object]], *, in_use: bool) -> None:
    """`in_use` says that one of the objects still has a bake or a rig, which may need our marks."""
    for handle, on_strip in list(action.get(ADDED_SLOTS, {}).items()):
        slot = slot_with(action, int(handle))
        empty = slot is None or not curves_in(action, slot)
        if slot and empty:
            _take_off(action, objects if on_strip else (), slot)
            remove_slot(action, slot)
        if empty or not (in_use or holds_bake(action)):
            assign_entry(action, ADDED_SLOTS, handle, None)
    if holds_bake(action):
        return
    source, for_strip = actions.source_of(action), has_custom(action, BAKED_TRACK)
    needless = actions.is_needless_copy(action)
    if actions.is_empty_of_ours(action) or (for_strip and (needless or not curves_in(action))):
        _take_off(action, objects)
        bpy.data.actions.remove(action)
    elif source and needless and not (action.use_fake_user and actions.is_linked(source)):
        for user in (user for obj in objects for user in actions.users_of(obj, action)):
            assign_action(user, source, slot_name(user))
        players.setdefault(source, set()).update(objects)
        if action.use_fake_user:
            source.use_fake_user = True
        bpy.data.actions.remove(action)
    elif not in_use and not (source and holds_bake(source) and not actions.is_linked(source)):
        actions.disown(action)
        actions.assign_custom(action, BAKED_TRACK, None)


def _take_off(action: Action, objects: Collection[Object], slot: str | None = None) -> None:
    """Stop objects from playing an action, or one slot of it. A track goes with its last strip."""
    for obj in objects:
        data = cast(AnimData, obj.animation_data)
        for user in actions.users_of(obj, action):
            if slot not in {None, slot_name(user)}:
                continue
            track = next((track for track in data.nla_tracks if user in track.strips[:]), None)
            if track is None or is_library_track(obj, track):
                assign_action(user, None)  # A strip inside a meta strip, or from a library, cannot be removed.
            elif len(track.strips) > 1:
                track.strips.remove(cast(NlaStrip, user))
            else:
                data.nla_tracks.remove(track)
