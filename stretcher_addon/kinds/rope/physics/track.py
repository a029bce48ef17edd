"""Values between frames."""

import numpy as np

from ....core.arrays import Floats, Indices


class Track:
    """A monotone cubic through one sample a frame. Straight lines would kick a rope on every frame."""

    def __init__(self, values: Floats) -> None:
        self.values = values if len(values) > 1 else np.repeat(values, 2, axis=0)
        steps = np.diff(self.values, axis=0)
        before, after = np.concatenate([steps[:1], steps]), np.concatenate([steps, steps[-1:]])
        # Limited so, it does not overshoot a sudden stop.
        most = 3.0 * np.minimum(np.abs(before), np.abs(after)) * (before * after > 0.0)
        slopes = np.clip((before + after) / 2.0, -most, most)
        self.is_still = not steps.any()
        self._terms = slopes[:-1], 3.0 * steps - 2.0 * slopes[:-1] - slopes[1:], slopes[:-1] + slopes[1:] - 2.0 * steps

    def at(self, frame: float) -> Floats:
        """Frames count from the first sample."""
        row = 0 if self.is_still else min(int(frame), len(self.values) - 2)
        return self.values[row] if self.is_still else self._between(row, frame - row)

    def over(self, frames: Floats) -> Floats:
        rows = np.minimum(frames.astype(np.intp), len(self.values) - 2)
        return self._between(rows, (frames - rows).reshape(-1, *[1] * (self.values.ndim - 1)))

    def _between(self, rows: int | Indices, share: float | Floats) -> Floats:
        linear, square, cube = self._terms
        values: Floats = self.values[rows] + share * (linear[rows] + share * (square[rows] + share * cube[rows]))
        return values
