"""Turning solved poses into the values that owners store."""

from collections.abc import Sequence

import numpy as np

from ..core import quaternions as quat
from ..core.arrays import Floats
from ..scene.movables import HeldPose, Movable

STORED_ROTATION, STORED_SCALE = slice(0, 4), slice(4, 7)


def stored_form(rotation: Floats, scale: Floats, mode: str) -> Floats:
    """Give rows of a rotation and a scale, rounded as Blender stores them. Euler angles follow a 0."""
    rows = np.zeros((len(rotation), 7), dtype=np.float32)
    if mode == "QUATERNION":
        rows[:, STORED_ROTATION] = rotation
    else:
        rows[:, 1:4] = quat.to_euler(rotation, mode)
    rows[:, STORED_SCALE] = scale
    return rows.astype(np.float64)


def stored_row(owner: Movable) -> Sequence[float]:
    """Give the row that a movable holds now: NaN if it shows its base pose."""
    held = owner.held()
    return (np.nan,) * 7 if held is None else (0.0, *held[0], *held[1])[-7:]


def rotation_columns(mode: str) -> slice:
    return STORED_ROTATION if mode == "QUATERNION" else slice(1, 4)


def as_held(row: Sequence[float], mode: str) -> HeldPose:
    return row[rotation_columns(mode)], row[STORED_SCALE]
