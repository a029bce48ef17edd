"""Posing a rope's joints, for many ropes or many times at once.

At rest a rope lies along its armature's Y axis. Joint i lies i segments along, and points along Y.
"""

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Floats
from ...core.inputs import Inputs
from ...core.pose import Joints, Pose
from ...core.stretch import LAST_STRETCH, NO_DIRECTION, SCALE_FLOOR, TOO_LARGE, allowed, length_and_width
from ...core.transforms import invert
from .catenary import eased, floor_spare, hang, lie

MAX_SEGMENTS = 256
_LEAST_EXTENDED = 1e-6
_START = 1e-3
"""The share of the rope over which the direction in which it leaves its anchor is measured."""
_FOLDED = 0.8
"""A segment whose ends are nearer than this share of its length lies across a fold."""
_STEADY_BAND, _STEADY_LEAN, _PULL = 0.06, 0.25, 8.0
"""See `_swing_from_down`."""
_OPPOSITE = 5e-13
_EVEN = 1e-5
"""An armature whose axes differ in size, or lean, by less than this has an even scale."""
_X, _Y, _Z = _EYE = np.eye(3)
_POINTING_DOWN = quat.from_axis_angle(_X, np.array(-np.pi / 2.0))
_BETWEEN = quat.multiply(quat.multiply(np.eye(4)[:, None], np.eye(4)), _POINTING_DOWN).reshape(4, 16)
"""A turn times this is a matrix. That makes a swing from straight down into a joint's rotation, and then turns it."""


def joint_names(segments: int) -> list[str]:
    """The last keeps its name when the number of segments changes."""
    return [*(f"Joint {index:03}" for index in range(segments)), "Tip"]


class RopeSizes:
    """The lengths of ropes, in the world."""

    def __init__(self, inputs: Inputs) -> None:
        self.volume = np.abs(np.linalg.det(inputs.to_world))
        self.unit: Floats = np.where(inputs.flag("scale_with_parent"), np.cbrt(self.volume), 1.0)
        """One of a rope's own units."""
        self.resting = self.unit * inputs.number("resting_length")
        self.whole = self.unit * inputs.number("rope_length")
        self._most_paid = self.whole * inputs.flag("pay_out")

    def out(self, distance: Floats) -> Floats:
        """Return how much of each rope is out."""
        return np.maximum(self.resting, np.minimum(distance, self._most_paid))


@np.errstate(all="ignore")
def solve(inputs: Inputs) -> Pose:
    """Pose ropes that have the same number of segments. `inputs.to_world` is the armature's own matrix."""
    return _RopeSolver(inputs).pose()


