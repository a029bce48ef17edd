"""The calls through which the layers under `rig` keep rigs in step with edits."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from bpy.types import Object

from ..core.twins import shared
from ..scene.movables import Movable, MovableKey


class Deletions(Protocol):
    def is_deleted(self, target: Object | None) -> bool: ...


class RigHooks:
    """`rig.hooks.install` supplies the calls when the add-on is registered."""

    setting_changed: Callable[[Movable, str], None]
    """Make a rig follow a setting that was just assigned, or put the setting back."""
    changed_together: Callable[[Movable, Collection[str]], AbstractContextManager[None]]
    follow: Callable[[Collection[int], Deletions], bool]
    """Mend the noticed rigs, and those on the objects with these session ids. Tell whether anything changed."""
    update_copies: Callable[[Movable], object]
    """Bring the numbers that a rig keeps in two places into step."""

    def __init__(self) -> None:
        self.noticed: set[Movable] = set()
        """Owners whose surroundings may have changed since the last `follow`."""
        self.refusals: dict[MovableKey, str] = {}

    @contextmanager
    def changing(self, owner: Movable, values: Mapping[str, object]) -> Iterator[None]:
        """Wrap the assignment of several settings. If a rig cannot follow them, put all back and raise."""
        with self.changed_together(owner, values):
            yield

    def refusal(self, owner: Movable) -> str:
        """Say why the last change of a rig's settings was put back, if it was."""
        return self.refusals.get(owner.key, "")


rig_hooks = shared("rig_hooks", RigHooks())
