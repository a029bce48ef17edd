"""Putting baked keys on an owner and taking them off again, with nothing of the artist's lost."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import cast

import bpy
import numpy as np
from bpy.types import Action, Object

from ..core import quaternions as quat
from ..core.arrays import Flags, Floats
from ..core.errors import StretcherError
from ..model.activity import touch
from ..model.pose import pose_store
from ..model.rig_values import rig_constraints
from ..model.settings import group_of
from ..model.state import has_rig, is_attached, is_baked
from ..model.upkeep import reconcile
from ..scene import actions
from ..scene.animation import action_users, drivers_of
from ..scene.clips import BAKED_TRACK, Take, check_not_tweaking, is_baked_track
from ..scene.compat import assign_action, curves_of, has_custom, new_curve, slot_name
from ..scene.curves import write_linear
from ..scene.movables import Movable
from ..scene.rollback import Rollback
from .record import BakeRecord, record_of

CHANNELS = ("rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")
_NO_DELTAS = {"delta_rotation_quaternion": (1.0, 0.0, 0.0, 0.0), "delta_scale": (1.0, 1.0, 1.0)}
_TOKENS = "stretcher_bakes"
"""The custom property in which an action lists the bakes that it holds."""
_OWN_TRACK = "Stretcher Bake"


@dataclass(frozen=True)
class Keys:
    times: Floats
    rotation: Floats
    scale: Floats
    steps: Flags
    """The keys just before a jump."""

    def curves(self) -> Iterator[tuple[str, int, slice, Floats]]:
        """Give each channel's name, index, keys and values. One that never changes needs one key."""
        for name, values in (("rotation_quaternion", quat.continuous(self.rotation)), ("scale", self.scale)):
            # glTF wants all parts of a channel keyed alike.
            rows = slice(None) if np.ptp(values, axis=0).max() > 1e-9 else slice(1)
            for index in range(values.shape[1]):
                yield name, index, rows, values[rows, index]

    @property
    def count(self) -> int:
        return sum(len(values) for *_, values in self.curves())


def check_editable(owner: Movable) -> None:
    if owner.object.library:
        raise StretcherError(f"{owner.label} is linked, so it cannot be changed here. Make a library override first.")
    check_not_tweaking(owner.object)


def _set_record(owner: Movable, name: str, text: str, rollback: Rollback) -> None:
    """Change the owner's state, and with it whether it carries a live pose."""
    if is_attached(owner):
        pose_store(owner).keep(rollback)
    rollback.callback(reconcile, owner)
    rollback.set(group_of(owner), name, text)
    reconcile(owner)
    touch(owner.object)


def _set_channels(owner: Movable, mode: str, values: Mapping[str, Iterable[float]], rollback: Rollback) -> None:
    struct = owner.struct
    rollback.keep(struct, *CHANNELS)  # A change of mode converts them.
    rollback.set(struct, "rotation_mode", mode)
    for name, value in values.items():
        rollback.keep(struct, name)
        setattr(struct, name, value)


def write_bake(owner: Movable, takes: Mapping[Take, Keys], rollback: Rollback) -> None:
    """Replace an unbaked owner's rotation and scale with keys."""
    obj, struct = owner.object, owner.struct
    held = pose_store(owner).held() if is_attached(owner) else None
    rest = pose_store(owner).shown() if is_attached(owner) else pose_store(owner).base()[:2]
    had_animation = obj.animation_data is not None
    data = actions.ensure_animation(obj, rollback)
    by_clip = all(take.clip is not None for take in takes)
    if not by_clip and data.use_nla and any(track.is_solo for track in data.nla_tracks):
        raise StretcherError(f"{owner.label} has a solo NLA track, which would hide the bake. Switch Solo off first.")
    overrides = data.action_blend_type == "REPLACE" and data.action_influence == 1.0
    in_action = not by_clip and overrides and data.action_extrapolation == "HOLD"
    drivers = drivers_of(owner, CHANNELS)
    _set_record(owner, "bake", "{}", rollback)
    deltas = {} if owner.bone else _NO_DELTAS
    record = BakeRecord(
        mode=struct.rotation_mode,
        values={name: getattr(struct, name)[:] for name in (*CHANNELS, *deltas)},
        held=held,
        curves=actions.save_curves(owner, CHANNELS),
        drivers=[(str(owner.own_path(curve.data_path)), curve.array_index) for curve in drivers],
        had_animation=had_animation,
    )
    for muted in (*drivers, *rig_constraints(owner)):
        rollback.set(muted, "mute", True)
    _set_channels(owner, "QUATERNION", {"rotation_quaternion": rest[0][:], "scale": rest[1][:], **deltas}, rollback)

    if in_action or record.curves:
        actions.make_private(obj, data, rollback)
        actions.replace_curves(owner, CHANNELS, [], rollback)
        action = cast(Action, data.action)
        record = replace(record, token=uuid.uuid4().hex, action=action.name)
        actions.set_custom(action, _TOKENS, action.get(_TOKENS, "") + record.token, rollback)
    for take, keys in takes.items():
        if in_action:
            _write(owner, keys)
        else:
            _write_track(owner, take, keys, rollback)
    if not in_action:
        rollback.set(data, "use_nla", True)
    replace(record, slot=slot_name(data)).store(owner)


def _write(owner: Movable, keys: Keys) -> None:
    for name, index, rows, values in keys.curves():
        curve = new_curve(owner.object, owner.path(name), index, owner.bone or "Object Transforms")
        write_linear(curve, keys.times[rows], values, keys.steps[rows])
    curve.id_data.update_tag()  # type: ignore[union-attr]


