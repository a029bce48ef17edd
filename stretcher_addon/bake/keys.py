"""Putting baked keys on an owner and taking them off again, with nothing of the artist's lost."""

import json
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..core import quaternions as quat
from ..core.arrays import Flags, Floats
from ..core.errors import StretcherError
from ..core.results import Options
from ..model.activity import touch
from ..model.rig_values import rig_constraints
from ..model.upkeep import reconcile
from ..scene import actions
from ..scene.animation import drivers_of, strips_of
from ..scene.clips import BAKED_TRACK, Take, check_not_tweaking, is_baked_track
from ..scene.compat import assign_action, curves_of, new_curve, slot_name
from ..scene.curves import write_linear
from ..scene.movables import Node
from ..scene.rollback import Journal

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


def record_of(node: Node) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(node.settings.bake)
    return record


def options_of_bake(node: Node) -> Options:
    return Options.checked(**record_of(node)["options"])


def check_editable(node: Node) -> None:
    if node.object.library:
        raise StretcherError(f"{node.label} is linked, so it cannot be changed here. Make a library override first.")
    check_not_tweaking(node.object)


def _set_record(node: Node, name: str, text: str, journal: Journal) -> None:
    """Change the owner's state, and with it whether it carries a live pose."""
    if node.settings.attached:
        journal.keep_pose(node)
    journal.callback(reconcile, node)
    journal.set(node.settings, name, text)
    reconcile(node)
    touch(node.object)


def _set_channels(node: Node, mode: str, values: Mapping[str, Any], journal: Journal) -> None:
    struct = node.struct
    journal.keep(struct, *CHANNELS)  # A change of mode converts them.
    journal.set(struct, "rotation_mode", mode)
    for name, value in values.items():
        journal.keep(struct, name)
        setattr(struct, name, value)


def put_bake(node: Node, takes: Mapping[Take, Keys], journal: Journal) -> None:
    """Replace an unbaked owner's rotation and scale with keys."""
    owner, struct = node.object, node.struct
    held = node.held() if node.settings.attached else None
    rest = node.shown() if node.settings.attached else node.base()[:2]
    had_animation = owner.animation_data is not None
    data = actions.animation_of(owner, journal)
    by_clip = all(take.clip is not None for take in takes)
    if not by_clip and data.use_nla and any(track.is_solo for track in data.nla_tracks):
        raise StretcherError(f"{node.label} has a solo NLA track, which would hide the bake. Switch Solo off first.")
    overrides = data.action_blend_type == "REPLACE" and data.action_influence == 1.0
    in_action = not by_clip and overrides and data.action_extrapolation == "HOLD"
    drivers = drivers_of(node, CHANNELS)
    _set_record(node, "bake", "{}", journal)
    deltas = {} if node.bone else _NO_DELTAS
    record = {
        "mode": struct.rotation_mode,
        "values": {name: getattr(struct, name)[:] for name in (*CHANNELS, *deltas)},
        "held": held,
        "curves": actions.save_curves(node, CHANNELS),
        "drivers": [(node.own_path(curve.data_path), curve.array_index) for curve in drivers],
        "had_animation": had_animation,
        "token": "",
    }
    for muted in (*drivers, *rig_constraints(node)):
        journal.set(muted, "mute", True)
    _set_channels(node, "QUATERNION", {"rotation_quaternion": rest[0], "scale": rest[1], **deltas}, journal)

    if in_action or record["curves"]:
        actions.make_private(owner, data, journal)
        actions.replace_curves(node, CHANNELS, [], journal)
        record.update(token=uuid.uuid4().hex, action=data.action.name)
        actions.set_custom(data.action, _TOKENS, data.action.get(_TOKENS, "") + record["token"], journal)
    for take, keys in takes.items():
        if in_action:
            _write(node, keys)
        else:
            _write_track(node, take, keys, journal)
    if not in_action:
        journal.set(data, "use_nla", True)
    node.settings.bake = json.dumps({**record, "slot": slot_name(data)})


def _write(node: Node, keys: Keys) -> None:
    for name, index, rows, values in keys.curves():
        curve = new_curve(node.object, node.path(name), index, node.bone or "Object Transforms")
        write_linear(curve, keys.times[rows], values, keys.steps[rows])
    node.object.animation_data.action.update_tag()


