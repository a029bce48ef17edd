"""Rotating a rope's joints along its segments, with no twist."""

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Floats
from ...core.inputs import Inputs

_STEADY_BAND, _STEADY_LEAN, _PULL = 0.06, 0.25, 8.0
"""See `swing_from_down`."""
_OPPOSITE = 5e-13
_EVEN = 1e-5
"""An armature whose axes differ in size, or lean, by less than this has an even scale."""
_EYE = np.eye(3)

_POINTING_DOWN = quat.from_axis_angle(_EYE[0], np.array(-np.pi / 2.0))
_BETWEEN = quat.multiply(quat.multiply(np.eye(4)[:, None], np.eye(4)), _POINTING_DOWN).reshape(4, 16)
"""A turn times this is a matrix. That makes a swing from straight down into a joint's rotation, and then turns it."""


def swing_from_down(forward: Floats, end: Floats) -> Floats:
    """Return the turns that take segments from straight down to their directions. All is in the hanging axes.

    `end` is the rope's far end, as a share of its arc. Each segment swings by way of a direction that is pulled toward
    that end, so all keep to one plane and the rope has no twist. No rule can be smooth for every end: an upright
    segment would spin as the end passed under or over the anchor. So an end that is within a band to either side
    counts as straight ahead or behind, and the quick turn is at that band's edge, far from where ropes usually go.
    """
    ignored = _STEADY_BAND / np.maximum(np.abs(end[..., 0]), _STEADY_BAND)
    steady = forward + end * (_PULL, _PULL, 0.0)
    steady[..., 0] -= _PULL * ignored * end[..., 0] + np.clip(ignored * forward[..., 0], -_STEADY_LEAN, _STEADY_LEAN)
    steady = quat.normalize(steady)
    first = np.zeros((*forward.shape[:-1], 4))
    first[..., 0], first[..., 1], first[..., 2] = 1.0 - steady[..., 2], steady[..., 1], -steady[..., 0]
    first[..., 1] += first[..., 0] < _OPPOSITE  # Straight up is reached round the side axis.
    return quat.normalize(quat.multiply(shortest_swing(steady, forward), first))


def _untwisted(swing: Floats, amount: Floats) -> Floats:
    """Roll each segment so that it has no twist against the one before. That is parallel transport from the first."""
    rolls = np.pad(np.cumsum(twist_between(swing[:, :-1], swing[:, 1:]), axis=1), ((0, 0), (1, 0)))
    return quat.multiply(swing, quat.from_axis_angle(_EYE[2], -rolls * amount[:, None]))


def in_armature(
    inputs: Inputs, inverse: Floats, axes: Floats, swing: Floats, scale: Floats, points: Floats
) -> tuple[Floats, Floats]:
    """Convert swings in the hanging `axes`, and world scales, to the joints' own rotations and scales.

    `inverse` takes row vectors from the world to the armature's space.
    """
    to_world = inputs.to_world.swapaxes(1, 2)
    size = quat.norm(inputs.to_world[:, 0])[:, None, None]
    turn = to_world @ axes.swapaxes(1, 2) / size
    even = (np.abs(turn @ turn.swapaxes(1, 2) - _EYE) < _EVEN).all() and (np.linalg.det(turn) > 0.0).all()
    if even and np.isnan(inputs.up).all():
        return swing @ (quat.from_matrix(turn) @ _BETWEEN).reshape(-1, 4, 4), scale / size
    # An up target, or an uneven or mirrored armature, needs each axis worked out.
    world = quat.to_matrix(quat.multiply(swing, _POINTING_DOWN)).swapaxes(2, 3) @ axes[:, None]
    forward, toward = world[:, :, 1], (inputs.up - inputs.origin)[:, None] - points[:, :-1]
    toward = toward - forward * quat.dot(toward, forward)[..., None]
    upward = np.where((quat.norm(toward) > 1e-6)[..., None], quat.normalize(toward), world[:, :, 2])
    y = quat.normalize(forward @ inverse)
    x = quat.normalize(quat.cross(y, upward @ inverse))
    rows = np.stack([x, y, quat.cross(x, y)], axis=2)
    return quat.from_matrix(rows.swapaxes(2, 3)), scale / quat.norm(rows @ to_world[:, None])


def swing_along_route(forward: Floats, route: Floats, end: Floats, guided: Floats) -> Floats:
    """Same as `swing_from_down`, for ropes that are `guided` by 0 to 1. `route` has the segments with no sag.

    The roll is carried along the route, and not along the rope. That doubles back at an eye, where each joint that
    passed would turn all the rope beyond.
    """
    share = guided[:, None, None]
    steady = quat.normalize(share * quat.normalize(route) + (1.001 - share) * forward)
    return quat.multiply(
        shortest_swing(steady, forward), _untwisted(swing_from_down(steady, end * (1.0 - share)), guided)
    )


def shortest_swing(start: Floats, end: Floats) -> Floats:
    """Half a circle has no one axis, so that goes round Z."""
    swing = np.concatenate([1.0 + quat.dot(start, end)[..., None], quat.cross(start, end)], axis=-1)
    swing[..., 3] += swing[..., 0] < _OPPOSITE
    return quat.normalize(swing)


def twist_between(first: Floats, second: Floats) -> Floats:
    """Return the angle by which one swing is rolled about its segment against another."""
    step = quat.multiply(quat.conjugate(first), second)
    angles: Floats = 2.0 * np.arctan2(step[..., 3] * np.copysign(1.0, step[..., 0]), np.abs(step[..., 0]))
    return angles