def _write_track(owner: Movable, take: Take, keys: Keys, rollback: Rollback) -> None:
    """MovableKey a track of its own, above the artist's. All the bones of an armature share one for each clip."""
    obj, name = owner.object, take.clip or _OWN_TRACK
    data = actions.ensure_animation(obj, rollback)
    namesakes = [track for track in data.nla_tracks if track.name == name]
    if strip := next((track.strips[0] for track in namesakes if is_baked_track(track)), None):
        actions.make_private(obj, strip, rollback)
        with actions.editing(obj, strip.action, slot_name(strip), rollback):
            actions.replace_curves(owner, CHANNELS, [], rollback)
            _write(owner, keys)
        first, last = min(strip.frame_start, keys.times[0]), max(strip.frame_end, keys.times[-1])
    else:
        action = actions.new_action(f"{obj.name} {name}", rollback)
        action[BAKED_TRACK] = True
        with actions.editing(obj, action, "", rollback):
            _write(owner, keys)
            slot = slot_name(data)
        track = data.nla_tracks.new(prev=namesakes[-1] if namesakes else None)
        rollback.callback(data.nla_tracks.remove, track)
        track.name, track.mute = name, _is_muted(name)
        strip = track.strips.new(name, int(keys.times[0]), action)
        assign_action(strip, action, slot)
        first, last = keys.times[0], max(keys.times[-1], keys.times[0] + 1.0)
    strip.use_sync_length = False
    for _ in range(2):  # Each end limits the other.
        strip.action_frame_start, strip.action_frame_end = first, last
        strip.frame_start, strip.frame_end = first, last


def _is_muted(clip: str) -> bool:
    blocks = [obj.animation_data for obj in bpy.data.objects if obj.animation_data]
    tracks = [track for data in blocks for track in data.nla_tracks if track.name == clip and track.strips]
    return bool(tracks) and all(track.mute for track in tracks)


def remove_bake(owner: Movable, rollback: Rollback) -> None:
    """Give a baked owner its own rotation and scale back, and make it what it was: live, or a rig."""
    obj, record = owner.object, record_of(owner)
    check_not_tweaking(obj)
    if record.token:
        _restore_curves(owner, record, rollback)
    data = obj.animation_data
    for track in [track for track in (data.nla_tracks if data else ()) if is_baked_track(track)]:
        strip = track.strips[0]
        if actions.own_curves(owner, strip, CHANNELS):
            actions.make_private(obj, strip, rollback)
            with actions.editing(obj, strip.action, slot_name(strip), rollback):
                actions.replace_curves(owner, CHANNELS, [], rollback)
    for name, index in record.drivers:
        if data and (driver := data.drivers.find(owner.path(name), index=index)):
            rollback.set(driver, "mute", False)
    for constraint in rig_constraints(owner):
        rollback.set(constraint, "mute", False)
    _set_channels(owner, record.mode, record.values, rollback)
    _set_record(owner, "bake", "", rollback)
    if record.held and is_attached(owner):
        pose_store(owner).write(*record.held)
    rollback.on_commit(lambda: _tidy(obj, had_animation=record.had_animation))


def _restore_curves(owner: Movable, record: BakeRecord, rollback: Rollback) -> None:
    """Put the artist's curves where the baked ones are, even if that action has since been pushed down or swapped."""
    obj, token = owner.object, record.token
    data = actions.ensure_animation(obj, rollback)

    def swap(names: Iterable[str]) -> None:
        names = set(names)
        actions.replace_curves(owner, names, [curve for curve in record.curves if curve["name"] in names], rollback)
        action = cast(Action, data.action)
        actions.set_custom(action, _TOKENS, action.get(_TOKENS, "").replace(token, "") or None, rollback)

    def holds_bake(action: Action | None) -> bool:
        return action is not None and token in action.get(_TOKENS, "")

    if user := next((user for user in action_users(data) if holds_bake(user.action)), None):
        actions.make_private(obj, user, rollback)
        with actions.editing(obj, user.action, slot_name(user), rollback):
            swap(CHANNELS)
    elif holds_bake(shelved := bpy.data.actions.get(record.action)):
        with actions.editing(obj, shelved, record.slot, rollback):
            swap(CHANNELS)
    elif record.curves:  # The action is gone. Keys made since then are the artist's too, so they stay.
        actions.make_private(obj, data, rollback)
        swap(name for name in CHANNELS if not actions.own_curves(owner, data, [name]))


def _tidy(obj: Object, *, had_animation: bool) -> None:
    data = obj.animation_data
    for track in [track for track in (data.nla_tracks if data else ()) if is_baked_track(track)]:
        if data and not curves_of(track.strips[0]):
            action = track.strips[0].action
            data.nla_tracks.remove(track)
            if action and not action.users:
                bpy.data.actions.remove(action)
    if data and data.action and not has_custom(data.action, _TOKENS):
        actions.drop_unneeded_action(obj)
    if not had_animation:
        actions.drop_empty_animation(obj)


@contextmanager
def as_live(owners: Iterable[Movable]) -> Iterator[None]:
    """For a while, make baked owners and rigs the live stretchers that they stand for."""
    with Rollback() as rollback:
        for owner in owners:
            if is_baked(owner):
                remove_bake(owner, rollback)
            if has_rig(owner):
                for constraint in rig_constraints(owner):
                    rollback.set(constraint, "mute", True)
                _set_record(owner, "rig", "", rollback)
        yield
