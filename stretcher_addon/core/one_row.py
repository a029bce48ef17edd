"""The commonest pose, for one owner, in plain floats. On one row, numpy's overhead is ten times the arithmetic.

`solver` defines the pose. This gives the same numbers where it understands every input, and None elsewhere.
"""

import math
from array import array
from collections.abc import Sequence
from operator import itemgetter
from types import SimpleNamespace
from typing import cast

from ..kinds.straight.solver import NO_DIRECTION, OPPOSITE, SCALE_FLOOR, TOO_LARGE
from .inputs import (
    COLUMN,
    FRAME,
    LEAD_ROTATION,
    LEAD_SCALE,
    ORIGIN,
    ROTATION,
    SCALE,
    SETTINGS_PART,
    TARGET,
    UP,
    WIDTH,
    as_columns,
)
from .settings import SETTINGS, SOLVED, SettingValues

Vector = tuple[float, float, float]
Rotation = tuple[float, float, float, float]

_LIMITS = ("min_stretch", "max_stretch", "min_width", "max_width")
_USED = ("resting_length", "width_ratio", "axis", "flat", "scale_with_parent", "width_mode", *_LIMITS)
_UNDERSTOOD = {COLUMN[name] for name in (*_USED, "head_tail", *(f"use_{limit}" for limit in _LIMITS))}
_used = itemgetter(*(COLUMN[name] for name in _USED))
_others = itemgetter(*(column for column in range(SETTINGS_PART.start, WIDTH) if column not in _UNDERSTOOD))
_defaults = cast("SettingValues[object]", SimpleNamespace(**{name: SETTINGS[name].default for name in SOLVED}))
_OTHERS_AT_DEFAULT = _others([0.0] * SETTINGS_PART.start + as_columns(_defaults))
_VOLUME = list(SETTINGS["width_mode"].choices).index("VOLUME")


def stored_pose(row: Sequence[float], mode: str) -> list[float] | None:
    """Give the pose for a row of inputs as Blender stores it: a quaternion, or 0 and Euler angles, then a scale."""
    if _others(row) != _OTHERS_AT_DEFAULT or not math.isnan(row[UP.start]):
        return None
    try:
        solved = _solve(row)
    except ArithmeticError:
        return None
    if solved is None:
        return None
    rotation, scale = solved
    return array("f", (*(rotation if mode == "QUATERNION" else (0.0, *_to_euler(rotation, mode))), *scale)).tolist()


def _solve(row: Sequence[float]) -> tuple[Rotation, list[float]] | None:
    frame, origin, rotation, own_scale = row[FRAME], row[ORIGIN], row[ROTATION], row[SCALE]
    lead_rotation, lead_scale, target = row[LEAD_ROTATION], row[LEAD_SCALE], row[TARGET]
    resting, ratio, axis, flat, in_parent, width_mode, *limits = _used(row)
    along = int(axis) % 3
    direction = [0.0, 0.0, 0.0]
    direction[along] = math.copysign(1.0, own_scale[along]) * (1.0 if axis < 3 else -1.0)
    fx, fy, fz = forward = _rotate(rotation, direction)
    offset = target[0] - origin[0], target[1] - origin[1], target[2] - origin[2]
    local = _unapply(frame, offset)
    distance, local_distance = math.hypot(*offset), math.hypot(*local)
    sound = 0.0 < resting < TOO_LARGE and abs(ratio) < TOO_LARGE and not any(map(math.isnan, limits))
    if not (sound and distance > NO_DIRECTION):
        return None

    x, y, z = local[0] / local_distance, local[1] / local_distance, local[2] / local_distance
    swing = ((fx + x) ** 2 + (fy + y) ** 2 + (fz + z) ** 2) / 2.0, fy * z - fz * y, fz * x - fx * z, fx * y - fy * x
    size = math.hypot(*swing)
    turn = [part / size for part in swing]
    if not turn[0] >= OPPOSITE:
        return None

    length = min(max((local_distance if in_parent else distance) / resting, limits[0]), limits[1])
    if width_mode == _VOLUME:
        width = max(length, SCALE_FLOOR) ** (-ratio if flat else -ratio / 2.0)
    else:
        width = 1.0 + ratio * (length - 1.0)
    width = min(max(width, limits[2]), limits[3])
    if not in_parent:
        length *= math.hypot(*_apply(frame, forward)) / math.hypot(*_apply(frame, _rotate(turn, forward)))
    factors = [1.0 if flat else width] * 3
    factors[0 if along else 1], factors[along] = width, length
    scale = [math.copysign(max(abs(new), SCALE_FLOOR), new) * old for new, old in zip(factors, lead_scale, strict=True)]
    turned = _multiply(turn, lead_rotation)
    return (turned, scale) if math.hypot(*scale, *turned, math.sqrt(distance)) < TOO_LARGE else None


def _apply(matrix: Sequence[float], vector: Sequence[float]) -> Vector:
    (a, b, c, d, e, f, g, h, i), (x, y, z) = matrix, vector
    return a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z


def _unapply(matrix: Sequence[float], vector: Sequence[float]) -> Vector:
    a, b, c, d, e, f, g, h, i = matrix
    first, second = (e * i - f * h, c * h - b * i, b * f - c * e), (f * g - d * i, a * i - c * g, c * d - a * f)
    third = d * h - e * g, b * g - a * h, a * e - b * d
    determinant = a * first[0] + b * second[0] + c * third[0]
    x, y, z = _apply((*first, *second, *third), vector)
    return x / determinant, y / determinant, z / determinant


def _rotate(rotation: Sequence[float], vector: Sequence[float]) -> Vector:
    (w, i, j, k), (x, y, z) = rotation, vector
    a, b, c = 2.0 * (j * z - k * y), 2.0 * (k * x - i * z), 2.0 * (i * y - j * x)
    return x + w * a + j * c - k * b, y + w * b + k * a - i * c, z + w * c + i * b - j * a


def _multiply(second: Sequence[float], first: Sequence[float]) -> Rotation:
    (a, b, c, d), (w, x, y, z) = second, first
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


def _to_euler(rotation: Rotation, order: str) -> list[float]:
    i, j, k = map("XYZ".index, order)
    parity = 1.0 if (j - i) % 3 == 1 else -1.0
    w, first, second, third = rotation[0], rotation[i + 1], rotation[j + 1], rotation[k + 1] * parity
    total, difference = math.atan2(first + third, w - second), math.atan2(third - first, w + second)
    tilt = math.atan2(math.hypot(third - first, w + second), math.hypot(first + third, w - second))
    angles = [0.0, 0.0, 0.0]
    angles[i], angles[j], angles[k] = total - difference, 2.0 * tilt - math.pi / 2.0, (total + difference) * parity
    return [angle - math.tau * round(angle / math.tau) for angle in angles]
