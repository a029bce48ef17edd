"""The path of a rope through eyes and round wheels, with one length shared by all its spans."""

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Flags, Floats, Indices
from ...core.inputs import Inputs
from .catenary import eased
from .gravity import Gravity, level
from .layout import Guides, Layout

HELD, FREE_END, FREE_START = range(3)
_UPRIGHT = 0.05
"""An upright span takes slack as if it were this share of its length wide."""
_MOST_WRAP = 1.5 * np.pi
"""Past this, the rope has left the wheel instead."""
_FAR = 1e7


class Route:
    """Some ropes with the same number of guides and the same ends held. Positions are relative to their origins."""

    def __init__(self, end: Floats, guides: Guides, used: Indices, gravity: Gravity, freedom: int) -> None:
        self.guides = used
        """Which of the rope's guides it runs through."""
        self._gravity, self._freedom, guides = gravity, freedom, Guides(*(values[:, used] for values in guides))
        pad = np.zeros((len(end), 1, 3))
        centres = np.concatenate([pad, guides.centres, end[:, None]], axis=1)
        axes = np.concatenate([pad, guides.axes, pad], axis=1)
        radii = np.concatenate([pad[..., 0], guides.radii, pad[..., 0]], axis=1)
        if freedom == FREE_START:
            centres, axes, radii = centres[:, ::-1], -axes[:, ::-1], radii[:, ::-1]
        if freedom != HELD:
            centres[:, -1] = centres[:, -2] + _FAR * gravity.down
        self._centres, self._axes, self._radii = centres, axes, radii
        self._meet, self._leave, self._wraps = _tangents(centres, axes, radii)
        self._chords = self._meet[:, 1:] - self._leave[:, :-1]
        if freedom != HELD:
            self._chords[:, -1] = 0.0
        self.length: Floats = quat.norm(self._chords).sum(axis=1) + self._wraps.sum(axis=1)
        """Pulled taut, without any part that hangs free."""

    def taut_spans(self) -> Floats:
        """Return the two ends of each straight part, shape (N, spans, 2, 3)."""
        return np.stack([self._leave[:, :-1], self._leave[:, :-1] + self._chords], axis=2)

    def shape(self, out: Floats, extended: Floats, shares: Floats) -> tuple[Floats, Floats, Floats]:
        """Return points at shares of the rope that is out, the same with no sag, and the length of their arc.

        The last share is no joint's.
        """
        chords, spans = self._spans(out)
        total = spans.sum(axis=1) + self._wraps.sum(axis=1)
        if chords.shape[1] == 1 and self._freedom == HELD:  # On its way out, it hangs as a smaller copy of itself.
            arc, end = total * extended, chords[:, 0] * extended[:, None]
            return self._gravity.drape(end, arc, shares * arc[:, None]), shares[..., None] * end[:, None], arc
        along = shares * extended[:, None]
        places = (1.0 - along if self._freedom == FREE_START else along) * total[:, None]
        starts = np.cumsum(spans + self._wraps[:, :-1], axis=1) - spans
        places = places[:, None] - starts[..., None]
        base = self._leave[:, :1] + (
            self._round_wheels(places + self._wraps[:, :-1, None]) if self._wraps.any() else 0.0
        )
        points = base + self._along_spans(chords, spans, places)
        taut = base + np.clip(places / np.maximum(spans, 1e-12)[..., None], 0.0, 1.0).swapaxes(1, 2) @ chords
        eyes = np.where(self._radii[:, 1:-1] == 0.0, starts[:, 1:] / total[:, None], np.nan)
        eyes = (1.0 - eyes if self._freedom == FREE_START else eyes) / extended[:, None]
        for index in np.flatnonzero((eyes <= 1.0).any(axis=0)):
            _thread(points[:, :-1], shares[:, :-1], self._centres[:, index + 1], np.fmin(eyes[:, index], 2.0))
        return points, taut, total * extended

    def contact_shares(self, out: Floats) -> Floats:
        """Return how far along the rope it meets and leaves each guide, from 0 to 1, shape (N, guides, 2)."""
        ends = np.cumsum(self._spans(out)[1] + self._wraps[:, :-1], axis=1)
        shares = np.stack([ends[:, :-1], ends[:, :-1] + self._wraps[:, 1:-1]], axis=2) / ends[:, -1:, None]
        return 1.0 - shares[:, ::-1, ::-1] if self._freedom == FREE_START else shares

    def _spans(self, out: Floats) -> tuple[Floats, Floats]:
        """Return each span's chord and length. A free end takes all the slack."""
        chords, gravity = self._chords.copy(), self._gravity
        spans = quat.norm(chords)
        if self._freedom == HELD:
            # While the slack is small, this is what equal tension gives. With more, that would be unstable.
            weights = spans * ((1.0 + _UPRIGHT**2) * spans**2 - quat.dot(chords, gravity.down[:, None]) ** 2) + 1e-30
            spare = eased(self.length, out) - self.length
            return chords, spans + (spare / weights.sum(axis=1))[:, None] * weights
        spans[:, -1] = hanging = np.maximum(out - self.length, 0.0)
        height = np.maximum(self._leave[:, -2, 2] - gravity.floor, 0.0) / np.maximum(-gravity.down[:, 2], 1e-12)
        lying = np.fmax(hanging - height, 0.0)[:, None]
        chords[:, -1] = gravity.down * (hanging[:, None] - lying) + 0.9 * lying * level(gravity.axes[:, 1])
        return chords, spans

    def _along_spans(self, chords: Floats, spans: Floats, places: Floats) -> Floats:
        """Add up how far each span has taken the rope by each place, shape (N, spans, K)."""
        ropes, count = spans.shape
        gravity = self._gravity.subset(np.repeat(np.arange(ropes), count))
        gravity = gravity._replace(floor=gravity.floor - self._leave[:, :-1, 2].ravel())
        arcs = np.maximum(spans, 1e-12).reshape(-1, 1)
        moves = gravity.drape(chords.reshape(-1, 3), arcs[:, 0], np.clip(places.reshape(len(arcs), -1), 0.0, arcs))
        total: Floats = moves.reshape(ropes, count, -1, 3).sum(axis=1)
        return total

    def _round_wheels(self, places: Floats) -> Floats:
        arms = (self._meet - self._centres)[:, :-1]
        angles = np.clip(places, 0.0, self._wraps[:, :-1, None]) / np.maximum(self._radii[:, :-1, None], 1e-30)
        across = quat.cross(self._axes[:, :-1], arms)
        moves: Floats = (np.cos(angles) - 1.0).swapaxes(1, 2) @ arms + np.sin(angles).swapaxes(1, 2) @ across
        return moves


