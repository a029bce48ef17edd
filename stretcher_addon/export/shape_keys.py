"""The values of the shape keys on what tethers move, at times so close that straight lines between them will do."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

import numpy as np
from bpy.types import Depsgraph, Key, Mesh, Object, Scene

from ..blender.animation import all_curves
from ..blender.clips import Take
from ..blender.playing import playing
from ..core.arrays import Floats
from ..core.steps import Steps
from ..core.timing import finer, grid
from ..motion.playback import plain_playback
from .meshes import skin_bones
from .subjects import MovedMesh, Tether

ShapeCurves = Mapping[Key, tuple[Floats, Mapping[str, Floats]]]
"""For a mesh's shape keys: some frames, and each key's values on those."""
SHAPE_SHARE = 0.25
"""The part of the tolerance that shape keys may use."""


def trace_shape_keys(scene: Scene, take: Take, tethers: Iterable[Tether], tolerance: float) -> Steps[ShapeCurves]:
    meshes = [mesh for tether in tethers for mesh in tether.meshes if cast(Mesh, mesh.object.data).shape_keys]
    if not meshes:
        return {}
    with playing(scene, take.clip):
        reaches: dict[Key, Floats] = {}
        users: dict[Key, list[MovedMesh]] = {}
        for mesh in meshes:
            key = cast(Key, cast(Mesh, mesh.object.data).shape_keys)
            if any(all_curves(key)) and (reach := _reach(key, mesh)).any():
                reaches[key] = np.maximum(reaches.get(key, 0.0), reach)
                users.setdefault(key, []).append(mesh)
        if not reaches:
            return {}
        samples: dict[Key, dict[float, list[float]]] = {key: {} for key in reaches}
        sizes = dict.fromkeys(reaches, 0.0)
        curves = {}
        with plain_playback(scene, take) as go:
            wanted = grid(take.first, take.last, 0.5)
            while len(wanted):
                for time in wanted.tolist():
                    depsgraph = go(time)
                    for key, found in samples.items():
                        found[time] = [block.value for block in key.evaluated_get(depsgraph).key_blocks]
                        sizes[key] = max(sizes[key], *(_magnification(mesh, depsgraph) for mesh in users[key]))
                    yield 0.5
                rough = [np.empty(0)]
                for key, found in samples.items():
                    times, values = np.array(sorted(found)), np.array([found[time] for time in sorted(found)])
                    curves[key] = times, dict(zip(key.key_blocks.keys(), values.T, strict=True))
                    share = ((times[1:-1] - times[:-2]) / (times[2:] - times[:-2]))[:, None]
                    bends = np.abs(values[:-2] * (1.0 - share) + values[2:] * share - values[1:-1])
                    if len(times) > 2:
                        rough.append(finer(times, bends @ reaches[key] * sizes[key], SHAPE_SHARE * tolerance))
                wanted = np.unique(np.concatenate(rough))
    return curves


def _reach(key: Key, mesh: MovedMesh) -> Floats:
    """Return how far each shape key moves the vertices that matter."""

    def points(block: Any) -> Floats:
        found = np.empty((len(block.data), 3), dtype=np.float32)
        block.data.foreach_get("co", found.ravel())
        return found[rows].astype(np.float64)

    rows = mesh.rows(cast(Mesh, mesh.object.data))
    moves = [points(block) - points(block.relative_key) for block in key.key_blocks]
    return np.array([np.linalg.norm(move, axis=1).max(initial=0.0) for move in moves])


def _magnification(mesh: MovedMesh, depsgraph: Depsgraph) -> float:
    """Return about how much longer a move of a vertex is in the world than in its mesh."""
    obj: Object = mesh.object
    world = mesh.placement.world(lambda movable: np.array(movable.evaluated(depsgraph).world()))
    stretches = [
        max(cast(Any, bone.evaluated(depsgraph).struct).matrix.to_scale())
        for bone, group in skin_bones(obj).items()
        if mesh.groups is None or group in mesh.groups
    ]
    return float(np.linalg.norm(world[:3, :3], 2) * max(stretches, default=1.0))
