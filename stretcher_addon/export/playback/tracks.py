"""Keyed values, and the ways that formats blend between keys."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Floats, Indices
from .damage import require

# Exporters key still channels too, and their values then wander by a few roundings of a 32-bit float.
_NOISE = 1e-5


class Keyed(Protocol):
    @property
    def times(self) -> Floats: ...

    def varies(self) -> bool: ...


def check_times(times: Floats) -> None:
    require(len(times) > 0, "an animation curve has no keys")
    require(np.isfinite(times).all() and (np.diff(times) >= 0.0).all(), "its key times are not in order")


def differ(values: Floats) -> bool:
    """Return whether the values along the first axis differ by more than rounding."""
    return bool(np.abs(values - values[0]).max() > _NOISE * max(1.0, np.abs(values).max()))


def locate(times: Floats, seconds: Floats) -> tuple[Indices, Indices, Floats]:
    """Return the keys on either side of each time, and how far between them it is. Outside the keys, values hold."""
    before = np.maximum(np.searchsorted(times, seconds, side="right") - 1, 0)
    after = np.minimum(before + 1, len(times) - 1)
    span = times[after] - times[before]
    fraction = np.divide(seconds - times[before], span, out=np.zeros(len(seconds)), where=span > 0.0)
    return before, after, np.clip(fraction, 0.0, 1.0)


def bezier(a: Floats | float, b: Floats, c: Floats, d: Floats | float, fraction: Floats) -> Floats:
    rest = 1.0 - fraction
    return rest * rest * (rest * a + 3.0 * fraction * b) + fraction * fraction * (3.0 * rest * c + fraction * d)


@dataclass(frozen=True)
class Track:
    """Values of shape (K, N), blended in straight lines unless they are stepped or have slopes."""

    times: Floats
    values: Floats
    is_rotation: bool = False
    stepped: bool = False
    slopes: tuple[Floats, Floats] | None = None
    """The change in a second, into and out of each key."""

    def __post_init__(self) -> None:
        check_times(self.times)
        require(len(self.values) == len(self.times), "an animation curve has more or fewer values than times")

    def at(self, seconds: Floats) -> Floats:
        if self.stepped:
            # Times are stored in 32 bits. Rounding alike keeps a key's own frame from falling just before it.
            return self.values[locate(self.times, seconds.astype(np.float32).astype(np.float64))[0]]
        before, after, fraction = locate(self.times, seconds)
        start, end = self.values[before], self.values[after]
        if self.slopes is not None:
            into, out_of = self.slopes
            third = (self.times[after] - self.times[before])[:, None] / 3.0
            return bezier(start, start + third * out_of[before], end - third * into[after], end, fraction[:, None])
        if self.is_rotation:
            return quat.slerp(quat.normalize(start), quat.normalize(end), fraction)
        return start + (end - start) * fraction[:, None]

    def varies(self) -> bool:
        values = self.values if self.slopes is None else self.at(with_thirds(self.times))
        return differ(quat.continuous(quat.normalize(values)) if self.is_rotation else values)


def with_thirds(times: Floats) -> Floats:
    """Add two times between each pair. A cubic that is the same at four times is flat."""
    third = np.diff(times) / 3.0
    return np.concatenate([times, times[:-1] + third, times[1:] - third])
