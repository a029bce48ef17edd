"""Measuring a written bake against the live stretchers that it replaced."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take
from ..blender.movables import Movable
from ..blender.playing import playing
from ..core.arrays import Floats
from ..core.motion import box_distance
from ..core.results import Options
from ..core.steps import Steps, scale_progress
from ..core.timing import beside_jumps, worst
from ..core.transforms import transform_points
from ..motion.playback import playback_times, played_worlds
from ..motion.playback_check import Deviation, check_playback, rounding_error
from ..motion.sampler import Sampler
from .planning import Fitted

Trace = tuple[Floats, Floats]
"""Times, and the world matrices at each."""


@dataclass(frozen=True)
class Preview:
    """What the live stretchers, and all that they move, do in one take."""

    take: Take
    traces: Mapping[Movable, Trace]
    unrepeatable: Mapping[Movable, Deviation]


@dataclass(frozen=True)
class Measured:
    error: float
    frame: float
    cause: str | None


def trace_all(
    sampler: Sampler, fitted: Mapping[Movable, Fitted], followers: Mapping[Movable, set[Movable]], options: Options
) -> Steps[dict[Movable, Trace]]:
    """Trace each joint, and each follower at the times of the joints that move it. With no tolerance, a few do."""
    if options.tolerance is None:
        times = playback_times(sampler.scene, sampler.take, subframes=False)
        traces, wanted = {}, dict.fromkeys(set(fitted).union(*followers.values()), times)
    else:
        traces, wanted = {joint: (item.times, item.live) for joint, item in fitted.items()}, {}
        for joint, item in fitted.items():
            for follower in followers[joint] - fitted.keys():
                wanted[follower] = np.union1d(wanted.get(follower, item.times), item.times)
    worlds = yield from sampler.worlds(wanted)
    return traces | {movable: (wanted[movable], world) for movable, (world, _) in worlds.items()}


def measure_bake(
    scene: Scene, preview: Preview, boxes: Mapping[Movable, Floats], options: Options
) -> Steps[dict[Movable, Measured]]:
    take, unrepeatable = preview.take, dict[Movable, Deviation]()
    with playing(scene, take.clip):
        if options.tolerance is None:
            baked = yield from played_worlds(scene, take, preview.traces, playback_times(scene, take, subframes=False))
        else:
            with Sampler(scene, take, preview.traces) as sampler:
                unrepeatable = yield from scale_progress(check_playback(sampler, preview.traces, options), 0.0, 0.2)
                wanted = {movable: times for movable, (times, _) in preview.traces.items()}
                worlds = yield from scale_progress(sampler.worlds(wanted), 0.2, 1.0)
            baked = {movable: world for movable, (world, _) in worlds.items()}
    found = {}
    for movable, (times, live) in preview.traces.items():
        box = boxes[movable]
        errors, allowed = box_distance(live, baked[movable], box), options.tolerance or rounding_error(live, box)
        error, frame = worst(
            times, errors, beside_jumps(times, transform_points(live, box), allowed) if errors.max() > allowed else None
        )
        if deviation := unrepeatable.get(movable) or preview.unrepeatable.get(movable):
            found[movable] = Measured(*max(deviation, (error, frame)), "not repeatable")
        else:
            cause = "key spacing" if options.tolerance else "not repeatable"
            found[movable] = Measured(error, frame, cause if error > allowed else None)
    return found
