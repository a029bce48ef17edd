"""One stretcher in the scene beside the same one in a file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core import quaternions as quat
from ..core.arrays import Flags, Floats, Indices
from ..core.timing import beside_jumps
from ..core.transforms import transform_points
from .playback.player import Player
from .subjects import Subject

_LEAST_SIZE = 1e-3
"""As a share of the distance from the origin. A tether that is drawn in has no size of its own."""


@dataclass(frozen=True)
class FilePlayback:
    """How a file is played."""

    player: Player
    clip: int | None
    seconds_per_frame: float
    zero: float
    """The frame that is at time 0."""
    size: float
    """How many times the scene's size the file was asked to be."""

    def seconds(self, frames: Floats) -> Floats:
        return (frames - self.zero) * self.seconds_per_frame

    def frames(self, seconds: Floats) -> Floats:
        return seconds / self.seconds_per_frame + self.zero

    def world(self, node: int, frames: Floats) -> Floats:
        world = self.player.world(node, self.clip, self.seconds(frames))
        world[:, :3] /= self.size
        return world

    def drawn(self, node: int, frame: float) -> Floats | None:
        vertices = self.player.drawn(node, self.clip, (frame - self.zero) * self.seconds_per_frame)
        return None if vertices is None else vertices / self.size

    def key_frames(self, node: int) -> Floats:
        return np.empty(0) if self.clip is None else self.frames(self.player.key_times(node, self.clip))


@dataclass(frozen=True)
class Comparison:
    playback: FilePlayback
    subjects: Sequence[Subject]
    """Those that the file has, the owner first."""
    nodes: Sequence[int]
    """The file's node for each."""
    times: Floats
    live: Sequence[Floats]
    """Each subject's world matrices in the scene."""

    def merged(self, times: Floats, live: Sequence[Floats]) -> "Comparison":
        both, rows = np.unique(np.concatenate([self.times, times]), return_index=True)
        return replace(
            self, times=both, live=[np.concatenate(pair)[rows] for pair in zip(self.live, live, strict=True)]
        )

    def subset(self, rows: Indices) -> "Comparison":
        return replace(self, times=self.times[rows], live=[world[rows] for world in self.live])

    def points(self, worlds: Sequence[Floats]) -> Floats:
        """Return all the subjects' points under a stack of matrices for each, shape (T, K, 3)."""
        return np.hstack(
            [transform_points(world, item.points) for item, world in zip(self.subjects, worlds, strict=True)]
        )

    def wanted(self) -> Floats:
        return self._wanted

    def played(self, frames: Floats | None = None) -> Floats:
        if frames is None:
            return self._played
        return self.points([self.playback.world(node, frames) for node in self.nodes])

    @cached_property
    def _wanted(self) -> Floats:
        return self.points(self.live)

    @cached_property
    def _played(self) -> Floats:
        return self.played(self.times)

    def distances(self, points: Floats, others: Floats) -> Floats:
        """Return how far each subject's points are from the others, shape (T, subjects)."""
        starts = np.cumsum([0, *(len(item.points) for item in self.subjects[:-1])])
        return np.maximum.reduceat(quat.norm(points - others), starts, axis=1)

    def errors(self, frames: Floats | None = None) -> Floats:
        """Return each subject's error at each time, when the file is played at these frames in place of `times`."""
        return self.distances(self.played(frames), self.wanted())

    def jumps(self, least: float) -> Flags:
        return beside_jumps(self.times, self.wanted(), least)

    def size(self) -> float:
        """Return the greatest extent of the owner in the world, or of its first follower if the file lacks it."""
        own = [row for row, item in enumerate(self.subjects) if item.role == "owner"] or [0]
        same = [row for row in own if self.subjects[row].placement.through == self.subjects[0].placement.through]
        points = np.hstack([transform_points(self.live[row], self.subjects[row].points) for row in same])
        return float(max(np.ptp(points, axis=1).max(), _LEAST_SIZE * np.abs(points).max()))

    def key_frames(self) -> Floats:
        """Return the frames on which the file has a key that moves the owner."""
        own = [node for item, node in zip(self.subjects, self.nodes, strict=True) if item.role == "owner"]
        return np.unique(np.concatenate([self.playback.key_frames(node) for node in own or self.nodes[:1]]))
