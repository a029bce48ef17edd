"""Measuring a straight tether's own geometry."""

import numpy as np

from ...blender.movables import Movable
from ...core.arrays import Floats
from ...core.settings import AXES
from ...core.stretch import DIRECTIONS
from ...model.settings import settings_of
from ...model.shape import bounds, tip_reach
from .store import straight_store


def own_length(owner: Movable, axis: int, to_world: Floats | None = None) -> float:
    """Return the length of the unstretched geometry in the parent's units, or 0.

    With the matrix from the parent's space to the world, return it in the units of the resting length.
    """
    base = straight_store(owner).base()
    length = max(tip_reach(owner, axis) or 0.0, 0.0) * abs(base.scale[axis % 3])
    if to_world is None or settings_of(owner).scale_with_parent:
        return length
    return length * float(np.linalg.norm(to_world @ base.rotation.to_matrix().transposed()[axis % 3][:]))


def longest_axes(owner: Movable) -> list[int]:
    """Return the axes along which the owner's geometry reaches furthest from its origin."""
    box = bounds(owner)
    if box is None:
        return []
    reaches = ((box * np.abs(straight_store(owner).base().scale[:])) @ DIRECTIONS.T).max(axis=0)
    return [axis for axis, reach in enumerate(reaches) if reach >= reaches.max() * (1.0 - 1e-5)]


def longest_axis(owner: Movable) -> str | None:
    return next((AXES[axis] for axis in longest_axes(owner)), None)
