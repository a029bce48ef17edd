"""The pose. Preview, bake, export and validation all come here, for many owners or many times at once."""

from dataclasses import dataclass

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Flags, Floats
from ...core.inputs import SETTINGS_PART, Inputs
from ...core.transforms import apply

SCALE_FLOOR = 1e-4
"""The least size of a scale factor. At exactly 0, children and exporters lose their rotation."""
LAST_STRETCH = 0.125
"""What is drawn in keeps its width until this share of it is left, then thins to nothing."""
NO_DIRECTION = 1e-6
"""A target nearer than this gives nothing to face."""
OPPOSITE = 1e-6
"""A turn whose w is less than this is half a circle, about no certain axis."""
TOO_LARGE = 1e18
"""Blender squares scales in 32-bit floats, and stores an infinite setting as the largest of those."""

_EYE = np.eye(3)
# Each table has a row for each of `inputs.AXES`.
DIRECTIONS = np.concatenate([_EYE, -_EYE])
UP_DIRECTIONS = _EYE[[2, 2, 1, 2, 2, 1]]
_ALONG = DIRECTIONS != 0.0
_FLAT_WIDTH = _EYE[[1, 0, 0, 1, 0, 0]] != 0.0


@dataclass(frozen=True)
class Pose:
    """`rotation` and `scale` take the place of the inputs' lead rotation and lead scale."""

    rotation: Floats
    scale: Floats
    distance: Floats
    reach: Floats
    """The length that would touch the target. Limits and influence make `length` of it."""
    length: Floats
    width: Floats
    aimed: Flags
    """There is a direction to face. Otherwise the rotation should stay as it was."""
    valid: Flags
    """The inputs allow a pose. Otherwise all of it should stay as it was."""

    def subset(self, rows: slice) -> "Pose":
        return Pose(*(values[rows] for values in vars(self).values()))


def solve(inputs: Inputs) -> Pose:
    with np.errstate(all="ignore"):
        rope = inputs.flag("segments")
        if not rope.any():
            return _solve(inputs)
        ropes = RopeSizes(inputs).pose(inputs)
        if rope.all():
            return ropes
        both = zip(vars(ropes).values(), vars(_solve(inputs)).values(), strict=True)
        return Pose(*(np.where(rope, a.T, b.T).T for a, b in both))


def allowed(inputs: Inputs) -> Flags:
    """Tell where the settings themselves are sound."""
    resting = inputs.number("resting_length")
    sound = (resting > 0.0) & (resting < TOO_LARGE) & (np.abs(inputs.number("width_ratio")) < TOO_LARGE)
    sound &= ~np.isnan(inputs.table[:, SETTINGS_PART]).any(axis=1)
    if (rope := inputs.flag("segments")).any():
        sound &= ~rope | (quat.norm(inputs.vector("gravity")) + np.abs(inputs.number("floor")) < TOO_LARGE)
    return sound


def ambiguous_turns(inputs: Inputs, pose: Pose) -> Flags:
    """Flag the frames where no one turn is the right one: there is no direction, or it is straight behind."""
    ambiguous: Flags = ~pose.aimed | (quat.angle_between(pose.rotation, inputs.lead_rotation) > np.pi - 0.01)
    return ambiguous


class RopeSizes:
    """What the pose of ropes needs, other than where their ends are. Lengths are in the world."""

    def __init__(self, inputs: Inputs) -> None:
        with np.errstate(all="ignore"):
            volume = np.abs(np.linalg.det(inputs.frame))
            self.unit: Floats = np.where(inputs.flag("scale_with_parent"), np.cbrt(volume), 1.0)
            """One of a rope's own units."""
            self.resting = self.unit * inputs.number("resting_length")
            self.whole = self.unit * inputs.number("rope_length")
            self._most_paid = self.whole * inputs.flag("pay_out")
            self._sound = allowed(inputs) & (volume * TOO_LARGE > 1.0)

    def out(self, distance: Floats) -> Floats:
        """Give how much of each rope is out."""
        return np.maximum(self.resting, np.minimum(distance, self._most_paid))

    def pose(self, inputs: Inputs) -> Pose:
        """A rope's armature stays as it is. `rope.RopeSolver` makes the joints' pose of this."""
        distance = quat.norm(inputs.target - inputs.origin)
        reach = np.maximum(distance / self.out(distance), 1.0)
        length, width = _length_and_width(reach, inputs)
        valid = self._sound & (distance + length + np.abs(width) < TOO_LARGE)
        return Pose(inputs.lead_rotation, inputs.lead_scale, distance, reach, length, width, valid, valid)


