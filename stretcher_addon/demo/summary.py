"""Measuring the demo's tethers as Blender plays them."""

import bpy
import numpy as np
from bpy.types import Scene

from ..core.solver import DIRECTIONS, solve
from ..model.describe import describe
from ..model.owners import owners_in
from ..model.reading import InputReader
from ..model.shape import tip_reach


def measure_tethers(scene: Scene) -> list[str]:
    """Give each tether's range of length and width, and the worst gap between its geometry's tip and its target."""
    stretchers = [describe(owner) for owner in owners_in(scene)]
    rows = []
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        inputs = InputReader(depsgraph).inputs(stretchers)
        tips = [
            np.array(item.owner.evaluated(depsgraph).world())[:3] @ [*DIRECTIONS[axis] * tip_reach(item.owner, axis), 1]
            for item, axis in zip(stretchers, inputs.axis, strict=True)
        ]
        pose = solve(inputs)
        rows.append([pose.length, pose.width, np.linalg.norm(tips - inputs.target, axis=1)])
    scene.frame_set(scene.frame_start)
    return [
        f"{item.owner.label}: length {low[0]:.2f} to {high[0]:.2f}, width {low[1]:.2f} to {high[1]:.2f}, "
        f"worst gap {high[2]:.6f}"
        for item, low, high in zip(stretchers, np.min(rows, axis=0).T, np.max(rows, axis=0).T, strict=True)
    ]
