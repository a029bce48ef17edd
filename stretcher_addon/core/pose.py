"""What a solver returns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from . import quaternions as quat
from .arrays import Flags, Floats, Indices


class Joints(NamedTuple):
    """Local channels by joint, shape (N, joints, 3 or 4). A straight tether is one joint."""

    location: Floats
    rotation: Floats
    scale: Floats

    def rows(self) -> Floats:
        """Flatten to one row for each tether: all locations, then all rotations, then all scales."""
        return np.concatenate([values.reshape(len(values), -1) for values in self], axis=1)

    @classmethod
    def from_rows(cls, rows: Floats) -> "Joints":
        count = rows.shape[1] // 10
        return cls(*(part.reshape(len(rows), count, -1) for part in np.split(rows, [3 * count, 7 * count], axis=1)))

    @classmethod
    def at_rest(cls, count: int) -> "Joints":
        return cls(np.zeros((1, count, 3)), np.tile(quat.IDENTITY, (1, count, 1)), np.ones((1, count, 3)))

    def subset(self, rows: slice | Indices) -> "Joints":
        return Joints(*(values[rows] for values in self))


class Pose(NamedTuple):
    joints: Joints
    """Their rotation and scale replace the inputs' delta rotation and delta scale."""
    heads: Floats
    """Each joint's rest position, in the space of its channels."""
    distance: Floats
    reach: Floats
    """The length factor that would touch the target, before limits and influence."""
    length: Floats
    width: Floats
    slack: Floats
    """How much longer the tether is than it needs to be."""
    aimed: Flags
    """There is a direction to face. If not, keep the previous rotation."""
    valid: Flags
    """The inputs allow a pose. If not, keep the previous pose."""

    def subset(self, rows: slice) -> "Pose":
        return Pose._make([self.joints.subset(rows), *(values[rows] for values in self[1:])])

    @classmethod
    def joined(cls, parts: Sequence["Pose"]) -> "Pose":
        if len(parts) == 1:
            return parts[0]
        joints, *others = zip(*parts, strict=True)
        return cls._make([Joints._make(map(np.concatenate, zip(*joints, strict=True))), *map(np.concatenate, others)])
