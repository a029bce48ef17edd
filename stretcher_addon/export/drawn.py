"""What an engine draws from a file, against what Blender draws in plain playback. The sampler has no part in it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, cast

import numpy as np
from bpy.types import Armature, Depsgraph, Mesh, Object, Scene

from ..blender.clips import Take
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..core import quaternions as quat
from ..core.arrays import Floats, Indices
from ..core.results import CURES
from ..core.steps import Steps
from ..core.transforms import transform_points
from ..motion.playback import plain_playback
from .comparison import Comparison
from .diagnose import Verdict
from .format import Format
from .matching import Matcher
from .meshes import is_skinned, other_modifiers, skin_bones, skins_of, vertex_groups
from .placements import movables_in
from .subjects import MovedMesh, Tether

_PAIRS = 4_000_000
"""The most distances between vertices that are worked out for one mesh at one time."""
_LEAST_VERTICES = 64


@dataclass(frozen=True)
class Case:
    """One tether whose meshes are to be compared."""

    comparison: Comparison
    tolerance: float
    times: Floats
    """They are among the comparison's."""
    mesh_tolerance: float
    """More than the tolerance where the nodes are off already, and take the meshes with them."""


@dataclass
class ObservedError:
    """The worst mesh error that was observed for one tether."""

    error: float = 0.0
    frame: float = 0.0
    verdict: Verdict | None = None
    warnings: list[str] = field(default_factory=list)


def check_meshes(
    scene: Scene, take: Take, cases: Mapping[Tether, Case], matcher: Matcher, file_format: Format, *, fresh: bool
) -> Steps[dict[Tether, ObservedError]]:
    seen = {tether: ObservedError() for tether in cases}
    times = np.unique(np.concatenate([case.times for case in cases.values()])).tolist()
    movables = movables_in(item.placement for case in cases.values() for item in case.comparison.subjects)
    with plain_playback(scene, take, movables) as go:
        meshes = _Meshes(go, matcher, file_format, fresh=fresh)
        off: dict[tuple[Tether, MovedMesh], tuple[float, float]] = {}
        for index, time in enumerate(times):
            depsgraph = go(time)
            for tether, case in cases.items():
                if time not in case.times:
                    continue
                for mesh in tether.meshes:
                    error = meshes.error(mesh, case.comparison, time, depsgraph, seen[tether].warnings)
                    off[tether, mesh] = max(off.get((tether, mesh), (0.0, 0.0)), (error, time))
            yield (index + 1) / len(times)
        for (tether, mesh), (error, time) in off.items():
            case, observed = cases[tether], seen[tether]
            verdict = meshes.explain(mesh, case, time, observed.warnings) if error > case.mesh_tolerance else None
            if error > observed.error and (verdict or error <= case.tolerance):
                observed.error, observed.frame, observed.verdict = error, time, observed.verdict or verdict
    return seen


def _worlds(depsgraph: Depsgraph) -> Callable[[Movable], Floats]:
    return cache(lambda movable: np.array(movable.evaluated(depsgraph).world()))


