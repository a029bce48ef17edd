"""Rotations as (w, x, y, z) on the last axis of an array of any shape."""

from functools import cache

import numpy as np

from .arrays import Floats

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])
_CONJUGATE = np.array([1.0, -1.0, -1.0, -1.0])
_TINY = 1e-30


def _product_table() -> Floats:
    """Return the product of each pair of 1, i, j and k."""
    table = np.zeros((4, 4, 4))
    table[0], table[:, 0] = np.eye(4), np.eye(4)
    table[1:, 1:, 0], table[1:, 1:, 1:] = -np.eye(3), np.cross(np.eye(3)[:, None], np.eye(3))
    return table


_TABLE = _product_table()
_PRODUCT, _CROSS = _TABLE.reshape(16, 4), _TABLE[1:, 1:, 1:].reshape(9, 3)
# A matrix's column is q times an axis times the conjugate of q.
_MATRIX: Floats = np.einsum("acm,mbr,b->abrc", _TABLE[:, 1:], _TABLE[:, :, 1:], _CONJUGATE).reshape(16, 9)
# The other way round: four times each product of two components of q, from the matrix.
_OUTER: Floats = (_MATRIX + _MATRIX.reshape(4, 4, 9).swapaxes(0, 1).reshape(16, 9)).T / 2.0
_OUTER_START = np.eye(4).ravel()


def dot(a: Floats, b: Floats) -> Floats:
    product: Floats = np.einsum("...i,...i->...", a, b)
    return product


def norm(a: Floats) -> Floats:
    return np.sqrt(dot(a, a))


def normalize(a: Floats) -> Floats:
    """Scale vectors or quaternions to length 1. Zero stays zero."""
    return a / np.maximum(norm(a), _TINY)[..., None]


def _pairs(a: Floats, b: Floats) -> Floats:
    """Return every product of a component of `a` with one of `b`. One matrix product then does many small sums."""
    products = a[..., :, None] * b[..., None, :]
    return products.reshape(*products.shape[:-2], a.shape[-1] * b.shape[-1])


def cross(a: Floats, b: Floats) -> Floats:
    """Same as `numpy.cross`, but several times as fast on short arrays."""
    return _pairs(a, b) @ _CROSS


def multiply(a: Floats, b: Floats) -> Floats:
    """Return the product that rotates by `b`, then by `a`."""
    return _pairs(a, b) @ _PRODUCT


def conjugate(q: Floats) -> Floats:
    result: Floats = q * _CONJUGATE
    return result


def rotate(q: Floats, vector: Floats) -> Floats:
    twice = 2.0 * cross(q[..., 1:], vector)
    return vector + q[..., :1] * twice + cross(q[..., 1:], twice)


def from_axis_angle(axis: Floats, angle: Floats) -> Floats:
    """Build rotations from unit axes and angles in radians."""
    half = angle[..., None] / 2.0
    return np.concatenate([np.cos(half), np.sin(half) * axis], axis=-1)


def angle_between(a: Floats, b: Floats) -> Floats:
    """Return the angle of the shortest rotation from one rotation to another."""
    return 2.0 * np.arccos(np.minimum(np.abs(dot(a, b)), 1.0))


def from_euler(angles: Floats, order: str = "XYZ") -> Floats:
    """Convert (x, y, z) angles that are applied in the given order, as in Blender."""
    first, second, third = (from_axis_angle(np.eye(3)[index], angles[..., index]) for index in map("XYZ".index, order))
    return multiply(third, multiply(second, first))


def to_matrix(q: Floats) -> Floats:
    """Convert unit quaternions."""
    return (_pairs(q, q) @ _MATRIX).reshape(*q.shape[:-1], 3, 3)


def from_matrix(m: Floats) -> Floats:
    """Convert rotation matrices, by way of whichever component is largest."""
    products = (m.reshape(-1, 9) @ _OUTER + _OUTER_START).reshape(-1, 4, 4)
    best = products.diagonal(axis1=1, axis2=2).argmax(axis=1)
    return normalize(products[np.arange(len(best)), best]).reshape(*m.shape[:-2], 4)


def continuous(q: Floats) -> Floats:
    """Flip signs in a sequence so that neighbours interpolate along the shortest path."""
    flips = np.where(dot(q[1:], q[:-1]) < 0.0, -1.0, 1.0)
    result: Floats = q * np.cumprod(np.concatenate([[-1.0 if q[0, 0] < 0.0 else 1.0], flips]))[:, None]
    return result


def slerp(a: Floats, b: Floats, fraction: Floats) -> Floats:
    """Interpolate spherically along the shortest path, as engines do."""
    cosine = dot(a, b)
    angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1.0)), 1e-9)
    toward = np.sin(fraction * angle) * np.where(cosine < 0.0, -1.0, 1.0)
    return normalize(a * np.sin((1.0 - fraction) * angle)[..., None] + b * toward[..., None])


def to_euler(q: Floats, order: str = "XYZ") -> Floats:
    """Convert to (x, y, z) angles. Half-angle sums stay exact at gimbal lock, where matrix entries are only noise."""
    i, j, k = map("XYZ".index, order)
    parity = 1.0 if (j - i) % 3 == 1 else -1.0
    sums = q @ _half_angle_sums(i, j, k, parity)
    cosines, sines = sums[..., :2], sums[..., 2:]
    turns, sizes = np.arctan2(sines, cosines), np.hypot(sines, cosines)
    angles = np.empty((*q.shape[:-1], 3))
    angles[..., i] = turns[..., 0] - turns[..., 1]
    angles[..., j] = 2.0 * np.arctan2(sizes[..., 1], sizes[..., 0]) - np.pi / 2.0
    angles[..., k] = (turns[..., 0] + turns[..., 1]) * parity
    return angles - 2.0 * np.pi * np.rint(angles / (2.0 * np.pi))


@cache
def _half_angle_sums(i: int, j: int, k: int, parity: float) -> Floats:
    w, first, second, third = np.eye(4)[[0, i + 1, j + 1, k + 1]]
    return np.stack([w - second, w + second, first + third * parity, third * parity - first], axis=1)
