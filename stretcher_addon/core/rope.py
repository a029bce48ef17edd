"""The pose of a rope's joints. Preview, bake, export and validation all come here, as they do to the solver.

At rest a rope lies along its armature's Y axis. Joint i has no parent, lies i segments along, and points along Y.
"""

from typing import NamedTuple

import numpy as np

from . import quaternions as quat
from .arrays import Floats
from .catenary import eased, hang, lie
from .inputs import Inputs
from .solver import LAST_STRETCH, SCALE_FLOOR, Pose, invert, rope_out, rope_unit

MAX_SEGMENTS = 256
CORNER_SIGNALS = 6
_LEAST_EXTENDED = 1e-6
_START = 1e-3
"""The share of the rope over which the direction in which it leaves its anchor is measured."""
_FOLDED = 0.8
"""A segment whose ends are nearer than this share of its length lies across a fold."""
_STEADY_BAND = 0.25
"""A segment that leans less than this to the side keeps its side axis, so passing under the anchor spins nothing."""
_X, _Y, _Z = np.eye(3)


class Joints(NamedTuple):
    """Pose-bone channels, shape (N, joints, 3 or 4)."""

    location: Floats
    rotation: Floats
    scale: Floats

    def rows(self) -> Floats:
        """Give each rope's channels as one row, in the order that `from_rows` reads."""
        return np.concatenate([values.reshape(len(values), -1) for values in self], axis=1)

    @classmethod
    def from_rows(cls, rows: Floats) -> "Joints":
        count = rows.shape[1] // 10
        return cls(*(part.reshape(len(rows), count, -1) for part in np.split(rows, [3 * count, 7 * count], axis=1)))

    @classmethod
    def at_rest(cls, segments: int) -> "Joints":
        shape = (1, segments + 1)
        return cls(np.zeros((*shape, 3)), np.tile(quat.IDENTITY, (*shape, 1)), np.ones((*shape, 3)))


def solve_joints(inputs: Inputs, pose: Pose) -> Joints:
    """Pose ropes with the same number of segments. For a rope, the inputs' frame is its armature's own."""
    with np.errstate(all="ignore"):
        return _solve_joints(inputs, pose)


def _solve_joints(inputs: Inputs, pose: Pose) -> Joints:
    count, frame, unit = int(inputs.number("segments")[0]), inputs.frame, rope_unit(inputs)
    whole, extended = inputs.number("rope_length"), np.maximum(inputs.number("extended"), _LEAST_EXTENDED)
    end = (inputs.target - inputs.origin) * extended[:, None]
    out = rope_out(inputs, pose.distance) * extended
    arc = eased(pose.distance * extended, out)
    # Joints keep their spacing, counted from the target. Those that do not fit wait at the anchor.
    spacing = np.maximum(whole * unit, out) / count
    shares = np.maximum(1.0 - (spacing / out)[:, None] * np.arange(count, -1, -1), 0.0)
    down = quat.unit(inputs.vector("gravity"))
    axes = _hanging_axes(frame, -down)
    points = _points(inputs, end, down, axes[:, 0], arc, np.append(shares, 0.0 * shares[:, :1] + _START, axis=1))
    points, start = points[:, :-1], points[:, -1:]
    points[:, 0], points[:, -1] = 0.0, end

    parts = shares[:, 1:] - shares[:, :-1]
    chords = np.where((shares[:, 1:] < _START)[..., None], start, points[:, 1:] - points[:, :-1])
    shortfall = np.maximum(_FOLDED * parts * arc[:, None] - quat.norm(chords), 0.0)
    forward = quat.unit(chords + axes[:, None, 1] * shortfall[..., None])
    upward = _upward(forward @ axes.swapaxes(1, 2)) @ axes
    if not np.isnan(inputs.up).all():
        toward = (inputs.up - inputs.origin)[:, None] - points[:, :-1]
        toward = toward - forward * quat.dot(toward, forward)[..., None]
        upward = np.where((quat.norm(toward) > 1e-6)[..., None], quat.unit(toward), upward)

    filled = parts * (out / spacing)[:, None]
    length = filled * (pose.length * spacing * count / whole)[:, None]
    width = np.minimum(filled / LAST_STRETCH, 1.0) * (pose.width * unit)[:, None]

    # Into the armature's space. Under an uneven scale the joints' places are still exact.
    inverse = invert(frame)[0].swapaxes(1, 2)
    y = quat.unit(forward @ inverse)
    x = quat.unit(quat.cross(y, upward @ inverse))
    rows = np.concatenate([x, y, quat.cross(x, y)], axis=2).reshape(-1, count, 3, 3)
    sizes = np.where(_Y != 0.0, length[..., None], width[..., None]) / quat.norm(
        rows.reshape(len(frame), -1, 3) @ frame.swapaxes(1, 2)
    ).reshape(-1, count, 3)
    location = points @ inverse
    location[..., 1] -= (whole / count)[:, None] * np.arange(count + 1)
    with_last = np.minimum(np.arange(count + 1), count - 1)  # The last joint goes on as the one before it.
    rotation = quat.from_matrix(rows.swapaxes(2, 3))[:, with_last]
    return Joints(location, rotation, np.copysign(np.maximum(np.abs(sizes), SCALE_FLOOR), sizes)[:, with_last])


