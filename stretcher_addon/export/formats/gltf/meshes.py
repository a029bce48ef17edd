"""The vertices of a glTF file, morphed and skinned as its specification says."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....core.arrays import Floats, Indices
from ....core.transforms import transform_points
from ...playback.damage import finite_array, require
from ...playback.tree import NO_VERTICES
from .data import Document, channel_target, index_into, track_of


class GltfMeshes:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._used: dict[int, Indices] = {}

    def drawn(self, number: int, clip: int | None, second: float, world_of: Callable[[int], Floats]) -> Floats | None:
        document = self._document
        node = document.item("nodes", number)
        if "mesh" not in node:
            return NO_VERTICES
        mesh = document.item("meshes", node["mesh"])
        primitives = [item for item in mesh["primitives"] if "POSITION" in item["attributes"]]
        if "EXT_mesh_gpu_instancing" in node.get("extensions", {}) or any(map(self._is_compressed, primitives)):
            return None
        weights = self._keyed_weights(number, clip, second)
        weights = finite_array(node.get("weights", mesh.get("weights", []))) if weights is None else weights
        # A skinned mesh ignores its node's transform.
        joints = self._joint_matrices(document.item("skins", node["skin"]), world_of) if "skin" in node else None
        parts = [NO_VERTICES]
        for primitive in primitives:
            attributes = primitive["attributes"]
            vertices = document.accessor(attributes["POSITION"], "VEC3")
            for target, weight in zip(primitive.get("targets", ()), weights, strict=False):
                if weight and "POSITION" in target:
                    vertices = vertices + weight * document.accessor(target["POSITION"], "VEC3")
            skinned = joints is not None and "JOINTS_0" in attributes
            placed = (
                self._skinned(vertices, attributes, joints) if skinned else transform_points(world_of(number), vertices)
            )
            parts.append(placed[self._on_faces(primitive["indices"])] if "indices" in primitive else placed)
        return np.concatenate(parts)

    def _on_faces(self, indices: int) -> Indices:
        if indices not in self._used:
            self._used[indices] = np.unique(self._document.accessor(indices, "SCALAR")).astype(np.intp)
        return self._used[indices]

    def _is_compressed(self, primitive: dict[str, Any]) -> bool:
        in_draco = "KHR_draco_mesh_compression" in primitive.get("extensions", {})
        return in_draco or any(map(self._document.is_compressed, primitive["attributes"].values()))

    def _keyed_weights(self, number: int, clip: int | None, second: float) -> Floats | None:
        document = self._document
        animation = {} if clip is None else document.item("animations", clip)
        for channel in animation.get("channels", ()):
            if channel_target(channel) == (number, "weights"):
                sampler = animation["samplers"][index_into(animation["samplers"], channel["sampler"])]
                times = document.accessor(sampler["input"], "SCALAR")[:, 0]
                rows = len(times) * (3 if sampler.get("interpolation") == "CUBICSPLINE" else 1)
                values = document.accessor(sampler["output"], "SCALAR").reshape(rows, -1)
                weights: Floats = track_of(sampler, times, values).at(np.array([second]))[0]
                return weights
        return None

    def _joint_matrices(self, skin: dict[str, Any], world_of: Callable[[int], Floats]) -> Floats:
        worlds = np.array([world_of(joint) for joint in skin["joints"]])
        if "inverseBindMatrices" not in skin:
            return worlds
        binds = self._document.accessor(skin["inverseBindMatrices"], "MAT4").reshape(-1, 4, 4)
        return worlds @ binds[: len(worlds)].swapaxes(1, 2)

    def _skinned(self, vertices: Floats, attributes: dict[str, Any], joints: Any) -> Floats:
        blends = np.zeros((len(vertices), 3, 4))
        for name in [name for name in attributes if name.startswith("JOINTS_")]:
            chosen = self._document.accessor(attributes[name], "VEC4").astype(int)
            weights = self._document.accessor(attributes[name.replace("JOINTS", "WEIGHTS")], "VEC4")
            require(chosen.max() < len(joints), "a vertex is skinned to a joint that is not there")
            for column in range(4):
                blends += weights[:, column, None, None] * joints[chosen[:, column], :3]
        placed: Floats = np.einsum("vij,vj->vi", blends[:, :, :3], vertices) + blends[:, :, 3]
        return placed
