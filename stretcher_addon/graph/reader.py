"""Reading the solver's inputs from an evaluated scene."""

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from bpy.types import Depsgraph, Scene
from mathutils import Matrix, Quaternion, Vector

from ..blender.movables import Movable, MovableBone
from ..core.inputs import NO_BASE, Inputs
from ..kinds.lookup import pose_store
from ..model.rig_values import settings_row, values_of
from .describe import PARENTING, Stretcher

_NOWHERE = (math.nan,) * 3
_NO_PARENT = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


class InputReader:
    """Reads evaluated data only: during a render the originals, and their keyed settings, are stale."""

    def __init__(self, depsgraph: Depsgraph) -> None:
        self.depsgraph = depsgraph
        self.pending: dict[Movable, tuple[Quaternion, Vector]] = {}
        """Local rotations and scales that have been solved, but that Blender has not evaluated yet."""
        self._worlds: dict[Movable, Matrix | None] = {}

    def inputs(self, stretchers: Sequence[Stretcher]) -> Inputs:
        """The stretchers must be of one kind."""
        return Inputs(np.array([self.row(item) for item in stretchers], dtype=np.float64))

    def row(self, stretcher: Stretcher) -> tuple[float, ...]:
        return (*self.owner(stretcher), *self.settings(stretcher), *self.points(stretcher))

    def owner(self, stretcher: Stretcher) -> tuple[float, ...]:
        movable = stretcher.owner.evaluated(self.depsgraph)
        if not stretcher.kind.poses_owner:
            world = (self._carried(movable) if self.pending and stretcher.carried else None) or movable.world()
            if stretcher.root:
                root: Any = stretcher.root.evaluated(self.depsgraph).struct
                world = world @ root.matrix @ root.bone.matrix_local.inverted()
            return (*world[0][:3], *world[1][:3], *world[2][:3], *world.translation[:], *NO_BASE)
        parent = movable.parent
        above = self._carried(parent) if self.pending and stretcher.carried else None
        origin = _origin(movable, above)
        if parent is None and not stretcher.parented_by_constraint:
            to_world: tuple[float, ...] = _NO_PARENT
        else:
            offset = None if stretcher.parented_by_constraint else movable.offset()
            matrix = _unusual_space(movable) if parent is None or offset is None else (above or parent.world()) @ offset
            to_world = (*matrix[0][:3], *matrix[1][:3], *matrix[2][:3])
        rotation, scale, delta_rotation, delta_scale = stretcher.kind.store(movable).base()
        return (*to_world, *origin[:], *rotation[:], *scale[:], *delta_rotation[:], *delta_scale[:])

    def signature(self, stretcher: Stretcher) -> list[Matrix]:
        """Return matrices that are cheap to read, of which one changes whenever a bone's `owner` or `points` does."""
        found: list[Matrix] = []
        for movable in (stretcher.owner, *(point.movable for point in stretcher.points)):
            if movable is None:
                continue
            obj: Any = self.depsgraph.id_eval_get(movable.object)
            found.append(obj.matrix_world.copy())
            if movable.bone:
                bone = obj.pose.bones[movable.bone]
                found.append(bone.matrix.copy())
                if movable is stretcher.owner:
                    found += bone.matrix_basis.copy(), (bone.parent or bone).matrix.copy()
        return found

    def settings(self, stretcher: Stretcher) -> list[float]:
        return settings_row(stretcher.owner.evaluated(self.depsgraph))

    def _carried(self, movable: Movable | None) -> Matrix | None:
        """Predict a movable's world matrix under the pending poses. Return None if they do not move it.

        The result is cached, so ask only once the movable and all above it are solved.
        """
        line = []
        while movable is not None and movable not in self._worlds:
            line.append(movable)
            movable = movable.parent
        world = None if movable is None else self._worlds[movable]
        for link in reversed(line):
            offset = link.offset() if world or link in self.pending else None
            if offset is None:
                world = None
            else:
                above = world or (movable.world() if movable else Matrix())
                rotation, scale = self.pending.get(link) or pose_store(link).shown()
                world = above @ offset @ Matrix.LocRotScale(link.location()[:], rotation, scale[:])
            movable, self._worlds[link] = link, world
        return world

    def points(self, stretcher: Stretcher) -> list[float]:
        """Read the points, and the kind's parameters after them."""
        found: list[float] = []
        carried = self.pending and stretcher.upstream
        for point in stretcher.points:
            movable = point.movable
            if movable is None:
                found += _NOWHERE
            elif carried or point.along_bone or point.offset:
                along = values_of(stretcher.owner.evaluated(self.depsgraph)).head_tail if point.along_bone else 0.0
                found += self._point(movable.evaluated(self.depsgraph), point.local(along), carried=bool(carried))[:]
            else:
                obj: Any = self.depsgraph.id_eval_get(movable.object)
                world = obj.matrix_world
                found += (world @ obj.pose.bones[movable.bone].head if movable.bone else world.to_translation())[:]
        found += stretcher.kind.parameters(stretcher.owner, self.depsgraph)
        if stretcher.kind.is_timed:
            found += stretcher.kind.at_time(stretcher.owner, cast(Scene, self.depsgraph.scene_eval).frame_current_final)
        return found

    def _point(self, movable: Movable, local: Vector, *, carried: bool) -> Vector:
        if not local.length_squared:
            return _origin(movable, self._carried(movable.parent) if carried else None)
        return ((self._carried(movable) if carried else None) or movable.world()) @ local


def _origin(movable: Movable, above: Matrix | None) -> Vector:
    """Return the world position. `above` is the parent's world matrix, if a pending pose changes that."""
    offset = movable.offset() if above else None
    return above @ offset @ movable.location() if above and offset else movable.world().translation


def _unusual_space(movable: Movable) -> Matrix:
    """Return the space of the channels where `Movable.offset` cannot, or where a constraint acts as a parent."""
    if isinstance(movable, MovableBone) and not any(item.type in PARENTING for item in movable.struct.constraints):
        return movable.inherited_space()
    rotation, scale = pose_store(movable).shown()
    own = rotation.to_matrix() @ Matrix.Diagonal(scale[:])
    return movable.world().to_3x3() @ own.inverted(Matrix.Scale(0.0, 3))
