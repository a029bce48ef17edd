"""Noting, through the glTF exporter's hooks, which object or bone each node of its file is."""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import Scene

from ....blender.compat import current
from ....blender.movables import Movable, find_movable
from ...placements import Placement, instanced_collection


class NodeRecorder:
    """The exporter calls methods whose names end in "_hook"."""

    def __init__(self, scene: Scene, nodes: dict[int, Placement]) -> None:
        self.scene, self.nodes = scene, nodes
        self.tree: Any = None
        self.found: list[tuple[Any, Placement]] = []

    def vtree_before_filter_hook(self, tree: Any, _settings: Any) -> None:
        """The tree still has the scene's hierarchy here."""
        if current().scene == self.scene:
            self.tree, self.found = tree, list(_placed(tree))

    def gather_gltf_extensions_hook(self, gltf: Any, _settings: Any) -> None:
        numbers = {id(node): number for number, node in enumerate(gltf.nodes)}
        self.nodes.update({numbers[id(item.node)]: place for item, place in self.found if id(item.node) in numbers})


def _placed(tree: Any) -> Iterator[tuple[Any, Placement]]:
    """Return the entries of the exporter's tree that are objects or bones, and not scattered copies of those."""
    waiting: list[tuple[str, Placement | None]] = [(uuid, None) for uuid in tree.roots]
    while waiting:
        uuid, above = waiting.pop()
        item = tree.nodes[uuid]
        obj = item.blender_object
        if isinstance(obj, bpy.types.Object):
            through = above.through if above else ()
            if above and item.blender_bone is None:
                holder = above.movable.object
                collection = instanced_collection(holder)
                if collection and obj.parent != holder:
                    through = (*through, holder)
                elif obj.parent != holder or holder.instance_type in {"VERTS", "FACES"}:
                    continue
            above = Placement(find_movable(obj, getattr(item.blender_bone, "name", "")) or Movable(obj), through)
            yield item, above
        waiting += [(child, above) for child in item.children]
