"""Plays glTF by the formulas of its specification."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ....core import quaternions as quat
from ....core.arrays import Floats
from ....core.transforms import compose
from ...playback.axes import SAME, TO_Y_UP
from ...playback.damage import finite_array, require
from ...playback.player import Clip
from ...playback.tracks import Track, check_times
from ...playback.tree import NO_VERTICES, Tree, TreePlayer
from .data import Document, channel_target, index_into, track_of
from .meshes import GltfMeshes
from .settings_extras import KEY

_DEFAULTS = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


def players(path: Path) -> list[TreePlayer]:
    tree = GltfTree(path)
    # Blender turns each object's own axes to Y up too, but leaves those of bones, cameras and lights.
    y_up = TreePlayer(tree, TO_Y_UP.T, lambda node: SAME if node in tree.unturned else TO_Y_UP)
    return [y_up, TreePlayer(tree, SAME, lambda _: SAME)]


class GltfTree(Tree):
    def __init__(self, path: Path) -> None:
        document = Document(path)
        nodes = document.json.get("nodes", [])
        # Without skins nothing marks a bone, so each node has a second number, which stands for it as a bone.
        self._count = len(nodes)
        super().__init__(path, _parents(nodes) * 2)
        self._names = [str(node.get("name", "")) for node in nodes]
        self._named: dict[str, list[int]] = {}
        for index in self._shown(document):
            self._named.setdefault(self._names[index], []).append(index)
        self.joints = {index_into(nodes, joint) for skin in document.json.get("skins", []) for joint in skin["joints"]}
        self.unturned = self.joints | {index for index, node in enumerate(nodes) if _is_aimed(node)}
        self.unturned.update(range(self._count, 2 * self._count))
        self._rests = [
            {key: _w_first(finite_array(node.get(key, default), len(default))) for key, default in _DEFAULTS.items()}
            for node in nodes
        ]
        self._matrices = {
            index: finite_array(node["matrix"], 4, 4).T for index, node in enumerate(nodes) if "matrix" in node
        }
        animations = document.json.get("animations", [])
        self.clips = [_clip(document, animation, index) for index, animation in enumerate(animations)]
        self._channels = [_channels(document, animation) for animation in animations]
        self._added = [_added_nodes(node, nodes) for node in nodes]
        self._meshes = GltfMeshes(document)

    def _shown(self, document: Document) -> Iterable[int]:
        """Return the nodes of the scene that an engine loads. The file may hold others."""
        if not document.json.get("scenes"):
            return range(self._count)
        roots = document.item("scenes", document.json.get("scene", 0)).get("nodes", [])
        roots = [index_into(self._names, root) for root in roots]
        return sorted([*roots, *self.below(roots, lambda node: node < self._count)])

    def find_all(self, name: str, bone: str) -> list[int]:
        named = self._named.get(name, [])
        objects = [node for node in named if node not in self.joints]
        if not bone:
            return objects
        if not self.joints:
            nodes = self.below(objects, lambda node: node < self._count)
            return [node + self._count for node in nodes if self._names[node] == bone]
        if objects:
            return [joint for joint in self.below(objects, self.joints.__contains__) if self._names[joint] == bone]
        # An exporter may leave out the armature's own node. Its root bones then have no parent.
        return [node for node in self._named.get(bone, []) if self.joints.issuperset(self.parent_chain(node))]

    def drawn(self, node: int, clip: int | None, second: float) -> Floats | None:
        if node >= self._count:
            return NO_VERTICES
        return self._meshes.drawn(
            self._added[node].get("mesh", node), clip, second, lambda other: self.world_at(other, clip, second)
        )

    def tip_joint(self, node: int) -> int | None:
        return self._added[node % self._count].get("tip_joint")

    def tracks(self, node: int, clip: int) -> Iterable[Track]:
        return self._channels[clip].get(node % self._count, {}).values()

    def pose(self, node: int, clip: int | None, seconds: Floats, parent: Floats) -> Floats:
        node %= self._count
        tracks = {} if clip is None else self._channels[clip].get(node, {})
        if node in self._matrices:
            require(not tracks, f"the node {self._names[node]} is animated but has a fixed matrix")
            return parent @ self._matrices[node]
        values = self._rests[node] | {key: track.at(seconds) for key, track in tracks.items()}
        return parent @ compose(values["translation"], quat.normalize(values["rotation"]), values["scale"])


def _parents(nodes: list[Any]) -> list[int | None]:
    parents: list[int | None] = [None] * len(nodes)
    for parent, node in enumerate(nodes):
        for child in node.get("children", []):
            require(parents[index_into(nodes, child)] is None, "a node has two parents")
            parents[child] = parent
    return parents


def _added_nodes(node: dict[str, Any], nodes: list[Any]) -> dict[str, int]:
    """Return the nodes that an export for an engine has added to draw a straight tether."""
    extras = node.get("extras")
    tether = extras.get(KEY) if isinstance(extras, dict) else None
    return {
        name: index_into(nodes, tether[name])
        for name in ("mesh", "tip_joint")
        if isinstance(tether, dict) and name in tether
    }


def _is_aimed(node: dict[str, Any]) -> bool:
    return "camera" in node or "KHR_lights_punctual" in node.get("extensions", {})


def _w_first(values: Floats) -> Floats:
    return values[..., [3, 0, 1, 2]] if values.shape[-1] == 4 else values


def _clip(document: Document, animation: dict[str, Any], index: int) -> Clip:
    inputs = [document.accessor(sampler["input"], "SCALAR")[:, 0] for sampler in animation["samplers"]]
    for times in inputs:
        check_times(times)
    start = min((times[0] for times in inputs), default=0.0)
    end = max((times[-1] for times in inputs), default=0.0)
    return Clip(str(animation.get("name", f"animation_{index}")), float(start), float(end))


def _channels(document: Document, animation: dict[str, Any]) -> dict[int, dict[str, Track]]:
    channels: dict[int, dict[str, Track]] = {}
    for channel in animation["channels"]:
        node, key = channel_target(channel)
        if node is not None and key in _DEFAULTS:
            sampler = animation["samplers"][index_into(animation["samplers"], channel["sampler"])]
            tracks = channels.setdefault(index_into(document.json["nodes"], node), {})
            tracks[key] = _track(document, sampler, is_rotation=key == "rotation")
    return channels


def _track(document: Document, sampler: dict[str, Any], *, is_rotation: bool) -> Track:
    times = document.accessor(sampler["input"], "SCALAR")[:, 0]
    values = _w_first(document.accessor(sampler["output"], "VEC4" if is_rotation else "VEC3"))
    return track_of(sampler, times, values, is_rotation=is_rotation)
