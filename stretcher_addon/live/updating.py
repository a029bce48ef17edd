"""Having Blender evaluate what a handler wrote, before the handler returns."""

import bpy
from bpy.types import Depsgraph

from ..model.activity import activity
from ..scene.animation import all_curves
from ..scene.compat import UPDATE_CRASHES_RENDERS


def can_update(depsgraph: Depsgraph) -> bool:
    if not UPDATE_CRASHES_RENDERS or depsgraph.mode != "RENDER":
        return True
    return not any(curve.data_path == "hide_render" for obj in bpy.data.objects for curve in all_curves(obj))


def update(depsgraph: Depsgraph) -> bool:
    """Evaluate our own writes, which none of our handlers need hear of. Tell whether it could be done."""
    if not can_update(depsgraph):
        return False
    activity.pauses += 1
    try:
        depsgraph.update()
    finally:
        activity.pauses -= 1
    return True
