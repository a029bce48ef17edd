"""Converting between live stretchers and rigs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..bake.bake import box_of, clear_bake
from ..bake.keys import check_editable, take_bake
from ..core import problems
from ..core import quaternions as quat
from ..core.arrays import Flags
from ..core.errors import StretcherError
from ..core.motion import apart, skew
from ..core.results import Options
from ..core.samples import Samples
from ..core.steps import finish
from ..core.timing import grid, worst
from ..model.dependencies import TARGET_LINK, UP_LINK
from ..sampling.sampler import Sampler
from ..scene.animation import is_sleep_keyed
from ..scene.clips import takes_of
from ..scene.movables import Node
from ..scene.rollback import Journal, working
from .build import put_rig, take_rig

_UNEVEN = 1e-4
_ALLOWED = 1e-3
"""How far a rig may stray from the live pose, as a share of the owner's size in the world."""


def convert_to_rig(scene: Any, nodes: Sequence[Node]) -> None:
    """Convert all of them, or none: each rig is played against its live stretcher before it is kept."""
    nodes = [node for node in nodes if node.settings.state != "RIG"]
    for node in nodes:
        check_editable(node)
    (take,) = takes_of(scene, Options())
    with working(), Journal(scratch=False) as journal:
        for node in nodes:
            if node.settings.bake:
                take_bake(node, journal)
        nodes = [node for node in nodes if node.is_live]
        times = dict.fromkeys(nodes, grid(take.first, take.last))
        with Sampler(scene, take, nodes) as sampler:
            samples = finish(sampler.samples(times))
            for node in nodes:
                _check_possible(sampler, node, samples[node])
            live = finish(sampler.worlds(times))
        for node in nodes:
            journal.keep_pose(node)
            journal.callback(take_rig, node)
            put_rig(node)
        with Sampler(scene, take, nodes) as sampler:
            rigged = finish(sampler.worlds(times))
        for node in nodes:
            box, world = box_of(node), live[node][0]
            error, frame = worst(times[node], apart(world, rigged[node][0], box), _undefined(samples[node]))
            if error > _ALLOWED * np.abs(world[:, :3, :3] @ box.T).max():
                raise _refusal(node, f"Blender's constraints would put it {error:.3g} off on frame {frame:g}.")
        journal.commit()


def _refusal(node: Node, reason: str) -> StretcherError:
    return StretcherError(f"{node.label} cannot become a rig. {reason} Bake it instead.")


def _check_possible(sampler: Sampler, node: Node, samples: Samples) -> None:
    if problem := sampler.problems.get(node):
        raise problem.error(node.label)
    if sampler.stretchers[node].sleep_keyed or is_sleep_keyed(sampler.scene):
        raise _refusal(node, "Sleep is keyed, and a constraint cannot hold an earlier frame's pose.")
    if samples.inputs.flag("asleep").any():
        raise StretcherError(f"{node.label} is asleep, which a rig cannot be. Wake it first, or Bake it instead.")
    if not samples.pose.valid.all():
        raise problems.BAD_SETTING.error(node.label)
    frame = samples.inputs.frame
    sizes = quat.norm(np.swapaxes(frame, 1, 2))
    if (np.ptp(sizes, axis=1) / sizes.max(axis=1)).max() > _UNEVEN or skew(frame).max() > _UNEVEN:
        raise _refusal(node, "Its parent is scaled unevenly.")
    constraints = node.struct.constraints
    if TARGET_LINK not in constraints or (node.settings.up_target and UP_LINK not in constraints):
        raise _refusal(node, "Its target depends on it, which for constraints is a cycle.")


def _undefined(samples: Samples) -> Flags:
    """Flag the frames where no one turn is the right one: there is no direction, or it is straight behind."""
    turn = quat.angle_between(samples.pose.rotation, samples.inputs.lead_rotation)
    undefined: Flags = ~samples.pose.aimed | (turn > np.pi - 0.01)
    return undefined


def convert_to_live(nodes: Sequence[Node]) -> None:
    changed = [node for node in nodes if node.settings.state != "LIVE"]
    if not changed:
        return
    for node in changed:
        check_editable(node)
    clear_bake(changed)
    with working():
        for node in reversed(changed):  # The first of an armature's rigs knows how it was before.
            if node.settings.rig:
                take_rig(node)
