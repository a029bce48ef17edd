"""Finding out what animates a movable."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import cast

import bpy
import numpy as np
from bpy.types import ID, AnimData, Driver, FCurve, NlaStrip, NlaTrack, Object

from ..core.arrays import Floats
from .compat import ActionUser, Struct, animation_of, curves_of, slot_name
from .lookup_cache import cached_lookup
from .movables import Movable

_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]\.?')
_fixed: list[dict[object, dict[str, None]]] = []


def strips_of(data: AnimData, tracks: Iterable[NlaTrack] | None = None) -> Iterator[NlaStrip]:
    """Return every NLA strip that plays an action, on some tracks or all. Those inside meta strips count too."""
    waiting = [strip for track in (data.nla_tracks if tracks is None else tracks) for strip in track.strips]
    while waiting:
        strip = waiting.pop()
        waiting += strip.strips
        if strip.action:
            yield strip


def playing_tracks(data: AnimData) -> list[NlaTrack]:
    solo = [track for track in data.nla_tracks if track.is_solo]
    return [track for track in solo or data.nla_tracks if data.use_nla and track.strips and not track.mute]


def strip_frames(strip: NlaStrip, keys: Floats) -> Floats:
    """Return the scene's frames on which a strip plays these frames of its action."""
    length = strip.action_frame_end - strip.action_frame_start
    along = strip.action_frame_end - keys if strip.use_reverse else keys - strip.action_frame_start
    repeats = length * np.arange(np.ceil(strip.repeat))
    frames: Floats = strip.frame_start + strip.scale * (along[(along >= 0) & (along <= length)] + repeats[:, None])
    return frames.ravel()


def all_curves(block: ID) -> Iterator[FCurve]:
    """Return a datablock's f-curves: those of its action, its NLA strips and its drivers."""
    data = animation_of(block)
    if data is not None:
        for user in action_users(data):
            yield from curves_of(user)
        yield from data.drivers


@contextmanager
def fixed_actions() -> Iterator[None]:
    """Promise that no action's curves change in this block, so that `keyed_paths` reads each action once.

    A job that plays each clip in turn would otherwise read every clip's curves for each.
    """
    _fixed.append(_fixed[-1] if _fixed else {})
    try:
        yield
    finally:
        _fixed.pop()


def keyed_paths(block: ID, *, muted: bool = True) -> dict[str, None]:
    """Return the data paths of `all_curves`, as an ordered set."""
    data, known, found = animation_of(block), _fixed[-1] if _fixed else {}, dict[str, None]()
    for user in action_users(data) if data else ():
        if (key := (user.action, slot_name(user), muted)) not in known:
            known[key] = _paths(curves_of(user), muted)
        found |= known[key]
    return found | _paths(data.drivers if data else (), muted)


def _paths(curves: Iterable[FCurve], muted: bool) -> dict[str, None]:
    return {curve.data_path: None for curve in curves if muted or not curve.mute}


def split_path(path: str) -> tuple[str, str]:
    """Split a data path from an object into a bone's name, empty for the object itself, and the property."""
    found = _BONE_PATH.match(path)
    if found is None:
        return "", path
    return bpy.utils.unescape_identifier(found[1]), path[found.end() :]


def animated_paths(movable: Movable) -> set[str]:
    """Return the movable's own properties that are keyed or driven."""
    return set(_paths_by_bone(movable.object).get(movable.bone, ()))


@cached_lookup
def _paths_by_bone(obj: Object) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for bone, path in map(split_path, keyed_paths(obj, muted=False)):
        found.setdefault(bone, []).append(path)
    return found


def drivers_of(movable: Movable, prefixes: tuple[str, ...] = ("",)) -> list[FCurve]:
    """Return the working driver f-curves of those of the movable's properties whose names start so."""
    return [curve for path, curve in drivers_by_bone(movable.object).get(movable.bone, ()) if path.startswith(prefixes)]


@cached_lookup
def drivers_by_bone(block: ID) -> dict[str, list[tuple[str, FCurve]]]:
    """Return a datablock's working drivers, sorted as `split_path` splits their paths."""
    data = animation_of(block)
    found: dict[str, list[tuple[str, FCurve]]] = {}
    for curve in data.drivers if data else ():
        if not curve.mute:
            bone, path = split_path(curve.data_path)
            found.setdefault(bone, []).append((path, curve))
    return found


def action_users(data: AnimData) -> list[ActionUser]:
    return [data, *strips_of(data)]


def add_driver(struct: Struct, name: str, index: int = -1) -> Driver:
    """Add a driver whose value is used as it is, with no curve to remap it."""
    curve = cast(FCurve, struct.driver_add(name, index))
    curve.keyframe_points.clear()
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    return cast(Driver, curve.driver)