def _solve(inputs: Inputs) -> Pose:
    axis, frame = inputs.axis, inputs.frame
    mirror = np.copysign(1.0, inputs.scale)
    unturned = not inputs.rotation[:, 1:].any()

    def turned_axis(directions: Floats) -> Floats:
        own: Floats = directions[axis] * mirror
        return own if unturned else quat.rotate(inputs.rotation, own)

    forward = turned_axis(DIRECTIONS)
    offset = inputs.target - inputs.origin
    distance = quat.norm(offset)
    unparented = bool((frame == _EYE).all())
    inverse, handedness = (frame, np.ones(len(frame))) if unparented else invert(frame)
    local = offset if unparented else apply(inverse, offset)
    local_distance = distance if unparented else quat.norm(local)

    influence = inputs.number("influence")
    turn = _swing(forward, local / np.maximum(local_distance, 1e-30)[:, None])
    behind = turn[:, 0] < OPPOSITE
    if behind.any():
        turn[behind] = quat.about(turned_axis(UP_DIRECTIONS), np.full(len(inputs), np.pi))[behind]
    if (influence != 1.0).any():
        turn = quat.slerp(quat.IDENTITY, turn, influence)
    aimed = distance > NO_DIRECTION

    ground = inputs.is_choice("facing", "GROUND")
    if ground.any():
        level, has_heading = _turn_on_ground(forward, offset, frame, inverse, handedness, influence)
        turn = np.where(ground[:, None], level, turn)
        aimed = np.where(ground, has_heading, aimed)
    if not np.isnan(inputs.up).all():
        toward = apply(inverse, inputs.up - inputs.origin)
        upward = quat.rotate(turn, turned_axis(UP_DIRECTIONS))
        turn = quat.multiply(_roll(quat.rotate(turn, forward), upward, toward, influence), turn)

    in_parent = inputs.flag("scale_with_parent")
    reach = np.where(in_parent, local_distance, distance) / inputs.number("resting_length")
    length, width = _length_and_width(reach, inputs)
    along = length
    if not (unparented or in_parent.all()):
        # An unevenly scaled parent changes the axis's world size as it turns. Take that back out.
        skew = quat.norm(apply(frame, forward)) / quat.norm(apply(frame, quat.rotate(turn, forward)))
        along = np.where(in_parent, length, length * skew)
    across, flat = width[:, None], inputs.flag("flat")
    if flat.any():
        across = np.where(_FLAT_WIDTH[axis] | ~flat[:, None], across, 1.0)
    factor = np.where(_ALONG[axis], along[:, None], across)
    extended = inputs.number("extended")[:, None]
    if (extended != 1.0).any():
        factor = factor * np.where(_ALONG[axis], extended, np.minimum(extended / LAST_STRETCH, 1.0))
    scale = np.copysign(np.maximum(np.abs(factor), SCALE_FLOOR), factor) * inputs.lead_scale

    turned = quat.multiply(turn, inputs.lead_rotation) if (inputs.lead_rotation != quat.IDENTITY).any() else turn
    valid = allowed(inputs) & (quat.dot(scale, scale) + quat.dot(turned, turned) + distance < TOO_LARGE**2)
    return Pose(turned, scale, distance, reach, length, width, aimed & valid, valid)


def _length_and_width(reach: Floats, inputs: Inputs) -> tuple[Floats, Floats]:
    # Influence comes after the limits so that, as with a constraint, none of it means no stretch at all.
    length = np.minimum(np.maximum(reach, inputs.number("min_stretch")), inputs.number("max_stretch"))
    length = 1.0 + inputs.number("influence") * (length - 1.0)
    ratio, volume = inputs.number("width_ratio"), inputs.is_choice("width_mode", "VOLUME")
    width = 1.0 + ratio * (length - 1.0)
    if volume.any():
        power = np.where(inputs.flag("flat"), -ratio, -ratio / 2.0)
        width = np.where(volume, np.maximum(length, SCALE_FLOOR) ** power, width)
    return length, np.minimum(np.maximum(width, inputs.number("min_width")), inputs.number("max_width"))


def invert(matrices: Floats) -> tuple[Floats, Floats]:
    """Give inverses and the signs of determinants. A flattened parent gives NaN, where numpy would raise."""
    columns = np.swapaxes(matrices, 1, 2)
    adjugate = quat.cross(columns[:, [1, 2, 0]], columns[:, [2, 0, 1]])
    determinant = quat.dot(adjugate[:, 0], columns[:, 0])
    return adjugate / determinant[:, None, None], np.sign(determinant)


def _swing(start: Floats, end: Floats) -> Floats:
    """Give the shortest turns between unit vectors. Where they are opposite, w is below `OPPOSITE`."""
    turn = np.empty((len(start), 4))
    halfway = start + end
    turn[:, 0] = quat.dot(halfway, halfway) / 2.0
    turn[:, 1:] = quat.cross(start, end)
    return quat.unit(turn)


def _turn_on_ground(
    forward: Floats, offset: Floats, frame: Floats, inverse: Floats, handedness: Floats, influence: Floats
) -> tuple[Floats, Flags]:
    heading = quat.unit(apply(frame, forward))
    yaw = influence * np.arctan2(quat.cross(heading, offset)[:, 2], quat.dot(heading[:, :2], offset[:, :2]))
    wanted = quat.unit(apply(inverse, quat.rotate(quat.about(_EYE[2], yaw), heading)))
    turn = quat.about(quat.unit(inverse[:, :, 2]), yaw * handedness)
    # The second swing is nothing unless the parent is scaled unevenly.
    turn = quat.multiply(_swing(quat.rotate(turn, forward), wanted), turn)
    return turn, (quat.norm(offset[:, :2]) > NO_DIRECTION) & (quat.norm(heading[:, :2]) > NO_DIRECTION)


def _roll(forward: Floats, upward: Floats, toward: Floats, influence: Floats) -> Floats:
    """Give the turns about `forward` that lean `upward` as near to `toward` as it can come."""
    sine, cosine = quat.dot(quat.cross(upward, toward), forward), quat.dot(upward, toward)
    return quat.about(forward, np.where(np.hypot(sine, cosine) > NO_DIRECTION, influence * np.arctan2(sine, cosine), 0))
