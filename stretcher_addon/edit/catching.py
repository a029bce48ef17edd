"""Catching and releasing, as ordinary keys.

The stretcher's target becomes an empty, the tip. It has one Copy Location for each catch, in order of time, whose
influence is keyed from 0 to 1. Drawing in is a pair of keys on the owner's `extended`. Nothing else is stored: the
events are read back from the keys, so the artist may move those.
"""

import math
import numbers
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import cast

import bpy
import numpy as np
from bpy.types import Action, AnimData, CopyLocationConstraint, FCurve, Object

from ..blender.animation import action_users, all_curves, playing_tracks, strip_frames, strips_of
from ..blender.companion_tracks import TrackPlan, replace_tracks
from ..blender.companions import REST_TRACK, TIP, is_managed
from ..blender.compat import ActionUser, assign_action, curves_of, has_custom, remove_curve, slot_name
from ..blender.movables import Movable, add_constraint
from ..blender.placing import new_object
from ..blender.rollback import Rollback
from ..blender.workarounds.bone_keys import insert_key
from ..core.errors import StretcherError
from ..core.results import LAST_FRAME
from ..graph.describe import aims_of
from ..live.clip_keys import follow_clips, has_leader
from ..model.rig_values import custom_path, has_rig_value, values_of
from ..model.settings import configured, settings_of
from ..model.state import check_editable, is_stretcher
from .settings import add, check_aim

_GROUP = "Catches"
_NEAR = 0.01


@dataclass(frozen=True)
class _Event:
    start: float
    frame: float
    catch: str
    """The name of its constraint. With none, the stretcher is drawn in."""
    sudden: bool = False
    """It does not travel: it jumps at `frame`."""


def tip_of(owner: Movable) -> Object | None:
    target = settings_of(owner).target
    return target if target and has_custom(target, TIP) else None


def attach(owner: Movable, target: Movable | None, frame: float, travel: float, head_tail: float = 0.0) -> None:
    _check(owner, target, frame, travel)
    follow_clips([owner])
    had_target = settings_of(owner).target is not None
    tip = _own_tip(owner) if target else tip_of(owner)
    if tip and tip != tip_of(owner):
        try:
            add(owner, {"target": tip, "subtarget": ""})
        except StretcherError:  # A rig refuses what its constraints cannot follow.
            _delete(tip)
            raise
    _carry_on(owner, tip, frame - travel)
    events = _events(owner, tip)
    starts_in = _starts_in(owner) if had_target else True
    new = _Event(frame - (travel or 1.0), frame, "", sudden=not travel)
    if tip and target:
        new = replace(new, catch=_follow(tip, target, head_tail).name)
    # Only the new event and the one after it change, so the artist's timing of the others stays.
    after = [event for event in events if event.frame > frame + _NEAR][:1]
    for event in after:
        _erase(owner, tip, event, keep_end=True)
    for old in [event for event in events if abs(event.frame - frame) <= _NEAR]:
        events.remove(old)
        _erase(owner, tip, old, keep_end=False)
        if tip and old.catch and not any(curve.data_path == _influence(old.catch) for curve in all_curves(tip)):
            tip.constraints.remove(tip.constraints[old.catch])

    before = [event for event in events if event.frame < frame]
    previous = before[-1] if before else None
    for event in (new, *after):
        is_in = not previous.catch if previous else starts_in
        previous = replace(event, start=max(event.start, previous.frame) if previous else event.start)
        _write(owner, tip, previous, was_in=is_in)
    if tip:
        _sort(tip, [event.catch for event in sorted([*events, new], key=lambda event: event.frame) if event.catch])
        tip.update_tag(refresh={"OBJECT", "TIME"})
    owner.object.update_tag(refresh={"TIME"})
    follow_clips([owner])
    add(owner, {})


