"""What the handlers and the rest of the add-on tell each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from bpy.types import Object

from ..core.twins import shared


@dataclass
class Activity:
    pauses: int = 0
    """While above 0, the handlers do nothing."""
    touched: set[int] = field(default_factory=set)
    """The session ids of objects whose settings changed. The depsgraph does not report hidden ones."""
    everything: bool = True
    """Nothing that the handlers remember can be trusted."""
    edits: int = 0
    """Counts changes to the file, so that the interface can cache what it works out."""


activity = shared("activity", Activity())


def touch(obj: Object) -> None:
    """Have an object evaluated and posed again. Setting one of our properties does not do so by itself."""
    activity.touched.add(obj.session_uid)
    obj.update_tag(refresh={"OBJECT"})


@contextmanager
def paused() -> Iterator[None]:
    """Stand the handlers down while a workflow poses the scene itself."""
    activity.pauses += 1
    try:
        yield
    finally:
        activity.pauses -= 1
        activity.everything = True
