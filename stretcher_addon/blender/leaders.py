"""A tether's leaders: the objects whose actions are its clips."""

import math
from collections.abc import Collection, Iterable
from typing import cast

from bpy.types import Action, NlaStrip, Object

from .animation import playing_tracks
from .clips import clip_of
from .companions import TIP, is_managed
from .compat import has_custom
from .movables import Movable, find_movable, parent_chain
from .stamps import clip_name


def leaders_of(ends: Iterable[Movable | None]) -> list[Object]:
    """Return the animated objects that some ends hang from or follow, in the order of the ends."""
    found = []
    for link in (link for end in ends if end for link in parent_chain(end)):
        found.append(link)
        for constraint in link.struct.constraints:
            if (target := getattr(constraint, "target", None)) and (
                constraint.influence or has_custom(link.object, TIP)
            ):
                found += parent_chain(find_movable(target, getattr(constraint, "subtarget", "")) or Movable(target))
    return list({link.object: None for link in found if link.object.animation_data})


def clip_playing(
    leaders: Iterable[Object], clips: Collection[str], time: float, *, by_action: bool
) -> tuple[str, float]:
    """Return the first of some clips that a leader plays on top, and the time in that clip.

    With none, the name is "".
    """
    for data in filter(None, (leader.animation_data for leader in leaders)):
        if data.action and (name := clip_name(data.action)) in clips:
            return name, time
        tracks = [track for track in reversed(playing_tracks(data)) if not is_managed(track)]
        strips = [(track, strip) for track in tracks for strip in track.strips if strip.action and not strip.mute]
        strips.sort(key=lambda item: max(item[1].frame_start - time, time - item[1].frame_end, 0.0))
        for track, strip in strips:
            if (name := clip_name(cast(Action, strip.action)) if by_action else clip_of(track)) in clips:
                return name, _action_time(strip, time) if by_action else time
    return "", time


def _action_time(strip: NlaStrip, time: float) -> float:
    if strip.use_animated_time:
        curve = next((curve for curve in strip.fcurves if curve.data_path == "strip_time"), None)
        return float(curve.evaluate(time) if curve else strip.strip_time)
    length = max(strip.action_frame_end - strip.action_frame_start, 1e-6)
    along = (min(max(time, strip.frame_start), strip.frame_end) - strip.frame_start) / strip.scale
    along -= length * min(along // length, math.ceil(strip.repeat) - 1)
    return float(strip.action_frame_end - along if strip.use_reverse else strip.action_frame_start + along)
