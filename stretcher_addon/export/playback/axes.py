"""Changes of axes and units, as 4 by 4 matrices."""

from itertools import product

import numpy as np

from ...core.arrays import Floats
from ...core.transforms import affine


def linear(matrix: Floats) -> Floats:
    return affine(matrix, np.zeros(3))


def scaled(factor: float) -> Floats:
    return linear(factor * np.eye(3))


SAME: Floats = np.eye(4)
TO_Y_UP = linear(np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]]))

_DIRECTIONS = [*np.eye(3), *-np.eye(3)]
TURNS = [linear(np.array([x, y, np.cross(x, y)])) for x, y in product(_DIRECTIONS, repeat=2) if x @ y == 0.0]
"""The 24 rotations that take axes to axes, starting with none."""
