"""How spans of rope hang: along gravity, and on the floor."""

from typing import NamedTuple

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Floats, Indices
from ...core.inputs import Inputs
from ...core.stretch import NO_DIRECTION
from .catenary import hang, lie

_X, _, _Z = np.eye(3)


class Gravity(NamedTuple):
    """One row for each rope or span."""

    down: Floats
    axes: Floats
    """The armature's axes as rows, swung the shortest way to stand upright: side, heading and up."""
    floor: Floats
    """Its height above the start, or NaN."""

    @classmethod
    def of(cls, inputs: Inputs) -> "Gravity":
        gravity = inputs.vector("gravity")
        # With no gravity, the slack must still go somewhere.
        down = np.where((quat.norm(gravity) > NO_DIRECTION)[:, None], quat.normalize(gravity), -_Z)
        floor = np.where(inputs.flag("use_floor"), inputs.number("floor") - inputs.origin[:, 2], np.nan)
        return cls(down, _hanging_axes(inputs.to_world, -down), floor)

    def subset(self, rows: Indices) -> "Gravity":
        return Gravity(*(values[rows] for values in self))

    def drape(self, end: Floats, arc: Floats, places: Floats) -> Floats:
        """Same as `hang`, over the floor where there is one."""
        points, rows = hang(end, self.down, arc, places), np.flatnonzero(~np.isnan(self.floor))
        if len(rows):
            end, arc, places, down, floor = end[rows], arc[rows], places[rows], self.down[rows], self.floor[rows]
            lying = lie(end, floor, level(self.axes[rows, 0]), arc, places)
            if (down[:, :2] != 0.0).any() or (down[:, 2] > 0.0).any():
                # Under a slanted gravity, the floor moves the rope by as much as it would move one that hung straight.
                straight = hang(end, np.broadcast_to(-_Z, end.shape), arc, places)
                lowest = np.minimum(lying[..., 2], floor[:, None])
                lying = points[rows] + np.maximum(-down[:, 2], 0.0)[:, None, None] * (lying - straight)
                lying[..., 2] = np.maximum(lying[..., 2], lowest)
            points[rows] = lying
        return points


def level(side: Floats) -> Floats:
    flat = side * (1.0, 1.0, 0.0)
    return np.where((quat.norm(flat) > 1e-6)[:, None], quat.normalize(flat), _X)


def _hanging_axes(to_world: Floats, up: Floats) -> Floats:
    heading = quat.normalize(to_world[:, :, 1])
    own_up = quat.normalize(to_world[:, :, 2] - heading * quat.dot(to_world[:, :, 2], heading)[:, None])
    halfway = own_up + up
    size = quat.dot(halfway, halfway)
    heading -= halfway * np.where(size > 1e-12, 2.0 * quat.dot(heading, up) / size, 0.0)[:, None]
    return np.concatenate([quat.cross(heading, up), heading, up], axis=1).reshape(-1, 3, 3)
