"""What is pending for rigs: which to look at again, and which changes were refused."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..blender.movables import Movable, MovableKey
from ..core.twins import shared_state


class RigStatus:
    def __init__(self) -> None:
        self.noticed: set[Movable] = set()
        """Owners whose surroundings may have changed since rigs were last brought up to date."""
        self.refusals: dict[MovableKey, str] = {}
        """Why the last change to a rig's settings was put back."""
        self.pauses = 0
        """While above 0, the code that assigns settings updates the rig itself."""

    def notice(self, owner: Movable) -> None:
        self.noticed.discard(owner)  # An equal one may hold an object that undo has freed.
        self.noticed.add(owner)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pauses += 1
        try:
            yield
        finally:
            self.pauses -= 1


rig_status = shared_state("rig_status", RigStatus())
