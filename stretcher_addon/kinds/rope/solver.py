"""Posing a rope's joints, for many ropes or many times at once.

At rest a rope lies along its armature's Y axis. Joint i lies i segments along, and points along Y.
"""

from typing import NamedTuple

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Floats
from ...core.inputs import Inputs
from ...core.pose import Joints, Pose
from ...core.stretch import LAST_STRETCH, SCALE_FLOOR, TOO_LARGE, allowed, length_and_width
from ...core.transforms import invert
from .catenary import eased
from .gravity import Gravity
from .layout import PLAIN, Layout
from .orientation import in_armature, shortest_swing, swing_along_route, swing_from_down
from .route import HELD, freedom_of, held_ends, weighted_routes

MAX_SEGMENTS = 256
_LEAST_EXTENDED = 1e-6
_START = 1e-3
"""The share of the rope over which the direction in which it leaves its anchor is measured."""
_DOWN = np.array([0.0, 0.0, -1.0])
_HOLSTER = 0.5
"""Below this Extended, the tip turns to point the way that its anchor does."""
_SOFT = 0.15
"""A segment whose ends are pulled apart may fall short of the next joint by up to this share."""
_FOLDED = 0.8
"""A segment whose ends are nearer than this share of its length lies across a fold."""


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
def solve(inputs: Inputs, layout: Layout = PLAIN) -> Pose:
    """Pose ropes that have the same number of segments. `inputs.to_world` is the armature's own matrix."""
    sizes, gravity = RopeSizes(inputs), Gravity.of(inputs)
    motion = layout.motion_in(inputs) if layout.simulated else None
    shape = still_shape(inputs, layout, sizes, gravity, sag=motion is None or not (motion[0] == 1.0).all())
    if motion:
        shape = shape._replace(points=_simulated(inputs, shape, *motion[:2]))
    reach = np.maximum(shape.distance / shape.out, 1.0)
    length, width = length_and_width(reach, inputs)
    if layout.handles:
        shape = shape._replace(points=shape.points + _pushes(layout.handles_in(inputs), shape.shares))
    heads = np.linspace(0.0, inputs.number("rope_length"), shape.shares.shape[1], axis=1)[..., None] * (0.0, 1.0, 0.0)
    swing, axes = (
        _simulated_swings(inputs, layout, gravity, shape, motion)
        if motion
        else (_swings(inputs, layout, gravity, shape), gravity.axes)
    )
    joints = _joints(inputs, layout, shape, heads, (axes, swing), _scales(inputs, layout, sizes, shape, length, width))
    valid = allowed(inputs) & (sizes.volume * TOO_LARGE > 1.0)
    valid &= shape.distance + length + np.abs(width) + np.abs(shape.points).sum(axis=(1, 2)) < TOO_LARGE
    slack = np.maximum(shape.out - shape.distance, 0.0) * inputs.number("extended")
    return Pose(joints, heads, shape.distance, reach, length, width, slack, valid, valid)


class Shape(NamedTuple):
    """Where ropes' joints are, relative to their origins."""

    points: Floats
    shares: Floats
    """How far along the part that is out each joint is, from 0 to 1. Those in the reel are at 0."""
    start: Floats
    """The direction in which each leaves its anchor."""
    arc: Floats
    distance: Floats
    """The length of the route, pulled taut."""
    out: Floats
    """How much rope is out, before Extended."""
    taut: Floats
    """The same joints on the route with no sag, and last the point that gives `start`."""