def corner_signals(inputs: Inputs, pose: Pose) -> Floats:
    """Give numbers, shape (N, joints, CORNER_SIGNALS), whose sign changes where a joint's motion has a corner.

    That is where the rope goes taut or starts to pile up on the floor, and where the joint's segment starts to come
    out, has its width, and is all out.
    """
    count, unit = int(inputs.number("segments")[0]), rope_unit(inputs)
    whole, out = unit * inputs.number("rope_length"), rope_out(inputs, pose.distance)
    longest = np.where(inputs.flag("pay_out"), whole, np.inf)
    taut = pose.distance[:, None] / np.stack([unit * inputs.number("resting_length"), longest], axis=1) - 1.0
    extended, floor = inputs.number("extended"), inputs.number("floor") - inputs.origin[:, 2]
    end = (inputs.target - inputs.origin) * extended[:, None]
    spare = eased(pose.distance, out) * extended - quat.norm(end[:, :2]) - np.abs(floor) - np.abs(end[:, 2] - floor)
    shared = np.hstack([taut, np.where(inputs.flag("use_floor"), spare, np.nan)[:, None]])
    reeled = count * out * extended / np.maximum(whole, out * extended)
    filled = reeled[:, None] - np.maximum(np.arange(count - 1, -2, -1), 0)
    signals: Floats = np.concatenate(
        [np.repeat(shared[:, None], count + 1, axis=1), filled[..., None] - (0.0, LAST_STRETCH, 1.0)], axis=2
    )
    return signals


def _points(inputs: Inputs, end: Floats, down: Floats, side: Floats, arc: Floats, shares: Floats) -> Floats:
    places = shares * arc[:, None]
    points = hang(end, down, arc, places)
    rows = np.flatnonzero(inputs.flag("use_floor"))
    if len(rows):
        end, arc, places = end[rows], arc[rows], places[rows]
        floor = (inputs.number("floor") - inputs.origin[:, 2])[rows]
        lying = lie(end, floor, _level(side[rows]), arc, places)
        if (down[rows, :2] != 0.0).any() or (down[rows, 2] > 0.0).any():
            # Under a slanted gravity, the floor moves the rope by as much as it would move one that hung straight.
            straight = hang(end, np.broadcast_to(-_Z, end.shape), arc, places)
            lowest = np.minimum(lying[..., 2], floor[:, None])
            lying = points[rows] + np.maximum(-down[rows, 2], 0.0)[:, None, None] * (lying - straight)
            lying[..., 2] = np.maximum(lying[..., 2], lowest)
        points[rows] = lying
    return points


def _level(side: Floats) -> Floats:
    level = side * (1.0, 1.0, 0.0)
    return np.where((quat.norm(level) > 1e-6)[:, None], quat.unit(level), _X)


def _hanging_axes(frame: Floats, up: Floats) -> Floats:
    """Give the armature's axes as rows, swung the shortest way to stand upright: side, heading and up."""
    heading = quat.unit(frame[:, :, 1])
    own_up = quat.unit(frame[:, :, 2] - heading * quat.dot(frame[:, :, 2], heading)[:, None])
    heading = _swung(heading, own_up, up, heading)
    return np.concatenate([quat.cross(heading, up), heading, up], axis=1).reshape(-1, 3, 3)


def _swung(vector: Floats, start: Floats, end: Floats, otherwise: Floats) -> Floats:
    """Carry a vector that is square to `start` along the shortest turn to `end`."""
    halfway = start + end
    size = quat.dot(halfway, halfway)[..., None]
    return np.where(size > 1e-12, vector - halfway * (2.0 * quat.dot(vector, end)[..., None] / size), otherwise)


def _upward(forward: Floats) -> Floats:
    """Give each segment's Z axis from its Y axis, in the hanging axes.

    No rule can be smooth for every direction. This one swings from straight down, which never twists a rope that
    hangs in one plane, and treats a slight lean to the side as none. It turns quickly only in a segment that points
    steeply up and to the side.
    """
    upright = forward.copy()
    upright[..., 0] -= np.minimum(np.maximum(forward[..., 0], -_STEADY_BAND), _STEADY_BAND)
    upright = quat.unit(upright)
    side = _swung(_swung(_X, -_Z, upright, _X), upright, forward, _X)
    return quat.cross(side, forward)
