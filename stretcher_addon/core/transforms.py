"""Stacks of 4 by 4 matrices that act on column vectors."""

import numpy as np

from . import quaternions as quat
from .arrays import Floats


def affine(linear: Floats, translation: Floats) -> Floats:
    matrices = np.zeros((*np.broadcast_shapes(linear.shape[:-2], translation.shape[:-1]), 4, 4))
    matrices[..., :3, :3] = linear
    matrices[..., :3, 3] = translation
    matrices[..., 3, 3] = 1.0
    return matrices


def compose(location: Floats, rotation: Floats, scale: Floats) -> Floats:
    return affine(quat.to_matrix(rotation) * scale[..., None, :], location)


def transform_vectors(linear: Floats, vectors: Floats) -> Floats:
    """Transform each vector by its own 3 by 3 matrix."""
    result: Floats = np.einsum("...ij,...j->...i", linear, vectors)
    return result


def transform_points(matrices: Floats, points: Floats) -> Floats:
    """Transform points of shape (K, 3) by matrices of shape (T, 4, 4), giving (T, K, 3)."""
    if points.ndim == 2 and matrices.ndim == 3:  # One large product is faster than many small ones.
        moved: Floats = matrices[:, :3].reshape(-1, 4) @ np.vstack([points.T, np.ones(len(points))])
        return moved.reshape(len(matrices), 3, len(points)).swapaxes(1, 2)
    return points @ np.swapaxes(matrices[..., :3, :3], -1, -2) + matrices[..., None, :3, 3]


def pseudo_inverse(linear: Floats) -> Floats:
    """Do `numpy.linalg.pinv` for 3 by 3 matrices, with its cost only for those that are nearly flat."""
    with np.errstate(all="ignore"):
        inverse = invert(linear)[0]
        is_flat = ~(np.abs(inverse).max(axis=(1, 2)) * np.abs(linear).max(axis=(1, 2)) < 1e6)
    inverse[is_flat] = np.linalg.pinv(linear[is_flat]) if is_flat.any() else 0.0
    return inverse


def invert(matrices: Floats) -> tuple[Floats, Floats]:
    """Return inverses and the signs of determinants. A flattened parent gives NaN, where numpy would raise."""
    columns = np.swapaxes(matrices, 1, 2)
    adjugate = quat.cross(columns[:, [1, 2, 0]], columns[:, [2, 0, 1]])
    determinant = quat.dot(adjugate[:, 0], columns[:, 0])
    return adjugate / determinant[:, None, None], np.sign(determinant)