def still_shape(inputs: Inputs, layout: Layout, sizes: RopeSizes, gravity: Gravity, *, sag: bool = True) -> Shape:
    """Without `sag`, only the ends and the lengths need be right."""
    count, extended = int(inputs.number("segments")[0]), np.maximum(inputs.number("extended"), _LEAST_EXTENDED)
    is_plain = not layout.guides and inputs.flag("hold_start").all() and inputs.flag("hold_end").all()
    routes = [] if is_plain else weighted_routes(inputs, layout, gravity)
    end = inputs.target - inputs.origin
    distance = quat.norm(end) if is_plain else np.zeros(len(inputs))
    for rows, weights, route in routes:
        distance[rows] += weights * route.length
    out = sizes.out(distance)
    # Joints keep their spacing, counted from the target. Reeling in collapses the others into the anchor.
    shares = np.full((len(inputs), count + 2), _START)
    reeled = np.maximum(sizes.whole / (out * extended), 1.0)
    np.maximum(1.0 - reeled[:, None] * (np.arange(count, -1.0, -1.0) / count), 0.0, out=shares[:, :-1])
    if is_plain:
        end, arc = end * extended[:, None], eased(distance, out) * extended
        points = gravity.drape(end, arc, shares * arc[:, None]) if sag else shares[..., None] * end[:, None]
        points[:, 0], points[:, -2] = 0.0, end
        taut = points
    else:
        (points, taut), arc = np.zeros((2, *shares.shape, 3)), np.zeros(len(inputs))
        for rows, weights, route in routes:
            own, own_taut, own_arc = route.shape(out[rows], extended[rows], shares[rows])
            points[rows] += weights[:, None, None] * own
            taut[rows] += weights[:, None, None] * own_taut
            arc[rows] += weights * own_arc
        distance = np.where(freedom_of(inputs) == HELD, distance, np.maximum(distance, out))
    return Shape(points[:, :-1], shares[:, :-1], points[:, -1:] - points[:, :1], arc, distance, out, taut)


def _simulated(inputs: Inputs, shape: Shape, share: Floats, stored: Floats) -> Floats:
    """Blend in the stored joints. Where a held end is not where it was, the difference is spread along the rope."""
    points, held = stored - inputs.origin[:, None], held_ends(inputs)
    misses = (shape.points - points)[:, :: points.shape[1] - 1]
    of_end = np.where(held[:, :1], shape.shares, 1.0) * held[:, 1:]
    points += np.stack([(1.0 - of_end) * held[:, :1], of_end], axis=2) @ misses
    points = np.where(shape.shares[..., None] > 0.0, points, points[:, :1])
    blended: Floats = shape.points + share[:, None, None] * (points - shape.points)
    return blended


def _simulated_swings(
    inputs: Inputs, layout: Layout, gravity: Gravity, shape: Shape, motion: tuple[Floats, Floats, Floats]
) -> tuple[Floats, Floats]:
    """Return the stored swings, turned onto the present segments, with the world's axes. They bring only their roll."""
    share, swing = motion[0], quat.normalize(motion[2])
    heading = quat.rotate(swing, _DOWN)
    forward = quat.normalize(shape.points[:, 1:] - shape.points[:, :-1] + 1e-6 * shape.out[:, None, None] * heading)
    swing = quat.multiply(shortest_swing(heading, forward), swing)
    if not (share == 1.0).all():
        still = quat.multiply(
            quat.from_matrix(gravity.axes.swapaxes(1, 2))[:, None], _swings(inputs, layout, gravity, shape)
        )
        swing = quat.slerp(still, swing, np.broadcast_to(share[:, None], swing.shape[:2]))
    return swing, np.broadcast_to(np.eye(3), gravity.axes.shape)


def _pushes(handles: Floats, shares: Floats) -> Floats:
    """Return how far handles move each joint. Each fades as a squared cosine, and is scaled to reach its own offset."""
    along = np.linspace(0.0, 1.0, shares.shape[1])
    position, falloff = handles[..., 3:4], handles[..., 4:5]
    reel = np.maximum(1.0 - 1.0 / ((1.0 - shares[:, -2]) * (len(along) - 1)), 0.0)[:, None, None]
    widths = np.minimum(falloff, np.where(along < position, position - reel, 1.0 - position))
    weights = np.cos(np.pi / 2.0 * np.minimum(np.abs(along - position) / np.maximum(widths, 1e-30), 1.0)) ** 2
    # Next to the reel it fades as a whole, so that it does not pop as it is reeled in.
    weights *= ((shares > 0.0) & (shares < 1.0))[:, None] * np.clip((along - reel) * (len(along) - 1), 0.0, 1.0)
    at_handle = quat.dot(weights, np.maximum(1.0 - np.abs(along - position) * (len(along) - 1), 0.0))
    weights *= np.clip((position - reel) * (len(along) - 1), 0.0, 1.0) / np.maximum(at_handle, 0.5)[..., None]
    pushes: Floats = weights.swapaxes(1, 2) @ handles[..., :3]
    return pushes


