"""The callbacks through which Blender has stretchers posed.

Other add-ons' frame handlers may read a pose, or move a target. So ours go first in each list, and for one frame at a
time a second handler is put last, which sees what the others did.
"""

from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Scene

from ..blender.animation import animated_paths
from ..blender.compat import current
from ..blender.evaluation import has_other_frame_handlers
from ..blender.lookup_cache import lookup_cache
from ..blender.workarounds.handler_update import engine_keeps_data, update, updated_blocks
from ..blender.workarounds.stale_context import renew_context
from ..core.threads import on_main_thread
from ..graph.describe import SLEEP_PATH
from ..graph.links import keep_overrides
from ..graph.owners import owners_in
from ..model.activity import activity, posing
from ..model.state import is_sleep_keyed
from .clip_keys import trust_actions
from .frame import LivePoser
from .readout import last_results
from .registry import registry
from .scene_poser import identity_of

_STRUCTURE: tuple[Any, ...] = ("ACTION", "COLLECTION", "SCENE")
_VALUES: tuple[Any, ...] = ("OBJECT", "ARMATURE")


_live = LivePoser()
_marked = 0
"""How many datablocks were marked as updated before other add-ons' handlers ran."""


def _is_off() -> bool:
    return _live.busy or bool(activity.pauses)


def _drop(handlers: list[Any], handler: object) -> None:
    if handler in handlers:
        handlers.remove(handler)


def _put(handlers: list[Any], handler: object, *, first: bool) -> None:
    _drop(handlers, handler)
    handlers.insert(0 if first else len(handlers), handler)


def _open_depsgraph(scene: Scene) -> Depsgraph | None:
    if not on_main_thread():
        return None
    context = current()
    return (context.view_layer if context.scene == scene else scene.view_layers[0]).depsgraph


def _notice_edits(scene: Scene) -> bool:
    """Notice edits made since the last evaluation: setting the frame reports them nowhere else."""
    graph = _open_depsgraph(scene)
    if graph is None or any(map(graph.id_type_updated, _STRUCTURE)):
        activity.invalidate()
        _live.edited = True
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


def _after_other_pre(scene: Scene, _depsgraph: None = None) -> None:
    if not _is_off():
        _drop(bpy.app.handlers.frame_change_pre, _after_other_pre)
        _notice_edits(scene)


def _after_frame(_scene: Scene, depsgraph: Depsgraph) -> None:
    global _marked
    if _is_off():
        return
    _live.run(depsgraph, new_frame=True)
    if not (_live.poser and _live.poser.levels and has_other_frame_handlers()):
        return
    _put(bpy.app.handlers.frame_change_pre, _before_frame, first=True)
    if len(bpy.app.handlers.frame_change_post) > 1:
        if engine_keeps_data(depsgraph):  # An update is costly there, so it waits until they have changed something.
            _marked = len(updated_blocks(depsgraph))
        else:
            _live.evaluate(depsgraph)
        _live.unfinished = identity_of(depsgraph)
        _put(bpy.app.handlers.frame_change_post, _after_other_post, first=False)


def _after_other_post(_scene: Scene, depsgraph: Depsgraph) -> None:
    if not _is_off():
        _drop(bpy.app.handlers.frame_change_post, _after_other_post)
        try:
            if not engine_keeps_data(depsgraph) or len(updated_blocks(depsgraph)) != _marked:
                update(depsgraph)  # If they changed anything, this calls `_after_edit`.
        finally:
            _live.unfinished = None


def _after_edit(_scene: Scene, depsgraph: Depsgraph) -> None:
    if _is_off():
        return
    if _live.unfinished != identity_of(depsgraph):
        if depsgraph.mode == "RENDER":
            return
        if bpy.app.is_job_running("RENDER"):  # The render's thread is posing these same objects.
            activity.invalidate()
            return
    _live.run(depsgraph, new_frame=False)


def _forget(*_arguments: object) -> None:
    activity.count_edit()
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
    _before_save()
    _live.paths.trust(bpy.data.objects)
    if not _is_off() and _has_keyed_sleep(current().scene):  # A file's first evaluation calls no handler.
        with posing():
            _live.run(current().evaluated_depsgraph_get(), new_frame=False)
            current().view_layer.update()
        activity.invalidate()


@lookup_cache()
def _has_keyed_sleep(scene: Scene) -> bool:
    return is_sleep_keyed(scene) or any(SLEEP_PATH in animated_paths(owner) for owner in owners_in(scene))


def _before_save(*_arguments: object) -> None:
    keep_overrides()
    _live.rigs.before_saving()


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
