"""Undoing what Keep Transform does to a rigged object.

When it sets or clears a parent, Blender writes the constrained pose into the object's own channels. The rig would then
stretch it a second time.
"""

from typing import NamedTuple, cast

import numpy as np
from bpy.types import Depsgraph
from mathutils import Matrix

from ..blender.compat import current
from ..blender.movables import Movable
from ..graph.describe import describe
from ..graph.reader import InputReader
from ..model.settings import settings_of


class Parenting(NamedTuple):
    parent: Movable | None
    offset: Matrix
    channels: Matrix

    def to_world(self) -> Matrix:
        return self.parent.world() @ self.offset if self.parent else self.offset


def parenting_of(owner: Movable) -> Parenting | None:
    offset = None if owner.bone else owner.offset()
    return None if offset is None else Parenting(owner.parent, offset, owner.object.matrix_basis.copy())


def unapply_stretch(owner: Movable, before: Parenting) -> bool:
    """Restore the owner's own rotation and scale, if its channels now hold the stretch. Return whether they did."""
    now = parenting_of(owner)
    if now is None or (now.parent, now.offset) == (before.parent, before.offset) or now.channels == before.channels:
        return False
    try:
        change = now.to_world().inverted_safe() @ before.to_world()
    except (ReferenceError, KeyError):  # The parent was deleted.
        return False
    stretcher = describe(owner)
    if stretcher.target is None:
        return False
    inputs = InputReader(cast(Depsgraph, current().view_layer.depsgraph)).inputs([stretcher])
    if settings_of(owner).scale_with_parent:
        inputs.number("resting_length")[:] *= change.median_scale
    factors = np.abs(stretcher.kind.solve(inputs).joints.scale[0, 0] / inputs.delta_scale[0])
    _, rotation, scale = (change @ before.channels).decompose()
    if not np.allclose(np.abs(now.channels.to_scale()[:]), np.abs(scale[:]) * factors, rtol=1e-3):
        return False
    owner.object.matrix_basis = Matrix.LocRotScale(now.channels.translation[:], rotation, scale[:])
    return True
