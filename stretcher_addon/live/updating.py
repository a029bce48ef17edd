"""Having Blender evaluate what a handler wrote, before the handler returns."""

import bpy
from bpy.types import Depsgraph

from ..scene.animation import all_curves
from ..scene.compat import UPDATE_CRASHES_RENDERS


def update(depsgraph: Depsgraph) -> bool:
    """Tell whether it could be done."""
    if depsgraph.mode == "RENDER" and UPDATE_CRASHES_RENDERS and _is_visibility_keyed():
        return False
    depsgraph.update()
    return True


def _is_visibility_keyed() -> bool:
    return any(curve.data_path == "hide_render" for obj in bpy.data.objects for curve in all_curves(obj))