def _scales(inputs: Inputs, layout: Layout, sizes: RopeSizes, shape: Shape, length: Floats, width: Floats) -> Floats:
    """Return each segment's scale in the world."""
    count, out = shape.shares.shape[1] - 1, shape.out * np.maximum(inputs.number("extended"), _LEAST_EXTENDED)
    spread, rest = np.maximum(sizes.whole, out), inputs.number("rope_length")
    filled, scale = np.diff(shape.shares, axis=1) * (count * out / spread)[:, None], np.empty((len(out), count, 3))
    scale[..., 1] = filled * (length * spread / rest)[:, None]
    if layout.guides or layout.handles or layout.simulated:  # These may pull two joints further apart than that.
        chords = quat.norm(np.diff(shape.points, axis=1)) * (count / rest)[:, None]
        scale[..., 1] += _ramp(chords - scale[..., 1], _SOFT * scale[..., 1])
    scale[..., 0] = scale[..., 2] = np.minimum(filled / LAST_STRETCH, 1.0) * (width * sizes.unit)[:, None]
    return scale


def _ramp(values: Floats, width: Floats) -> Floats:
    """Same as clamping at 0, but with a corner that is round over about `width`. Keys follow that better."""
    above = np.maximum(values, 0.0)
    ramp: Floats = above * above / (above + width + 1e-30)
    return ramp


def _swings(inputs: Inputs, layout: Layout, gravity: Gravity, shape: Shape) -> Floats:
    """Return the turns from straight down to each segment, in the hanging axes."""
    points, shares, arc = shape.points, shape.shares, shape.arc[:, None]
    chords, into_hanging = points[:, 1:] - points[:, :-1], gravity.axes.swapaxes(1, 2)
    if (in_reel := shares[:, 1:] < _START).any():
        chords = np.where(in_reel[..., None], shape.start, chords)
    forward = chords @ into_hanging
    guided = np.clip(layout.guides_in(inputs).influences.max(axis=1), 0.0, 1.0) if layout.guides else np.zeros(len(arc))
    folded = (shares[:, 1:] - shares[:, :-1]) * (_FOLDED * arc)
    forward[..., 1] += _ramp(folded - quat.norm(chords), folded * guided[:, None])
    end = ((points[:, -1] - points[:, 0]) / arc)[:, None] @ into_hanging
    if layout.guides:  # The rope no longer keeps to the plane of its ends.
        route = np.where(
            in_reel[..., None], shape.taut[:, -1:] - shape.taut[:, :1], np.diff(shape.taut[:, :-1], axis=1)
        )
        return swing_along_route(quat.normalize(forward), route @ into_hanging, end, guided)
    return swing_from_down(quat.normalize(forward), end)


def _joints(
    inputs: Inputs, layout: Layout, shape: Shape, heads: Floats, swings: tuple[Floats, Floats], scale: Floats
) -> Joints:
    """`swings` has some axes, and the swings in those."""
    inverse = invert(inputs.to_world)[0].swapaxes(1, 2)
    rotation, scale = in_armature(inputs, inverse, *swings, scale, shape.points)
    scale = np.copysign(np.maximum(np.abs(scale), SCALE_FLOOR), scale)
    # The last joint continues the one before it.
    rotation, scale = (np.concatenate([values, values[:, -1:]], axis=1) for values in (rotation, scale))
    if layout.holstered:
        inside = np.clip(1.0 - inputs.number("extended") / _HOLSTER, 0.0, 1.0)
        rotation[:, -1] = quat.slerp(rotation[:, -1], layout.holster_in(inputs), inside * inside * (3.0 - 2.0 * inside))
    return Joints(shape.points @ inverse - heads, rotation, scale)
