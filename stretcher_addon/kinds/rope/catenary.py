"""The curve of a hanging rope. Each function takes N ropes, and K arc lengths along each."""

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Floats

EASE = 0.05
"""Below this share of slack, the sag is eased in. It grows with the root of the slack, so it would pop."""
_THIN = 1e-9
_BEND = 0.03
"""Where a rope has plenty to spare, it meets the floor with a radius of about this share of its length."""
_UP = np.array([0.0, 0.0, 1.0])
# No formula undoes sinh(z) / z. The root of its logarithm is nearly in step with z, so a table does, to 1 in 1e8.
_TURNS = np.sinh(np.linspace(0.0, 4.0, 8192)[1:])
_ROOTS = np.sqrt(np.log(np.sinh(_TURNS) / _TURNS))
_TURNS_BY_ROOT = _TURNS / _ROOTS


def eased(distance: Floats, length: Floats) -> Floats:
    """Return the drawn arc length: at least the distance, and within 1% of the rope's length."""
    spare = np.maximum(length - distance, 0.0)
    share = np.minimum(spare / (EASE * length), 1.0)
    arc: Floats = distance + spare * share * (2.0 - share)
    return arc


def hang(end: Floats, down: Floats, arc: Floats, places: Floats) -> Floats:
    """Return points, shape (N, K, 3), on catenaries from the origin to `end`. `places` are lengths along the arc."""
    ways = np.empty((len(end), 2, 3))
    drop = quat.dot(end, down)[:, None]
    ways[:, 0], ways[:, 1] = end - down * drop, down
    arc, span_squared = np.maximum(arc, 1e-150)[:, None], quat.dot(ways[:, 0], ways[:, 0])[:, None]
    room = arc * arc - drop * drop
    taut = room <= span_squared + 2e-12 * arc * arc
    span = np.maximum(np.sqrt(span_squared), _THIN * arc)
    # With z = span / 2a, sinh(z) / z is the root of the room over the span.
    root = np.sqrt(0.5 * np.log(np.maximum(room / span / span, 1.0 + 2e-13)))
    z = root * np.interp(root, _ROOTS, _TURNS_BY_ROOT)
    a = 0.5 * span / z
    start = -0.5 * (drop / np.tanh(z) + arc)  # The arc from the lowest point to the origin.
    here, shares = start + places, places / arc
    along = np.empty((*places.shape, 2))
    along[..., 0] = np.where(taut, shares, (np.arcsinh(here / a) - np.arcsinh(start / a)) / (z + z))
    along[..., 1] = np.where(taut, shares * drop, places * (start + here) / -(np.hypot(a, here) + np.hypot(a, start)))
    return along @ ways


def lie(end: Floats, floor: Floats, side: Floats, arc: Floats, places: Floats) -> Floats:
    """Same as `hang` with gravity straight down, over a floor whose height is relative to the origin.

    Each end hangs to the floor in half a catenary. If those would have to bend too tightly to take up the slack, the
    whole rope bows toward `side`. An end under the floor is reached straight down, as far as there is slack for that.
    """
    depths = np.maximum(floor[:, None] - np.stack([np.zeros(len(end)), end[:, 2]], axis=1), 0.0)
    spare = np.maximum(arc - quat.norm(end), 0.0)
    lifts = depths * np.minimum(spare / np.maximum(depths.sum(axis=1), 1e-300), 1.0)[:, None]
    rest = arc - lifts.sum(axis=1)
    inner = np.clip(places - lifts[:, :1], 0.0, rest[:, None])
    raised = end + _UP * (lifts[:, 1] - lifts[:, 0])[:, None]
    lowest = np.minimum(floor - lifts[:, 0], np.minimum(raised[:, 2], 0.0))
    points = _lie_above(raised, lowest, side, np.maximum(rest, 1e-300), inner)
    points[..., 2] += np.minimum(places, lifts[:, :1]) - np.maximum(places - (arc - lifts[:, 1])[:, None], 0.0)
    return points


def floor_spare(span: Floats, heights: Floats, arc: Floats) -> Floats:
    """Return a number that is above 0 where a rope on a floor bows to the side. `heights` are of its two ends."""
    lengths, runs = _halves(heights, _usual_radius(heights, arc))
    spare: Floats = arc - span - (lengths - runs).sum(axis=1)
    return spare


def _usual_radius(heights: Floats, arc: Floats) -> Floats:
    """Return the radius at the floor of a rope that bows. It shrinks to nothing where the rope only just reaches."""
    room, usual = np.maximum(arc - heights.sum(axis=1), 0.0) / 4.0, _BEND * arc
    return np.maximum(room * usual / (room + usual), _THIN * arc)[:, None]


def _halves(heights: Floats, a: Floats) -> tuple[Floats, Floats]:
    """Return the lengths of half catenaries that hang this far, and the level distances that they cover."""
    lengths = np.sqrt(heights * (heights + 2.0 * a))
    return lengths, a * np.arcsinh(lengths / a)


def _lie_above(end: Floats, floor: Floats, side: Floats, arc: Floats, places: Floats) -> Floats:
    level = end * (1.0, 1.0, 0.0)
    span = quat.norm(level)
    heights = np.maximum(np.stack([-floor, end[:, 2] - floor], axis=1), 1e-12 * arc[:, None])
    # The halves take the first of what is left over by bending tighter for a while, so the bow starts gently.
    left = floor_spare(span, heights, arc)
    give, left = (left - (arc - span - heights.sum(axis=1))) / 2.0, np.maximum(left, 0.0)
    reach = span + left**3 / np.maximum(left * left + give * give, 1e-300)
    # Newton's method for the `a` at which the two halves take up the rest. From below it never overshoots.
    a = least = _THIN * arc[:, None]
    for _ in range(40):
        lengths, runs = _halves(heights, a)
        excess = (lengths - runs).sum(axis=1) - (arc - reach)
        flat = reach - runs.sum(axis=1)
        going = (excess > 1e-10 * arc) & (flat >= 0.0)
        if not going.any():
            break
        slope = np.maximum((runs / a - 2.0 * heights / lengths).sum(axis=1), 1e-30)
        a = np.where(going[:, None], a + (excess / slope)[:, None], a)
    touches = (flat >= 0.0) | ((a == least)[:, 0] & (excess <= 0.0))

    middle = np.maximum(arc - lengths.sum(axis=1), 0.0)
    before = np.maximum(lengths[:, :1] - places, 0.0)
    after = np.maximum(places - (arc - lengths[:, 1])[:, None], 0.0)
    along = np.clip(places - lengths[:, :1], 0.0, middle[:, None])
    along += runs[:, :1] + a * (np.arcsinh(after / a) - np.arcsinh(before / a))
    seen_from_above = runs.sum(axis=1) + middle
    bow = eased(span, seen_from_above)
    points = hang(level, side, bow, along * (bow / seen_from_above)[:, None])
    points[..., 2] = floor[:, None] + np.hypot(a, before + after) - a
    if touches.all():
        return points
    return np.where(touches[:, None, None], points, hang(end, np.broadcast_to(-_UP, end.shape), arc, places))
