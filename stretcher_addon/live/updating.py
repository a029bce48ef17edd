"""Having Blender evaluate what a handler wrote, before the handler returns."""

from typing import cast

import bpy
from bpy.types import ID, Action, Depsgraph, Object, Scene

from ..model.activity import activity
from ..scene.animation import all_curves
from ..scene.compat import UPDATE_CRASHES_RENDERS, UPDATE_LOSES_BASES


def update(depsgraph: Depsgraph, *, quietly: bool = True, steady: bool = False) -> bool:
    """Tell whether it could be done. Our own writes are evaluated `quietly`: none of our handlers hears of them.

    `steady` says that no relations were rebuilt. A rigid body world makes it look so on every frame.
    """
    if depsgraph.mode == "RENDER" and UPDATE_CRASHES_RENDERS and _is_visibility_keyed():
        return False
    changed = updated_blocks(depsgraph) if engine_keeps_data(depsgraph) else set()
    relinked = UPDATE_LOSES_BASES and depsgraph.id_type_updated("SCENE") and depsgraph.id_type_updated("COLLECTION")
    activity.pauses += quietly
    try:
        depsgraph.update()
    finally:
        activity.pauses -= quietly
    if relinked and not steady and depsgraph.mode == "VIEWPORT":
        depsgraph.debug_tag_update()  # Unlike a tag on the scene, this keeps the rigid body cache.
    for block in changed:
        if isinstance(block, Object):
            block.update_tag(refresh={"OBJECT", "DATA", "TIME"})
        elif isinstance(block, Action):
            block.update_tag(refresh={"TIME"})
    return True


def engine_keeps_data(depsgraph: Depsgraph) -> bool:
    """With Persistent Data, a render takes in only what is marked as updated, and an update clears those marks."""
    return depsgraph.mode == "RENDER" and cast(Scene, depsgraph.scene).render.use_persistent_data


def updated_blocks(depsgraph: Depsgraph) -> set[ID | None]:
    return {entry.id.original for entry in depsgraph.updates if entry.id}


def _is_visibility_keyed() -> bool:
    return any(curve.data_path == "hide_render" for obj in bpy.data.objects for curve in all_curves(obj))
