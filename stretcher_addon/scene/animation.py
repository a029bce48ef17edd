"""Finding out what animates a movable."""

from collections.abc import Iterator
from typing import cast

from bpy.types import ID, AnimData, Driver, FCurve, NlaStrip

from .compat import ActionUser, Struct, animation_of, curves_of
from .movables import Movable


def strips_of(data: AnimData) -> Iterator[NlaStrip]:
    """Give every NLA strip that plays an action, those inside meta strips too."""
    waiting = [strip for track in data.nla_tracks for strip in track.strips]
    while waiting:
        strip = waiting.pop()
        waiting += strip.strips
        if strip.action:
            yield strip


def all_curves(block: ID) -> Iterator[FCurve]:
    """Give a datablock's f-curves: those of its action, its NLA strips and its drivers."""
    data = animation_of(block)
    if data is not None:
        for user in action_users(data):
            yield from curves_of(user)
        yield from data.drivers


def animated_paths(movable: Movable) -> set[str]:
    """Give the movable's own properties that are keyed or driven."""
    paths = {movable.own_path(curve.data_path) for curve in all_curves(movable.object) if not curve.mute}
    return {path for path in paths if path is not None}


def drivers_of(movable: Movable, prefixes: tuple[str, ...] = ("",)) -> list[FCurve]:
    """Give the working driver f-curves of those of the movable's properties whose names start so."""
    data = movable.object.animation_data
    return [
        curve
        for curve in (data.drivers if data else ())
        if not curve.mute and (path := movable.own_path(curve.data_path)) is not None and path.startswith(prefixes)
    ]


def action_users(data: AnimData) -> list[ActionUser]:
    return [data, *strips_of(data)]


def add_driver(struct: Struct, name: str, index: int = -1) -> Driver:
    """Add a driver whose value is used as it is, with no curve to remap it."""
    curve = cast(FCurve, struct.driver_add(name, index))
    curve.keyframe_points.clear()
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    return cast(Driver, curve.driver)
