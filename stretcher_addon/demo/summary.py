"""Measuring the demo's tethers as Blender plays them."""

import bpy
import numpy as np
from bpy.types import Depsgraph, Scene

from ..blender.movables import Movable
from ..core.arrays import Floats
from ..graph.describe import describe
from ..graph.owners import owners_in
from ..graph.reader import InputReader
from ..kinds.rope.joints import posed_by
from ..kinds.straight.solver import DIRECTIONS, solve
from ..model.shape import tip_reach
from ..model.state import is_rope


def measure_tethers(scene: Scene) -> list[str]:
    """Give each tether's range of length and width, and the worst gap between its geometry's tip and its target."""
    stretchers = [describe(owner) for owner in owners_in(scene)]
    rows = []
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        inputs = InputReader(depsgraph).inputs(stretchers)
        tips = [_tip(item.owner, axis, depsgraph) for item, axis in zip(stretchers, inputs.axis, strict=True)]
        goals = inputs.origin + (inputs.target - inputs.origin) * inputs.number("extended")[:, None]
        pose = solve(inputs)
        rows.append([pose.length, pose.width, np.linalg.norm(np.array(tips) - goals, axis=1)])
    scene.frame_set(scene.frame_start)
    return [
        f"{item.owner.label}: length {low[0]:.2f} to {high[0]:.2f}, width {low[1]:.2f} to {high[1]:.2f}, "
        f"worst gap {high[2]:.6f}"
        for item, low, high in zip(stretchers, np.min(rows, axis=0).T, np.max(rows, axis=0).T, strict=True)
    ]


def _tip(owner: Movable, axis: int, depsgraph: Depsgraph) -> Floats:
    """Give the far end of the owner's geometry, or a rope's last joint."""
    along = 0.0 if is_rope(owner) else tip_reach(owner, axis) or 0.0
    tip: Floats = np.array(posed_by(owner)[-1].evaluated(depsgraph).world())[:3] @ [*DIRECTIONS[axis] * along, 1.0]
    return tip