class _RopeSolver:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs, self.sizes = inputs, RopeSizes(inputs)
        self._count = count = int(inputs.number("segments")[0])
        self._extended = np.maximum(inputs.number("extended"), _LEAST_EXTENDED)
        self._floored = np.flatnonzero(inputs.flag("use_floor"))
        self._to_target = np.arange(count, -1.0, -1.0) / count
        self._at_rest = inputs.number("rope_length")[:, None] * self._to_target[::-1]
        gravity = inputs.vector("gravity")
        # With no gravity, the slack must still go somewhere.
        self._down = np.where((quat.norm(gravity) > NO_DIRECTION)[:, None], quat.normalize(gravity), -_Z)
        self._axes = _hanging_axes(inputs.to_world, -self._down)
        inverse, handedness = invert(inputs.to_world)
        self._inverse = inverse.swapaxes(1, 2)
        self._scale = quat.norm(inputs.to_world[:, 0])
        turn = inputs.to_world.swapaxes(1, 2) @ self._axes.swapaxes(1, 2) / self._scale[:, None, None]
        even = (np.abs(turn @ turn.swapaxes(1, 2) - _EYE) < _EVEN).all() and (handedness > 0.0).all()
        self._turn = (quat.from_matrix(turn) @ _BETWEEN).reshape(-1, 4, 4) if even else None
        """From the hanging axes into the armatures' space, if that only turns and scales evenly."""

    def pose(self) -> Pose:
        inputs = self._inputs
        distance = quat.norm(inputs.target - inputs.origin)
        out = self.sizes.out(distance)
        reach = np.maximum(distance / out, 1.0)
        length, width = length_and_width(reach, inputs)
        valid = (
            allowed(inputs) & (self.sizes.volume * TOO_LARGE > 1.0) & (distance + length + np.abs(width) < TOO_LARGE)
        )
        slack = np.maximum(out - distance, 0.0) * inputs.number("extended")
        joints = self._joints(distance, length, width)
        return Pose(joints, self._at_rest[..., None] * _Y, distance, reach, length, width, slack, valid, valid)

    def _joints(self, distance: Floats, length: Floats, width: Floats) -> Joints:
        inputs, count, sizes = self._inputs, self._count, self.sizes
        end = (inputs.target - inputs.origin) * self._extended[:, None]
        out = sizes.out(distance) * self._extended
        arc = eased(distance * self._extended, out)
        # Joints keep their spacing, counted from the target. Reeling in collapses the others into the anchor.
        spread = np.maximum(sizes.whole, out)
        reeled = (spread / out)[:, None]
        shares = np.full((len(end), count + 2), _START)
        np.maximum(1.0 - reeled * self._to_target, 0.0, out=shares[:, :-1])
        points = self._points(end, arc, shares * arc[:, None])
        points, start = points[:, :-1], points[:, -1:]
        points[:, 0], points[:, -1] = 0.0, end

        parts, chords = shares[:, 1:-1] - shares[:, :-2], points[:, 1:] - points[:, :-1]
        if (waiting := shares[:, 1:-1] < _START).any():
            chords = np.where(waiting[..., None], start, chords)
        into_hanging = self._axes.swapaxes(1, 2)
        forward = chords @ into_hanging
        forward[..., 1] += np.maximum(parts * (_FOLDED * arc)[:, None] - quat.norm(chords), 0.0)
        swing = _swing_from_down(quat.normalize(forward), (end / arc[:, None])[:, None] @ into_hanging)

        filled, scale = parts * (count / reeled), np.empty((len(end), count, 3))
        scale[..., 1] = filled * (length * spread / inputs.number("rope_length"))[:, None]
        scale[..., 0] = scale[..., 2] = np.minimum(filled / LAST_STRETCH, 1.0) * (width * sizes.unit)[:, None]
        if self._turn is not None and np.isnan(inputs.up).all():
            rotation, scale = swing @ self._turn, scale / self._scale[:, None, None]
        else:
            rotation, scale = self._by_axes(swing, scale, points)
        location = points @ self._inverse
        location[..., 1] -= self._at_rest
        scale = np.copysign(np.maximum(np.abs(scale), SCALE_FLOOR), scale)
        # The last joint goes on as the one before it.
        return Joints(location, *(np.concatenate([values, values[:, -1:]], axis=1) for values in (rotation, scale)))

    def _by_axes(self, swing: Floats, scale: Floats, points: Floats) -> tuple[Floats, Floats]:
        """Return rotations and scales the long way, which an up target or an uneven or mirrored armature needs."""
        inputs = self._inputs
        world = quat.to_matrix(quat.multiply(swing, _POINTING_DOWN)).swapaxes(2, 3) @ self._axes[:, None]
        forward, toward = world[:, :, 1], (inputs.up - inputs.origin)[:, None] - points[:, :-1]
        toward = toward - forward * quat.dot(toward, forward)[..., None]
        upward = np.where((quat.norm(toward) > 1e-6)[..., None], quat.normalize(toward), world[:, :, 2])
        y = quat.normalize(forward @ self._inverse)
        x = quat.normalize(quat.cross(y, upward @ self._inverse))
        rows = np.stack([x, y, quat.cross(x, y)], axis=2)
        return quat.from_matrix(rows.swapaxes(2, 3)), scale / quat.norm(rows @ inputs.to_world.swapaxes(1, 2)[:, None])

    def _points(self, end: Floats, arc: Floats, places: Floats) -> Floats:
        points, rows = hang(end, self._down, arc, places), self._floored
        if len(rows):
            end, arc, places, down = end[rows], arc[rows], places[rows], self._down[rows]
            floor = (self._inputs.number("floor") - self._inputs.origin[:, 2])[rows]
            lying = lie(end, floor, _level(self._axes[rows, 0]), arc, places)
            if (down[:, :2] != 0.0).any() or (down[:, 2] > 0.0).any():
                # Under a slanted gravity, the floor moves the rope by as much as it would move one that hung straight.
                straight = hang(end, np.broadcast_to(-_Z, end.shape), arc, places)
                lowest = np.minimum(lying[..., 2], floor[:, None])
                lying = points[rows] + np.maximum(-down[:, 2], 0.0)[:, None, None] * (lying - straight)
                lying[..., 2] = np.maximum(lying[..., 2], lowest)
            points[rows] = lying
        return points


