"""Temporary empties and constraints that let a format hold all of the motion."""

from collections.abc import Iterable

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ..blender.actions import ensure_animation
from ..blender.evaluation import has_other_frame_handlers
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from .meshes import is_skinned
from .notices import visibility_curves
from .passes import ExportPass

_UNEVEN = 1e-5


def new_stand_in(scene: Scene, name: str, like: Object, rollback: Rollback) -> Object:
    empty = bpy.data.objects.new(name, None)
    rollback.callback(bpy.data.objects.remove, empty)
    # In the same collections, it is instanced and filtered as the object is.
    homes = [item for item in like.users_collection if not (item.library or item.override_library)]
    for home in homes or [scene.collection]:
        home.objects.link(empty)
    if like.visible_get() and like.select_get():
        empty.select_set(True)
    return empty


def add_sockets(scene: Scene, movables: Iterable[Movable], rollback: Rollback) -> None:
    """Insert an empty for each parent inverse with non-uniform scale.

    Folded into its object's transform it would be a shear.
    """
    for obj in {movable.object for movable in movables}:
        if obj.parent is None or not _takes_a_parent(obj):
            continue
        _, sizes, inner = np.linalg.svd(np.array(obj.matrix_parent_inverse.to_3x3()))
        if np.ptp(sizes) <= _UNEVEN * sizes[0] or not sizes[-1]:
            continue
        inner[0] *= np.sign(np.linalg.det(inner))
        _insert_parent(scene, obj, Matrix(inner.tolist()).to_4x4(), rollback)


def _takes_a_parent(obj: Object) -> bool:
    return not obj.library and obj.parent_type in {"OBJECT", "BONE"} and not is_skinned(Movable(obj))


def _insert_parent(scene: Scene, obj: Object, turn: Matrix, rollback: Rollback) -> None:
    """The new empty takes all of the object's parent inverse but `turn`."""
    empty = new_stand_in(scene, f"{obj.name} Socket", obj, rollback)
    empty.parent, empty.parent_type, empty.parent_bone = obj.parent, obj.parent_type, obj.parent_bone
    empty.matrix_basis = (obj.matrix_parent_inverse if obj.parent else Matrix()) @ turn.transposed()
    rollback.keep(obj, "matrix_parent_inverse", "parent_bone", "parent_type", "parent")
    obj.parent, obj.parent_type, obj.matrix_parent_inverse = empty, "OBJECT", turn


def _mark_animated(movables: Iterable[Movable], rollback: Rollback) -> None:
    """Have USD and Alembic sample objects that only a bone, IK or a handler moves. Any sign of animation is enough."""
    for obj in {movable.object for movable in movables}:
        if obj.pose:
            ensure_animation(obj, rollback)
        if (obj.parent or has_other_frame_handlers()) and not obj.constraints:
            rollback.callback(obj.constraints.remove, obj.constraints.new("LIMIT_LOCATION"))


def _keep_shown(movables: Iterable[Movable], rollback: Rollback) -> None:
    """Switch visibility keys off, since USD and Alembic do not sample an object while it is hidden."""
    for obj in {movable.object for movable in movables}:
        for curve in visibility_curves(obj):
            rollback.set(obj, curve.data_path, False)
            rollback.set(curve, "mute", True)


def have_sampled(job: ExportPass) -> None:
    """Make an exporter that samples the whole scene at once sample all that a tether moves."""
    _mark_animated(job.movables, job.rollback)
    _keep_shown({*job.movables, *(mesh.placement.movable for one in job.tethers for mesh in one.meshes)}, job.rollback)
