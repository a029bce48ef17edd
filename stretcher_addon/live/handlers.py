"""The callbacks through which Blender has stretchers posed.

Other add-ons' frame handlers may read a pose, or move a target. So ours go first in each list, and for one frame at a
time a second handler is put last, which sees what the others did.
"""

import logging
from typing import Any, cast

import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Scene

from ..blender.animation import animated_paths
from ..blender.compat import PATHS_SKIP_HANDLERS, current, renew_context
from ..blender.evaluation import has_other_frame_handlers
from ..blender.lookup_cache import indexed
from ..blender.workarounds.handler_update import engine_keeps_data, update, updated_blocks
from ..blender.workarounds.window_thread import held_for_posing
from ..blender.workarounds.write_access import with_write_access
from ..core.threads import on_main_thread
from ..graph.describe import SLEEP_PATH
from ..graph.links import keep_overrides
from ..graph.owners import owners_in
from ..model.activity import activity, posing
from ..model.settings import DATA_VERSION, scene_settings
from ..model.state import is_scene_asleep, is_sleep_keyed
from ..rig.status import rig_hooks
from .clip_keys import follow_clips, trust_actions
from .motion_paths import MotionPaths
from .readout import last_results
from .registry import Edit, registry
from .scene_poser import ScenePoser, identity_of
from .sleep import Moment, SleepMemory

_STRUCTURE: tuple[Any, ...] = ("ACTION", "COLLECTION", "SCENE")
_VALUES: tuple[Any, ...] = ("OBJECT", "ARMATURE")
_log = logging.getLogger(__name__)


class _Live:
    def __init__(self) -> None:
        self.poser: ScenePoser | None = None
        self.memory = SleepMemory()
        self.paths = MotionPaths()
        self.busy = False
        self.edited = False
        """Objects were changed before the frame was set, and no handler has been told."""
        self.by_artist = False
        """Some such change came from no frame handler, so it may have changed other frames too."""
        self.unfinished: tuple[int, str] | None = None
        """The depsgraph for which other frame handlers are running after ours. An edit to it is part of the frame."""
        self.steady = False
        """The last run followed no change to the scene's structure, and made none."""
        self.marked = 0
        """How many of its datablocks were marked as updated before they ran."""
        self._reported: set[str] = set()

    def run(self, depsgraph: Depsgraph, *, new_frame: bool) -> None:
        """Pose everything. Whatever goes wrong is logged once, and never raised into Blender."""
        self.busy = True
        try:
            try:
                self._pose(depsgraph, new_frame)
            except (ReferenceError, KeyError):  # An object or bone was deleted, and no handler was called.
                self.forget()
                self._pose(depsgraph, new_frame)
        except Exception as error:
            self._report(error)
        finally:
            self.busy = self.edited = self.by_artist = False

    def run_ahead(self, scene: Scene) -> None:
        """Pose what can be foreseen of the frame that is being set, if nothing else has changed since the last."""
        poser = self.poser
        if poser is None or poser.is_still or activity.pose_only:
            return
        graph = _open_depsgraph(scene)
        if graph is None or poser.identity != identity_of(graph):
            return
        frame = scene.frame_current + scene.frame_subframe
        try:
            with_write_access(cast(Scene, graph.scene_eval), lambda: poser.pose_ahead(frame))
        except (ReferenceError, KeyError):
            self.forget()
        except Exception as error:
            self._report(error)

    def _report(self, error: Exception) -> None:
        self.forget()
        if repr(error) not in self._reported:
            self._reported.add(repr(error))
            _log.exception("Stretcher could not pose the scene")

    def forget(self) -> None:
        self.poser = None
        registry.forget()

    def _pose(self, depsgraph: Depsgraph, new_frame: bool) -> None:
        edit, may_edit, viewport = None, False, depsgraph.mode == "VIEWPORT"
        if activity.everything or activity.touched or self.edited or not new_frame:
            may_edit = viewport and on_main_thread() and not activity.pose_only
            edit = self._catch_up(depsgraph, may_edit)
        poser = earlier = self.poser
        # A render makes a new depsgraph for each frame, often at the same address.
        if poser is None or poser.identity != identity_of(depsgraph) or not viewport:
            poser = self.poser = ScenePoser(registry.levels, depsgraph)
        elif edit and edit.regrouped:
            poser = self.poser = ScenePoser(registry.levels, depsgraph, poser)
        elif edit:
            poser.forget_forecasts()
        self.steady = poser is earlier and not poser.sleepers
        if poser.is_still and not edit:
            return
        scene, retime = cast(Scene, depsgraph.scene), new_frame or self.unfinished == poser.identity
        if may_edit and poser.levels:
            _lock_interface(scene)
        if edit and viewport and (self.by_artist or not retime):
            if edit.regrouped:
                self.memory.clear()
            elif poser.sleepers:
                self.memory.forget(poser.downstream(edit.owners))
        shown = cast(Scene, depsgraph.scene_eval)
        frame = shown.frame_current + shown.frame_subframe
        moment = Moment(scene, poser, self.memory, frame, is_scene_asleep(shown), retime)
        edited = edit.owners | poser.opaque if edit else set()

        def write() -> None:
            moment.prepare(depsgraph)
            poser.pose(
                depsgraph,
                moment,
                lambda: update(depsgraph, steady=self.steady),
                edited=edited,
                new_frame=new_frame,
                retime=retime,
            )

        with held_for_posing():
            with_write_access(shown, write)
        if edit and may_edit and poser.levels and not retime and PATHS_SKIP_HANDLERS:
            self.paths.mend(edit.reported, moment)

    def _catch_up(self, depsgraph: Depsgraph, may_edit: bool) -> Edit:
        activity.edits += 1
        edit = registry.refresh(depsgraph, may_edit=may_edit)
        if may_edit and (
            rig_hooks.follow(edit.objects, registry.deleted) | follow_clips(edit.owners & registry.stretchers.keys())
        ):
            self.forget()
            update(depsgraph)
            edit = registry.refresh(depsgraph, may_edit=may_edit)
        return edit


