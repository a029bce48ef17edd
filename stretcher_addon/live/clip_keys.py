"""Keeping a tether's own keys with the clip in which they were made. See `blender.companions`."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import cast

import bpy
from bpy.types import Action, AnimData, Object

from ..blender import companions
from ..blender.actions import source_of, users_of
from ..blender.animation import action_users, strips_of
from ..blender.clips import Binding, baked_binding, holds_tether_keys
from ..blender.companion_tracks import TrackPlan, leading_actions, replace_tracks, wanted_tracks
from ..blender.companions import TIP, is_companion, is_managed, leader_of
from ..blender.compat import ActionUser, assign_action, curves_in, has_custom, slot_name
from ..blender.evaluation import is_exporting
from ..blender.leaders import leaders_of
from ..blender.movables import Movable
from ..blender.playing import rewind_tether_keys
from ..blender.stamps import clip_name, holds_bake, is_baked_user
from ..core.twins import shared_state
from ..graph.describe import aims_of
from ..model.activity import activity, tag_update
from ..model.overrides import is_library_track

_seen: set[int] = shared_state("seen_actions", set())
"""The session IDs of the actions whose keys were not made just now. Only the others are given a leader."""
_set_under: dict[int, int | None] = shared_state("set_under", {})
"""By object, the action that led it when a script last set a value: it may key that and switch actions unnoticed."""


def trust_actions() -> None:
    _seen.update(action.session_uid for action in bpy.data.actions)
    _set_under.clear()


def setting_changed(owner: Movable, name: str) -> None:
    """A key may follow, which must go into the present clip's companion."""
    if not (owner.bone or activity.pauses):
        leaders = _leaders(owner)
        _follow(owner.object, leaders, keep=f"stretcher.{name}")
        action = _leading_action(owner.object, leaders)
        _set_under[owner.key[0]] = action.session_uid if action else None


def follow_clips(owners: Iterable[Movable]) -> bool:
    """Have stretchers and their tips play what goes with their leaders' actions. Return whether anything changed."""
    changed, may_follow = False, cache(_may_follow)  # Many bones may share an object with many strips.
    for owner in owners:
        target = aims_of(owner)[0]
        followers = [target.object] if target and has_custom(target.object, TIP) else []
        for obj in (owner.object, *followers):
            if obj.animation_data and may_follow(obj):
                changed |= _follow(obj, _leaders(owner))
            _set_under.pop(obj.session_uid, None)
    return changed


def has_leader(owner: Movable) -> bool:
    """Return whether keys that are made now belong to a clip, and not to the scene's timeline."""
    return any(map(_leads, _leaders(owner)))


def _may_follow(obj: Object) -> bool:
    data = cast(AnimData, obj.animation_data)
    is_new = data.action is not None and data.action.session_uid not in _seen
    return is_new or any(is_companion(user.action) or is_baked_user(user) for user in action_users(data))


def _leaders(owner: Movable) -> list[Object]:
    """Return what a tether hangs from, then what it reaches for."""
    return leaders_of([owner, aims_of(owner)[0]])


def _leads(obj: Object) -> Action | None:
    """Return an object's active action, unless that is a companion or a bake."""
    data = obj.animation_data
    if not (data and data.action) or is_companion(data.action) or is_baked_user(data) or holds_tether_keys(obj, data):
        return None
    return data.action


def _leading_action(obj: Object, leaders: Sequence[Object]) -> Action | None:
    return next(filter(None, (_leads(leader) for leader in leaders if leader != obj)), None)


