"""Having an exporter that steps through whole frames sample any times."""

import math
from collections.abc import Callable

import bpy
from bpy.types import Scene

from ..blender.rollback import Rollback
from ..core.arrays import Floats


def warp_time(scene: Scene, first: int, times: Floats, rollback: Rollback) -> None:
    """Until the rollback runs, whoever sets the frames from `first` on gets the scene at these times instead."""

    def warp(changed: Scene, _depsgraph: None = None) -> None:
        if changed == scene:
            time = float(times[min(max(scene.frame_current - first, 0), len(times) - 1)])
            scene.frame_current, scene.frame_subframe = math.floor(time), time % 1.0

    handlers: list[Callable[..., None]] = bpy.app.handlers.frame_change_pre
    handlers.insert(0, warp)  # Other add-ons' handlers must see the true time.
    rollback.callback(handlers.remove, warp)
