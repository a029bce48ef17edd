"""Measuring rigs against the live stretchers that they stand for, on every whole frame."""

from collections.abc import Mapping, Sequence

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take
from ..blender.movables import Movable
from ..core.arrays import Floats
from ..core.motion import box_distance
from ..core.steps import finish
from ..core.timing import grid, worst
from ..graph.followers import drawn_boxes
from ..kinds.straight.solver import ambiguous_turns
from ..motion.playback_check import checked_sampler
from ..rules.facts import Drift

_RIG_SHARE = 1e-3
"""How far a rig may be off, as a share of the owner's size in the world."""
RigWorlds = Mapping[Take, Mapping[Movable, Floats]]
"""World matrices."""


def play_rigs(scene: Scene, takes: Sequence[Take], rigs: Sequence[Movable]) -> RigWorlds:
    played = {}
    for take in takes if rigs else ():
        with checked_sampler(scene, take, rigs) as sampler:
            found = finish(sampler.worlds(dict.fromkeys(rigs, grid(take.first, take.last))))
        played[take] = {owner: found[owner][0] for owner in rigs}
    return played


def drifts_from(scene: Scene, played: RigWorlds) -> dict[tuple[Movable, str | None], Drift]:
    """Call this while every owner is live."""
    drifts: dict[tuple[Movable, str | None], Drift] = {}
    boxes = drawn_boxes(scene, {owner for rigs in played.values() for owner in rigs})
    for take, rigs in played.items():
        times = grid(take.first, take.last)
        with checked_sampler(scene, take, rigs) as sampler:
            wanted = {owner: times for owner in rigs if owner not in sampler.problems}
            live, samples = finish(sampler.worlds(wanted)), finish(sampler.samples(wanted))
        for owner, own in samples.items():
            world, box = live[owner][0], boxes[owner]
            error, frame = worst(times, box_distance(world, rigs[owner], box), ambiguous_turns(own.inputs, own.pose))
            allowed = _RIG_SHARE * np.abs(world[:, :3, :3] @ box.T).max() + 1e-6 * np.abs(world).max()
            drifts[owner, take.clip] = Drift(error, frame, float(allowed))
    return drifts
