"""What Godot loses by playing an object's rotation through Euler angles in 32 bits. Bones are spared that.

The angles lock where the node's Z axis lies along its parent's Y. There, a long tether's tip is millimetres off.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain

import numpy as np

from ...blender.evaluation import seconds_per_frame
from ...blender.movables import Movable, scene_objects
from ...core import quaternions as quat
from ...core.arrays import Floats
from ...core.transforms import transform_points
from ..formats.lookup import open_players
from ..matching import Matcher
from ..measurement import Verification
from ..playback.resampling import even_times
from ..playback.tree import TreePlayer
from ..subjects import Subject

_SNAP = 1e-3
"""Within this angle of the lock, Godot puts the axis right on it."""
_NOISE = 2e-7
"""Further off, the error is this over the angle."""
_LOOKS, _COARSE_SAMPLES = 4, 25
"""Samples in each frame for rotations, and in each clip for sizes."""


def angle_errors(check: Verification) -> dict[Movable, dict[Movable, float]]:
    """Return, for each owner, how far each object that carries it or its target may misplace something."""
    found: dict[Movable, dict[Movable, float]] = {tether.owner: {} for tether in check.tethers}
    with open_players(check.path, check.scene.unit_settings.scale_length, fresh=True) as players:
        player = players[0]
        assert isinstance(player, TreePlayer)
        matcher = Matcher(player, scene_objects(check.scene))
        for clip in range(len(player.clips)):
            gauge = _Gauge(player, matcher, clip, _LOOKS / seconds_per_frame(check.scene))
            for tether in check.tethers:
                errors = found[tether.owner]
                for movable, error in chain.from_iterable(map(gauge.errors, tether.subjects)):
                    errors[movable] = max(errors.get(movable, 0.0), error / check.size)
    return found


class _Gauge:
    def __init__(self, player: TreePlayer, matcher: Matcher, clip: int, rate: float) -> None:
        self._player, self._matcher, self._clip = player, matcher, clip
        end = player.clips[clip].end
        self._seconds, self._coarse_times = even_times(end, rate), np.linspace(0.0, end, _COARSE_SAMPLES)
        self._angle = cache(self._measure_angle)

    def errors(self, subject: Subject) -> Iterator[tuple[Movable, float]]:
        """Return each object that the subject hangs from, with its error in angle times its distance."""
        for node in self._matcher.nodes(subject.placement):
            points = transform_points(self._player.world(node, self._clip, self._coarse_times), subject.points)
            for link in subject.placement.parent_chain():
                for above in () if link.movable.bone else self._matcher.nodes(link):
                    origin = self._player.world(above, self._clip, self._coarse_times)[:, None, :3, 3]
                    yield link.movable, self._angle(above) * float(quat.norm(points - origin).max())

    def _measure_angle(self, node: int) -> float:
        tree = self._player.tree
        keys = [track.times for track in tree.tracks(node, self._clip)]
        seconds = np.unique(np.concatenate([self._seconds, *keys]))
        return _angle_error(tree.pose(node, self._clip, seconds, np.eye(4))) if keys else 0.0


def _angle_error(local: Floats) -> float:
    """Follow the Z axis from each sample to the next, as seen from along the parent's Y."""
    leans = quat.normalize(local.reshape(-1, 4, 4)[:, :3, 2])[:, [0, 2]]
    start, step = leans, np.diff(leans, axis=0, append=leans[-1:])
    share = np.clip(-quat.dot(start, step) / np.maximum(quat.dot(step, step), 1e-30), 0.0, 1.0)
    nearest = quat.norm(start + step * share[:, None])
    furthest = np.maximum(quat.norm(start), quat.norm(start + step))
    return float(np.where(nearest < _SNAP, np.minimum(furthest, _SNAP), _NOISE / np.maximum(nearest, _SNAP)).max())
