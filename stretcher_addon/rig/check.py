"""Refusing a rig that would not move as its live stretcher does."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from bpy.types import Scene

from ..blender.animation import animated_paths
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable
from ..core import problems
from ..core import quaternions as quat
from ..core.errors import StretcherError
from ..core.motion import skew
from ..core.samples import Samples
from ..core.steps import finish
from ..core.timing import grid
from ..graph.dependencies import TARGET_LINK, UP_LINK
from ..graph.links import link_of
from ..kinds.straight.solver import ambiguous_turns
from ..model.overrides import is_override
from ..model.settings import settings_of
from ..model.shape import owner_box
from ..model.state import has_rig_values, is_sleep_keyed
from ..motion.sampler import Sampler
from .compare import play, scene_take

_UNEVEN = 1e-4


@contextmanager
def keeping_the_motion(scene: Scene, owners: Sequence[Movable]) -> Iterator[None]:
    """Wrap the building of rigs for live stretchers, and raise if any cannot be one, or moves differently as one."""
    take = scene_take(scene)
    with Sampler(scene, take, owners) as sampler:
        samples = finish(sampler.samples(dict.fromkeys(owners, grid(take.first, take.last))))
        with lookup_cache():
            for owner in owners:
                _check_possible(sampler, owner, samples[owner])
    live = play(scene, owners)
    yield
    rigged = play(scene, owners)
    for owner in owners:
        if miss := live.deviation(
            rigged, owner, owner_box(owner), ambiguous_turns(samples[owner].inputs, samples[owner].pose)
        ):
            reason = f"Blender's constraints would put it {miss.error:.3g} off on frame {miss.frame:g}."
            if is_override(owner.object) and (data := owner.object.animation_data) and data.nla_tracks:
                reason += " In a library override, a rig cannot follow what NLA strips do to its location or numbers."
            raise _refusal(owner, reason)


def _refusal(owner: Movable, reason: str) -> StretcherError:
    return StretcherError(f"{owner.label} cannot become a rig. {reason} Bake it instead.")


def _check_possible(sampler: Sampler, owner: Movable, samples: Samples) -> None:
    if problem := sampler.problems.get(owner):
        raise problem.error(owner.label)
    if not has_rig_values(owner) and (sampler.stretchers[owner].sleep_keyed or is_sleep_keyed(sampler.scene)):
        raise _refusal(owner, "Sleep is keyed, and a constraint cannot hold an earlier frame's pose.")
    if samples.inputs.flag("mute").any():
        raise StretcherError(f"{owner.label} is asleep, which a rig cannot be. Wake it first, or Bake it instead.")
    if not samples.pose.valid.all():
        raise problems.BAD_SETTING.error(owner.label)
    to_world = samples.inputs.to_world
    sizes = quat.norm(np.swapaxes(to_world, 1, 2))
    if (np.ptp(sizes, axis=1) / sizes.max(axis=1)).max() > _UNEVEN or skew(to_world).max() > _UNEVEN:
        raise _refusal(owner, "Its parent is scaled unevenly.")
    links = (TARGET_LINK, UP_LINK) if settings_of(owner).up_target else (TARGET_LINK,)
    if not all((link := link_of(owner, name)) and link.target for name in links):
        raise _refusal(owner, "Its target depends on it, which for constraints is a cycle.")
    if is_override(owner.object) and {"stretcher.influence", '["stretcher_influence"]'} & animated_paths(owner):
        raise StretcherError(
            f"{owner.label} cannot become a rig here. Its Influence is animated, and a library override cannot store "
            "the driver for that. Convert it in the library's file, or Bake it instead."
        )
