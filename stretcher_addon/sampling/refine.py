"""Sampling motion more closely wherever it bends, until keys could be fitted to it."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from ..core.arrays import Floats
from ..core.fitting import UNSEEN_SHARE, noise_floor
from ..core.motion import Motion
from ..core.results import Options
from ..core.steps import Steps, span
from ..core.timing import finer
from ..scene.movables import Node
from .sampler import Sampler, Times


def trace(
    sample: Callable[[Times], Steps[dict[Node, Motion]]],
    times: Times,
    boxes: Mapping[Node, Floats],
    tolerance: float | None,
    options: Options,
) -> Steps[dict[Node, Motion]]:
    motions: dict[Node, Motion] = {}
    done = 0.0
    while times:
        found = yield from span(sample(times), done, (1.0 + done) / 2.0)
        done = (1.0 + done) / 2.0
        motions |= {node: motions[node].merged(new) if node in motions else new for node, new in found.items()}
        if tolerance is None or not options.subframes:
            break
        wanted = {}
        for node in found:
            motion, box = motions[node], boxes[node]
            threshold = max(tolerance * UNSEEN_SHARE, 2.0 * noise_floor(motion, box))
            if len(motion) > 2 and len(new := finer(motion.times, motion.gauge(box).roughness, threshold)):
                wanted[node] = new
        times = wanted
    return motions


Lookup = Callable[[Node, Floats], tuple[Floats, Floats]]


def worlds_together(sampler: Sampler, requests: Iterable[tuple[Node, Floats]]) -> Steps[Lookup]:
    """Sample nodes that may be asked for more than once. Give a function that answers each request."""
    wanted: dict[Node, Floats] = {}
    for node, times in requests:
        wanted[node] = np.union1d(wanted.get(node, times), times)
    worlds = yield from sampler.worlds(wanted)

    def lookup(node: Node, times: Floats) -> tuple[Floats, Floats]:
        rows = np.searchsorted(wanted[node], times)
        return worlds[node][0][rows], worlds[node][1][rows]

    return lookup
