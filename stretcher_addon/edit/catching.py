"""Catching and releasing, as ordinary keys.

The stretcher's target becomes an empty, the tip. It has one Copy Location for each catch, in order of time, whose
influence is keyed from 0 to 1. Drawing in is a pair of keys on the owner's `extended`. Nothing else is stored: the
events are read back from the keys, so the artist may move those.
"""

import numbers
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, cast

import bpy
from bpy.types import Action, AnimData, CopyLocationConstraint, Object

from ..blender.animation import all_curves, strips_of
from ..blender.companion_tracks import TrackPlan, replace_tracks
from ..blender.companions import TIP, is_managed
from ..blender.compat import ActionUser, assign_action, has_custom, remove_curve, slot_name
from ..blender.movables import Movable, add_constraint, find_movable
from ..blender.placing import delete_object, new_object
from ..blender.rollback import Rollback
from ..core.errors import StretcherError
from ..core.results import LAST_FRAME
from ..graph.describe import aims_of
from ..kinds.lookup import kind_of
from ..live.clip_keys import follow_clips, has_leader
from ..model.rig_values import custom_path, has_rig_value, values_of
from ..model.settings import configured, settings_of
from .event_keys import active_curve, check_keyable, copy_from_strips, influence_path, is_on, key_switch, write_key
from .flights import INSTANT, Flight, carry_home, check_carry, erase_flight, is_flight, lift, remove_flights
from .settings import add, check_aim

TRAVEL = 4
"""The frames that a tip takes to get to a catch, by default."""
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


def attach(
    owner: Movable,
    target: Movable | None,
    frame: float,
    travel: float,
    *,
    head_tail: float = 0.0,
    arc: float = 0.0,
    carry: bool = False,
) -> None:
    _check(owner, target, frame, travel, arc)
    follow_clips([owner])
    if carry and target:
        raise StretcherError(f"{owner.label} can carry only on its way home. Give None as the target.")
    caught = check_carry(owner, _held_before(owner, frame)) if carry else None
    is_free = "hold_end" in kind_of(owner).settings and not is_on(owner, "hold_end", frame)
    starts_in = _starts_in(owner) if settings_of(owner).target or is_free else True
    tip = _aim_at_tip(owner) if target or carry or (arc and settings_of(owner).target) else tip_of(owner)
    _carry_on(owner, tip, frame - travel)
    if not kind_of(owner).poses_owner:
        settings_of(owner).holsters = True  # A rope of an earlier release plays as it did, until it is keyed again.
    new = _Event(frame - (travel or 1.0), frame, "", sudden=not travel)
    if tip and target:
        new = replace(new, catch=_follow(tip, target, head_tail).name)
    flight = _insert(owner, tip, new, starts_in=starts_in)
    if is_free and target:
        key_switch(owner, "hold_end", flight.start if flight.from_home else frame, on=True)
    _refresh(owner, tip)
    if tip and caught:
        carry_home(owner, tip, caught, flight._replace(start=frame - INSTANT) if new.sudden else flight, arc)
    elif tip and arc and travel and not (flight.from_home and flight.to_home):
        lift(owner, tip, flight, arc)
    if arc or carry:
        _refresh(owner, tip)


def _check(owner: Movable, target: Movable | None, frame: object, travel: object, arc: object) -> None:
    check_keyable(owner, frame)
    if not isinstance(travel, numbers.Real) or not (travel == 0 or 0.1 <= float(travel) <= LAST_FRAME):
        raise StretcherError(f"{owner.label}: travel cannot be {travel!r}. Give 0, or at least a tenth of a frame.")
    if not isinstance(arc, numbers.Real) or not abs(float(arc)) <= 10.0:
        raise StretcherError(f"{owner.label}: arc cannot be {arc!r}. Give a share of the distance, from -10 to 10.")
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


def _extended(owner: Movable) -> str:
    """Return the path at which `extended` is keyed. A rig keeps it in a custom property."""
    return owner.path(custom_path("extended") if has_rig_value(owner, "extended") else "stretcher.extended")


def _carry_on(owner: Movable, tip: Object | None, start: float) -> None:
    """Keep the events of strips that play now."""
    copy_from_strips(owner, owner.object, _extended(owner), start)
    for constraint in tip.constraints if tip and not has_leader(owner) else ():
        copy_from_strips(owner, cast(Object, tip), influence_path(constraint.name), start)


def _starts_in(owner: Movable) -> bool:
    """With no keys in this action, it starts as it does in the others."""
    path = _extended(owner)
    curve = active_curve(owner.object, path) or next(
        (item for item in all_curves(owner.object) if item.data_path == path and not item.driver), None
    )
    return (curve.keyframe_points[0].co.y if curve and curve.keyframe_points else values_of(owner).extended) < 0.5


