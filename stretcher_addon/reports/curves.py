"""The arithmetic of a plot: axes with round ticks, and curves thinned to what can be seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

Point = tuple[float, float]

# Larger values are drawn at this size, which keeps the sums below from overflowing.
_LARGEST = 1e30


def drawable(value: float | None) -> float | None:
    if value is None or not math.isfinite(value):
        return None
    return value if abs(value) < _LARGEST else math.copysign(_LARGEST, value)


@dataclass(frozen=True)
class Axis:
    """Maps values from `low` to `high` onto positions from `start` to `end`."""

    low: float
    high: float
    step: float
    start: float
    end: float

    def position(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self) -> list[float]:
        first, last = math.ceil(self.low / self.step - 1e-9), math.floor(self.high / self.step + 1e-9)
        return [index * self.step for index in range(first, last + 1)]


def frame_axis(frames: Sequence[float], start: float, end: float) -> Axis:
    low, high = min(frames, default=1.0), max(frames, default=1.0)
    room = max(1.0, abs(high) * 1e-6)
    if high - low < room:
        low, high = low - room, high + room
    return Axis(low, high, max(1.0, _round_step((high - low) / 8)), start, end)


def value_axis(values: Sequence[float], start: float, end: float) -> Axis:
    """It always takes in 0, where a tether collapses, and 1, where it rests."""
    # A little headroom keeps the curves off the edge.
    low, high = min([0.0, *values]) * 1.05, max([1.0, *values]) * 1.05
    step = _round_step((high - low) / 6)
    return Axis(math.floor(low / step) * step, math.ceil(high / step) * step, step, start, end)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)


def strokes(frames: Sequence[float], values: Sequence[float | None], columns: int) -> list[list[Point]]:
    """The curve's unbroken pieces. Of each column it keeps the lowest point, the highest, and one gap."""
    clean = [drawable(value) for value in values]
    count = min(len(frames), len(clean))
    kept = set(range(count))
    if count > 2 * columns:
        kept = {0, count - 1}
        for column in range(columns):
            span = range(column * count // columns, (column + 1) * count // columns)
            posed = [(value, index) for index in span if (value := clean[index]) is not None]
            if posed:
                kept.update((min(posed)[1], max(posed)[1]))
            if len(posed) < len(span):
                kept.add(next(index for index in span if clean[index] is None))
                # The ends too, so that the gap is drawn no wider than it is.
                kept.update(index for _, index in posed[:1] + posed[-1:])
    samples = [(drawable(frames[index]), clean[index]) for index in sorted(kept)]
    pieces = (
        [(frame, value) for frame, value in run if frame is not None and value is not None]
        for _, run in groupby(samples, key=lambda sample: None in sample)
    )
    return [piece for piece in pieces if piece]
