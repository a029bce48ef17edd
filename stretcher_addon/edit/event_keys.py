"""Writing the keys of a tether's events: catches, retractions and letting go."""

import math
import numbers
from typing import cast

import bpy
import numpy as np
from bpy.types import FCurve, Keyframe, Object

from ..blender.animation import playing_tracks, strip_frames
from ..blender.companions import REST_TRACK
from ..blender.compat import curves_of
from ..blender.movables import Movable
from ..blender.workarounds.bone_keys import insert_key
from ..core.errors import StretcherError
from ..core.results import LAST_FRAME
from ..live.clip_keys import has_leader
from ..model.settings import settings_of
from ..model.state import check_editable, is_stretcher

_GROUP = "Catches"


def check_keyable(owner: Movable, frame: object) -> None:
    if not is_stretcher(owner):
        raise StretcherError(f"{owner.label} has no stretcher. Add one first.")
    check_editable(owner)
    if not isinstance(frame, numbers.Real) or not abs(float(frame)) <= LAST_FRAME:
        raise StretcherError(f"{owner.label}: the frame cannot be {frame!r}. Give a frame number.")
    action = owner.object.animation_data and owner.object.animation_data.action
    if action and action.library:
        raise StretcherError(f'{owner.label} plays the linked action "{action.name}". Make that local first.')


def influence_path(constraint: str) -> str:
    return f'constraints["{bpy.utils.escape_identifier(constraint)}"].influence'


def active_curve(obj: Object, path: str) -> FCurve | None:
    return next((curve for curve in curves_of(obj.animation_data) if curve.data_path == path), None)


def write_key(
    obj: Object, path: str, frame: float, value: float, *, index: int = -1, constant: bool = False
) -> Keyframe:
    insert_key(obj, path, index=index, frame=frame, group=_GROUP)
    curve = cast(FCurve, active_curve(obj, path))
    key = min(curve.keyframe_points, key=lambda key: abs(key.co.x - frame))
    key.co.y, key.interpolation = value, "CONSTANT" if constant else "LINEAR"
    curve.update()
    return key


def copy_from_strips(owner: Movable, obj: Object, path: str, start: float) -> None:
    """Copy the keys of strips that play now into the active action, whose first key would hide them.

    A character's action is a clip of its own, so it takes only those that lead up to `start`.
    """
    data, last = obj.animation_data, start if has_leader(owner) else math.inf
    if data is None or active_curve(obj, path):
        return
    tracks = [track for track in playing_tracks(data) if track.name != REST_TRACK]
    for strip in (strip for track in tracks for strip in track.strips if strip.action and not strip.mute):
        for curve in (curve for curve in curves_of(strip) if curve.data_path == path and not curve.mute):
            for key in curve.keyframe_points:
                for frame in strip_frames(strip, np.array([key.co.x])).tolist():
                    if frame <= last:
                        write_key(obj, path, frame, key.co.y, constant=key.interpolation == "CONSTANT")


def is_on(owner: Movable, switch: str, frame: float) -> bool:
    curve = active_curve(owner.object, f"stretcher.{switch}")
    return bool(curve.evaluate(frame) if curve else getattr(settings_of(owner), switch))


def key_switch(owner: Movable, switch: str, frame: float, *, on: bool) -> None:
    """Key a setting on or off from a frame. Up to there, it stays as it was."""
    obj, path = owner.object, f"stretcher.{switch}"
    copy_from_strips(owner, obj, path, frame)
    curve = active_curve(obj, path)
    if not (curve and curve.keyframe_points and curve.keyframe_points[0].co.x < frame):
        write_key(obj, path, frame - 1.0, float(not on), constant=True)
    write_key(obj, path, frame, float(on), constant=True)
