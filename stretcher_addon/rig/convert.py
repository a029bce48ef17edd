"""Converting between live stretchers and rigs."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Scene

from ..bake.bake import remove_bakes
from ..bake.keys import check_editable, remove_bake
from ..core import problems
from ..core import quaternions as quat
from ..core.arrays import Flags
from ..core.errors import StretcherError
from ..core.motion import apart, skew
from ..core.results import Options
from ..core.samples import Samples
from ..core.steps import finish
from ..core.timing import grid, worst
from ..model.activity import without_handlers
from ..model.dependencies import TARGET_LINK, UP_LINK
from ..model.pose import pose_store
from ..model.settings import settings_of
from ..model.shape import owner_box
from ..model.state import State, has_rig, is_baked, is_live, is_sleep_keyed, state_of
from ..sampling.sampler import Sampler
from ..scene.clips import takes_of
from ..scene.movables import Movable
from ..scene.rollback import Rollback
from .build import build_rig, remove_rig

_UNEVEN = 1e-4
_ALLOWED = 1e-3
"""How far a rig may stray from the live pose, as a share of the owner's size in the world."""


def convert_to_rig(scene: Scene, owners: Sequence[Movable]) -> None:
    """Convert all of them, or none: each rig is played against its live stretcher before it is kept."""
    owners = [owner for owner in owners if state_of(owner) is not State.RIG]
    for owner in owners:
        check_editable(owner)
    (take,) = takes_of(scene, Options())
    with without_handlers(), Rollback(scratch=False) as rollback:
        for owner in owners:
            if is_baked(owner):
                remove_bake(owner, rollback)
        owners = [owner for owner in owners if is_live(owner)]
        times = dict.fromkeys(owners, grid(take.first, take.last))
        with Sampler(scene, take, owners) as sampler:
            samples = finish(sampler.samples(times))
            for owner in owners:
                _check_possible(sampler, owner, samples[owner])
            live = finish(sampler.worlds(times))
        for owner in owners:
            pose_store(owner).keep(rollback)
            rollback.callback(remove_rig, owner)
            build_rig(owner)
        with Sampler(scene, take, owners) as sampler:
            rigged = finish(sampler.worlds(times))
        for owner in owners:
            box, world = owner_box(owner), live[owner][0]
            error, frame = worst(times[owner], apart(world, rigged[owner][0], box), _undefined(samples[owner]))
            if error > _ALLOWED * np.abs(world[:, :3, :3] @ box.T).max():
                raise _refusal(owner, f"Blender's constraints would put it {error:.3g} off on frame {frame:g}.")
        rollback.commit()


def _refusal(owner: Movable, reason: str) -> StretcherError:
    return StretcherError(f"{owner.label} cannot become a rig. {reason} Bake it instead.")


def _check_possible(sampler: Sampler, owner: Movable, samples: Samples) -> None:
    if problem := sampler.problems.get(owner):
        raise problem.error(owner.label)
    if sampler.stretchers[owner].sleep_keyed or is_sleep_keyed(sampler.scene):
        raise _refusal(owner, "Sleep is keyed, and a constraint cannot hold an earlier frame's pose.")
    if samples.inputs.flag("mute").any():
        raise StretcherError(f"{owner.label} is asleep, which a rig cannot be. Wake it first, or Bake it instead.")
    if not samples.pose.valid.all():
        raise problems.BAD_SETTING.error(owner.label)
    frame = samples.inputs.frame
    sizes = quat.norm(np.swapaxes(frame, 1, 2))
    if (np.ptp(sizes, axis=1) / sizes.max(axis=1)).max() > _UNEVEN or skew(frame).max() > _UNEVEN:
        raise _refusal(owner, "Its parent is scaled unevenly.")
    constraints = owner.struct.constraints
    if TARGET_LINK not in constraints or (settings_of(owner).up_target and UP_LINK not in constraints):
        raise _refusal(owner, "Its target depends on it, which for constraints is a cycle.")


def _undefined(samples: Samples) -> Flags:
    """Flag the frames where no one turn is the right one: there is no direction, or it is straight behind."""
    turn = quat.angle_between(samples.pose.rotation, samples.inputs.lead_rotation)
    undefined: Flags = ~samples.pose.aimed | (turn > np.pi - 0.01)
    return undefined


def convert_to_live(owners: Sequence[Movable]) -> None:
    changed = [owner for owner in owners if state_of(owner) is not State.LIVE]
    if not changed:
        return
    for owner in changed:
        check_editable(owner)
    remove_bakes(changed)
    with without_handlers():
        for owner in reversed(changed):  # The first of an armature's rigs knows how it was before.
            if has_rig(owner):
                remove_rig(owner)
