"""Measuring the demo's tethers as Blender plays them."""

import bpy
import numpy as np
from bpy.types import Depsgraph, Scene

from ..core.stretch import DIRECTIONS
from ..graph.describe import Stretcher, describe
from ..graph.owners import owners_in
from ..graph.reader import InputReader
from ..kinds.lookup import posed_by
from ..model.shape import tip_reach


def measure_tethers(scene: Scene) -> list[str]:
    """Report each tether's range of length and width, and the worst gap between its tip and its target."""
    stretchers, rows = [describe(owner) for owner in owners_in(scene)], []
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        rows.append([_measure(item, bpy.context.evaluated_depsgraph_get()) for item in stretchers])
    scene.frame_set(scene.frame_start)
    return [
        f"{item.owner.label}: length {low[0]:.2f} to {high[0]:.2f}, width {low[1]:.2f} to {high[1]:.2f}, "
        f"worst gap {high[2]:.6f}"
        for item, low, high in zip(stretchers, np.min(rows, axis=0), np.max(rows, axis=0), strict=True)
    ]


def _measure(item: Stretcher, depsgraph: Depsgraph) -> tuple[float, float, float]:
    inputs = InputReader(depsgraph).inputs([item])
    pose, axis = item.kind.solve(inputs), inputs.axis[0]
    along = tip_reach(item.owner, axis) or 0.0
    tip = np.array(posed_by(item.owner)[-1].evaluated(depsgraph).world())[:3] @ [*DIRECTIONS[axis] * along, 1.0]
    goal = inputs.origin + (inputs.target - inputs.origin) * inputs.number("extended")[:, None]
    gap = float(np.linalg.norm(tip - goal)) if inputs.flag("hold_end")[0] else 0.0
    return pose.length[0], pose.width[0], gap
