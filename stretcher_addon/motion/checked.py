"""A sampler whose shortcuts the witness has tried first."""

from collections.abc import Collection

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take
from ..blender.movables import Movable
from ..core.steps import finish
from .playback import witness_times, witnessed_worlds
from .sampler import Sampler

_SAME = 1e-4


def checked_sampler(scene: Scene, take: Take, movables: Collection[Movable]) -> Sampler:
    """Give the fast sampler if it agrees with plain playback on a few whole frames, and else the slow one."""
    times = witness_times(scene, take, subframes=False)
    seen = finish(witnessed_worlds(scene, take, movables, times))
    with Sampler(scene, take, movables) as sampler:
        found = finish(sampler.worlds(dict.fromkeys(movables, times)))
    agrees = all(np.abs(found[item][0] - world).max() <= _SAME * np.abs(world).max() for item, world in seen.items())
    return Sampler(scene, take, movables, shortcuts=agrees)
