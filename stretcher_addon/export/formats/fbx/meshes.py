"""The vertices of an FBX file, with its blend shapes and skins applied."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ....core.arrays import Floats, Indices
from ....core.transforms import transform_points
from ...playback.damage import finite_array
from ...playback.tree import NO_VERTICES
from .curves import Curve
from .data import Element, child, properties

Sources = Mapping[tuple[int, bytes], Sequence[tuple[Element, bytes]]]
"""By an element's id and a kind: the elements of that kind that are connected to it, and through which property."""
_PERCENT = 100.0


class FbxMeshes:
    def __init__(self, sources: Sources, nodes: Mapping[int, int], stacks: Sequence[Element], ticks: int) -> None:
        self._sources, self._nodes, self._stacks, self._ticks = sources, nodes, stacks, ticks

    def drawn(
        self, model: Element, placing: Floats, clip: int | None, second: float, world_of: Callable[[int], Floats]
    ) -> Floats:
        geometry = next(iter(self._parts(model, b"Geometry", b"Mesh")), None)
        if child(geometry, b"Vertices") is None:
            return NO_VERTICES
        vertices = _array(geometry, b"Vertices").reshape(-1, 3)
        for blend in self._parts(geometry, b"Deformer", b"BlendShape"):
            for channel in self._parts(blend, b"Deformer"):
                weight = self._weight(channel, clip, second)
                for shape in self._parts(channel, b"Geometry")[-1:]:
                    vertices[_indices(shape)] += weight * _array(shape, b"Vertices").reshape(-1, 3)
        vertices = transform_points(placing, vertices)
        skinned, totals = np.zeros_like(vertices), np.zeros((len(vertices), 1))
        for skin in self._parts(geometry, b"Deformer", b"Skin"):
            for cluster in self._parts(skin, b"Deformer"):
                for bone in self._parts(cluster, b"Model") if child(cluster, b"Indexes") else ():
                    rows, weights = _indices(cluster), _array(cluster, b"Weights")[:, None]
                    # As stored, Transform takes the mesh into the bone's space.
                    matrix = world_of(self._nodes[bone.props[0]]) @ _array(cluster, b"Transform").reshape(4, 4).T
                    skinned[rows] += weights * transform_points(matrix, vertices[rows])
                    totals[rows] += weights
        rigid = transform_points(world_of(self._nodes[model.props[0]]), vertices)
        return np.divide(skinned, totals, out=rigid, where=totals > 0.0)

    def _parts(self, element: Element, kind: bytes, subclass: bytes | None = None) -> list[Element]:
        found = self._sources.get((element.props[0], kind), ())
        return [part for part, _ in found if subclass is None or part.props[2] == subclass]

    def _weight(self, channel: Element, clip: int | None, second: float) -> float:
        layers = [] if clip is None else self._parts(self._stacks[clip], b"AnimationLayer")
        played = {group.props[0] for layer in layers for group in self._parts(layer, b"AnimationCurveNode")}
        for group in self._parts(channel, b"AnimationCurveNode"):
            for curve in self._parts(group, b"AnimationCurve") if group.props[0] in played else ():
                return float(Curve(curve, self._ticks).at(np.array([second]))[0]) / _PERCENT
        rest = child(channel, b"DeformPercent")
        return float(properties(channel).get(b"DeformPercent", rest.props if rest else [0.0])[0]) / _PERCENT


def _array(element: Element, name: bytes) -> Floats:
    return finite_array(child(element, name).props[0])


def _indices(element: Element) -> Indices:
    return np.array(child(element, b"Indexes").props[0], dtype=np.intp)
