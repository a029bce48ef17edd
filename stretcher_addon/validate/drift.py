"""Measuring bakes and rigs against the live stretchers that they stand for, on every whole frame."""

from collections.abc import Mapping, Sequence

import numpy as np
from bpy.types import Scene

from ..bake.record import record_of
from ..core import quaternions as quat
from ..core.arrays import Flags, Floats
from ..core.inputs import Inputs
from ..core.motion import apart
from ..core.results import Options
from ..core.solver import Pose
from ..core.steps import finish
from ..core.timing import grid, worst
from ..model.followers import drawn_boxes
from ..model.rope import posed_by, rope_of
from ..model.state import State, state_of
from ..rules.facts import Drift
from ..sampling.checked import checked_sampler
from ..scene.clips import Take, clips_in, found_takes, playing, takes_of
from ..scene.movables import Movable

_EXACT_BAKE = 0.001
"""How far a bake with a key on every frame may be off."""
_RIG_SHARE = 1e-3
"""How far a rig may be off, as a share of the owner's size in the world."""
Stored = Mapping[Take, Mapping[Movable, tuple[Floats, float | None]]]
"""World matrices, and how far off a bake may be. A rig has None."""


def play_stored(scene: Scene, owners: Sequence[Movable]) -> Stored:
    wanted: dict[Take, dict[Movable, float | None]] = {}
    for owner in owners:
        if state_of(owner) is State.LIVE:
            continue
        allowed, takes = None, [*takes_of(scene, Options()), *clips_in(scene)]
        if state_of(owner) is State.BAKED:
            record = record_of(owner)
            allowed = max(record.options.tolerance or _EXACT_BAKE, record.max_error or 0.0)
            takes = found_takes(scene, record.options)
        for take in takes:
            wanted.setdefault(take, {}).update(dict.fromkeys(posed_by(owner), allowed))
    stored = {}
    for take, group in wanted.items():
        with playing(scene, take.clip), checked_sampler(scene, take, group) as sampler:
            found = finish(sampler.worlds(dict.fromkeys(group, grid(take.first, take.last))))
        stored[take] = {owner: (found[owner][0], allowed) for owner, allowed in group.items()}
    return stored


def drifts_from(scene: Scene, stored: Stored) -> dict[tuple[Movable, str | None], Drift]:
    """Call this while every owner is live."""
    drifts: dict[tuple[Movable, str | None], Drift] = {}
    boxes = drawn_boxes(scene, {movable for group in stored.values() for movable in group})
    for take, group in stored.items():
        times = grid(take.first, take.last)
        with playing(scene, take.clip), checked_sampler(scene, take, group) as sampler:
            owners = [owner for owner in group if (rope_of(owner) or owner) not in sampler.problems]
            live = finish(sampler.worlds(dict.fromkeys(owners, times)))
            rigs = finish(sampler.samples({owner: times for owner in owners if group[owner][1] is None}))
        for owner in owners:
            (shown, allowed), world, box = group[owner], live[owner][0], boxes[owner]
            error, frame = worst(
                times,
                apart(world, shown, box),
                ambiguous_turns(rigs[owner].inputs, rigs[owner].pose) if owner in rigs else None,
            )
            if allowed is None:
                allowed = _RIG_SHARE * float(np.abs(world[:, :3, :3] @ box.T).max())
            drift, key = (
                Drift(error, frame, allowed + 1e-6 * float(np.abs(world).max())),
                (rope_of(owner) or owner, take.clip),
            )
            drifts[key] = max(drift, drifts.get(key, drift), key=lambda item: item.error - item.allowed)
    return drifts


def ambiguous_turns(inputs: Inputs, pose: Pose) -> Flags:
    """Flag the frames where no one turn is the right one: there is no direction, or it is straight behind."""
    ambiguous: Flags = ~pose.aimed | (quat.angle_between(pose.rotation, inputs.lead_rotation) > np.pi - 0.01)
    return ambiguous
