"""Measuring a written bake against the preview: closely with the sampler, and on a few frames by plain playback."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take
from ..blender.movables import Movable
from ..blender.playing import playing
from ..core.arrays import Flags, Floats
from ..core.motion import apart
from ..core.results import Options
from ..core.steps import Steps, span
from ..core.timing import excused, worst
from ..core.transforms import place
from ..motion.playback import witness_times, witnessed_worlds
from ..motion.sampler import Sampler

_ROUNDING = 1e-4
"""With a key on every frame, a movable may be off on those frames by this share of its size and distance."""
Trace = tuple[Floats, Floats]
"""Times, and the world matrices at each."""


@dataclass(frozen=True)
class Preview:
    """What the live stretchers, and all that they move, do in one take."""

    take: Take
    sampled: Mapping[Movable, Trace]
    times: Floats
    witnessed: Mapping[Movable, Floats]
    """What plain playback shows at `times`."""


@dataclass(frozen=True)
class Measured:
    error: float
    frame: float
    missed: bool
    unforeseen: bool
    """Plain playback shows a miss that the sampler did not."""


def record_preview(
    scene: Scene,
    take: Take,
    owners: Mapping[Movable, Trace],
    followers: Mapping[Movable, set[Movable]],
    options: Options,
    *,
    shortcuts: bool,
) -> Steps[Preview]:
    """Add the followers to what is known of the owners, each at the times of the owners that move it."""
    leaders: dict[Movable, list[Floats]] = {}
    for owner, (times, _) in owners.items():
        for follower in followers[owner] - owners.keys():
            leaders.setdefault(follower, []).append(times)
    sampled, glances = dict(owners), witness_times(scene, take, subframes=options.between_frames)
    with playing(scene, take.clip):
        if leaders and options.tolerance is not None:
            wanted = {follower: np.unique(np.concatenate(times)) for follower, times in leaders.items()}
            with Sampler(scene, take, wanted, shortcuts=shortcuts) as sampler:
                found = yield from span(sampler.worlds(wanted), 0.0, 0.8)
            sampled |= {follower: (wanted[follower], world) for follower, (world, _) in found.items()}
        witnessed = yield from span(witnessed_worlds(scene, take, [*owners, *leaders], glances, rewind=False), 0.8, 1.0)
    return Preview(take, sampled, glances, witnessed)


def measure_bake(
    scene: Scene, preview: Preview, boxes: Mapping[Movable, Floats], tolerance: float | None, *, shortcuts: bool
) -> Steps[dict[Movable, Measured]]:
    take = preview.take
    with playing(scene, take.clip):
        sampled: Mapping[Movable, tuple[Floats, Floats]] = {}
        if tolerance is not None:
            with Sampler(scene, take, preview.sampled, shortcuts=shortcuts) as sampler:
                times = {movable: times for movable, (times, _) in preview.sampled.items()}
                sampled = yield from span(sampler.worlds(times), 0.0, 0.8)
        witnessed = yield from span(
            witnessed_worlds(scene, take, preview.witnessed, preview.times, rewind=False), 0.8, 1.0
        )

    found = {}
    for movable, live in preview.witnessed.items():
        box = boxes[movable]
        allowed = tolerance or _ROUNDING * max(float(np.abs(place(live, box)).max()), 1e-3)
        seen = apart(live, witnessed[movable], box)
        foreseen = (0.0, float(take.first))
        if movable in sampled:
            times_sampled, wanted = preview.sampled[movable]
            errors = apart(wanted, sampled[movable][0], box)
            jumps: Flags | None = None
            if max(errors.max(), seen.max()) > allowed:
                jumps = excused(times_sampled, place(wanted, box), allowed)
                seen[np.interp(preview.times, times_sampled, jumps) > 0.0] = 0.0
            foreseen = worst(times_sampled, errors, jumps)
        glimpsed = worst(preview.times, seen)
        error, frame = max(foreseen, glimpsed)
        found[movable] = Measured(error, frame, error > allowed, glimpsed[0] > max(allowed, 1.5 * foreseen[0]))
    return found
