"""Reading the solver's inputs from an evaluated scene."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import cast

import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Matrix, Quaternion, Vector

from ..core.arrays import Floats
from ..core.inputs import WIDTH, Inputs
from ..scene.movables import Movable, MovableBone, lineage
from .describe import PARENTING, Stretcher
from .pose import pose_store
from .rig_values import settings_row, values_of

_NOWHERE = (math.nan,) * 3
_NO_PARENT = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


class InputReader:
    """Reads evaluated data only: during a render the originals, and their keyed settings, are stale."""

    def __init__(self, depsgraph: Depsgraph) -> None:
        self.depsgraph = depsgraph
        self.pending: dict[Movable, tuple[Quaternion, Vector]] = {}
        """Local rotations and scales that have been solved, but that Blender has not evaluated yet."""

    def inputs(self, stretchers: Sequence[Stretcher]) -> Inputs:
        rows = [(*self.owner(item), *self.aim(item), *self.settings(item)) for item in stretchers]
        return Inputs(np.array(rows, dtype=np.float64).reshape(-1, WIDTH))

    def owner(self, stretcher: Stretcher) -> tuple[float, ...]:
        movable = stretcher.owner.evaluated(self.depsgraph)
        parent = movable.parent
        carried = self._carried(movable) if self.pending and stretcher.carried else None
        origin = (carried or movable.world()).translation
        if parent is None and not stretcher.parented_by_constraint:
            frame: tuple[float, ...] = _NO_PARENT
        else:
            offset = None if stretcher.parented_by_constraint else movable.offset()
            if parent is None or offset is None:
                matrix = _odd_frame(movable)
            else:
                matrix = ((self._carried(parent) if carried else None) or parent.world()) @ offset
            frame = (*matrix[0][:3], *matrix[1][:3], *matrix[2][:3])
        rotation, scale, lead_rotation, lead_scale = pose_store(movable).base()
        return (*frame, *origin[:], *rotation[:], *scale[:], *lead_rotation[:], *lead_scale[:])

    def aim(self, stretcher: Stretcher) -> tuple[float, ...]:
        target, up = stretcher.target, stretcher.up
        along = values_of(stretcher.owner.evaluated(self.depsgraph)).head_tail if target and target.bone else 0.0
        return (*self._point(target, along), *self._point(up, 0.0))

    def origins(self, objects: Sequence[Object]) -> Floats:
        """Do quickly what `aim` does for stretchers that aim plainly."""
        evaluated = self.depsgraph.id_eval_get
        copies = cast("list[Object]", [evaluated(item) for item in objects])
        values = chain.from_iterable([copy.matrix_world.to_translation()[:] for copy in copies])
        return np.fromiter(values, np.float64, 3 * len(objects)).reshape(-1, 3)

    def settings(self, stretcher: Stretcher) -> list[float]:
        return settings_row(stretcher.owner.evaluated(self.depsgraph))

    def _point(self, original: Movable | None, head_tail: float) -> Sequence[float]:
        if original is None:
            return _NOWHERE
        movable = original.evaluated(self.depsgraph)
        world = (self._carried(movable) if self.pending else None) or movable.world()
        return (world @ movable.local_point(head_tail) if head_tail else world.translation)[:]

    def _carried(self, movable: Movable) -> Matrix | None:
        """Give the world matrix that pending poses will give a movable, or None if they do not move it."""
        line = lineage(movable)
        while line and line[-1] not in self.pending:
            line.pop()
        if not line:
            return None
        above = line[-1].parent
        world = above.world() if above else Matrix()
        for link in reversed(line):
            offset = link.offset()
            if offset is None:
                return None
            rotation, scale = self.pending.get(link) or pose_store(link).shown()
            world = world @ offset @ Matrix.LocRotScale(link.location()[:], rotation, scale[:])
        return world


def _odd_frame(movable: Movable) -> Matrix:
    """Give the space of the channels where `Movable.offset` cannot, or where a constraint acts as a parent."""
    if isinstance(movable, MovableBone) and not any(item.type in PARENTING for item in movable.struct.constraints):
        return movable.inherited_frame()
    rotation, scale = pose_store(movable).shown()
    own = rotation.to_matrix() @ Matrix.Diagonal(scale[:])
    return movable.world().to_3x3() @ own.inverted(Matrix.Scale(0.0, 3))
