"""Choosing the rate at which Godot samples a glTF file's keys. It keeps only those samples."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from ...blender.evaluation import seconds_per_frame
from ...core import quaternions as quat
from ...core.arrays import Floats
from ...core.steps import Steps
from ...core.timing import JUMP_MARGIN, KEY_SPACING, halfway, near_jumps
from ...core.transforms import transform_points
from ..formats.gltf.player import GltfTree, players
from ..passes import ExportPass

KEY_SHARE = 0.25
"""The part of the tolerance that the file's own keys may use. The closer they are, the lower the rate can be."""
_DENSITIES: list[int] = [*range(1, 64), *range(64, 128, 8), *range(128, 513, 32)]
"""Samples in each frame. The highest are for sharp corners, where the error only halves when the rate doubles."""
_MOST_KEYS = 5_000_000
_MOST_SAMPLES = 50_000
"""In one track. Godot merges keys that are within a hundred-thousandth of their time."""


class RateFinder:
    """Compares the draft with itself as Godot will resample it, which is quick. The scene has the last word."""

    def __init__(self, job: ExportPass) -> None:
        self._player = players(job.draft.path)[0 if job.extra.get("export_yup", True) else 1]
        assert isinstance(self._player.tree, GltfTree)
        self._tree, self._frame = self._player.tree, seconds_per_frame(job.scene)
        as_bone = len(self._player.parents) // 2  # A bone has a second number.
        nodes = {placement: node + as_bone * bool(placement.movable.bone) for node, placement in job.nodes.items()}
        subjects = [item for tether in job.tethers for item in tether.subjects if item.placement in nodes]
        clips = range(len(self._player.clips))
        self._looks = [(nodes[item.placement], item.points, clip) for item in subjects for clip in clips]
        self._frames = [round(clip.end / self._frame) for clip in self._player.clips]
        self._densities = [
            density
            for density in _DENSITIES
            if self.keys(density) <= _MOST_KEYS and density * max(self._frames, default=0) <= _MOST_SAMPLES
        ]
        self.most = max(self._densities, default=1)
        """The greatest density, in samples a frame, that Godot can be asked for."""

    def keys(self, density: int) -> int:
        """Count the keys that Godot makes. It may drop tracks that never leave the rest pose."""
        return sum(self._tree.track_count(clip) * (frames * density + 1) for clip, frames in enumerate(self._frames))

    def lowest(self, first: int, bound: float) -> Steps[int]:
        """Return the least density, from `first` on, at which no point strays further than the bound from its keys."""
        for density in self._densities[bisect_left(self._densities, first) : -1]:
            tree = self._tree.as_in_godot(density / self._frame)
            missed = next(
                (row for row, look in enumerate(self._looks) if self._error(tree, *look, bound) > bound), None
            )
            if missed is None:
                return density
            self._looks.insert(0, self._looks.pop(missed))  # It will most likely miss at the next density too.
            yield density / self.most
        return self.most

    def _error(self, tree: GltfTree, node: int, points: Floats, clip: int, least_jump: float) -> float:
        keys = np.round(self._player.key_times(node, clip) / self._frame, 4)
        if len(keys) < 2:
            return 0.0
        close = keys[1:][np.diff(keys) < 2.0 * KEY_SPACING]
        frames = np.unique(np.concatenate([keys, halfway(keys), close - JUMP_MARGIN, close + JUMP_MARGIN]))
        keyed, resampled = (
            transform_points(player.world(node, clip, frames * self._frame), points)
            for player in (self._player, replace(self._player, tree=tree))
        )
        return float(quat.norm(resampled - keyed)[~near_jumps(frames, keyed, least_jump)].max(initial=0.0))
