"""Finding out what animates a movable."""

from collections.abc import Iterator
from typing import Any

from bpy.types import FCurve

from .compat import curves_of
from .movables import Movable


def strips_of(data: Any) -> Iterator[Any]:
    """Give every NLA strip that plays an action, those inside meta strips too."""
    waiting = [strip for track in data.nla_tracks for strip in track.strips]
    while waiting:
        strip = waiting.pop()
        waiting += strip.strips
        if strip.action:
            yield strip


def all_curves(block: Any) -> Iterator[FCurve]:
    """Give a datablock's f-curves: those of its action, its NLA strips and its drivers."""
    data = block.animation_data
    if data is not None:
        for user in (data, *strips_of(data)):
            yield from curves_of(user)
        yield from data.drivers


def animated_paths(movable: Movable) -> set[str]:
    """Give the movable's own properties that are keyed or driven."""
    paths = {movable.own_path(curve.data_path) for curve in all_curves(movable.object) if not curve.mute}
    return {path for path in paths if path is not None}


def drivers_of(movable: Movable, prefixes: tuple[str, ...] = ("",)) -> list[Any]:
    """Give the working driver f-curves of those of the movable's properties whose names start so."""
    data = movable.object.animation_data
    return [
        curve
        for curve in (data.drivers if data else ())
        if not curve.mute and (path := movable.own_path(curve.data_path)) is not None and path.startswith(prefixes)
    ]


def is_sleep_keyed(scene: Any) -> bool:
    return any(curve.data_path == "stretcher.mute" and not curve.mute for curve in all_curves(scene))