@np.errstate(all="ignore")
def corner_signals(inputs: Inputs, pose: Pose) -> Floats:
    """Return numbers, shape (N, joints, 6), whose sign changes where a joint's motion has a corner.

    That is where the rope goes taut or starts to pile up on the floor, and where the joint's segment starts to come
    out, has its width, and is all out.
    """
    count, sizes = int(inputs.number("segments")[0]), RopeSizes(inputs)
    whole, out = sizes.whole, sizes.out(pose.distance)
    longest = np.where(inputs.flag("pay_out"), whole, np.inf)
    taut = pose.distance[:, None] / np.stack([sizes.resting, longest], axis=1) - 1.0
    extended, floor = inputs.number("extended"), inputs.number("floor") - inputs.origin[:, 2]
    end = (inputs.target - inputs.origin) * extended[:, None]
    heights = np.abs(np.stack([floor, end[:, 2] - floor], axis=1))
    spare = floor_spare(quat.norm(end[:, :2]), heights, eased(pose.distance, out) * extended)
    shared = np.hstack([taut, np.where(inputs.flag("use_floor"), spare, np.nan)[:, None]])
    reeled = count * out * extended / np.maximum(whole, out * extended)
    filled = reeled[:, None] - np.maximum(np.arange(count - 1, -2, -1), 0)
    signals: Floats = np.concatenate(
        [np.repeat(shared[:, None], count + 1, axis=1), filled[..., None] - (0.0, LAST_STRETCH, 1.0)], axis=2
    )
    return signals


def _level(side: Floats) -> Floats:
    level = side * (1.0, 1.0, 0.0)
    return np.where((quat.norm(level) > 1e-6)[:, None], quat.normalize(level), _X)


def _hanging_axes(to_world: Floats, up: Floats) -> Floats:
    """Return the armature's axes as rows, swung the shortest way to stand upright: side, heading and up."""
    heading = quat.normalize(to_world[:, :, 1])
    own_up = quat.normalize(to_world[:, :, 2] - heading * quat.dot(to_world[:, :, 2], heading)[:, None])
    halfway = own_up + up
    size = quat.dot(halfway, halfway)
    heading -= halfway * np.where(size > 1e-12, 2.0 * quat.dot(heading, up) / size, 0.0)[:, None]
    return np.concatenate([quat.cross(heading, up), heading, up], axis=1).reshape(-1, 3, 3)


def _swing_from_down(forward: Floats, end: Floats) -> Floats:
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
    first, second = np.zeros((2, *forward.shape[:-1], 4))
    first[..., 0], first[..., 1], first[..., 2] = 1.0 - steady[..., 2], steady[..., 1], -steady[..., 0]
    second[..., 0], second[..., 1:] = 1.0 + quat.dot(steady, forward), quat.cross(steady, forward)
    # Half a circle has no one axis. Straight up is reached round the side axis, and straight back round the upright.
    first[..., 1] += first[..., 0] < _OPPOSITE
    second[..., 3] += second[..., 0] < _OPPOSITE
    return quat.normalize(quat.multiply(second, first))
