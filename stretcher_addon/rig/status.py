"""The calls through which the layers under `rig` keep rigs in step with edits."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from bpy.types import Object

from ..blender.movables import Movable, MovableKey
from ..core.twins import shared


class Deletions(Protocol):
    def is_deleted(self, target: Object | None) -> bool: ...


class RigHooks:
    """`rig.hooks.install` supplies the calls when the add-on is registered."""

    setting_changed: Callable[[Movable, str], None]
    """Make a rig follow a setting that was just assigned, or put the setting back."""
    changing: Callable[[Movable, Collection[str]], AbstractContextManager[None]]
    """Wrap the assignment of these settings. If a rig cannot follow them, put all back and raise."""
    follow: Callable[[Collection[int], Deletions], bool]
    """Mend the noticed rigs, and those on the objects with these session ids. Tell whether anything changed."""
    before_saving: Callable[[], None]

    def __init__(self) -> None:
        self.noticed: set[Movable] = set()
        """Owners whose surroundings may have changed since the last `follow`."""
        self.refusals: dict[MovableKey, str] = {}
        self.pauses = 0
        """While above 0, whoever assigns settings sees to the rig."""

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pauses += 1
        try:
            yield
        finally:
            self.pauses -= 1

    def refusal(self, owner: Movable) -> str:
        """Say why the last change of a rig's settings was put back, if it was."""
        return self.refusals.get(owner.key, "")


rig_hooks = shared("rig_hooks", RigHooks())
