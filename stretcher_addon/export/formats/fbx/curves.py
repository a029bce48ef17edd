"""One FBX animation curve, in which each key chooses how it leads to the next."""

import numpy as np

from ....core.arrays import Floats
from ...playback.damage import Unplayable, finite_array, require
from ...playback.tracks import bezier, check_times, differ, locate, with_thirds
from .data import Element, child

_CONSTANT, _CUBIC = 0x2, 0x8
_TAKES_NEXT_VALUE, _TCB = 0x100, 0x200
_AUTOMATIC = 0x100
"""On a cubic key. On a constant one the same bit means that it takes the next value."""
_HOLDS = ord("C")
_WEIGHTED = np.array([0x1000000, 0x2000000])
_FULL_WEIGHT = 9999.0
# Times are whole ticks, so a key meant for a frame may lie just after it.
_TICK = 1e-8


class Curve:
    def __init__(self, element: Element, ticks: int) -> None:
        self.times: Floats = finite_array(child(element, b"KeyTime").props[0]) / ticks
        self._values = finite_array(child(element, b"KeyValueFloat").props[0])
        check_times(self.times)
        require(len(self._values) == len(self.times), "an animation curve has more or fewer values than times")
        # Runs of keys share one set of attributes.
        runs = np.array(child(element, b"KeyAttrRefCount").props[0], dtype=np.int64)
        require((runs >= 0).all() and runs.sum() == len(self.times), "an animation curve miscounts its keys")
        self._flags = np.repeat(np.array(child(element, b"KeyAttrFlags").props[0], dtype=np.int64), runs)
        data = np.repeat(np.array(child(element, b"KeyAttrDataFloat").props[0], "<f4").reshape(-1, 4), runs, axis=0)
        self._cubic = self._flags & _CUBIC != 0
        if (self._flags[self._cubic] & _TCB).any():
            raise Unplayable("it has TCB keys", "Export it with the animation baked or resampled")
        # Each key holds the slope and weight that leave it, and those that arrive at the next.
        self._slopes = finite_array(np.where(self._cubic[:, None], data[:, :2], 0.0))
        weights = np.minimum(data.view("<u2")[:, 4:6] / _FULL_WEIGHT, 1.0)
        self._weights = np.where(self._flags[:, None] & _WEIGHTED, weights, 1.0 / 3.0)
        self.doubts = []
        """What engines may play otherwise."""
        unsloped = self._cubic & (self._flags & _AUTOMATIC != 0) & ~self._slopes.any(axis=1)
        if unsloped[:-1].any() and differ(self._values):
            self.doubts.append("automatic tangents, which each engine works out for itself")
        ends = [child(child(element, name), b"Type") for name in (b"Pre-Extrapolation", b"Post-Extrapolation")]
        if any(end is not None and end.props[0] not in (_HOLDS, bytes([_HOLDS])) for end in ends):
            self.doubts.append("curves that go on beyond their keys, which some engines ignore")

    def at(self, seconds: Floats) -> Floats:
        before, after, _ = locate(self.times, seconds + _TICK)
        span = self.times[after] - self.times[before]
        since = seconds - self.times[before]
        fraction = np.clip(np.divide(since, span, out=np.zeros(len(seconds)), where=span > 0.0), 0.0, 1.0)
        start, end, flags = self._values[before], self._values[after], self._flags[before]
        held = np.where((flags & _TAKES_NEXT_VALUE != 0) & (since > _TICK), end, start)
        values = np.where(flags & _CONSTANT, held, start + (end - start) * fraction)
        if (cubic := self._cubic[before]).any():
            weights = self._weights[before]
            rise = self._slopes[before] * weights * span[:, None]
            along = _parameter(weights, fraction) if (flags & _WEIGHTED.sum()).any() else fraction
            values = np.where(cubic, bezier(start, start + rise[:, 0], end - rise[:, 1], end, along), values)
        return values

    def varies(self) -> bool:
        return differ(self.at(with_thirds(self.times)))


def _parameter(weights: Floats, fraction: Floats) -> Floats:
    """Find by halving where along a weighted span the time is reached."""
    along = np.full(len(fraction), 0.5)
    for level in range(2, 42):
        along += np.sign(fraction - bezier(0.0, weights[:, 0], 1.0 - weights[:, 1], 1.0, along)) / 2.0**level
    return along