def _write_track(node: Node, take: Take, keys: Keys, journal: Journal) -> None:
    """Key a track of its own, above the artist's. All the bones of an armature share one for each clip."""
    owner, name = node.object, take.clip or _OWN_TRACK
    data = owner.animation_data
    namesakes = [track for track in data.nla_tracks if track.name == name]
    if strip := next((track.strips[0] for track in namesakes if is_baked_track(track)), None):
        actions.make_private(owner, strip, journal)
        with actions.editing(owner, strip.action, slot_name(strip), journal):
            actions.replace_curves(node, CHANNELS, [], journal)
            _write(node, keys)
        first, last = min(strip.frame_start, keys.times[0]), max(strip.frame_end, keys.times[-1])
    else:
        action = actions.new_action(f"{owner.name} {name}", journal)
        action[BAKED_TRACK] = True
        with actions.editing(owner, action, "", journal):
            _write(node, keys)
            slot = slot_name(data)
        track = data.nla_tracks.new(prev=namesakes[-1] if namesakes else None)
        journal.callback(data.nla_tracks.remove, track)
        track.name, track.mute = name, _is_muted(name)
        strip = track.strips.new(name, int(keys.times[0]), action)
        assign_action(strip, action, slot)
        first, last = keys.times[0], max(keys.times[-1], keys.times[0] + 1.0)
    strip.use_sync_length = False
    for _ in range(2):  # Each end limits the other.
        strip.action_frame_start, strip.action_frame_end = first, last
        strip.frame_start, strip.frame_end = first, last


def _is_muted(clip: str) -> bool:
    blocks = [owner.animation_data for owner in bpy.data.objects if owner.animation_data]
    tracks = [track for data in blocks for track in data.nla_tracks if track.name == clip and track.strips]
    return bool(tracks) and all(track.mute for track in tracks)


def take_bake(node: Node, journal: Journal) -> None:
    """Give a baked owner its own rotation and scale back, and make it what it was: live, or a rig."""
    owner, record = node.object, record_of(node)
    check_not_tweaking(owner)
    if record["token"]:
        _restore_curves(node, record, journal)
    data = owner.animation_data
    for track in [track for track in (data.nla_tracks if data else ()) if is_baked_track(track)]:
        strip = track.strips[0]
        if actions.own_curves(node, strip, CHANNELS):
            actions.make_private(owner, strip, journal)
            with actions.editing(owner, strip.action, slot_name(strip), journal):
                actions.replace_curves(node, CHANNELS, [], journal)
    for name, index in record["drivers"]:
        if data and (driver := data.drivers.find(node.path(name), index=index)):
            journal.set(driver, "mute", False)
    for constraint in rig_constraints(node):
        journal.set(constraint, "mute", False)
    _set_channels(node, record["mode"], record["values"], journal)
    _set_record(node, "bake", "", journal)
    if record["held"] and node.settings.attached:
        node.write(*record["held"])
    journal.on_commit(lambda: _tidy(owner, had_animation=record["had_animation"]))


def _restore_curves(node: Node, record: Mapping[str, Any], journal: Journal) -> None:
    """Put the artist's curves where the baked ones are, even if that action has since been pushed down or swapped."""
    owner, token = node.object, record["token"]
    data = actions.animation_of(owner, journal)

    def swap(names: Iterable[str]) -> None:
        names = set(names)
        actions.replace_curves(node, names, [curve for curve in record["curves"] if curve["name"] in names], journal)
        actions.set_custom(data.action, _TOKENS, data.action.get(_TOKENS, "").replace(token, "") or None, journal)

    def holds_bake(action: Any) -> bool:
        return action is not None and token in action.get(_TOKENS, "")

    if user := next((user for user in (data, *strips_of(data)) if holds_bake(user.action)), None):
        actions.make_private(owner, user, journal)
        with actions.editing(owner, user.action, slot_name(user), journal):
            swap(CHANNELS)
    elif holds_bake(shelved := bpy.data.actions.get(record["action"])):
        with actions.editing(owner, shelved, record["slot"], journal):
            swap(CHANNELS)
    elif record["curves"]:  # The action is gone. Keys made since then are the artist's too, so they stay.
        actions.make_private(owner, data, journal)
        swap(name for name in CHANNELS if not actions.own_curves(node, data, [name]))


def _tidy(owner: Any, *, had_animation: bool) -> None:
    data = owner.animation_data
    for track in [track for track in (data.nla_tracks if data else ()) if is_baked_track(track)]:
        if not curves_of(track.strips[0]):
            action = track.strips[0].action
            data.nla_tracks.remove(track)
            if not action.users:
                bpy.data.actions.remove(action)
    if data and data.action and _TOKENS not in data.action:
        actions.hand_back(owner)
    if not had_animation:
        actions.drop_empty_animation(owner)


@contextmanager
def as_live(nodes: Iterable[Node]) -> Iterator[None]:
    """For a while, make baked owners and rigs the live stretchers that they stand for."""
    with Journal() as journal:
        for node in nodes:
            if node.settings.bake:
                take_bake(node, journal)
            if node.settings.rig:
                for constraint in rig_constraints(node):
                    journal.set(constraint, "mute", True)
                _set_record(node, "rig", "", journal)
        yield