def _follow(obj: Object, leaders: Sequence[Object], keep: str = "") -> bool:
    """`keep` is the path of a value that was just set, which must stay."""
    data, override = obj.animation_data, obj.override_library
    leaders = [leader for leader in leaders if leader != obj]
    blocks = [cast(AnimData, leader.animation_data) for leader in leaders]
    if data is None or obj.library or (override and override.is_system_override):
        return False
    if any(block.use_tweak_mode for block in (data, *blocks)) or is_exporting():
        return False
    _adopt(obj, data, leaders)
    own = _companions(obj, data, leaders)
    before = data.action, slot_name(data)
    if data.action is None or is_companion(data.action) or is_baked_user(data):
        names = [clip_name(action) for action in map(_leads, leaders) if action]
        binding = next(filter(None, (own.get(name) or baked_binding(data, name) for name in names)), None)
        if binding and binding != before:
            assign_action(data, *binding)
        elif not binding and before in own.values():
            assign_action(data, None)
    if before[0] and before[0] != data.action:
        with activity.paused():  # Setting those values must not lead back here.
            rewind_tether_keys(obj, curves_in(before[0], before[1]), keep)
    managed = list(filter(is_managed, data.nla_tracks))
    fixed = [TrackPlan.of(track).rounded() for track in managed if is_library_track(obj, track)]
    wanted = [track for track in wanted_tracks(blocks, own, data.action) if track.rounded() not in fixed]
    rebuilt = replace_tracks(data, [track for track in managed if not is_library_track(obj, track)], wanted)
    if changed := rebuilt or before[0] != data.action:
        obj.update_tag(refresh={"TIME"})
        tag_update(obj)
    return changed


def _adopt(obj: Object, data: AnimData, leaders: Sequence[Object]) -> None:
    """Mark an action that Blender has just made for a tether's keys as a companion of the present clip."""
    action = data.action
    if action is None or action.session_uid in _seen or not curves_in(action):
        return
    _seen.add(action.session_uid)
    if holds_tether_keys(obj, data) and not (is_companion(action) or holds_bake(action) or action.library):
        leader = _leading_action(obj, leaders)
        if obj.session_uid in _set_under:
            leader = next((item for item in bpy.data.actions if item.session_uid == _set_under[obj.session_uid]), None)
        if leader:
            companions.mark(action, source_of(leader) or leader)


def _companions(obj: Object, data: AnimData, leaders: Sequence[Object]) -> dict[str, Binding]:
    """Return, by clip, the companions that are ours to play. One on the artist's own strip is theirs."""
    strips = [strip for leader in leaders for strip in strips_of(cast(AnimData, leader.animation_data))]
    pushed = set(map(clip_name, leading_actions(strips)))
    for track in data.nla_tracks:
        strip = track.strips[0] if len(track.strips) == 1 else None
        if strip and strip.action and is_companion(strip.action) and not is_managed(track):
            unmoved = abs(strip.frame_start - strip.action_frame_start) < 1.0 and strip.scale == strip.repeat == 1.0
            if unmoved and clip_name(strip.action) in pushed:  # It was put away along with its leader.
                strip.name = companions.OWN_STRIP
    found: dict[str, Binding] = {}
    users: list[ActionUser] = [data, *strips_of(data, filter(is_managed, data.nla_tracks))]
    for user in users:
        if user.action and is_companion(user.action):
            binding = user.action, slot_name(user)
            if _keeps_leader(binding, leaders, active=user == data):
                found.setdefault(clip_name(user.action), binding)
    for action in filter(None, map(_leads, leaders)):
        original = next(
            (binding for binding in found.values() if companions.is_copy_of_leader(action, binding[0])), None
        )
        if original and clip_name(action) not in found:  # The clip was duplicated, and its catches go with it.
            companions.mark(copy := cast(Action, original[0].copy()), action)
            _seen.add(copy.session_uid)
            found[action.name] = copy, original[1]
    return found


def _keeps_leader(binding: Binding, leaders: Sequence[Object], *, active: bool) -> bool:
    """Bring a companion's mark up to date. An active one whose leader is gone is left to play on its own."""
    action, leader = binding[0], leader_of(binding[0])
    if action.library:
        return True
    played = leading_actions(user for obj in leaders for user in action_users(cast(AnimData, obj.animation_data)))
    if leader and clip_name(leader) not in map(clip_name, played):
        is_anothers = (
            any(users_of(obj, leader) for obj in bpy.data.objects) if leader.users > leader.use_fake_user else False
        )
        if is_anothers:  # The tether was duplicated with its character, or given to another.
            leader = next((item for item in played if companions.is_copy_of_leader(item, action)), None)
        elif not (leader.users or any(obj.pose for obj in leaders)):
            leader = None
    if leader:
        companions.mark(action, leader)
    elif active:
        companions.unmark(action)
    return leader is not None or not active
