"""Choosing the first times at which to sample a motion."""

from collections.abc import Callable, Sequence

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take
from ..blender.evaluation import time_scale
from ..core.arrays import Floats
from ..core.timing import crossings, grid, halfway

_UNEVEN_QUARTERS = np.array([15, 32, 49]) / 64


def times_around_keys(scene: Scene, take: Take, keys: Sequence[tuple[Floats, bool]], *, keys_tell_all: bool) -> Floats:
    """Return whole frames and key times, with quarters of frames unless the keys show all that happens.

    `keys` has `CurveIndex.key_times` for everything that the motion depends on.
    """
    times = np.unique(np.concatenate([times for times, _ in keys])) / time_scale(scene)
    # An eased move passes through the middle of a straight one, so look at the quarters between keys too.
    for _ in range(2 if (np.diff(times) < 4.0).any() else 0):
        times = np.union1d(times, halfway(times, np.diff(times) < 4.0))
    times = grid(take.first, take.last, 1.0, times)
    if keys_tell_all and not any(wild for _, wild in keys) and take.last - take.first > 3:
        return times
    # Uneven steps, so that a target that turns a whole number of times in each cannot look still.
    return np.union1d(times, (np.arange(take.first, take.last)[:, None] + _UNEVEN_QUARTERS).ravel())


def with_corners(take: Take, times: Floats, signals_at: Callable[[Floats], Floats]) -> list[Floats]:
    """Add, for each joint, the times of the corners in its motion that no key marks. See `Kind.corner_signals`."""
    _, joints, count = signals_at(times[:1]).shape
    columns, corners = crossings(lambda at: signals_at(at).reshape(len(at), -1), times)
    return [
        np.union1d(times, grid(take.first, take.last, 1.0, corners[columns // max(count, 1) == joint]))
        for joint in range(joints)
    ]
