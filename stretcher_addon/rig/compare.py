"""Measuring whether a conversion has changed how anything moves."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take, takes_of
from ..blender.movables import Movable
from ..core.arrays import Flags, Floats
from ..core.motion import box_distance
from ..core.results import Options
from ..core.steps import finish
from ..core.timing import grid, worst
from ..motion.playback_check import Deviation, checked_sampler

_ALLOWED = 1e-3
"""How far a conversion may move an owner, as a share of its size in the world."""


@dataclass(frozen=True)
class Played:
    """World matrices of some owners. A frame may come more than once."""

    frames: Floats
    worlds: Mapping[Movable, Floats]

    def deviation(self, other: "Played", owner: Movable, box: Floats, ignored: Flags | None = None) -> Deviation | None:
        """Return the worst difference at the corners of a box, if it is more than is allowed."""
        world = self.worlds[owner]
        error, frame = worst(self.frames, box_distance(world, other.worlds[owner], box), ignored)
        if ignored is not None and ignored.all():
            return None
        return Deviation(error, frame) if error > _ALLOWED * np.abs(world[:, :3, :3] @ box.T).max() else None


def scene_take(scene: Scene) -> Take:
    (take,) = takes_of(scene, Options())
    return take


def play(scene: Scene, owners: Collection[Movable]) -> Played:
    """Sample every whole frame of the scene."""
    take = scene_take(scene)
    frames = grid(take.first, take.last)
    with checked_sampler(scene, take, owners) as sampler:
        sampled = finish(sampler.worlds(dict.fromkeys(owners, frames)))
    return Played(frames, {owner: world for owner, (world, _) in sampled.items()})
