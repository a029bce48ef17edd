"""A transform over time, and the error of interpolating it with linear keys."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from . import quaternions as quat
from .arrays import Floats, Indices
from .transforms import affine, pseudo_inverse, transform_vectors


@dataclass(frozen=True)
class Motion:
    """Local channels, with the parent's world transform beside them, so that errors are world distances."""

    times: Floats
    to_world: Floats
    anchor: Floats
    """Where a location of zero is in the world."""
    location: Floats
    rotation: Floats
    scale: Floats

    @classmethod
    def between(cls, times: Floats, parent: Floats, world: Floats, signs: Floats) -> "Motion":
        """Decompose world matrices relative to a parent's. Shear is lost. `signs` hints at mirrored axes."""
        to_world, anchor = parent[:, :3, :3], parent[:, :3, 3]
        inverse = pseudo_inverse(to_world)
        linear = inverse @ world[:, :3, :3]
        signs = np.array(signs)
        signs[:, 0] *= np.where(np.linalg.det(linear) * signs.prod(axis=1) < 0.0, -1.0, 1.0)
        columns = np.swapaxes(linear, 1, 2)
        rotation = quat.from_matrix(np.swapaxes(quat.normalize(columns) * signs[:, :, None], 1, 2))
        return cls(
            times,
            to_world,
            anchor,
            transform_vectors(inverse, world[:, :3, 3] - anchor),
            rotation,
            quat.norm(columns) * signs,
        )

    def __len__(self) -> int:
        return len(self.times)

    def subset(self, rows: Indices) -> "Motion":
        return Motion(*(getattr(self, field.name)[rows] for field in fields(self)))

    def merged(self, other: "Motion") -> "Motion":
        both = Motion(*(np.concatenate([getattr(self, item.name), getattr(other, item.name)]) for item in fields(self)))
        return both.subset(np.argsort(both.times, kind="stable"))

    def meter(self, box: Floats) -> "ErrorMeter":
        """Return the same meter for the same box, since sampling and fitting both need it."""
        if box.tobytes() not in self._meters:
            self._meters[box.tobytes()] = ErrorMeter(self, box)
        return self._meters[box.tobytes()]

    @cached_property
    def _meters(self) -> dict[bytes, "ErrorMeter"]:
        return {}

    def local(self) -> Floats:
        return quat.to_matrix(self.rotation) * self.scale[:, None, :]

    def world(self) -> Floats:
        return affine(self.to_world @ self.local(), self.anchor + transform_vectors(self.to_world, self.location))


def _farthest(differences: Floats, corners: Floats) -> Floats:
    """Return how far each 3 by 4 difference of transforms moves the corner that it moves most."""
    moved = (corners.T @ differences.reshape(-1, 4).T).reshape(corners.shape[1], len(differences), 3)
    distances: Floats = np.sqrt((np.square(moved) @ np.ones(3)).max(axis=0))
    return distances


def box_distance(first: Floats, second: Floats, box: Floats) -> Floats:
    """Return, for each pair of world matrices, the largest distance between the box's corners under the two."""
    return _farthest(first[:, :3] - second[:, :3], np.vstack([box.T, np.ones(len(box))]))


class ErrorMeter:
    """Measures the error of interpolating linearly between two samples of a motion."""

    def __init__(self, motion: Motion, box: Floats) -> None:
        self._times, self._to_world = motion.times, motion.to_world
        self._channels = np.hstack([motion.rotation, motion.scale, motion.location])
        self._corners = np.vstack([box.T, np.ones(len(box))])
        self._local = np.concatenate([motion.local(), motion.location[:, :, None]], axis=2)
        self._unparented = bool((motion.to_world == np.eye(3)).all())
        self._radius = np.abs(motion.to_world).sum(axis=2).max(axis=1) * quat.norm(
            motion.scale * np.abs(box).max(axis=0)
        )

    def error(self, rows: Indices, before: Indices, after: Indices) -> Floats:
        """Return the error at each row if the keys around it were `before` and `after`."""
        times = self._times
        fraction = (times[rows] - times[before]) / np.maximum(times[after] - times[before], 1e-12)
        start, end = self._channels[before], self._channels[after]
        cosine = quat.dot(start[:, :4], end[:, :4])
        if (cosine < 0.0).any():
            end[cosine < 0.0, :4] *= -1.0
        blend = start + (end - start) * fraction[:, None]
        difference = -self._local[rows]
        difference[:, :, :3] += quat.to_matrix(quat.normalize(blend[:, :4])) * blend[:, None, 4:7]
        difference[:, :, 3] += blend[:, 7:]
        if not self._unparented:
            difference = self._to_world[rows] @ difference
        # That is Blender's blend. An engine turns at an even speed instead, and so is this far ahead or behind.
        half = np.arccos(np.minimum(np.abs(cosine), 1.0))
        lag = np.arctan2(fraction * np.sin(half), 1.0 + fraction * (np.abs(cosine) - 1.0)) - fraction * half
        errors: Floats = _farthest(difference, self._corners) + 2.0 * np.abs(lag) * self._radius[rows]
        return errors

    @cached_property
    def roughness(self) -> Floats:
        """Return, for each inner sample, the error of skipping it."""
        inner = np.arange(1, len(self._times) - 1)
        return self.error(inner, inner - 1, inner + 1)


def skew(linear: Floats) -> Floats:
    """Return how far each matrix's axes are from square to each other, as the largest cosine between two."""
    axes = quat.normalize(np.swapaxes(linear[:, :3, :3], 1, 2))
    cosines: Floats = np.abs(quat.dot(axes, axes[:, [1, 2, 0]])).max(axis=1)
    return cosines