def _check(owner: Movable, target: Movable | None, frame: object, travel: object) -> None:
    if not is_stretcher(owner):
        raise StretcherError(f"{owner.label} has no stretcher. Add one first.")
    check_editable(owner)
    if not isinstance(frame, numbers.Real) or not abs(float(frame)) <= LAST_FRAME:
        raise StretcherError(f"{owner.label}: the frame cannot be {frame!r}. Give a frame number.")
    if not isinstance(travel, numbers.Real) or not (travel == 0 or 0.1 <= float(travel) <= LAST_FRAME):
        raise StretcherError(f"{owner.label}: travel cannot be {travel!r}. Give 0, or at least a tenth of a frame.")
    action = owner.object.animation_data and owner.object.animation_data.action
    if action and action.library:
        raise StretcherError(f'{owner.label} plays the linked action "{action.name}". Make that local first.')
    if target:
        if target.object == tip_of(owner):
            raise StretcherError(f"{owner.label} cannot catch its own tip. Choose another target.")
        check_aim(owner, {"target": target.object, "subtarget": target.bone})


def _is_shared(tip: Object, owner: Movable) -> bool:
    others = [other for obj in bpy.data.objects for other in configured(obj) if other != owner]
    return any(settings_of(other).target == tip for other in others)


def _own_tip(owner: Movable) -> Object:
    """Return a tip that only this owner uses. A duplicate of an owner starts out with the original's."""
    old = tip_of(owner)
    if old and not (old.library or old.override_library or _is_shared(old, owner)):
        return old
    with Rollback() as rollback:
        tip = new_object(" ".join(filter(None, [owner.object.name, owner.bone, "Tip"])), None, rollback)
        rollback.commit()
    tip[TIP], tip.empty_display_type, tip.empty_display_size = True, "SPHERE", 0.02 * values_of(owner).resting_length
    if old:
        for constraint in old.constraints:
            tip.constraints.copy(constraint)
        if old.animation_data:
            _copy_animation(old.animation_data, cast(AnimData, tip.animation_data_create()))
    elif held := aims_of(owner)[0]:
        _follow(tip, held, values_of(owner).head_tail)
    return tip


def _copy_animation(old: AnimData, new: AnimData) -> None:
    users: list[ActionUser] = [old, *strips_of(old, filter(is_managed, old.nla_tracks))]
    copies = {action: cast(Action, action.copy()) for action in {user.action for user in users} if action}
    if old.action:
        assign_action(new, copies[old.action], slot_name(old))
    tracks = [TrackPlan.of(track) for track in old.nla_tracks if is_managed(track)]
    for track in tracks:
        track.strips[:] = [
            strip._replace(binding=(copies[strip.binding[0]], strip.binding[1])) for strip in track.strips
        ]
    replace_tracks(new, (), tracks)


def _follow(tip: Object, target: Movable, head_tail: float) -> CopyLocationConstraint:
    constraint = cast(
        CopyLocationConstraint, add_constraint(tip, "COPY_LOCATION", target.bone or target.object.name, target)
    )
    constraint.head_tail = head_tail
    return constraint


def _influence(catch: str) -> str:
    return f'constraints["{bpy.utils.escape_identifier(catch)}"].influence'


def _extended(owner: Movable) -> str:
    """Return the path at which `extended` is keyed. A rig keeps it in a custom property."""
    return owner.path(custom_path("extended") if has_rig_value(owner, "extended") else "stretcher.extended")


def _curve(obj: Object, path: str) -> FCurve | None:
    return next((curve for curve in curves_of(obj.animation_data) if curve.data_path == path), None)


def _carry_on(owner: Movable, tip: Object | None, start: float) -> None:
    """Copy the events of strips that play now into the active action, whose first key would hide them.

    A character's action is a clip of its own, so it takes only those that lead up to the new one.
    """
    paths = [(owner.object, _extended(owner))]
    if tip and not has_leader(owner):
        paths += [(tip, _influence(constraint.name)) for constraint in tip.constraints]
    last = start if has_leader(owner) else math.inf
    for obj, path in paths:
        data = obj.animation_data
        if data is None or _curve(obj, path):
            continue
        tracks = [track for track in playing_tracks(data) if track.name != REST_TRACK]
        for strip in (strip for track in tracks for strip in track.strips if strip.action and not strip.mute):
            for curve in (curve for curve in curves_of(strip) if curve.data_path == path and not curve.mute):
                for key in curve.keyframe_points:
                    for frame in strip_frames(strip, np.array([key.co.x])).tolist():
                        if frame <= last:
                            _key(obj, path, frame, key.co.y, constant=key.interpolation == "CONSTANT")


