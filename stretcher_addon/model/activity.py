"""Flags through which jobs pause the live handlers, and edits tell them what to read again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from bpy.types import Object

from ..blender.compat import current
from ..core.twins import shared_state


@dataclass
class Activity:
    pauses: int = 0
    """The handlers are paused while this is above 0."""
    pose_only: bool = False
    """The handlers write poses, and nothing else."""
    touched: set[int] = field(default_factory=set)
    """The session ids of objects whose settings changed. The depsgraph does not report hidden ones."""
    everything: bool = True
    """The handlers' caches are all invalid."""
    edits: int = 0
    """Counts changes to the file, so that the interface can cache what it works out."""

    def invalidate(self) -> None:
        """Make the handlers read the whole file again."""
        self.everything = True

    def caught_up(self) -> None:
        self.everything = False
        self.touched.clear()

    def count_edit(self) -> None:
        self.edits += 1

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pauses += 1
        try:
            yield
        finally:
            self.pauses -= 1


activity = shared_state("activity", Activity())


def tag_update(obj: Object) -> None:
    """Tag an object to be evaluated and posed again. Setting one of our properties does not do so by itself."""
    activity.touched.add(obj.session_uid)
    obj.update_tag(refresh={"OBJECT"})


@contextmanager
def without_handlers() -> Iterator[None]:
    """Switch the live handlers off while a job poses the scene itself. The scene is evaluated before and after."""
    layer = current().view_layer
    layer.update()
    try:
        with activity.paused():
            yield
    finally:
        activity.invalidate()
        layer.update()


@contextmanager
def posing() -> Iterator[None]:
    """Let the handlers pose for a moment inside `without_handlers()`. They change nothing else in the file.

    Edits made while they were off are unknown to them, so call `activity.invalidate` after any.
    """
    before = activity.pauses, activity.pose_only
    activity.pauses, activity.pose_only = 0, True
    try:
        yield
    finally:
        activity.pauses, activity.pose_only = before
