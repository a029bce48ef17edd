"""Plays a USD stage, skeletons included, as one clip."""

import importlib.util
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ...playback.axes import SAME, TO_Y_UP, TURNS, scaled
from ...playback.damage import Unplayable, finite_array, require
from ...playback.player import Clip, Player
from ...playback.tracks import Track
from ...playback.tree import Tree, TreePlayer
from .meshes import UsdMeshes
from .prims import Mover, Operations, joints

_INSTANCE_NUMBER = re.compile(r"(_\d{1,2}|_[1-9]\d+)+$")
"""Blender numbers instances so. The "_001" of a name that ended in ".001" is not one."""
_OWN_NAME = "userProperties:blender:object_name"


def has_pxr() -> bool:
    """Make USD's Python modules importable, if Blender or pip has them."""
    if importlib.util.find_spec("pxr") is None:
        import bpy

        if expose := getattr(bpy.utils, "expose_bundled_modules", None):
            expose()
    return importlib.util.find_spec("pxr") is not None


@contextmanager
def players(path: Path, unit_scale: float) -> Iterator[list[Player]]:
    """Nothing keeps the file open after the block."""
    tree, spaces = _read(path, unit_scale)
    try:
        yield [TreePlayer(tree, space, lambda _: SAME) for space in spaces]
    finally:
        tree.meshes.close()


def _read(path: Path, unit_scale: float) -> tuple["UsdTree", list[Floats]]:
    if not has_pxr():
        raise Unplayable(
            "this Blender lacks USD's Python modules",
            "Use a build from blender.org, or with bpy from pip run: pip install usd-core",
        )
    from pxr import Sdf, Usd

    # USD shares open layers by path and arguments. A new argument gets a new reading of the file.
    layer = Sdf.Layer.FindOrOpen(str(path.absolute()), {"reading": uuid.uuid4().hex})
    require(layer, "it is not a USD file")
    stage = Usd.Stage.Open(layer)
    return UsdTree(path, stage), _spaces(stage, unit_scale)


def _spaces(stage: Any, unit_scale: float) -> list[Floats]:
    from pxr import UsdGeom

    root = stage.GetDefaultPrim()
    if root and _is_generated(root):
        # Blender puts its whole change of axes and units on the last prim of the root path that it makes.
        while inner := next(filter(_is_generated, root.GetChildren()), None):
            root = inner
        return [np.linalg.inv(finite_array(UsdGeom.Xformable(root).GetLocalTransformation()).T)]
    upright = TO_Y_UP.T if UsdGeom.GetStageUpAxis(stage) == "Y" else SAME
    metres = UsdGeom.GetStageMetersPerUnit(stage)
    require(0.0 < metres < np.inf, "its unit is not above 0")
    # The forward axis is not recorded, nor whether the exporter heeded the scene's unit.
    headings = [turn for turn in TURNS if turn[2, 2] == 1.0]
    sizes = dict.fromkeys((metres / unit_scale, metres))
    return [heading @ upright @ scaled(size) for heading, size in product(headings, sizes)]


def _is_generated(prim: Any) -> bool:
    return bool(prim.GetCustomDataByKey("Blender:generated"))