def _starts_in(owner: Movable) -> bool:
    """With no keys in this action, it starts as it does in the others."""
    path = _extended(owner)
    curve = _curve(owner.object, path) or next(
        (item for item in all_curves(owner.object) if item.data_path == path and not item.driver), None
    )
    return (curve.keyframe_points[0].co.y if curve and curve.keyframe_points else values_of(owner).extended) < 0.5


def _events(owner: Movable, tip: Object | None) -> list[_Event]:
    found = []
    for constraint in tip.constraints if tip else ():
        if tip and (curve := _curve(tip, _influence(constraint.name))) and len(curve.keyframe_points) > 1:
            *_, start, end = curve.keyframe_points
            found.append(_Event(start.co.x, end.co.x, constraint.name, start.interpolation == "CONSTANT"))
    curve = _curve(owner.object, _extended(owner))
    for start, end in pairwise(curve.keyframe_points if curve else ()):
        if end.co.y == 0.0 < start.co.y:
            found.append(_Event(start.co.x, end.co.x, "", start.interpolation == "CONSTANT"))
    return sorted(found, key=lambda event: event.frame)


def _erase(owner: Movable, tip: Object | None, event: _Event, *, keep_end: bool) -> None:
    if tip and event.catch and (influence := _curve(tip, _influence(event.catch))):
        remove_curve(cast(AnimData, tip.animation_data), influence)
    if curve := _curve(owner.object, _extended(owner)):
        # A key that ends the event before is that event's too.
        values = [key.co.y for key in curve.keyframe_points]
        for index in reversed(range(len(values))):
            key = curve.keyframe_points[index]
            ends_one = index > 0 and values[index - 1] != values[index]
            if (abs(key.co.x - event.frame) < _NEAR and not keep_end) or (
                abs(key.co.x - event.start) < _NEAR and not ends_one
            ):
                curve.keyframe_points.remove(key)
        if not curve.keyframe_points:
            remove_curve(cast(AnimData, owner.object.animation_data), curve)
            settings_of(owner).extended = values[0]


def _write(owner: Movable, tip: Object | None, event: _Event, *, was_in: bool) -> None:
    if tip and event.catch:
        path = _influence(event.catch)
        if was_in:  # Unseen, the tip goes there at once, so that it flies out in a straight line.
            _key(tip, path, event.start - 0.05, 0.0, constant=True)
        _key(tip, path, event.start, float(was_in), constant=event.sudden)
        _key(tip, path, event.frame, 1.0)
    if was_in == bool(event.catch):
        _key(owner.object, _extended(owner), event.start, float(not was_in), constant=event.sudden)
        _key(owner.object, _extended(owner), event.frame, float(was_in))


def _key(obj: Object, path: str, frame: float, value: float, *, constant: bool = False) -> None:
    insert_key(obj, path, frame=frame, group=_GROUP)
    curve = cast(FCurve, _curve(obj, path))
    key = min(curve.keyframe_points, key=lambda key: abs(key.co.x - frame))
    key.co.y, key.interpolation = value, "CONSTANT" if constant else "LINEAR"
    curve.update()


def _sort(tip: Object, catches: list[str]) -> None:
    """A later catch overrides an earlier one, so it goes further down the stack."""
    for name in catches:
        tip.constraints.move(tip.constraints.find(name), len(tip.constraints) - 1)


def remove_tip(owner: Movable) -> None:
    tip = tip_of(owner)
    if tip and not (tip.library or tip.override_library or _is_shared(tip, owner)):
        _delete(tip)


def _delete(tip: Object) -> None:
    actions = {user.action for user in action_users(tip.animation_data) if user.action} if tip.animation_data else set()
    bpy.data.objects.remove(tip)
    for action in actions:
        if not action.users:
            bpy.data.actions.remove(action)
