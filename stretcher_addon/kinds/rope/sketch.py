"""The lines by which the overlay shows a rope's route, guides and handles."""

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Floats
from ...core.inputs import Inputs
from .gravity import Gravity
from .layout import Layout
from .route import joint_weights, weighted_routes
from .solver import RopeSizes, still_shape

_ROUND = np.linspace(0.0, 2.0 * np.pi, 33)[:, None]
_EYE_SIZE = 0.008
"""The size of the cross on an eye, as a share of the rope's length."""


def sketch(inputs: Inputs, layout: Layout) -> Floats:
    lines = [np.empty((0, 2, 3))]
    if layout.guides:
        guides, sizes = layout.guides_in(inputs), _EYE_SIZE * RopeSizes(inputs).whole
        for rows, _, route in weighted_routes(inputs, layout, Gravity.of(inputs)):
            lines.append((route.taut_spans() + inputs.origin[rows, None, None]).reshape(-1, 2, 3))
        for row, index in zip(*np.nonzero(guides.influences > 0.0), strict=True):
            marker = (
                _rim(guides.axes[row, index], guides.radii[row, index])
                if guides.radii[row, index]
                else _cross(sizes[row])
            )
            lines.append(inputs.origin[row] + guides.centres[row, index] + marker)
    if layout.handles:  # From where the rope would be without it.
        handles, shape = layout.handles_in(inputs), still_shape(inputs, layout, RopeSizes(inputs), Gravity.of(inputs))
        along = np.broadcast_to(np.linspace(0.0, 1.0, shape.shares.shape[1]), shape.shares.shape)
        for index in range(layout.handles):
            start = inputs.origin + (joint_weights(along, handles[:, index, 3])[:, None] @ shape.points)[:, 0]
            lines.append(np.stack([start, start + handles[:, index, :3]], axis=1))
    return np.concatenate(lines)


def _cross(size: float) -> Floats:
    return size * np.stack([-np.eye(3), np.eye(3)], axis=1)


def _rim(axis: Floats, radius: float) -> Floats:
    across = quat.normalize(quat.cross(axis, np.eye(3)[np.argmin(np.abs(axis))]))
    points = radius * (np.cos(_ROUND) * across + np.sin(_ROUND) * quat.cross(axis, across))
    return np.stack([points[:-1], points[1:]], axis=1)
