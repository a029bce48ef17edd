"""Comparing one stretcher in the scene with the same one in a file, and finding out why they differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core import quaternions as quat
from ..core.arrays import Flags, Floats
from ..core.motion import skew
from ..core.timing import near_jumps
from ..core.transforms import place
from ..players import Player
from .subjects import Subject

_SHEAR = 0.01
_ROUNDING, _BONE_ROUNDING = 1e-5, 1e-3
"""The share of its size by which a file's numbers can misplace an owner. USD has 16 bits for a bone's scale."""


@dataclass(frozen=True)
class Comparison:
    player: Player
    clip: int | None
    seconds_per_frame: float
    subjects: Sequence[Subject]
    """Those that the file has, the owner first."""
    times: Floats
    live: Sequence[Floats]
    """Each subject's world matrices in the scene."""

    def merged(self, times: Floats, live: Sequence[Floats]) -> "Comparison":
        both, rows = np.unique(np.concatenate([self.times, times]), return_index=True)
        return replace(
            self, times=both, live=[np.concatenate(pair)[rows] for pair in zip(self.live, live, strict=True)]
        )

    def number(self, subject: Subject) -> int:
        found = self.player.find(subject.movable.object.name, subject.movable.bone)
        assert found is not None
        return found

    def key_frames(self, subject: Subject) -> Floats:
        if self.clip is None:
            return np.empty(0)
        return self.player.key_times(self.number(subject), self.clip) / self.seconds_per_frame

    def played(self, subject: Subject, frames: Floats | None = None) -> Floats:
        seconds = (self.times if frames is None else frames) * self.seconds_per_frame
        return self.player.world(self.number(subject), self.clip, seconds)

    def wanted(self) -> Floats:
        """Give all the points in the scene, shape (T, K, 3)."""
        return np.hstack([place(world, item.points) for item, world in zip(self.subjects, self.live, strict=True)])

    def offsets(self, frames: Floats | None = None) -> Floats:
        """Give how far each point is off, when the file is played at these frames in place of `times`."""
        return np.hstack([place(self.played(item, frames), item.points) for item in self.subjects]) - self.wanted()

    def errors(self, frames: Floats | None = None) -> tuple[Floats, Floats]:
        """Give the error of the owner and its target at each time, and that of its children."""
        distances = quat.norm(self.offsets(frames))
        own = sum(len(item.points) for item in self.subjects if item.role != "child")
        return distances[:, :own].max(axis=1), distances[:, own:].max(axis=1, initial=0.0)

    def jumps(self, least: float) -> Flags:
        return near_jumps(self.times, self.wanted(), least)

    def size(self) -> float:
        """Give the owner's greatest extent in the world."""
        return float(np.ptp(place(self.live[0], self.subjects[0].points), axis=1).max())

    def cause(self, tolerance: float) -> str:
        """Say why the owner or its target misses the tolerance."""
        whole = self.times % 1.0 == 0.0
        errors = self.errors()[0]
        worst = errors[whole].max()
        if worst <= max(tolerance, errors.max() / 4.0):
            return "between frames"
        if worst <= (_BONE_ROUNDING if self.subjects[0].movable.bone else _ROUNDING) * self.size():
            return "rounding"
        for subject, live in zip(self.subjects, self.live, strict=True):
            if subject.role != "child" and (cause := self._stillness(subject, live, tolerance)):
                return cause
        if any(errors.max() <= max(tolerance, worst / 20.0) for errors in self._retimed(whole)):
            return "shifted in time"
        skews = skew(self.live[0]), skew(self.played(self.subjects[0]))
        return "shear" if skews[0].max() > _SHEAR and skews[1].max() < skews[0].max() / 2.0 else "out of date"

    def _stillness(self, subject: Subject, live: Floats, tolerance: float) -> str:
        def moves(world: Floats) -> bool:
            return bool(np.ptp(place(world, subject.points), axis=0).max() > tolerance)

        def moves_in(clip: int | None) -> bool:
            if clip is not None and subject.role == "owner":  # A parent may carry an owner that is itself frozen.
                return self.player.is_animated(self.number(subject), clip)
            return moves(replace(self, clip=clip).played(subject))

        wrong = quat.norm(place(self.played(subject) - live, subject.points)).max() > tolerance
        if not wrong or not moves(live) or moves_in(self.clip):
            return ""
        return "in another clip" if any(map(moves_in, range(len(self.player.clips)))) else "frozen"

    def _retimed(self, whole: Flags) -> list[Floats]:
        """Give the errors under each likely slip in time, where the clip still has keys."""
        if self.clip is None:
            return []
        clip, first, last = self.player.clips[self.clip], self.times[0], self.times[-1]
        start, end = clip.start / self.seconds_per_frame, clip.end / self.seconds_per_frame
        guesses = [self.times + shift for shift in (start - first, end - last, *range(-5, 0), *range(1, 6))]
        guesses.append(np.interp(self.times, [first, last], [start, end]))
        covered = [whole & (frames > start - 1e-3) & (frames < end + 1e-3) for frames in guesses]
        return [
            self.errors(frames)[0][rows]
            for frames, rows in zip(guesses, covered, strict=True)
            if rows.sum() > whole.sum() / 2
        ]