_live = _Live()


def _is_off() -> bool:
    return _live.busy or bool(activity.pauses)


def _drop(handlers: list[Any], handler: object) -> None:
    if handler in handlers:
        handlers.remove(handler)


def _put(handlers: list[Any], handler: object, *, first: bool) -> None:
    _drop(handlers, handler)
    handlers.insert(0 if first else len(handlers), handler)


def _lock_interface(scene: Scene) -> None:
    """Lock the interface during renders, once: Blender needs that of any scene whose handlers change data."""
    if not scene_settings(scene).version and not scene.library:
        scene_settings(scene).version = DATA_VERSION
        scene.render.use_lock_interface = True


def _open_depsgraph(scene: Scene) -> Depsgraph | None:
    if not on_main_thread():
        return None
    context = current()
    return (context.view_layer if context.scene == scene else scene.view_layers[0]).depsgraph


def _notice_edits(scene: Scene) -> bool:
    """Notice edits made since the last evaluation: setting the frame reports them nowhere else."""
    graph = _open_depsgraph(scene)
    if graph is None or any(map(graph.id_type_updated, _STRUCTURE)):
        activity.everything = _live.edited = True
    elif any(map(graph.id_type_updated, _VALUES)):
        _live.edited = True
    return _live.edited


def _before_frame(scene: Scene, _depsgraph: None = None) -> None:
    if _is_off():
        return
    _live.unfinished = None
    _live.by_artist |= _notice_edits(scene) or activity.everything or bool(activity.touched)
    if has_other_frame_handlers():
        _put(bpy.app.handlers.frame_change_post, _after_frame, first=True)
        _put(bpy.app.handlers.frame_change_pre, _after_other_pre, first=False)
    elif not _live.by_artist:
        _live.run_ahead(scene)


def _after_other_pre(scene: Scene, _depsgraph: None = None) -> None:
    if not _is_off():
        _drop(bpy.app.handlers.frame_change_pre, _after_other_pre)
        _notice_edits(scene)


def _after_frame(_scene: Scene, depsgraph: Depsgraph) -> None:
    if _is_off():
        return
    _live.run(depsgraph, new_frame=True)
    if not (_live.poser and _live.poser.levels and has_other_frame_handlers()):
        return
    _put(bpy.app.handlers.frame_change_pre, _before_frame, first=True)
    if len(bpy.app.handlers.frame_change_post) > 1:
        if engine_keeps_data(depsgraph):  # An update is costly there, so it waits until they have changed something.
            _live.marked = len(updated_blocks(depsgraph))
        else:
            update(depsgraph, steady=_live.steady)
        _live.unfinished = identity_of(depsgraph)
        _put(bpy.app.handlers.frame_change_post, _after_other_post, first=False)


def _after_other_post(_scene: Scene, depsgraph: Depsgraph) -> None:
    if not _is_off():
        _drop(bpy.app.handlers.frame_change_post, _after_other_post)
        try:
            if not engine_keeps_data(depsgraph) or len(updated_blocks(depsgraph)) != _live.marked:
                update(depsgraph, quietly=False)  # If they changed anything, this calls `_after_edit`.
        finally:
            _live.unfinished = None


def _after_edit(_scene: Scene, depsgraph: Depsgraph) -> None:
    if _is_off():
        return
    if _live.unfinished != identity_of(depsgraph):
        if depsgraph.mode == "RENDER":
            return
        if bpy.app.is_job_running("RENDER"):  # The render's thread is posing these same objects.
            activity.everything = True
            return
    _live.run(depsgraph, new_frame=False)


def _forget(*_arguments: object) -> None:
    activity.edits += 1
    _live.memory.clear()
    _live.forget()


def _before_render(*_arguments: object) -> None:
    _live.memory.clear()


def _after_load(*_arguments: object) -> None:
    renew_context()
    _forget()
    registry.deleted.trust_all()
    trust_actions()
    last_results.clear()
    keep_overrides()
    _live.paths.trust(bpy.data.objects)
    if not _is_off() and _has_keyed_sleep(current().scene):  # A file's first evaluation calls no handler.
        with posing():
            _live.run(current().evaluated_depsgraph_get(), new_frame=False)
            current().view_layer.update()
        activity.everything = True


@indexed()
def _has_keyed_sleep(scene: Scene) -> bool:
    return is_sleep_keyed(scene) or any(SLEEP_PATH in animated_paths(owner) for owner in owners_in(scene))


def _before_save(*_arguments: object) -> None:
    keep_overrides()


_HANDLERS = (
    ("frame_change_pre", _before_frame),
    ("frame_change_post", _after_frame),
    ("render_init", _before_render),
    ("depsgraph_update_post", _after_edit),
    ("load_post", _after_load),
    ("save_pre", _before_save),
    *((name, _forget) for name in ("load_pre", "undo_pre", "undo_post", "redo_pre", "redo_post")),
)
_TRAILING = (("frame_change_pre", _after_other_pre), ("frame_change_post", _after_other_post))


def register() -> None:
    _forget()
    for name, handler in _HANDLERS:
        getattr(bpy.app.handlers, name).append(persistent(handler))


def unregister() -> None:
    for name, handler in (*_HANDLERS, *_TRAILING):
        _drop(getattr(bpy.app.handlers, name), handler)
    _forget()
