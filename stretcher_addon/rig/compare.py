"""Measuring whether a conversion has changed how anything moves."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take, takes_of
from ..blender.movables import Movable
from ..core.arrays import Flags, Floats
from ..core.motion import apart
from ..core.results import Options
from ..core.steps import finish
from ..core.timing import grid, worst
from ..motion.playback import witness_times, witnessed_worlds
from ..motion.sampler import Sampler

_ALLOWED = 1e-3
"""How far a conversion may move an owner, as a share of its size in the world."""


class Miss(NamedTuple):
    error: float
    frame: float


@dataclass(frozen=True)
class Playback:
    """World matrices of some owners. A frame may come more than once."""

    frames: Floats
    worlds: Mapping[Movable, Floats]

    def miss(self, other: "Playback", owner: Movable, box: Floats, ignored: Flags | None = None) -> Miss | None:
        """Give the worst difference at the corners of a box, if it is more than is allowed."""
        world = self.worlds[owner]
        error, frame = worst(self.frames, apart(world, other.worlds[owner], box), ignored)
        if ignored is not None and ignored.all():
            return None
        return Miss(error, frame) if error > _ALLOWED * np.abs(world[:, :3, :3] @ box.T).max() else None


def scene_take(scene: Scene) -> Take:
    (take,) = takes_of(scene, Options())
    return take


def play(scene: Scene, owners: Collection[Movable]) -> Playback:
    """Sample every frame of the scene, then a few again by plain playback, which shares nothing with the sampler."""
    take = scene_take(scene)
    every, few = grid(take.first, take.last), witness_times(scene, take, subframes=False)
    with Sampler(scene, take, owners) as sampler:
        sampled = finish(sampler.worlds(dict.fromkeys(owners, every)))
    witnessed = finish(witnessed_worlds(scene, take, owners, few))
    worlds = {owner: np.concatenate([sampled[owner][0], witnessed[owner]]) for owner in owners}
    return Playback(np.concatenate([every, few]), worlds)
