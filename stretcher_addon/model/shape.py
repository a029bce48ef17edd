"""Measuring an owner's own geometry."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import Curve, Mesh

from ..blender.movables import Movable
from ..core.arrays import Floats
from ..core.settings import AXES
from ..kinds.straight.solver import DIRECTIONS
from .pose import pose_store
from .rig_values import axis_of, values_of
from .settings import settings_of

TURNED, SCALED = 1, 2
"""The bits of `Settings.posed`."""


def bounds(owner: Movable) -> Floats | None:
    """Give the corners of the owner's bounding box in its own space, or None if it has no geometry."""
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
    """Give the corners at which errors are measured: of the geometry, or else of a box as long as the stretcher."""
    box = bounds(owner)
    if box is None:
        length, along = values_of(owner).resting_length, DIRECTIONS[axis_of(owner)]
        length = length if 0 < length < np.inf else 1.0
        across = (along == 0.0) * length / 8.0
        box = corners(-across, along * length + across)
    return box


def tip_reach(owner: Movable, axis: int) -> float | None:
    """Give how far the owner's geometry reaches from its origin along an axis, in its own space."""
    if owner.bone:
        return float(owner.local_point(1.0).y)
    box = bounds(owner)
    return None if box is None else float((box @ DIRECTIONS[axis]).max())


def own_length(owner: Movable, axis: int, frame: Floats | None = None) -> float:
    """Give the length of the unstretched geometry in the parent's units, or 0.

    With the matrix from the parent's space to the world, give it in the units of the resting length.
    """
    base = pose_store(owner).base()
    length = max(tip_reach(owner, axis) or 0.0, 0.0) * abs(base.scale[axis % 3])
    if frame is None or settings_of(owner).scale_with_parent:
        return length
    return length * float(np.linalg.norm(frame @ base.rotation.to_matrix().transposed()[axis % 3][:]))


def longest_axes(owner: Movable) -> list[int]:
    """Give the axes along which the owner's geometry reaches furthest from its origin."""
    box = bounds(owner)
    if box is None:
        return []
    reaches = ((box * np.abs(pose_store(owner).base().scale[:])) @ DIRECTIONS.T).max(axis=0)
    return [axis for axis, reach in enumerate(reaches) if reach >= reaches.max() * (1.0 - 1e-5)]


def longest_axis(owner: Movable) -> str | None:
    return next((AXES[axis] for axis in longest_axes(owner)), None)


def fingerprint(owner: Movable) -> tuple[float, float, float]:
    """Give three numbers that change when a transform is applied into the owner's mesh or curve."""
    obj = owner.object
    points: Any = ()
    if isinstance(obj.data, Mesh):
        points = obj.data.vertices
    elif obj.type == "CURVE" and isinstance(obj.data, Curve) and obj.data.splines:
        points = obj.data.splines[0].bezier_points or obj.data.splines[0].points
    picked = [points[index].co[:3] for index in (0, len(points) // 3, len(points) // 2, -1)] if points else [(0, 0, 0)]
    x, y, z = np.abs(np.array(picked)).sum(axis=0).astype(np.float32).tolist()
    return x, y, z


def was_applied(owner: Movable) -> bool:
    """Tell whether Apply Rotation or Scale moved the pose out of the deltas and into the geometry."""
    settings, held = settings_of(owner), pose_store(owner).held()
    if owner.bone or held is None or not settings.posed:
        return False
    rotation, scale = held
    cleared = (not any(rotation[-3:])) * TURNED | (tuple(scale) == (1.0, 1.0, 1.0)) * SCALED
    return bool(settings.posed & cleared) and fingerprint(owner) != tuple(settings.shape)
