"""What the formats with a hierarchy of keyed nodes have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.transforms import transform_points
from .damage import file_errors, require
from .player import Clip, Player
from .tracks import Keyed

_CACHE_BYTES = 128 * 2**20
NO_VERTICES: Floats = np.empty((0, 3))


class Tree(ABC):
    """A parsed file, in its own axes and units."""

    clips: Sequence[Clip]
    doubts: Sequence[str] = ()

    def __init__(self, path: Path, parents: Sequence[int | None]) -> None:
        self.path = path
        self.parents = parents
        self.children: list[list[int]] = [[] for _ in parents]
        for node, parent in enumerate(parents):
            if parent is not None:
                self.children[parent].append(node)
        reached = [node for node, parent in enumerate(parents) if parent is None]
        for node in reached:
            reached.extend(self.children[node])
        require(len(reached) == len(parents), "a node is its own ancestor")
        self._asked: tuple[int | None, bytes] | None = None
        self._worlds: dict[int, Floats] = {}

    @abstractmethod
    def find_all(self, name: str, bone: str) -> list[int]: ...

    @abstractmethod
    def drawn(self, node: int, clip: int | None, second: float) -> Floats | None:
        """Return the vertices of the node's mesh in the file's world."""

    @abstractmethod
    def tracks(self, node: int, clip: int) -> Iterable[Keyed]:
        """Return the curves that move the node itself."""

    @abstractmethod
    def pose(self, node: int, clip: int | None, seconds: Floats, parent: Floats) -> Floats:
        """Return the node's world matrices from its parent's. A still pose may be one matrix."""

    def tip_joint(self, _node: int) -> int | None:
        """Return the joint that draws the end of a straight tether, if the file has one."""
        return None

    def parent_chain(self, node: int) -> list[int]:
        """List the node and its ancestors, the root first."""
        nodes = [node]
        while (parent := self.parents[nodes[-1]]) is not None:
            nodes.append(parent)
        return nodes[::-1]

    def below(self, nodes: Iterable[int], passes: Callable[[int], bool]) -> list[int]:
        """List the descendants that can be reached through nodes that pass, the nearest first."""
        found = [child for node in nodes for child in self.children[node] if passes(child)]
        for node in found:
            found.extend(filter(passes, self.children[node]))
        return found

    def world(self, node: int, clip: int | None, seconds: Floats) -> Floats:
        """Keep the latest results, since siblings and the other conventions ask for the same times."""
        asked = (clip, seconds.tobytes())
        if asked != self._asked:
            self._asked, self._worlds = asked, {}
        room = _CACHE_BYTES // (128 * max(len(seconds), 1))
        matrices: Floats = np.eye(4)
        for link in self.parent_chain(node):
            known = self._worlds.pop(link, None)
            matrices = self._worlds[link] = self.pose(link, clip, seconds, matrices) if known is None else known
            if len(self._worlds) > room:
                del self._worlds[next(iter(self._worlds))]
        return matrices

    def world_at(self, node: int, clip: int | None, second: float) -> Floats:
        return self.world(node, clip, np.array([second])).reshape(4, 4)


@dataclass(frozen=True)
class TreePlayer(Player):
    """A tree, seen through one convention."""

    tree: Tree
    space: Floats
    """Takes the file's world to Blender's."""
    basis: Callable[[int], Floats]
    """Takes the axes of Blender's object or bone to those of its node."""

    @property
    def clips(self) -> Sequence[Clip]:
        return self.tree.clips

    @property
    def parents(self) -> Sequence[int | None]:
        return self.tree.parents

    @property
    def doubts(self) -> Sequence[str]:
        return self.tree.doubts

    def find_all(self, name: str, bone: str = "") -> list[int]:
        return self.tree.find_all(name, bone)

    def drawn(self, node: int, clip: int | None, second: float) -> Floats | None:
        with file_errors(self.tree.path):
            vertices = self.tree.drawn(node, clip, second)
            return None if vertices is None else transform_points(self.space, vertices)

    def key_times(self, node: int, clip: int) -> Floats:
        with file_errors(self.tree.path):
            times = [track.times for link in self.tree.parent_chain(node) for track in self.tree.tracks(link, clip)]
            return np.unique(np.concatenate([np.empty(0), *times]))

    def is_animated(self, node: int, clip: int) -> bool:
        with file_errors(self.tree.path):
            return any(track.varies() for track in self.tree.tracks(node, clip))

    def world(self, node: int, clip: int | None, seconds: Floats) -> Floats:
        seconds = np.asarray(seconds, dtype=np.float64)
        with file_errors(self.tree.path):
            matrices = self.space @ self.tree.world(node, clip, seconds) @ self.basis(node)
            require(np.isfinite(matrices).all(), "a node's transform is not finite")
        return np.broadcast_to(matrices, (len(seconds), 4, 4)).copy()
