"""The callbacks through which Blender has stretchers posed."""

import logging
import threading
from typing import Any, cast

import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Object, Scene

from ..model.activity import activity
from ..model.settings import DATA_VERSION, scene_settings
from ..model.upkeep import keep_overrides
from ..scene.compat import current
from ..scene.movables import original
from .readout import last_results
from .registry import registry
from .scene_poser import ScenePoser, identity_of
from .sleep import SleepMemory

_EDITABLE: tuple[Any, ...] = ("OBJECT", "ACTION", "ARMATURE", "COLLECTION", "SCENE")
_log = logging.getLogger(__name__)


class _Live:
    def __init__(self) -> None:
        self.poser: ScenePoser | None = None
        self.memory = SleepMemory()
        self.busy = False
        self.reported: set[str] = set()

    def run(self, depsgraph: Depsgraph, *, new_frame: bool) -> None:
        """Pose everything. Whatever goes wrong is logged once, and never raised into Blender."""
        if self.busy or activity.pauses:
            return
        self.busy = True
        try:
            try:
                self._pose(depsgraph, new_frame)
            except (ReferenceError, KeyError):  # An object or bone was deleted, and no handler was called.
                self.forget()
                self._pose(depsgraph, new_frame)
        except Exception as error:
            self.forget()
            if repr(error) not in self.reported:
                self.reported.add(repr(error))
                _log.exception("Stretcher could not pose the scene")
        finally:
            self.busy = False

    def forget(self) -> None:
        self.poser = None
        registry.forget()

    def _pose(self, depsgraph: Depsgraph, new_frame: bool) -> None:
        may_edit = False
        if activity.everything or activity.touched or not new_frame:
            activity.edits += 1
            may_edit = depsgraph.mode == "VIEWPORT" and _on_main_thread()
            blocks = [] if activity.everything else [update.id for update in depsgraph.updates]
            updated = [original(block) for block in blocks if isinstance(block, Object)]
            # A change to the scene may show or hide owners, or put them all to sleep.
            if registry.refresh(updated, may_edit=may_edit) or len(updated) != len(blocks):
                self.poser = None
        poser = self.poser
        if poser is None or poser.identity != identity_of(depsgraph) or (new_frame and _has_other_handlers()):
            poser = self.poser = ScenePoser(registry.levels, depsgraph, self.memory)
        if may_edit and not poser.is_empty:
            _lock_interface(cast(Scene, depsgraph.scene))
        if not poser.is_still:
            poser.pose(depsgraph, new_frame=new_frame)


_live = _Live()


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _has_other_handlers() -> bool:
    """Tell whether other frame handlers might move things that look still."""
    return len(bpy.app.handlers.frame_change_pre) + len(bpy.app.handlers.frame_change_post) > 2


def _lock_interface(scene: Scene) -> None:
    """Lock the interface during renders, once: Blender needs that of any scene whose handlers change data."""
    if not scene_settings(scene).version and not scene.library:
        scene_settings(scene).version = DATA_VERSION
        scene.render.use_lock_interface = True


def _before_frame(scene: Scene, _depsgraph: None = None) -> None:
    """Notice edits that a script made since the last evaluation: setting the frame reports them nowhere else."""
    if activity.pauses:
        return
    if _on_main_thread():
        context = current()
        graph = (context.view_layer if context.scene == scene else scene.view_layers[0]).depsgraph
        if graph is not None and not any(map(graph.id_type_updated, _EDITABLE)):
            return
    activity.everything = True


def _after_frame(_scene: Scene, depsgraph: Depsgraph) -> None:
    _live.run(depsgraph, new_frame=True)


def _after_edit(_scene: Scene, depsgraph: Depsgraph) -> None:
    if _live.busy or depsgraph.mode == "RENDER":
        return
    if bpy.app.is_job_running("RENDER"):  # The render's thread is posing these same objects.
        activity.everything = True
        return
    _live.memory.clear()
    _live.run(depsgraph, new_frame=False)


def _forget(*_arguments: object) -> None:
    _live.memory.clear()
    _live.forget()


def _after_load(*_arguments: object) -> None:
    _forget()
    registry.deleted.trust_all()
    last_results.clear()
    keep_overrides()


def _before_save(*_arguments: object) -> None:
    keep_overrides()


_HANDLERS = (
    ("frame_change_pre", _before_frame),
    ("frame_change_post", _after_frame),
    ("depsgraph_update_post", _after_edit),
    ("load_post", _after_load),
    ("save_pre", _before_save),
    *((name, _forget) for name in ("load_pre", "undo_pre", "undo_post", "redo_pre", "redo_post")),
)


def register() -> None:
    _forget()
    for name, handler in _HANDLERS:
        getattr(bpy.app.handlers, name).append(persistent(handler))


def unregister() -> None:
    for name, handler in _HANDLERS:
        if handler in getattr(bpy.app.handlers, name):
            getattr(bpy.app.handlers, name).remove(handler)
    _forget()
