"""Measuring an owner's own geometry."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import Mesh

from ..blender.movables import Movable
from ..core.arrays import Floats
from ..core.stretch import DIRECTIONS
from .rig_values import axis_of, values_of


def bounds(owner: Movable) -> Floats | None:
    """Return the corners of the owner's bounding box in its own space, or None if it has no geometry."""
    obj = owner.object
    if owner.bone or obj.type in {"EMPTY", "ARMATURE", "LIGHT", "CAMERA"}:
        return None
    if isinstance(obj.data, Mesh) and not (obj.modifiers or obj.is_evaluated) and len(obj.data.vertices):
        # `bound_box` is only filled in once the object has been evaluated, which a hidden one never is.
        points: Any = np.empty(3 * len(obj.data.vertices), dtype=np.float32)
        obj.data.vertices.foreach_get("co", points)
    else:
        points = np.array(obj.bound_box)
    points = points.reshape(-1, 3)
    low, high = points.min(axis=0), points.max(axis=0)
    return corners(low, high) if (high > low).any() else None


def corners(low: Iterable[float], high: Iterable[float]) -> Floats:
    return np.array(list(itertools.product(*zip(low, high, strict=True))), dtype=np.float64)


def owner_box(owner: Movable) -> Floats:
    """Return the corners at which errors are measured: of the geometry, or else of a box as long as the stretcher."""
    box = bounds(owner)
    if box is None:
        length, along = values_of(owner).resting_length, DIRECTIONS[axis_of(owner)]
        length = length if 0 < length < np.inf else 1.0
        across = (along == 0.0) * length / 8.0
        box = corners(-across, along * length + across)
    return box


def tip_reach(owner: Movable, axis: int) -> float | None:
    """Return how far the owner's geometry reaches from its origin along an axis, in its own space."""
    if owner.bone:
        return float(owner.local_point(1.0).y)
    box = bounds(owner)
    return None if box is None else float((box @ DIRECTIONS[axis]).max())
