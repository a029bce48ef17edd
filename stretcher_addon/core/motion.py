"""A transform over time, and how far linear keys would stray from it."""

from dataclasses import dataclass, fields

import numpy as np

from . import quaternions as quat
from .arrays import Floats, Indices
from .transforms import affine, apply


@dataclass(frozen=True)
class Motion:
    """Local channels, with the parent's world transform beside them, so that errors are world distances."""

    times: Floats
    frame: Floats
    anchor: Floats
    """Where a location of zero is in the world."""
    location: Floats
    rotation: Floats
    scale: Floats

    @classmethod
    def between(cls, times: Floats, parent: Floats, world: Floats, signs: Floats) -> "Motion":
        """Take world matrices apart, relative to a parent's. Shear is lost. `signs` hints at mirrored axes."""
        frame, anchor = parent[:, :3, :3], parent[:, :3, 3]
        inverse = np.linalg.pinv(frame)
        linear = inverse @ world[:, :3, :3]
        signs = np.array(signs)
        signs[:, 0] *= np.where(np.linalg.det(linear) * signs.prod(axis=1) < 0.0, -1.0, 1.0)
        columns = np.swapaxes(linear, 1, 2)
        rotation = quat.from_matrix(np.swapaxes(quat.unit(columns) * signs[:, :, None], 1, 2))
        return cls(times, frame, anchor, apply(inverse, world[:, :3, 3] - anchor), rotation, quat.norm(columns) * signs)

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: Indices) -> "Motion":
        return Motion(*(getattr(self, field.name)[rows] for field in fields(self)))

    def merged(self, other: "Motion") -> "Motion":
        both = Motion(*(np.concatenate([getattr(self, item.name), getattr(other, item.name)]) for item in fields(self)))
        return both.take(np.argsort(both.times, kind="stable"))

    def local(self) -> Floats:
        return quat.to_matrix(self.rotation) * self.scale[:, None, :]

    def world(self) -> Floats:
        return affine(self.frame @ self.local(), self.anchor + apply(self.frame, self.location))


def farthest(linear: Floats, shift: Floats, box: Floats) -> Floats:
    """Give how far a difference of transforms moves the corner of the box that it moves most."""
    moved = (linear.reshape(-1, 3) @ box.T).reshape(len(linear), 3, len(box)) + shift[:, :, None]
    distances: Floats = np.sqrt(np.einsum("tik,tik->tk", moved, moved).max(axis=1))
    return distances


def apart(first: Floats, second: Floats, box: Floats) -> Floats:
    """Give the error between two stacks of world matrices."""
    difference = first - second
    return farthest(difference[:, :3, :3], difference[:, :3, 3], box)


class Gauge:
    """Measures linear blends between a motion's samples against its other samples."""

    def __init__(self, motion: Motion, box: Floats) -> None:
        self._motion, self._box, self._local = motion, box, motion.local()

    def error(self, rows: Indices, before: Indices, after: Indices) -> Floats:
        """Give the error at each row if the keys around it were `before` and `after`.

        Blender and the engines blend quaternions at different speeds. The worse of the two counts.
        """
        motion = self._motion
        times = motion.times
        fraction = (times[rows] - times[before]) / np.maximum(times[after] - times[before], 1e-12)
        weight = fraction[:, None]
        start, end = motion.rotation[before], motion.rotation[after]
        end = end * np.copysign(1.0, quat.dot(start, end))[:, None]
        scale = motion.scale[before] * (1.0 - weight) + motion.scale[after] * weight
        location = motion.location[before] * (1.0 - weight) + motion.location[after] * weight
        frame = motion.frame[rows]
        shift = apply(frame, location - motion.location[rows])
        blends = np.stack([quat.nlerp(start, end, fraction), quat.slerp(start, end, fraction)])
        linear = frame @ (quat.to_matrix(blends) * scale[:, None, :] - self._local[rows])
        errors: Floats = farthest(linear.reshape(-1, 3, 3), np.tile(shift, (2, 1)), self._box).reshape(2, -1).max(0)
        return errors

    def roughness(self) -> Floats:
        """Give, for each inner sample, the error of skipping it."""
        inner = np.arange(1, len(self._motion) - 1)
        return self.error(inner, inner - 1, inner + 1)


def skew(linear: Floats) -> Floats:
    """Give how far each matrix's axes are from square to each other, as the largest cosine between two."""
    axes = quat.unit(np.swapaxes(linear[:, :3, :3], 1, 2))
    cosines: Floats = np.abs(quat.dot(axes, axes[:, [1, 2, 0]])).max(axis=1)
    return cosines
