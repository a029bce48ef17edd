"""The state in which export and verify work on a scene."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Scene

from ..bake.keys import as_live
from ..model.activity import without_handlers
from ..model.owners import owners_in
from ..model.pose import pose_store
from ..model.state import is_attached
from ..scene.compat import current
from ..scene.rollback import Rollback


@contextmanager
def live_scene(scene: Scene) -> Iterator[None]:
    """Pause the handlers, go to Object Mode, and make every stretcher live. All is put back, unkeyed poses too."""
    active = current().view_layer.objects.active
    with without_handlers(), Rollback() as rollback:
        if active and active.mode != "OBJECT":
            rollback.callback(bpy.ops.object.mode_set, mode=active.mode)
            bpy.ops.object.mode_set(mode="OBJECT")
        rollback.keep_scene(scene)
        owners = owners_in(scene)
        for owner in filter(is_attached, owners):
            pose_store(owner).keep(rollback)
        with as_live(owners):
            yield
