"""A job that runs in slices, and what protects it between them.

Between two slices the scene is half changed, and the job holds pointers into it. So every window's input is taken,
and whatever gets through all the same, from a script or a timer, stops the job and has it undo its changes.
"""

import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any, ClassVar

import bpy
from bpy.types import Action, Collection, Depsgraph, DepsgraphUpdate, Event, Object, Scene, Window

from ..stretcher_addon.blender.compat import Context, current
from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.core.results import Result
from ..stretcher_addon.core.steps import Steps
from .base import Operator

_SLICE_SECONDS = 0.1
_INTERRUPTIONS = {
    "undo_pre": "a step was undone",
    "redo_pre": "a step was redone",
    "load_pre": "a file was opened",
    "save_pre": "the file was saved",
}
_EDITED = "the scene was changed"


class RunningJob:
    active: "ClassVar[RunningJob | None]" = None
    """There is one at a time."""

    def __init__(self, label: str, steps: Steps[Result], window: Window) -> None:
        self.label = label
        self.escaped = False
        self._steps, self._window = steps, window
        self._held = {window.as_pointer()}
        self._reason = ""
        self._handlers: list[tuple[list[Any], Callable[..., None]]] = []
        RunningJob.active = self
        self._watch()

    def advance(self) -> float | Result:
        """Work for one slice. Return how far the job has come, or its result."""
        if not self._reason:
            _evaluate()  # An edit shows only now.
            if _outline(self._window) != self._outline:
                self._reason = _EDITED
        self._unwatch()
        if self._reason:
            raise StretcherError(f"{self.label} was stopped, because {self._reason} while it ran. Run it again.")
        deadline = time.monotonic() + _SLICE_SECONDS
        try:
            done = next(self._steps)
            while time.monotonic() < deadline:
                done = next(self._steps)
        except StopIteration as stop:
            result: Result = stop.value
            return result
        self._watch()
        return done

    def end(self) -> None:
        """Undo whatever is unfinished, and let go of the windows."""
        self._unwatch()
        if RunningJob.active is self:
            RunningJob.active = None
        self._roll_back()

    def _roll_back(self) -> None:
        is_open = self._window in current().window_manager.windows[:]
        # What a script has deleted cannot be put back. The rest of the rollback runs all the same.
        with current().temp_override(window=self._window) if is_open else nullcontext(), suppress(ReferenceError):
            self._steps.close()

    def _watch(self) -> None:
        for window in current().window_manager.windows:
            with current().temp_override(window=window):
                if window.screen.is_animation_playing:
                    bpy.ops.screen.animation_cancel(restore_frame=False)
                if window.as_pointer() not in self._held:  # A modal handler covers one window.
                    self._held.add(window.as_pointer())
                    bpy.ops.stretcher.hold_window("INVOKE_DEFAULT")  # type: ignore[attr-defined]
        _evaluate()  # The job's own changes are no edit.
        self._outline = _outline(self._window)
        watchers = {name: self._stopper(reason) for name, reason in _INTERRUPTIONS.items()}
        for name, handler in {**watchers, "depsgraph_update_post": self._notice_edit}.items():
            handlers = getattr(bpy.app.handlers, name)
            handlers.append(handler)
            self._handlers.append((handlers, handler))

    def _unwatch(self) -> None:
        while self._handlers:
            handlers, handler = self._handlers.pop()
            if handler in handlers:  # Opening a file clears them.
                handlers.remove(handler)

    def _stopper(self, reason: str) -> Callable[..., None]:
        def stop(*_arguments: object) -> None:
            """Roll back now, while the pointers still hold and before the half-changed scene is saved."""
            self._reason = self._reason or reason
            self._roll_back()

        return stop

    def _notice_edit(self, _scene: Scene, depsgraph: Depsgraph) -> None:
        # The rollback waits for the next slice: it evaluates the scene, which this handler must not.
        if not self._reason and any(map(_moves_things, depsgraph.updates)):
            self._reason = _EDITED


def _evaluate() -> None:
    for window in current().window_manager.windows:
        window.view_layer.update()


def _outline(window: Window) -> tuple[object, ...]:
    """Return what a script can change with no update that tells of it."""
    scene = window.scene
    timing = (scene.frame_current_final, scene.frame_start, scene.frame_end, scene.render.fps, scene.render.fps_base)
    return scene.session_uid, timing, len(bpy.data.objects), len(bpy.data.actions), len(bpy.data.scenes)


def _moves_things(update: DepsgraphUpdate) -> bool:
    """Selections, previews and other add-ons' bookkeeping are updates too."""
    block = update.id
    if isinstance(block, Object):
        return update.is_updated_transform or (update.is_updated_geometry and block.type == "ARMATURE")
    return isinstance(block, Action | Collection)


class STRETCHER_OT_hold_window(Operator):
    """Take this window's input while a job runs in another"""

    bl_idname, bl_label = "stretcher.hold_window", "Wait for Stretcher"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, _context: Context) -> bool:
        return RunningJob.active is not None

    @classmethod
    def unregister(cls) -> None:
        """Blender drops the modal handlers of an add-on that is switched off, and calls no `cancel`."""
        if RunningJob.active:
            RunningJob.active.end()

    def invoke(self, context: Context, _event: Event) -> set[str]:
        self._job = RunningJob.active
        self._timer = context.window_manager.event_timer_add(_SLICE_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self.as_blender())
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if self._job is None or self._job is not RunningJob.active:
            self.cancel(context)
            return {"CANCELLED", "PASS_THROUGH"}
        self._job.escaped |= event.type == "ESC"
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        context.window_manager.event_timer_remove(self._timer)


CLASSES = (STRETCHER_OT_hold_window,)