class _Meshes:
    def __init__(self, go: Callable[[float], Depsgraph], matcher: Matcher, file_format: Format, *, fresh: bool) -> None:
        self._go, self._matcher, self._format, self._fresh = go, matcher, file_format, fresh
        self._rows: dict[tuple[Object, frozenset[int] | None, int], Indices] = {}

    def error(
        self, mesh: MovedMesh, comparison: Comparison, time: float, depsgraph: Depsgraph, warnings: list[str]
    ) -> float:
        """Return how far the vertices that Blender draws are from the nearest that the file draws."""
        placement = mesh.placement
        nodes = self._matcher.nodes(placement)
        if not nodes or mesh.object.hide_viewport or not placement.root.visible_get():
            return 0.0
        wanted = self._vertices(mesh, depsgraph)
        if not len(wanted):
            return 0.0
        errors = []
        for node in nodes:
            parts = (comparison.playback.drawn(part, time) for part in self._matcher.with_data(node))
            drawn = next((part for part in parts if part is None or len(part)), None)
            if drawn is not None:
                errors.append(_furthest(wanted, drawn))
        if not errors:
            warnings.append(f"The file has no vertices for {placement.label} that can be read, so none were verified.")
        return min(errors, default=0.0)

    def _vertices(self, mesh: MovedMesh, depsgraph: Depsgraph) -> Floats:
        data: Any = mesh.object.evaluated_get(depsgraph).data
        key = mesh.object, mesh.groups, len(data.vertices)
        corners = np.empty(len(data.loops), dtype=np.int32)
        data.loops.foreach_get("vertex_index", corners)
        if key not in self._rows:
            self._rows[key] = mesh.rows(data)
        on_face = np.zeros(len(data.vertices), dtype=bool)  # Engines draw no others.
        on_face[corners] = True
        points = np.empty((len(data.vertices), 3), dtype=np.float32)
        data.vertices.foreach_get("co", points.ravel())
        rows = self._rows[key][on_face[self._rows[key]]]
        return transform_points(mesh.placement.world(_worlds(depsgraph)), points[rows].astype(np.float64))

    def explain(self, mesh: MovedMesh, case: Case, time: float, warnings: list[str]) -> Verdict | None:
        """Explain why a mesh is off although its nodes are right.

        Return None if its own modifiers are all there is to it.
        """
        obj, label = mesh.object, mesh.placement.label

        def is_right(at: float) -> bool:
            return self.error(mesh, case.comparison, at, self._go(at), []) <= case.mesh_tolerance

        if is_skinned(Movable(obj)) and self._format.keeps_skins and self._slides(obj, case):
            return Verdict("skinned", f"{label} moves against its armature. {CURES['skinned']}")
        if time % 1.0 and is_right(time // 1.0) and is_right(time // 1.0 + 1.0):
            advice = f"The mesh of {label} is right on whole frames only. Raise the tolerance, or slow its change."
            return Verdict("between frames", advice)
        modifiers = ", ".join(f'"{modifier.name}"' for modifier in other_modifiers(obj))
        cure: list[str] = []
        with Rollback() as rollback:
            for feature in _simplified(obj, rollback):
                cure.append(feature)
                if is_right(time):
                    break
            else:
                cure = []
        if modifiers and not mesh.shaped and (cure == ["modifiers"] or not skins_of(obj)):
            can_apply = self._format.has_option("export_apply")
            warnings.append(
                f"The file does not hold what the modifiers of {label} ({modifiers}) do to it, so it was verified "
                f"without them. Apply them{', or set the option export_apply' if can_apply else ''}."
            )
            return None
        if self._format.keeps_skins and (cure or modifiers):
            lost = " and ".join(cure or ["modifiers"])
            return Verdict(
                "deformed", f"The format cannot bend {label} by its {lost}. Do without, or export as Alembic."
            )
        if _most_weights(obj) > self._format.most_weights:
            advice = f"A vertex of {label} follows more than 4 bones. Use Limit Total, or set export_all_influences."
            return Verdict("deformed", advice)
        cause = "unexplained" if self._fresh else "out of date"
        return Verdict(cause, f"The mesh of {label} is misplaced. {CURES[cause]}")

    def _slides(self, obj: Object, case: Case) -> bool:
        armature = Movable(cast(Object, skins_of(obj)[0].object))
        box, places = np.array(obj.bound_box), []
        for time in case.times.tolist():
            world_of = _worlds(self._go(time))
            places.append(transform_points(np.linalg.pinv(world_of(armature)) @ world_of(Movable(obj)), box))
        return bool(np.ptp(places, axis=0).max() > case.tolerance)


def _simplified(obj: Object, rollback: Rollback) -> Iterator[str]:
    """Switch off, one after another, what the mesh has and engines lack. Return the name of each."""
    bones = [cast(Armature, bone.object.data).bones[bone.bone] for bone in skin_bones(obj)]
    features: dict[str, tuple[list[Any], str, object]] = {
        "modifiers": (other_modifiers(obj), "show_viewport", False),
        "Preserve Volume": (skins_of(obj), "use_deform_preserve_volume", False),
        "bendy bones": (bones, "bbone_segments", 1),
        "bone envelopes": (skins_of(obj), "use_bone_envelopes", False),
    }
    for feature, (structs, name, value) in features.items():
        if any(getattr(struct, name) != value for struct in structs):
            for struct in structs:
                rollback.set(struct, name, value)
            yield feature


def _most_weights(obj: Object) -> int:
    groups = set(skin_bones(obj).values())
    found = [rows for group, rows in vertex_groups(cast(Mesh, obj.data)).items() if group in groups]
    return int(np.bincount(np.concatenate(found)).max()) if found else 0


def _furthest(wanted: Floats, drawn: Floats) -> float:
    """Return the greatest distance from a wanted vertex to the nearest drawn one. Of a large mesh, take a spread."""
    count = max(_LEAST_VERTICES, _PAIRS // len(drawn))
    wanted = wanted[np.linspace(0, len(wanted) - 1, min(count, len(wanted))).astype(int)]
    middle = wanted.mean(axis=0)
    wanted, drawn = wanted - middle, drawn - middle
    halves = quat.dot(drawn, drawn) / 2.0
    chunks = np.array_split(wanted, len(wanted) * len(drawn) // _PAIRS + 1)
    nearest = np.concatenate([np.argmax(chunk @ drawn.T - halves, axis=1) for chunk in chunks])
    return float(quat.norm(wanted - drawn[nearest]).max())
