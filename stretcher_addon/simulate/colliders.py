"""Finding what a rope collides with, and reading it from the scene."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

import bpy
import numpy as np
from bpy.types import Armature, ArmatureModifier, Depsgraph, Mesh, Object, Scene

from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable, MovableBone
from ..blender.rollback import Rollback
from ..core.arrays import Floats, Indices
from ..graph.describe import follows
from ..kinds.rope.joints import is_rope
from ..kinds.rope.meshes import vertices_of
from ..model.kind import Point
from ..model.settings import settings_of

_MESH_TYPES = {"MESH", "CURVE", "SURFACE", "FONT"}


class Obstacle(NamedTuple):
    """A mesh, or an armature with its skins."""

    object: Object
    skins: tuple[Object, ...] = ()
    bones: tuple[str, ...] = ()


@lookup_cache()
def obstacles_of(rope: Movable) -> tuple[list[Obstacle], list[str]]:
    """Return what is in a rope's Colliders, and warnings about what must be left out."""
    collection, found, warnings = settings_of(rope).colliders, dict[Object, Obstacle](), []
    for obj in sorted(collection.all_objects if collection else (), key=lambda obj: obj.name):
        body = _armature_of(obj) or obj
        if body in found or is_rope(Movable(body)) or body.type not in {*_MESH_TYPES, "ARMATURE"}:
            continue
        if _moves_with(rope, [Movable(body)]):
            warnings.append(f'"{obj.name}" hangs from {rope.label}, so the rope does not collide with it.')
        elif body.type != "ARMATURE":
            found[body] = Obstacle(body)
        elif skins := tuple(other for other in bpy.data.objects if _armature_of(other) == body):
            bones: list[Movable] = [
                MovableBone(body, bone.name) for bone in cast(Armature, body.data).bones if bone.use_deform
            ]
            bones = [bone for bone in bones if not _moves_with(rope, [bone])] if _moves_with(rope, bones) else bones
            found[body] = Obstacle(body, skins, tuple(bone.bone for bone in bones))
    if collection and not (found or warnings):
        warnings.append(
            f'{rope.label} collides with nothing in "{collection.name}". Put a mesh or a skinned character in it.'
        )
    return list(found.values()), warnings


def _armature_of(obj: Object) -> Object | None:
    return next((item.object for item in obj.modifiers if isinstance(item, ArmatureModifier) and item.object), None)


def _moves_with(rope: Movable, movables: Sequence[Movable]) -> bool:
    return follows(rope, [Point(movable, offset=(0.0, 0.0, 1.0)) for movable in movables])


def reveal(scene: Scene, obstacles: Iterable[Obstacle], rollback: Rollback) -> None:
    """Have Blender evaluate the geometry of colliders that are disabled, excluded or in no scene."""
    for obj in {obj for obstacle in obstacles for obj in (obstacle.object, *obstacle.skins)}:
        if not obj.visible_get():
            rollback.set(obj, "hide_viewport", False)
            if obj not in scene.collection.objects.values():
                scene.collection.objects.link(obj)
                rollback.callback(scene.collection.objects.unlink, obj)


@contextmanager
def shown_mesh(obj: Object, depsgraph: Depsgraph) -> Iterator[Any]:
    shown = obj.evaluated_get(depsgraph)
    try:
        yield shown.data if isinstance(shown.data, Mesh) else shown.to_mesh()
    finally:
        shown.to_mesh_clear()


def triangles_of(mesh: Mesh) -> Indices:
    corners: Any = np.empty(3 * len(mesh.loop_triangles), dtype=np.int32)
    mesh.loop_triangles.foreach_get("vertices", corners)
    return np.asarray(corners, dtype=np.intp).reshape(-1, 3)


class ObstacleState(NamedTuple):
    """An obstacle on one frame."""

    world: Floats
    parts: Floats
    """A mesh's vertices, or the matrices of an armature's bones, in its own space."""

    @classmethod
    def of(cls, obstacle: Obstacle, depsgraph: Depsgraph) -> "ObstacleState":
        shown: Any = obstacle.object.evaluated_get(depsgraph)
        if not obstacle.skins:
            with shown_mesh(obstacle.object, depsgraph) as mesh:
                return cls(np.array(shown.matrix_world), vertices_of(mesh) if mesh else np.empty((0, 3)))
        bones, matrices = shown.pose.bones, np.empty(16 * len(shown.pose.bones), dtype=np.float32)
        bones.foreach_get("matrix", matrices)
        chosen = matrices.reshape(-1, 4, 4)[[bones.find(name) for name in obstacle.bones]]
        return cls(np.array(shown.matrix_world), chosen.swapaxes(1, 2).astype(np.float64))

    def digest(self) -> list[float]:
        """Return a few numbers, of which some change when any part moves."""
        values = self.parts.ravel()
        mixed = np.cos(np.arange(len(values))) @ values / max(math.sqrt(len(values)) / 50.0, 1.0)
        return [*self.world[:3].ravel(), len(self.parts), float(mixed)]
