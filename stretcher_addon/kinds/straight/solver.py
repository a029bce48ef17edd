"""Aiming and scaling a straight tether, for many owners or many times at once."""

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Flags, Floats
from ...core.inputs import Inputs
from ...core.pose import Joints, Pose
from ...core.stretch import (
    DIRECTIONS,
    LAST_STRETCH,
    NO_DIRECTION,
    SCALE_FLOOR,
    TOO_LARGE,
    UP_DIRECTIONS,
    allowed,
    length_and_width,
)
from ...core.transforms import invert, transform_vectors

OPPOSITE = 1e-6
"""A rotation whose w is below this is 180 degrees, and its axis is undefined."""

_EYE = np.eye(3)
_ALONG = DIRECTIONS != 0.0
_FLAT_WIDTH = _EYE[[1, 0, 0, 1, 0, 0]] != 0.0


def ambiguous_turns(inputs: Inputs, pose: Pose) -> Flags:
    """Flag the frames where the rotation is ambiguous: there is no direction, or it is straight behind."""
    ambiguous: Flags = ~pose.aimed | (
        quat.angle_between(pose.joints.rotation[:, 0], inputs.delta_rotation) > np.pi - 0.01
    )
    return ambiguous


@np.errstate(all="ignore")
def solve(inputs: Inputs) -> Pose:
    axis, to_world = inputs.axis, inputs.to_world
    mirror = np.copysign(1.0, inputs.scale)
    unturned = not inputs.rotation[:, 1:].any()

    def turned_axis(directions: Floats) -> Floats:
        own: Floats = directions[axis] * mirror
        return own if unturned else quat.rotate(inputs.rotation, own)

    forward = turned_axis(DIRECTIONS)
    offset = inputs.target - inputs.origin
    distance = quat.norm(offset)
    unparented = bool((to_world == _EYE).all())
    inverse, handedness = (to_world, np.ones(len(to_world))) if unparented else invert(to_world)
    local = offset if unparented else transform_vectors(inverse, offset)
    local_distance = distance if unparented else quat.norm(local)

    influence = inputs.number("influence")
    turn = _swing(forward, local / np.maximum(local_distance, 1e-30)[:, None])
    behind = turn[:, 0] < OPPOSITE
    if behind.any():
        turn[behind] = quat.from_axis_angle(turned_axis(UP_DIRECTIONS), np.full(len(inputs), np.pi))[behind]
    if (influence != 1.0).any():
        turn = quat.slerp(quat.IDENTITY, turn, influence)
    aimed = distance > NO_DIRECTION

    ground = inputs.is_choice("facing", "GROUND")
    if ground.any():
        level, has_heading = _turn_on_ground(forward, offset, to_world, inverse, handedness, influence)
        turn = np.where(ground[:, None], level, turn)
        aimed = np.where(ground, has_heading, aimed)
    if not np.isnan(inputs.up).all():
        toward = transform_vectors(inverse, inputs.up - inputs.origin)
        upward = quat.rotate(turn, turned_axis(UP_DIRECTIONS))
        turn = quat.multiply(_roll(quat.rotate(turn, forward), upward, toward, influence), turn)

    in_parent = inputs.flag("scale_with_parent")
    reach = np.where(in_parent, local_distance, distance) / inputs.number("resting_length")
    length, width = length_and_width(reach, inputs)
    along = length
    if not (unparented or in_parent.all()):
        # An unevenly scaled parent changes the axis's world size as it turns. Take that back out.
        skew = quat.norm(transform_vectors(to_world, forward)) / quat.norm(
            transform_vectors(to_world, quat.rotate(turn, forward))
        )
        along = np.where(in_parent, length, length * skew)
    across, flat = width[:, None], inputs.flag("flat")
    if flat.any():
        across = np.where(_FLAT_WIDTH[axis] | ~flat[:, None], across, 1.0)
    factor = np.where(_ALONG[axis], along[:, None], across)
    extended = inputs.number("extended")[:, None]
    if (extended != 1.0).any():
        factor = factor * np.where(_ALONG[axis], extended, np.minimum(extended / LAST_STRETCH, 1.0))
    scale = np.copysign(np.maximum(np.abs(factor), SCALE_FLOOR), factor) * inputs.delta_scale

    turned = quat.multiply(turn, inputs.delta_rotation) if (inputs.delta_rotation != quat.IDENTITY).any() else turn
    valid = allowed(inputs) & (quat.dot(scale, scale) + quat.dot(turned, turned) + distance < TOO_LARGE**2)
    still = np.zeros((len(inputs), 1, 3))
    joints = Joints(still, turned[:, None], scale[:, None])
    return Pose(joints, still, distance, reach, length, width, still[:, 0, 0], aimed & valid, valid)


def _swing(start: Floats, end: Floats) -> Floats:
    """Return the shortest-arc rotations between unit vectors. Where they are opposite, w is below `OPPOSITE`."""
    turn = np.empty((len(start), 4))
    halfway = start + end
    turn[:, 0] = quat.dot(halfway, halfway) / 2.0
    turn[:, 1:] = quat.cross(start, end)
    return quat.normalize(turn)


def _turn_on_ground(
    forward: Floats, offset: Floats, to_world: Floats, inverse: Floats, handedness: Floats, influence: Floats
) -> tuple[Floats, Flags]:
    heading = quat.normalize(transform_vectors(to_world, forward))
    yaw = influence * np.arctan2(quat.cross(heading, offset)[:, 2], quat.dot(heading[:, :2], offset[:, :2]))
    wanted = quat.normalize(transform_vectors(inverse, quat.rotate(quat.from_axis_angle(_EYE[2], yaw), heading)))
    turn = quat.from_axis_angle(quat.normalize(inverse[:, :, 2]), yaw * handedness)
    # The second swing is nothing unless the parent is scaled unevenly.
    turn = quat.multiply(_swing(quat.rotate(turn, forward), wanted), turn)
    return turn, (quat.norm(offset[:, :2]) > NO_DIRECTION) & (quat.norm(heading[:, :2]) > NO_DIRECTION)


def _roll(forward: Floats, upward: Floats, toward: Floats, influence: Floats) -> Floats:
    """Return the rolls about `forward` that point `upward` as near to `toward` as possible."""
    sine, cosine = quat.dot(quat.cross(upward, toward), forward), quat.dot(upward, toward)
    return quat.from_axis_angle(
        forward, np.where(np.hypot(sine, cosine) > NO_DIRECTION, influence * np.arctan2(sine, cosine), 0)
    )
