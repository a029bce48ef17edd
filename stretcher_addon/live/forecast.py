"""Working out the next frames' poses from f-curves, during playback.

A pose that is written after Blender has evaluated a frame makes it evaluate the owner, and all that follows it, again.
One that is written before does not, and many frames cost little more to solve than one. A forecast is only a guess: it
is held against the evaluated scene on each frame, so a wrong one costs time and nothing else.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..blender.lookup_cache import indexed
from ..core.arrays import Flags, Floats
from ..core.inputs import AIM_PART, FRAME, ORIGIN, OWNER_PART, WIDTH, Inputs
from ..graph.describe import Stretcher
from ..motion.from_curves import CurveIndex, CurveReader, is_keyed_only

_LONGEST_STEP = 4
"""A window drops frames to keep up."""
_STEPS_IN_A_ROW = 2
_FEWEST_FRAMES, _MOST_FRAMES, _MOST_NUMBERS = 8, 48, 250_000
"""A forecast is short enough that playback does not stumble over making it."""
_NOISE = 1e-6
"""How far Blender's 32-bit matrices stray from ours, as a share of their size."""
_PLACES = np.r_[ORIGIN, AIM_PART]

Solve = Callable[[Inputs], tuple[Floats, Flags]]
"""Gives poses as they are stored, and which of them owe nothing to the pose before."""


class Playhead:
    """Tells playing from scrubbing, for which a forecast would be wasted."""

    def __init__(self) -> None:
        self._frame, self._steps = np.nan, 0

    def plays_to(self, frame: float) -> bool:
        onward = frame.is_integer() and 0 < frame - self._frame <= _LONGEST_STEP
        self._frame, self._steps = frame, self._steps + 1 if onward else 0
        return self._steps >= _STEPS_IN_A_ROW


class Forecast:
    """Foresees one poser's poses, until the next edit or its first mistake."""

    @indexed()
    def __init__(self, stretchers: Sequence[Stretcher], solve: Solve) -> None:
        self._stretchers, self._solve = stretchers, solve
        sources = set().union(*(item.sources for item in stretchers))
        self._works = all(map(_suits, stretchers)) and all(map(is_keyed_only, sources))
        self._frames = range(0)
        self._inputs = self._poses = np.empty(0)
        self._expected: Floats | None = None

    def poses(self, frame: int, inputs: Inputs, held: Floats) -> Floats | None:
        """Give a frame's poses, from the present inputs and poses. Ask `was_wrong` once it has been evaluated."""
        if self._works and frame not in self._frames:
            self._look_ahead(frame, inputs, held)
        if not self._works:
            return None
        self._expected = self._inputs[frame - self._frames.start]
        poses: Floats = self._poses[frame - self._frames.start]
        return poses

    @property
    def is_unchecked(self) -> bool:
        return self._expected is not None

    def was_wrong(self, found: Inputs) -> bool:
        expected, self._expected = self._expected, None
        if expected is not None and expected.tobytes() != found.table.tobytes():
            self._works = bool(self._stretchers[0].segments) and _differ_by_noise(expected, found.table)
        return not self._works

    def _look_ahead(self, first: int, present: Inputs, held: Floats) -> None:
        count = min(max(_MOST_NUMBERS // (present.table.size + held.size), _FEWEST_FRAMES), _MOST_FRAMES)
        self._frames, asleep = range(first, first + count), present.flag("mute")
        self._inputs = np.repeat(present.table[None], count, axis=0)
        reader = CurveReader(CurveIndex(), np.array(self._frames, dtype=np.float64))
        for row in np.flatnonzero(~asleep).tolist():
            item = self._stretchers[row]
            if item.owner_moves:
                self._inputs[:, row, OWNER_PART] = reader.owner(item)
            if item.aim_moves:
                self._inputs[:, row, AIM_PART] = reader.aim(item)
        with np.errstate(all="ignore"):
            poses, fresh = self._solve(Inputs(self._inputs.reshape(-1, WIDTH)))
        self._poses = poses.reshape(count, *held.shape)
        self._poses[:, asleep] = held[asleep]
        self._works = bool((fresh.reshape(count, -1) | asleep).all())


def _suits(item: Stretcher) -> bool:
    """Only an unparented location is foreseen to the last bit. A rope costs enough to be worth some noise there."""
    if item.upstream or item.opaque or item.settings_move or item.root:
        return False
    is_exact = item.aims_plainly and item.target is not None and item.target.parent is None
    return bool(item.segments) or not (item.owner_moves or (item.aim_moves and not is_exact))


def _differ_by_noise(expected: Floats, found: Floats) -> bool:
    limits = np.zeros_like(found)
    limits[:, FRAME] = _NOISE * np.abs(found[:, FRAME]).max(axis=1, keepdims=True)
    limits[:, _PLACES] = _NOISE * np.fmax.reduce(np.abs(found[:, _PLACES]), axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        return bool(((expected.view(np.int64) == found.view(np.int64)) | (np.abs(expected - found) <= limits)).all())
