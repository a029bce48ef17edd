"""Measuring an owner's own geometry."""

import itertools
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.inputs import AXES
from ..core.solver import DIRECTIONS
from ..scene.movables import Node

TURNED, SCALED = 1, 2
"""The bits of `Settings.posed`."""


def bounds(node: Node) -> Floats | None:
    """Give the corners of the owner's bounding box in its own space, or None if it has no geometry."""
    owner = node.object
    if node.bone or owner.type in {"EMPTY", "ARMATURE", "LIGHT", "CAMERA"}:
        return None
    if owner.type == "MESH" and not owner.modifiers and len(owner.data.vertices):
        # `bound_box` is only filled in once the object has been evaluated, which a hidden one never is.
        points: Any = np.empty(3 * len(owner.data.vertices), dtype=np.float32)
        owner.data.vertices.foreach_get("co", points)
    else:
        points = np.array(owner.bound_box)
    points = points.reshape(-1, 3)
    low, high = points.min(axis=0), points.max(axis=0)
    return corners(low, high) if (high > low).any() else None


def corners(low: Any, high: Any) -> Floats:
    return np.array(list(itertools.product(*zip(low, high, strict=True))), dtype=np.float64)


def error_box(node: Node, axis: int, resting_length: float) -> Floats:
    """Give the corners at which errors are measured."""
    box = bounds(node)
    if box is None:
        across = (DIRECTIONS[axis] == 0.0) * resting_length / 8.0
        box = corners(-across, DIRECTIONS[axis] * resting_length + across)
    return box


def tip_reach(node: Node, axis: int) -> float | None:
    """Give how far the owner's geometry reaches from its origin along an axis, in its own space."""
    if node.bone:
        return float(node.local_point(1.0).y)
    box = bounds(node)
    return None if box is None else float((box @ DIRECTIONS[axis]).max())


def longest_axis(node: Node) -> str | None:
    """Give the axis along which the owner's geometry reaches furthest from its origin."""
    box = bounds(node)
    if box is None:
        return None
    reaches = ((box * np.abs(node.base()[1][:])) @ DIRECTIONS.T).max(axis=0)
    return AXES[int(np.argmax(reaches >= reaches.max() * (1.0 - 1e-5)))]


def fingerprint(node: Node) -> tuple[float, float, float]:
    """Give three numbers that change when a transform is applied into the owner's mesh or curve."""
    owner = node.object
    points: Any = ()
    if owner.type == "MESH":
        points = owner.data.vertices
    elif owner.type == "CURVE" and owner.data.splines:
        points = owner.data.splines[0].bezier_points or owner.data.splines[0].points
    picked = [points[index].co[:3] for index in (0, len(points) // 3, len(points) // 2, -1)] if points else [(0, 0, 0)]
    x, y, z = np.abs(np.array(picked)).sum(axis=0).astype(np.float32).tolist()
    return x, y, z


def was_applied(node: Node) -> bool:
    """Tell whether Apply Rotation or Scale moved the pose out of the deltas and into the geometry."""
    settings, held = node.settings, node.held()
    if node.bone or held is None or not settings.posed:
        return False
    rotation, scale = held
    cleared = (not any(rotation[-3:])) * TURNED | (tuple(scale) == (1.0, 1.0, 1.0)) * SCALED
    return bool(settings.posed & cleared) and fingerprint(node) != tuple(settings.shape)