def _events(owner: Movable, tip: Object | None) -> list[_Event]:
    found = []
    for constraint in tip.constraints if tip else ():
        if (
            tip
            and not is_flight(constraint)
            and (curve := active_curve(tip, influence_path(constraint.name)))
            and len(curve.keyframe_points) > 1
        ):
            *_, start, end = curve.keyframe_points
            found.append(_Event(start.co.x, end.co.x, constraint.name, start.interpolation == "CONSTANT"))
    curve = active_curve(owner.object, _extended(owner))
    for start, end in pairwise(curve.keyframe_points if curve else ()):
        if end.co.y == 0.0 < start.co.y:
            found.append(_Event(start.co.x, end.co.x, "", start.interpolation == "CONSTANT"))
    return sorted(found, key=lambda event: event.frame)


def _erase(owner: Movable, tip: Object | None, event: _Event, *, keep_end: bool) -> None:
    if tip and event.catch and (influence := active_curve(tip, influence_path(event.catch))):
        remove_curve(cast(AnimData, tip.animation_data), influence)
    if curve := active_curve(owner.object, _extended(owner)):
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
        path = influence_path(event.catch)
        if was_in:  # Unseen, the tip goes there at once, so that it flies out in a straight line.
            write_key(tip, path, event.start - INSTANT, 0.0, constant=True)
        write_key(tip, path, event.start, float(was_in), constant=event.sudden)
        write_key(tip, path, event.frame, 1.0)
    if was_in == bool(event.catch):
        write_key(owner.object, _extended(owner), event.start, float(not was_in), constant=event.sudden)
        write_key(owner.object, _extended(owner), event.frame, float(was_in))


def _sort(tip: Object, catches: list[str]) -> None:
    """A later catch overrides an earlier one, so it goes further down the stack."""
    for name in [*catches, *(item.name for item in tip.constraints if is_flight(item))]:
        tip.constraints.move(tip.constraints.find(name), len(tip.constraints) - 1)


def remove_tip(owner: Movable) -> None:
    tip = tip_of(owner)
    if tip and not (tip.library or tip.override_library or _is_shared(tip, owner)):
        remove_flights(tip)
        delete_object(tip)


def _refresh(owner: Movable, tip: Object | None) -> None:
    if tip:
        tip.update_tag(refresh={"OBJECT", "TIME"})
    owner.object.update_tag(refresh={"TIME"})
    follow_clips([owner])
    add(owner, {})


def _aim_at_tip(owner: Movable) -> Object:
    tip = _own_tip(owner)
    if tip != tip_of(owner):
        try:
            add(owner, {"target": tip, "subtarget": ""})
        except StretcherError:  # A rig refuses what its constraints cannot follow.
            delete_object(tip)
            raise
    return tip


def _held_before(owner: Movable, frame: float) -> Movable | None:
    if (tip := tip_of(owner)) is None:
        return aims_of(owner)[0]
    earlier = [event.catch for event in _events(owner, tip) if event.frame < frame - _NEAR]
    unkeyed = [item.name for item in tip.constraints if not active_curve(tip, influence_path(item.name))]
    held: Any = tip.constraints.get(["", *unkeyed[:1], *earlier][-1])
    return find_movable(held.target, held.subtarget) if held and held.target else None


def _insert(owner: Movable, tip: Object | None, new: _Event, *, starts_in: bool) -> Flight:
    """Only the new event and the one after it change, so the artist's timing of the others stays."""
    events = _events(owner, tip)
    after = [event for event in events if event.frame > new.frame + _NEAR][:1]
    for event in after:
        _erase(owner, tip, event, keep_end=True)
    for old in [event for event in events if abs(event.frame - new.frame) <= _NEAR]:
        events.remove(old)
        _erase(owner, tip, old, keep_end=False)
        if tip and old.catch and not any(curve.data_path == influence_path(old.catch) for curve in all_curves(tip)):
            tip.constraints.remove(tip.constraints[old.catch])
    previous, flights = next((event for event in reversed(events) if event.frame < new.frame), None), []
    for event in (new, *after):
        is_in = not previous.catch if previous else starts_in
        previous = replace(event, start=max(event.start, previous.frame) if previous else event.start)
        _write(owner, tip, previous, was_in=is_in)
        flights.append(Flight(previous.start, event.frame, is_in, not event.catch))
    if tip:
        erase_flight(tip, new.frame)
        _sort(tip, [event.catch for event in sorted([*events, new], key=lambda event: event.frame) if event.catch])
    return flights[0]
