"""Measuring what a stretcher does over time, for edits that fit it to a shot."""

import math

from ..bake.keys import as_live
from ..bake.preflight import check_joints
from ..blender.clips import Take
from ..blender.compat import current
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..core.arrays import Floats
from ..core.errors import StretcherError
from ..core.samples import Samples
from ..core.steps import finish
from ..core.timing import grid
from ..model.activity import without_handlers
from ..motion.sampler import Sampler


def measure(owner: Movable, frames: Floats) -> Samples:
    """Sample a stretcher as if it were live, at frames in rising order. The scene stays as it is."""
    scene, take = current().scene, Take(None, math.floor(frames[0]), math.ceil(frames[-1]))
    check_joints(scene, [take], [owner])
    with without_handlers(), Rollback() as unkeyed:
        unkeyed.keep_scene(scene)
        with as_live([owner]), Sampler(scene, take, [owner]) as sampler:
            if owner not in sampler.stretchers:
                raise StretcherError(f"{owner.label} is switched off. Switch its stretcher on first.")
            sampler.check_posable([owner])
            return finish(sampler.samples({owner: frames}))[owner]


def measure_shot(owner: Movable) -> Samples:
    scene = current().scene
    return measure(owner, grid(scene.frame_start, scene.frame_end))
