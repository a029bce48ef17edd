"""Sampling motion more closely wherever it bends, until keys could be fitted to it."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import numpy as np

from ..blender.movables import Movable
from ..core.arrays import Floats
from ..core.fitting import UNSEEN_SHARE, noise_floor
from ..core.motion import Motion
from ..core.results import Options
from ..core.steps import Steps, scale_progress
from ..core.timing import finer, with_end_middles
from .sampler import Sampler

K = TypeVar("K")


def sample_adaptively(
    sample: Callable[[Mapping[K, Floats]], Steps[dict[K, Motion]]],
    times: Mapping[K, Floats],
    boxes: Mapping[K, Floats],
    tolerances: Mapping[K, float | None],
    options: Options,
) -> Steps[dict[K, Motion]]:
    motions: dict[K, Motion] = {}
    done = 0.0
    times = {key: with_end_middles(own) if options.between_frames else own for key, own in times.items()}
    while times:
        found = yield from scale_progress(sample(times), done, (1.0 + done) / 2.0)
        done = (1.0 + done) / 2.0
        motions |= {
            movable: motions[movable].merged(new) if movable in motions else new for movable, new in found.items()
        }
        if not options.between_frames:
            break
        wanted = {}
        for movable in found:
            motion, box = motions[movable], boxes[movable]
            threshold = max((tolerances[movable] or 0.0) * UNSEEN_SHARE, 2.0 * noise_floor(motion, box))
            if len(motion) > 2 and len(new := finer(motion.times, motion.meter(box).roughness, threshold)):
                wanted[movable] = new
        times = wanted
    return motions


Lookup = Callable[[Movable, Floats], tuple[Floats, Floats]]


def worlds_together(sampler: Sampler, requests: Iterable[tuple[Movable, Floats]]) -> Steps[Lookup]:
    """Sample movables that may be asked for more than once. Return a function that answers each request."""
    wanted: dict[Movable, Floats] = {}
    for movable, times in requests:
        wanted[movable] = np.union1d(wanted.get(movable, times), times)
    worlds = yield from sampler.worlds(wanted)

    def lookup(movable: Movable, times: Floats) -> tuple[Floats, Floats]:
        rows = np.searchsorted(wanted[movable], times)
        return worlds[movable][0][rows], worlds[movable][1][rows]

    return lookup
