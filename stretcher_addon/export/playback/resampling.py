"""Motion as an importer leaves it, which samples it at some times and blends between those."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Floats
from .tracks import Track, locate


def blended(value_at: Callable[[Floats], Floats], times: Floats, seconds: Floats, *, is_rotation: bool) -> Floats:
    before, after, fraction = locate(times, seconds)
    start, end = value_at(times[before]), value_at(times[after])
    if is_rotation:
        return quat.slerp(quat.normalize(start), quat.normalize(end), fraction)
    return start + (end - start) * fraction[:, None]


def even_times(end: float, rate: float) -> Floats:
    """Go from 0 at a rate, and finish on the end."""
    return np.append(np.arange(np.ceil(end * rate - 1e-3)) / rate, end)


@dataclass(frozen=True)
class Resampled:
    track: Track
    samples: Floats

    @property
    def times(self) -> Floats:
        """The track's own keys. It deviates most from them there, and not at all on its samples."""
        return self.track.times

    def at(self, seconds: Floats) -> Floats:
        return blended(self.track.at, self.samples, seconds, is_rotation=self.track.is_rotation)

    def varies(self) -> bool:
        return self.track.varies()
