"""The state in which export and verify work on a scene."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import bpy
from bpy.types import Scene

from ..bake.edits import edited_bakes
from ..bake.keys import as_live
from ..blender.compat import current
from ..blender.rollback import Rollback
from ..graph.owners import owners_in
from ..kinds.lookup import pose_store
from ..model.activity import without_handlers
from ..model.state import is_asleep_by_hand, is_attached, is_baked


@contextmanager
def job_scene(scene: Scene) -> Iterator[None]:
    """Pause the handlers, and go to Object Mode. All is put back, unkeyed poses too."""
    active = current().view_layer.objects.active
    with without_handlers(), Rollback() as rollback:
        if active and active.mode != "OBJECT":
            rollback.callback(bpy.ops.object.mode_set, mode=active.mode)
            bpy.ops.object.mode_set(mode="OBJECT")
        rollback.keep_scene(scene)
        for owner in filter(is_attached, owners_in(scene)):
            pose_store(owner).keep(rollback)
        yield


def live_stretchers(scene: Scene) -> AbstractContextManager[None]:
    """Make rigs and bakes the live stretchers that they stand for.

    A bake stands for itself once the artist has edited it, and while Sleep All would freeze its stretcher.
    """
    owners = owners_in(scene)
    kept = set(filter(is_baked, owners) if is_asleep_by_hand(scene) else edited_bakes(owners))
    return as_live(owner for owner in owners if owner not in kept)
