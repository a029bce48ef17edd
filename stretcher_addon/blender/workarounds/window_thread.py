"""All versions: pausing the main thread while a render or export thread writes poses.

Each write to a property, and each edit of a scene, adds to a queue of redraws that the window's thread empties on
every turn. Blender has no lock on that queue, not even with Lock Interface, and freezes or crashes when the two meet.
"""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import bpy

from ...core.threads import Gate, on_main_thread

_WAIT_TO_POSE, _WAIT_TO_EDIT, _WAIT_AT_GATE = 0.25, 3.0, 10.0
_IDLE_SECONDS, _ALERT_SECONDS = 0.05, 2.0
_gate = Gate()
_alert_until = 0.0


def _runs_beside_window() -> bool:
    return not (on_main_thread() or bpy.app.background)


def held_for_posing() -> AbstractContextManager[None]:
    """A window that is late is drawing, or waiting for EEVEE. It will stop at the gate before it reaches the queue."""
    return _gate.closed(_WAIT_TO_POSE) if _runs_beside_window() else nullcontext()


@contextmanager
def held_for_editing() -> Iterator[None]:
    """Hold the window while datablocks come and go, which its drawing must not see either.

    Such an edit leaves every view layer to be rebuilt by whoever reads it next, and two threads must not both do that.
    """
    if not _runs_beside_window():
        yield
        return
    with _gate.closed(_WAIT_TO_EDIT, insist=True):
        try:
            yield
        finally:
            for scene in bpy.data.scenes:
                for layer in scene.view_layers:
                    _ = layer.objects.active


def _stop_at_gate() -> float:
    """Come back on every turn while a job is posing, so that its frames need not wait."""
    global _alert_until
    if _gate.pass_through(_WAIT_AT_GATE):
        _alert_until = time.monotonic() + _ALERT_SECONDS
    return 0.0 if time.monotonic() < _alert_until else _IDLE_SECONDS


def register() -> None:
    if not bpy.app.background:
        bpy.app.timers.register(_stop_at_gate, persistent=True)


def unregister() -> None:
    if bpy.app.timers.is_registered(_stop_at_gate):
        bpy.app.timers.unregister(_stop_at_gate)
