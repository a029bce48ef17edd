"""Updating the depsgraph inside a handler: it can crash before 5.2, and spoils Persistent Data in all versions."""

from typing import cast

from bpy.types import ID, Action, Depsgraph, Object, Scene

from .versions import UPDATE_LOSES_BASES


def update(depsgraph: Depsgraph) -> None:
    changed = updated_blocks(depsgraph) if engine_keeps_data(depsgraph) else set()
    if UPDATE_LOSES_BASES and depsgraph.id_type_updated("SCENE"):
        depsgraph.debug_tag_update()  # Unlike a tag on the scene, this keeps the rigid body cache.
    depsgraph.update()
    for block in changed:
        if isinstance(block, Object):
            block.update_tag(refresh={"OBJECT", "DATA", "TIME"})
        elif isinstance(block, Action):
            block.update_tag(refresh={"TIME"})


def engine_keeps_data(depsgraph: Depsgraph) -> bool:
    """With Persistent Data, a render takes in only what is marked as updated, and an update clears those marks."""
    return depsgraph.mode == "RENDER" and cast(Scene, depsgraph.scene).render.use_persistent_data


def updated_blocks(depsgraph: Depsgraph) -> set[ID | None]:
    return {entry.id.original for entry in depsgraph.updates if entry.id}