def _tangents(centres: Floats, axes: Floats, radii: Floats) -> tuple[Floats, Floats, Floats]:
    """Return where the taut rope meets and leaves each stop, and the length that it wraps round each."""
    meet, leave, wraps = centres.copy(), centres.copy(), np.zeros_like(radii)
    if not radii.any():
        return meet, leave, wraps
    middle, axis, radius = centres[:, 1:-1], axes[:, 1:-1], radii[:, 1:-1, None]

    def arm(point: Floats, way: float) -> Floats:
        toward = point - middle
        toward -= axis * quat.dot(toward, axis)[..., None]
        distance = np.maximum(quat.norm(toward), 1e-30)[..., None]
        cosine = np.minimum(radius / distance, 1.0)
        found: Floats = (cosine * toward + way * np.sqrt(1.0 - cosine**2) * quat.cross(axis, toward)) / distance
        return found

    # Between two wheels, each tangent depends on the other.
    for _ in range(40 if (radii[:, 1:] * radii[:, :-1]).any() else 1):
        first, last = arm(leave[:, :-2], 1.0), arm(meet[:, 2:], -1.0)
        angles = np.arctan2(quat.dot(quat.cross(first, last), axis), quat.dot(first, last)) % (2.0 * np.pi)
        # A wheel that would leave the rope holds it at one point of its rim, so that nothing pops.
        if (left := angles > _MOST_WRAP).any():
            first[left] = last[left] = quat.normalize(first + last)[left]
        change = np.abs(middle + radius * last - leave[:, 1:-1]) + np.abs(middle + radius * first - meet[:, 1:-1])
        meet[:, 1:-1], leave[:, 1:-1] = middle + radius * first, middle + radius * last
        wraps[:, 1:-1] = np.where(left, 0.0, angles * radius[..., 0])
        if not (change > 1e-9 * radius).any():
            break
    return meet, leave, wraps


def joint_weights(shares: Floats, share: Floats) -> Floats:
    """Return the weights, shape (N, joints), that interpolate linearly between joints at a share of each rope."""
    passed = np.clip((share[:, None] - shares[:, :-1]) / np.maximum(np.diff(shares, axis=1), 1e-30), 0.0, 1.0)
    weights: Floats = -np.diff(passed, axis=1, prepend=1.0, append=0.0)
    return weights


def _thread(points: Floats, shares: Floats, eye: Floats, share: Floats) -> None:
    """Move the two nearest joints so that their segment passes through an eye. Otherwise it would cut the corner."""
    weights = joint_weights(shares, share)
    miss = eye - (weights[:, None] @ points)[:, 0]
    weights *= (shares > 0.0) & (shares < 1.0)
    points += (weights / np.maximum(quat.dot(weights, weights), 0.25)[:, None])[..., None] * miss[:, None]


def held_ends(inputs: Inputs) -> Flags:
    """Return whether each rope's start and end are held, shape (N, 2)."""
    return np.stack([inputs.flag("hold_start"), inputs.flag("hold_end")], axis=1)


def freedom_of(inputs: Inputs) -> Indices:
    """With neither end held, a rope that has a target stays where its ends are."""
    start, end = inputs.flag("hold_start"), inputs.flag("hold_end")
    return np.where(end, FREE_START * ~start, FREE_END * (start | np.isnan(inputs.target[:, 0])))


def weighted_routes(inputs: Inputs, layout: Layout, gravity: Gravity) -> list[tuple[Indices, Floats, Route]]:
    """Return routes with the rows that they are for, and their weights in those. Each row's weights add up to 1.

    A guide with partial influence blends the routes with it and without. Sorted by influence, G such guides need only
    G + 1 routes: with none, with the strongest, with the two strongest, and so on.
    """
    guides, freedom, end = layout.guides_in(inputs), freedom_of(inputs), inputs.target - inputs.origin
    levels = -np.sort(-np.clip(guides.influences, 0.0, 1.0), axis=1)
    levels = np.concatenate([np.ones((len(inputs), 1)), levels, np.zeros((len(inputs), 1))], axis=1)
    rows, steps = np.nonzero(levels[:, :-1] > levels[:, 1:])
    cases = np.column_stack([freedom[rows], guides.influences[rows] > levels[rows, steps + 1, None]])
    found = []
    for case in cases[:1] if (cases == cases[0]).all() else np.unique(cases, axis=0):
        chosen, used = (cases == case).all(axis=1), np.flatnonzero(case[1:])
        own, step = rows[chosen], steps[chosen]
        route = Route(end[own], Guides(*(values[own] for values in guides)), used, gravity.subset(own), case[0])
        found.append((own, levels[own, step] - levels[own, step + 1], route))
    return found
