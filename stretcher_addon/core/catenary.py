"""The curve of a hanging rope. Each function takes N ropes, and K places along each."""

import numpy as np

from . import quaternions as quat
from .arrays import Floats

EASE = 0.05
"""Below this share of slack, the sag is eased in. It grows with the root of the slack, so it would pop."""
_THIN = 1e-9
_UP = np.array([0.0, 0.0, 1.0])


def eased(distance: Floats, length: Floats) -> Floats:
    """Give the arc along which a rope of this length is drawn. It is never under the distance, and within 1%."""
    slack = np.maximum(1.0 - distance / length, 0.0)
    slack = np.where(slack < EASE, slack * slack * (2.0 * EASE - slack) / EASE**2, slack)
    arc: Floats = distance + slack * length
    return arc


def hang(end: Floats, down: Floats, arc: Floats, places: Floats) -> Floats:
    """Give points, shape (N, K, 3), on catenaries from the origin to `end`. `places` are lengths along the arc."""
    distance = quat.norm(end)
    line = end[:, None] * (places / np.maximum(arc, 1e-300)[:, None])[..., None]
    slack = arc > distance * (1.0 + 1e-12)
    if not slack.any():
        return line
    rise = -quat.dot(end, down)
    level = end + down * rise[:, None]
    span = np.maximum(quat.norm(level), _THIN * arc)
    # With z = span / 2a, sinh(z) / z is this ratio.
    ratio = np.maximum(np.sqrt(np.maximum(arc * arc - rise * rise, 0.0)) / span, 1.0 + 1e-13)
    z = np.where(ratio < 3.0, np.sqrt(6.0 * (ratio - 1.0)), np.log(2.0 * ratio * np.log(2.0 * ratio)))
    for _ in range(4):
        step = np.log(np.sinh(z) / (z * ratio)) / (1.0 / np.tanh(z) - 1.0 / z)
        z = np.where(z > 1e-3, z - step, z)
    a = (span / (2.0 * z))[:, None]
    start = ((rise / np.tanh(z) - arc) / 2.0)[:, None]  # The arc from the lowest point to the origin.
    across = (np.arcsinh((start + places) / a) - np.arcsinh(start / a)) / (2.0 * z[:, None])
    upward = places * (2.0 * start + places) / (np.hypot(a, start + places) + np.hypot(a, start))
    curve = level[:, None] * across[..., None] - down[:, None] * upward[..., None]
    return np.where(slack[:, None, None], curve, line)


def lie(end: Floats, floor: Floats, side: Floats, arc: Floats, places: Floats) -> Floats:
    """Do what `hang` does straight down, over a floor at a height from the origin.

    Each end hangs to the floor in half a catenary. What is left over after a straight line between them lies in a
    bow toward `side`. An end under the floor is reached straight down, as far as there is slack for that.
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


def _lie_above(end: Floats, floor: Floats, side: Floats, arc: Floats, places: Floats) -> Floats:
    level = end * (1.0, 1.0, 0.0)
    span = quat.norm(level)
    heights = np.maximum(np.stack([-floor, end[:, 2] - floor], axis=1), 1e-12 * arc[:, None])
    # Newton's method for the `a` at which the two halves take up all the slack. From below it never overshoots.
    least = _THIN * arc[:, None]
    a = least
    for _ in range(40):
        lengths = np.sqrt(heights * (heights + 2.0 * a))
        runs = a * np.arcsinh(lengths / a)
        excess = (lengths - runs).sum(axis=1) - (arc - span)
        flat = span - runs.sum(axis=1)
        going = (excess > 1e-10 * arc) & (flat >= 0.0)
        if not going.any():
            break
        slope = np.maximum((runs / a - 2.0 * heights / lengths).sum(axis=1), 1e-30)
        a = np.where(going[:, None], a + (excess / slope)[:, None], a)
    touches = (flat >= 0.0) | ((a == least)[:, 0] & (excess <= 0.0))

    heading = quat.unit(level)
    middle = np.maximum(arc - lengths.sum(axis=1), 1e-300)
    flat = np.maximum(flat, 0.0)
    bow = eased(flat, middle)
    along = np.clip(places - lengths[:, :1], 0.0, middle[:, None]) * (bow / middle)[:, None]
    before = np.maximum(lengths[:, :1] - places, 0.0)
    after = np.maximum(places - (arc - lengths[:, 1])[:, None], 0.0)
    run = runs[:, :1] + a * (np.arcsinh(after / a) - np.arcsinh(before / a))
    points: Floats = hang(heading * flat[:, None], side, bow, along) + heading[:, None] * run[..., None]
    points[..., 2] = floor[:, None] + np.hypot(a, before + after) - a
    if touches.all():
        return points
    return np.where(touches[:, None, None], points, hang(end, np.broadcast_to(-_UP, end.shape), arc, places))
