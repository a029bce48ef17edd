"""Plays binary FBX. Each take is a clip."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from ....core.arrays import Floats
from ...playback.axes import SAME, TURNS, linear, scaled
from ...playback.damage import Unplayable, finite_array, require
from ...playback.player import Clip, Player
from ...playback.tree import Tree, TreePlayer
from .curves import Curve
from .data import Element, Properties, child, children, name_of, parse, properties, template
from .meshes import FbxMeshes
from .models import CHANNELS, ROTATION, SCALING, Model, geometric_transform

# For each of X, Y and Z: a curve, or the value that it keeps.
_Channel = list[Curve | float]
_Take = dict[int, dict[bytes, _Channel]]

_BONE_KINDS = (b"LimbNode", b"Limb")
# Blender's cameras and lights look along -Z. Those of FBX look along X and -Y.
_AIMED = {
    b"Camera": linear(np.array([[0.0, 0.0, -1.0], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]])),
    b"Light": linear(np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])),
}
_CENTIMETRES = 100.0


def players(path: Path, unit_scale: float, *, short_turns: bool = False) -> list[Player]:
    """Offer each mix of the exporter's Bone Axis, Apply Transform, Apply Unit and Use Space Transform."""
    root, ticks = parse(path)
    tree = FbxTree(path, root, ticks, blends_turns=short_turns)
    settings = properties(child(root, b"GlobalSettings"))
    unit = float(finite_array(settings.get(b"UnitScaleFactor", [1.0]), 1)[0]) / _CENTIMETRES
    require(unit > 0.0, "its unit is not above 0")
    axes = _axes(settings)
    turns = [axes] if (axes == SAME).all() else [axes, SAME]
    spaces = [turn @ scaled(unit / metres) for turn, metres in product(turns, dict.fromkeys((unit_scale, 1.0)))]
    return [
        TreePlayer(tree, space, partial(tree.basis, bone_axes, np.linalg.inv(space) if applied else SAME))
        for space, applied, bone_axes in product(spaces, (False, True), TURNS if tree.bones else [SAME])
    ]


def _axes(settings: Properties) -> Floats:
    """Return the turn that takes the file's right, front and up to Blender's X, -Y and Z."""
    right, front, up = (
        np.eye(3)[settings.get(name, [default])[0]] * np.sign(settings.get(name + b"Sign", [1])[0])
        for name, default in ((b"CoordAxis", 0), (b"FrontAxis", 2), (b"UpAxis", 1))
    )
    axes = linear(np.array([right, -front, up]))
    require(abs(np.linalg.det(axes)) > 0.5, "its axes are not at right angles")
    return axes


