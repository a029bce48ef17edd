"""What every player gives to verification."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ...core.arrays import Floats


@dataclass(frozen=True)
class Clip:
    """One animation in a file. Times are in seconds."""

    name: str
    start: float
    end: float


class Player(Protocol):
    """An exported file that can be played. Nodes are numbered by the player, clips by their place in `clips`."""

    @property
    def clips(self) -> Sequence[Clip]:
        """List the animations. A file in which nothing is keyed may have none."""

    @property
    def parents(self) -> Sequence[int | None]:
        """Return each node's parent."""

    @property
    def doubts(self) -> Sequence[str]:
        """List what the file holds that engines may play otherwise than this player does."""

    def find_all(self, name: str, bone: str = "") -> list[int]:
        """Return every node that Blender's object of that name, or its bone, may have become. Names can repeat."""

    def find(self, name: str, bone: str = "") -> int | None:
        """Return the likeliest of those."""
        return next(iter(self.find_all(name, bone)), None)

    def key_times(self, node: int, clip: int) -> Floats:
        """Return the sorted times at which the node or any of its ancestors has a key. Empty if none has."""

    def is_animated(self, node: int, clip: int) -> bool:
        """Return whether the clip changes the node's own rotation, scale or location over time."""

    def world(self, node: int, clip: int | None, seconds: Floats) -> Floats:
        """Return the node's world matrices, shape (T, 4, 4). With no clip, the file is at rest.

        They are in Blender's terms: for a faithful file they equal the object's `matrix_world`, or the armature's
        `matrix_world` times the pose bone's `matrix`, whatever axes and units the format uses.
        """

    def drawn(self, node: int, clip: int | None, second: float) -> Floats | None:
        """Return the vertices of the node's own mesh, morphed and skinned, in Blender's world. Shape (V, 3).

        A node with no mesh has none. Return None if they are stored in a form that cannot be read.
        """
