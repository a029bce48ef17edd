"""Motion as an importer leaves it, which samples it at some times and blends between those."""

from collections.abc import Callable, Iterable

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Floats
from ...core.motion import Motion
from ...core.transforms import compose
from .tracks import Keyed, locate
from .tree import Tree


def blended(value_at: Callable[[Floats], Floats], times: Floats, seconds: Floats, *, is_rotation: bool) -> Floats:
    before, after, fraction = locate(times, seconds)
    start, end = value_at(times[before]), value_at(times[after])
    if is_rotation:
        return quat.slerp(quat.normalize(start), quat.normalize(end), fraction)
    return start + (end - start) * fraction[:, None]


def even_times(end: float, rate: float) -> Floats:
    """Go from 0 at a rate, and finish on the end."""
    return np.append(np.arange(np.ceil(end * rate - 1e-3)) / rate, end)


class ResampledTree(Tree):
    """Each node's location, rotation and scale are taken at some times, and blended between those."""

    def __init__(self, tree: Tree, samples: Floats) -> None:
        super().__init__(tree.path, tree.parents)
        self._tree, self._samples, self.clips = tree, samples, tree.clips

    def find_all(self, name: str, bone: str) -> list[int]:
        return self._tree.find_all(name, bone)

    def drawn(self, _node: int, _clip: int | None, _second: float) -> None:
        return None

    def tracks(self, node: int, clip: int) -> Iterable[Keyed]:
        return self._tree.tracks(node, clip)

    def pose(self, node: int, clip: int | None, seconds: Floats, parent: Floats) -> Floats:
        before, after, fraction = locate(self._samples, seconds)
        times = self._samples[before.min() : after.max() + 1]
        local = np.broadcast_to(self._tree.pose(node, clip, times, np.eye(4)), (len(times), 4, 4))
        taken = Motion.between(times, np.broadcast_to(np.eye(4), local.shape), local, np.ones((len(times), 3)))
        start, end, share = taken.subset(before - before.min()), taken.subset(after - before.min()), fraction[:, None]
        return parent @ compose(
            start.location + share * (end.location - start.location),
            quat.slerp(start.rotation, end.rotation, fraction),
            start.scale + share * (end.scale - start.scale),
        )