class UsdTree(Tree):
    def __init__(self, path: Path, stage: Any) -> None:
        from pxr import Usd, UsdGeom, UsdSkel

        rate = stage.GetTimeCodesPerSecond()
        require(0.0 < rate < np.inf, "its time codes per second are not above 0")
        self._names: list[str] = []
        self._movers: list[Mover] = []
        self._stated: dict[str, list[int]] = {}
        self._objects: dict[str, list[int]] = {}
        self._data: dict[str, list[int]] = {}
        self._skeletons: dict[int, range] = {}
        self.joint_homes: dict[int, tuple[Any, int]] = {}
        """Each animated joint's animation prim, and its place there."""
        parents: list[int | None] = []
        nodes: dict[Any, int] = {}
        for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
            node = nodes[prim.GetPath()] = len(parents)
            frame = UsdGeom.Xformable(prim)
            parents.append(None if frame and frame.GetResetXformStack() else nodes.get(prim.GetPath().GetParentPath()))
            self._names.append(prim.GetName())
            self._movers.append(Operations(frame.GetOrderedXformOps() if frame else [], rate))
            if frame:
                self._index(prim, node)
            if prim.IsA(UsdSkel.Skeleton):
                self._add_joints(prim, parents, rate)
        super().__init__(path, parents)
        self.meshes = UsdMeshes(stage, nodes)

        times = [track.times for mover in self._movers for track in mover.tracks]
        if stage.HasAuthoredTimeCodeRange():
            start, end = finite_array([stage.GetStartTimeCode(), stage.GetEndTimeCode()]) / rate
            self.clips = [Clip(path.stem, float(start), float(end))]
        elif times:
            self.clips = [Clip(path.stem, float(min(map(min, times))), float(max(map(max, times))))]
        else:
            self.clips = []

    def _index(self, prim: Any, node: int) -> None:
        if prim.HasAttribute(_OWN_NAME):
            self._stated.setdefault(prim.GetAttribute(_OWN_NAME).Get(), []).append(node)
        elif not _is_generated(prim):
            # An object's data is a prim below it, and may bear another object's name.
            is_data = prim.GetTypeName() not in ("Xform", "SkelRoot") and not prim.GetAttribute("xformOpOrder").Get()
            if not is_data:
                for name in {prim.GetName(), _INSTANCE_NUMBER.sub("", prim.GetName())}:
                    self._objects.setdefault(name, []).append(node)
            elif not self._stated:
                self._data.setdefault(prim.GetName(), []).append(node)

    def _add_joints(self, prim: Any, parents: list[int | None], rate: float) -> None:
        from pxr import UsdSkel

        skeleton = len(parents) - 1
        paths = list(prim.GetAttribute("joints").Get() or ())
        animation = UsdSkel.BindingAPI(prim).GetInheritedAnimationSource() or None
        self._skeletons[skeleton] = range(skeleton + 1, skeleton + 1 + len(paths))
        for place, path in enumerate((animation and animation.GetAttribute("joints").Get()) or ()):
            if path in paths:
                self.joint_homes[skeleton + 1 + paths.index(path)] = animation, place
        self._movers += joints(paths, prim.GetAttribute("restTransforms").Get(), animation, rate)
        self._names += [path.rpartition("/")[2] for path in paths]
        parents += [skeleton + 1 + parent for parent in UsdSkel.Topology(paths).GetParentIndices()]

    def find_all(self, name: str, bone: str) -> list[int]:
        known = (names.get(safe) for safe in _safe_names(name) for names in (self._objects, self._data))
        nodes = self._stated.get(name) or next(filter(None, known), [])
        if not bone:
            return nodes
        # A skeleton is the armature's prim itself, or the data below it.
        skeletons = [self._skeletons.get(own, ()) for node in nodes for own in (node, *self.children[node])]
        found = ([joint for joint in chain(*skeletons) if self._names[joint] == safe] for safe in _safe_names(bone))
        return next(filter(None, found), [])

    def drawn(self, node: int, clip: int | None, second: float) -> Floats:
        return self.meshes.drawn(node, second, lambda other: self.world_at(other, clip, second))

    def tracks(self, node: int, clip: int) -> Iterable[Track]:
        return self._movers[node].tracks

    def pose(self, node: int, clip: int | None, seconds: Floats, parent: Floats) -> Floats:
        return parent @ self._movers[node].local(None if clip is None else seconds)


def _safe_names(name: str) -> list[str]:
    """List what Blender's versions and options make of a name."""
    unicode = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in name)
    by_letter = re.sub(r"\W", "_", name, flags=re.ASCII)
    by_byte = re.sub(rb"\W", b"_", name.encode()).decode()
    # A leading digit is either replaced or given a prefix.
    return [
        form
        for safe in (unicode, by_letter, by_byte)
        for form in ([safe] if safe.isidentifier() else [f"_{safe}", f"_{safe[1:]}"])
    ]
