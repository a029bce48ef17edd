"""Keyed sleep across sub-frames."""

import math
from collections.abc import Sequence

from ..core.arrays import Flags, Floats
from ..model.describe import Stretcher
from ..scene.movables import MovableKey


class SleepMemory:
    """Remembers the poses of the last few whole frames.

    Keyed sleep holds the pose of the last whole frame awake. Motion blur visits the times around each frame, out of
    order, so the pose that happens to be on the owner is not always that one.
    """

    def __init__(self) -> None:
        self.scene_keyed = False
        self._poses: dict[int, dict[MovableKey, Floats]] = {}

    def clear(self) -> None:
        self._poses.clear()

    def settle(self, stretchers: Sequence[Stretcher], wanted: Floats, sleeping: Flags, frame: float) -> None:
        """Correct the sleeping rows of `wanted`, and remember it on a whole frame."""
        rows = [row for row, item in enumerate(stretchers) if self.scene_keyed or item.sleep_keyed]
        if not rows:
            return
        self._poses = {whole: poses for whole, poses in self._poses.items() if abs(whole - frame) <= 2}
        before = self._poses.get(math.ceil(frame) - 1, {})
        for row in rows:
            key = stretchers[row].owner.key
            if sleeping[row] and key in before:
                wanted[row] = before[key]
            if frame.is_integer():
                self._poses.setdefault(int(frame), {})[key] = wanted[row].copy()
