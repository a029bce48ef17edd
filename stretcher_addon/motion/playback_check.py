"""The playback check: no job trusts a sampler before it has agreed with plain playback at a few times."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take
from ..blender.movables import Movable
from ..blender.playing import playing
from ..core.arrays import Floats
from ..core.motion import box_distance
from ..core.results import Options
from ..core.steps import Steps, finish, scale_progress
from ..core.timing import worst
from ..core.transforms import transform_points
from ..graph.followers import own_box
from .playback import playback_times, played_worlds
from .sampler import Sampler

_ROUNDING, _NOISE = 1e-4, 2e-6
"""Shares of a movable's size and distance: the error that counts if there is no tolerance, and that of 32 bits."""
_TOLERANCE_SHARE = 0.25


class Deviation(NamedTuple):
    """The worst distance between two motions, and when it occurs."""

    error: float
    frame: float


def rounding_error(world: Floats, box: Floats) -> float:
    return _ROUNDING * max(float(np.abs(transform_points(world, box)).max()), 1e-3)


def check_playback(
    sampler: Sampler, movables: Collection[Movable], options: Options | None = None
) -> Steps[dict[Movable, Deviation]]:
    """Compare a sampler with plain playback, and drop its shortcuts if the two differ.

    Return the movables that are then still over the tolerance: Blender does not play those the same way twice.
    Call this inside `Rollback.keep_scene`.
    """
    options = options or Options(tolerance=None)
    times = playback_times(sampler.scene, sampler.take, subframes=options.between_frames)
    played = yield from scale_progress(played_worlds(sampler.scene, sampler.take, movables, times), 0.0, 0.5)
    boxes = {movable: own_box(movable) for movable in movables}

    def deviations(share: float) -> Steps[dict[Movable, Deviation]]:
        found = {}
        for movable, (world, _) in (
            yield from scale_progress(sampler.worlds(dict.fromkeys(movables, times)), 0.5, 0.5)
        ).items():
            rounding = rounding_error(played[movable], boxes[movable])
            allowed = max(share * options.tolerance, rounding * _NOISE / _ROUNDING) if options.tolerance else rounding
            errors = box_distance(world, played[movable], boxes[movable])
            if not errors.max() <= allowed:
                found[movable] = Deviation(*worst(times, errors))
        return found

    if sampler.uses_shortcuts and not (yield from deviations(_TOLERANCE_SHARE)):
        return {}
    sampler.drop_shortcuts()
    return (yield from deviations(1.0))


@contextmanager
def checked_sampler(scene: Scene, take: Take, movables: Collection[Movable]) -> Iterator[Sampler]:
    """Play a take, and open a sampler that has passed the check on whole frames."""
    with playing(scene, take.clip), Sampler(scene, take, movables) as sampler:
        finish(check_playback(sampler, movables))
        yield sampler
