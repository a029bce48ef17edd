"""Finding a placement among a file's nodes. Names repeat, in instances and libraries, so the hierarchy decides."""

from collections.abc import Iterable, Iterator
from functools import cache

from bpy.types import Object

from .placements import Placement, instanced_collection
from .playback.player import Player


class Matcher:
    def __init__(self, player: Player, objects: Iterable[Object]) -> None:
        """`objects` are all that the scene shows."""
        self._player = player
        self._named = cache(lambda name: frozenset(player.find_all(name)))
        self._instancers = {node for obj in objects if instanced_collection(obj) for node in self._named(obj.name)}
        self._found: dict[Placement, list[int]] = {}
        self._children: dict[int | None, list[int]] = {}
        for node, parent in enumerate(player.parents):
            self._children.setdefault(parent, []).append(node)

    def nodes(self, placement: Placement) -> list[int]:
        """Return the nodes that hang from the most of what the placement hangs from, and from no other instancer."""
        if placement not in self._found:
            movable = placement.movable
            wanted = [
                self._named(link.movable.object.name) for link in placement.parent_chain()[1:] if not link.movable.bone
            ]
            foreign = self._instancers.difference(*wanted)
            scores = {}
            for node in self._player.find_all(movable.object.name, movable.bone):
                if foreign.isdisjoint(above := self.parent_chain(node)[1:]):
                    scores[node] = sum(not nodes.isdisjoint(above) for nodes in wanted)
            self._found[placement] = [node for node, score in scores.items() if score == max(scores.values())]
        return self._found[placement]

    def parent_chain(self, node: int) -> list[int]:
        """Return a node and its ancestors, nearest first."""
        line = [node]
        while (parent := self._player.parents[line[-1]]) is not None:
            line.append(parent)
        return line

    def with_data(self, node: int) -> Iterator[int]:
        """Return a node and its children, since USD puts an object's mesh in a child."""
        yield node
        yield from self._children.get(node, ())
