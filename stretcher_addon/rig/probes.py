"""Moving targets temporarily, to test their owners in poses that the animation does not reach."""

from collections.abc import Collection, Mapping
from typing import Any

import bpy
import numpy as np
from bpy.types import Scene

from ..blender.movables import Movable, add_constraint
from ..blender.rollback import Rollback
from ..core.arrays import Floats
from ..motion.playback import plain_playback
from .compare import Played, scene_take

_MOVES = np.array([(0.0, 0.0), (2.0, 0.6), (-0.7, 0.15), (-0.5, -1.0)])
"""Along the line from the owner and across it, in lengths of that line: none, a stretch, a squash and a swing."""
_NAME = "Stretcher Probe"


def probe_offsets(scene: Scene, targets: Mapping[Movable, Movable]) -> dict[Movable, Floats]:
    """Return some offsets in the world for the target of each owner."""
    random, offsets = np.random.default_rng(0), {}
    with plain_playback(scene, scene_take(scene), [*targets, *targets.values()]) as go:
        depsgraph = go(scene.frame_current)
        for owner, target in targets.items():
            start, end = (movable.evaluated(depsgraph).world().translation for movable in (owner, target))
            line = np.array((end - start)[:]) if (end - start).length > 1e-6 else np.ones(3)
            # Each goes its own way, so that a chain does not just move as a whole.
            across = np.cross(line, random.normal(size=(len(_MOVES), 3)))
            across *= np.linalg.norm(line) / np.linalg.norm(across, axis=1, keepdims=True)
            offsets[target] = _MOVES[:, :1] * line + _MOVES[:, 1:] * across
    return offsets


def probe(scene: Scene, owners: Collection[Movable], offsets: Mapping[Movable, Floats]) -> Played:
    """Return the owners' world matrices on the current frame, with the targets moved by each offset in turn."""
    worlds = {owner: np.empty((len(_MOVES), 4, 4)) for owner in owners}
    with Rollback() as rollback:
        still = bpy.data.objects.new(_NAME, None)
        rollback.callback(bpy.data.objects.remove, still)
        shifts: dict[Movable, Any] = {}
        for target in offsets:  # A constraint moves it whatever keys it has.
            shifts[target] = add_constraint(target.struct, "TRANSFORM", _NAME, Movable(still))
            rollback.callback(target.struct.constraints.remove, shifts[target])
        with plain_playback(scene, scene_take(scene), owners) as go:
            for row in range(len(_MOVES)):
                for target, shift in shifts.items():
                    shift.to_min_x, shift.to_min_y, shift.to_min_z = offsets[target][row].tolist()
                depsgraph = go(scene.frame_current)
                for owner, found in worlds.items():
                    found[row] = np.array(owner.evaluated(depsgraph).world())
    return Played(np.full(len(_MOVES), float(scene.frame_current)), worlds)