class FbxTree(Tree):
    def __init__(self, path: Path, root: Element, ticks: int, *, blends_turns: bool) -> None:
        """With `blends_turns`, rotations go the short way from key to key as in Godot, not angle by angle."""
        self._blends_turns = blends_turns
        objects = child(root, b"Objects")
        require(objects is not None and child(root, b"Connections") is not None, "it has no list of objects")
        self._ticks = ticks
        models = children(objects, b"Model")
        self._numbers = {model.props[0]: number for number, model in enumerate(models)}
        elements = {element.props[0]: element for element in objects.elems}
        parents: list[int | None] = [None] * len(models)
        self._sources: dict[tuple[int, bytes], list[tuple[Element, bytes]]] = defaultdict(list)
        self._driven: dict[int, list[tuple[int, bytes]]] = defaultdict(list)
        for link in children(child(root, b"Connections"), b"C"):
            kind, source, target = link.props[:3]
            name = link.props[3] if kind == b"OP" else b""
            if kind == b"OO" and source in self._numbers and target in self._numbers:
                parents[self._numbers[source]] = self._numbers[target]
            elif name in CHANNELS and target in self._numbers:
                self._driven[source].append((self._numbers[target], name))
            elif source in elements:
                self._sources[target, elements[source].id].append((elements[source], name))
        super().__init__(path, parents)

        defaults = template(root, b"Model")
        self._models = [Model(defaults | properties(model)) for model in models]
        self._names = [name_of(model) for model in models]
        self._named: dict[str, list[int]] = defaultdict(list)
        for node, name_in_file in enumerate(self._names):
            for original in _original_names(name_in_file):
                self._named[original].append(node)
        self._kinds = [model.props[2] for model in models]
        self.bones = {node for node, kind in enumerate(self._kinds) if kind in _BONE_KINDS}
        if name_of_writer := child(root, b"Creator"):
            self._spare_armatures(name_of_writer.props[0])
        stacks = children(objects, b"AnimationStack")
        self._takes = [self._take(stack) for stack in stacks]
        self.clips = [self._clip(stack, take) for stack, take in zip(stacks, self._takes, strict=True)]
        curves = [curve for take in self._takes for node in take for curve in _curves(take, node)]
        self.doubts = sorted({doubt for curve in curves for doubt in curve.doubts})
        self._meshes = FbxMeshes(self._sources, self._numbers, stacks, ticks)
        self._elements, self._model_defaults = models, defaults

    def _spare_armatures(self, writer: bytes) -> None:
        """Blender can write an armature as a limb too, but never writes a bone with no parent."""
        if writer.startswith(b"Blender"):
            self.bones = {node for node in self.bones if self.parents[node] is not None}

    def _take(self, stack: Element) -> _Take:
        take: _Take = {}
        for layer, _ in self._sources[stack.props[0], b"AnimationLayer"]:
            for group, _ in self._sources[layer.props[0], b"AnimationCurveNode"]:
                curves = {axis: curve for curve, axis in self._sources[group.props[0], b"AnimationCurve"]}
                for node, name in self._driven[group.props[0]]:
                    if name not in take.setdefault(node, {}):
                        take[node][name] = self._channel(curves, properties(group), self._models[node].rest[name])
                    elif curves:
                        raise Unplayable("it blends animation layers", "Merge the layers and export it again")
        return take

    def _channel(self, curves: dict[bytes, Element], defaults: Properties, rest: Floats) -> _Channel:
        return [
            Curve(curves[axis], self._ticks)
            if axis in curves and len(child(curves[axis], b"KeyTime").props[0])
            else float(defaults.get(axis, [value])[0])
            for axis, value in zip((b"d|X", b"d|Y", b"d|Z"), rest, strict=True)
        ]

    def _clip(self, stack: Element, take: _Take) -> Clip:
        stated = properties(stack)
        start, end = finite_array([stated.get(key, [0])[0] for key in (b"LocalStart", b"LocalStop")]) / self._ticks
        if end <= start and (curves := [curve for node in take for curve in _curves(take, node)]):
            start, end = min(curve.times[0] for curve in curves), max(curve.times[-1] for curve in curves)
        return Clip(name_of(stack), float(start), float(max(start, end)))

    def basis(self, bone_axes: Floats, applied: Floats, node: int) -> Floats:
        if node in self.bones:
            return bone_axes
        # Apply Transform leaves armatures alone, and only their bones tell them from empties.
        if not self.bones.isdisjoint(self.children[node]):
            return SAME
        return _AIMED.get(self._kinds[node], applied)

    def find_all(self, name: str, bone: str) -> list[int]:
        named = [node for node in self._named.get(name, []) if node not in self.bones]
        if not bone:
            return named
        return [node for node in self.below(named, self.bones.__contains__) if self._names[node] == bone]

    def drawn(self, node: int, clip: int | None, second: float) -> Floats:
        model = self._elements[node]
        placing = geometric_transform(self._model_defaults | properties(model))
        return self._meshes.drawn(model, placing, clip, second, lambda other: self.world_at(other, clip, second))

    def tracks(self, node: int, clip: int) -> Iterable[Curve]:
        return _curves(self._takes[clip], node)

    def pose(self, node: int, clip: int | None, seconds: Floats, parent: Floats) -> Floats:
        model, above = self._models[node], self.parents[node]
        dropped: Floats = np.ones(3)
        if model.drops_parent_scale and above is not None:
            dropped = self._value(above, SCALING, clip, seconds)
        values = {name: self._value(node, name, clip, seconds) for name in CHANNELS}
        channel = () if clip is None else self._takes[clip].get(node, {}).get(ROTATION, ())
        if self._blends_turns and (keys := [part.times for part in channel if isinstance(part, Curve)]):
            angles_at = partial(self._value, node, ROTATION, clip)
            values[ROTATION] = model.blended_angles(angles_at, np.unique(np.concatenate(keys)), seconds)
        return model.pose(values, parent, dropped)

    def _value(self, node: int, name: bytes, clip: int | None, seconds: Floats) -> Floats:
        channel = None if clip is None else self._takes[clip].get(node, {}).get(name)
        if channel is None:
            return self._models[node].rest[name]
        parts = [part.at(seconds) if isinstance(part, Curve) else np.full(len(seconds), part) for part in channel]
        return np.stack(parts, axis=-1)


def _original_names(name: str) -> set[str]:
    """Blender calls an instance "instancer|object|Dupli|number", and puts a linked object's library after it."""
    path, is_instance, _ = name.rpartition("|Dupli|")
    names = {name, *(path[bar.end() :] for bar in re.finditer(r"\|", path if is_instance else ""))}
    return names | {own[: mark.start()] for own in names for mark in re.finditer("_L_", own)}


def _curves(take: _Take, node: int) -> list[Curve]:
    return [part for channel in take.get(node, {}).values() for part in channel if isinstance(part, Curve)]
