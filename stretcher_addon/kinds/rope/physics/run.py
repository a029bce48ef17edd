"""Simulating a batch of ropes from a settled start to their last frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Flags, Floats
from ....core.steps import Steps, as_part, scale_progress
from .contacts import Collider, Contacts, Probe, between_joints, floor_contacts
from .forcing import EARTH, Shot
from .stepper import Forcing, Stepper

RATE = 240.0
"""Steps in a second, whatever the frame rate."""
_CHUNK = 150_000
"""The steps times joints whose forcing is worked out at once."""
_LEAST_CYCLES, _LOOP_SECONDS, _SAME_CYCLE = 4, 12.0, 2e-3
"""A loop is run for both of the first, unless a cycle repeats the one before to the third, a share of the length."""
_SETTLE_RATE, _SETTLE_DAMPING, _PAY_OUT_STEPS, _MOST_SETTLE_STEPS = 60.0, 6.0, 60, 480
_AT_REST = 2e-5
"""A speed, in rope lengths a second."""
_ARCHES = (0.0, 0.1, 0.25, 0.5, 1.0)
"""The heights, as shares of its length, from which a rope may be dropped onto its colliders."""


@dataclass
class Worst:
    """The largest value for each rope, and its frame."""

    values: Floats
    frames: Floats

    def note(self, values: Floats, frame: float) -> None:
        if (worse := values > self.values).any():
            self.values[worse], self.frames[worse] = values[worse], frame


class Run:
    """Ropes with the same frames, number of segments and colliders, whose frames begin at `first` of those."""

    def __init__(
        self, shots: Sequence[Shot], colliders: Sequence[Collider], frame_seconds: float, first: int = 0
    ) -> None:
        self._shots, self._colliders, self._frame_seconds, self._first = shots, colliders, frame_seconds, first
        self._last, self._radii = len(shots[0].inputs) - 1, np.array([shot.radius for shot in shots])
        self._earth = EARTH / shots[0].unit
        self.stretch, self.depth = (Worst(*np.zeros((2, len(shots)))) for _ in range(2))
        ends = self._forcing(np.arange(self._last + 1.0))
        self._held = ends.held.any(axis=0)
        self._travel = ends.still[-1, :, 0] - ends.still[0, :, 0]
        self.end_depths = [self._end_depths(collider, ends) for collider in colliders]
        """For each collider, how far each held end is from being clear of it, shape (frames, R, 2)."""

    def _forcing(self, frames: Floats, *, sag: bool = False) -> Forcing:
        """Return it with the times as a first axis."""
        own = [shot.forcing(frames, sag=sag) for shot in self._shots]
        return Forcing._make(np.stack(values, axis=1) for values in zip(*own, strict=True))

    def _end_depths(self, collider: Collider, forcing: Forcing) -> Floats:
        found = [collider.depths(ends.reshape(-1, 3), self._first + frame) for frame, ends in enumerate(forcing.ends)]
        depths: Floats = np.maximum(self._radii[:, None] + np.reshape(found, forcing.held.shape), 0.0) * forcing.held
        return depths

    def samples(self, per_frame: int, *, loop: bool) -> Steps[Floats]:
        """Return the joints at even times, shape (times, R, J, 3)."""
        stepper = yield from scale_progress(self._settled(), 0.0, 0.05)
        wanted = math.ceil(_LOOP_SECONDS / (max(self._last, 1) * self._frame_seconds))
        cycles, count = list[Floats](), max(wanted, _LEAST_CYCLES) if loop else 1
        for cycle in range(count):
            steps = scale_progress(as_part(self._play(stepper, per_frame), cycle, count), 0.05, 1.0)
            cycles = [*cycles[-1:], (yield from steps)]
            stepper.shift(-self._travel)
            if cycle and np.abs(cycles[1] - cycles[0]).max() < _SAME_CYCLE * min(shot.length for shot in self._shots):
                break
        return _closed(cycles[0], cycles[1], self._held) if loop else cycles[0]

    def _play(self, stepper: Stepper, per_frame: int) -> Steps[Floats]:
        count = math.ceil(self._last * self._frame_seconds * RATE - 1e-6)
        frames, seconds = np.linspace(0.0, self._last, count + 1), self._last * self._frame_seconds / max(count, 1)
        samples, filled = np.empty((self._last * per_frame + 1, *stepper.points.shape)), 1
        samples[0], size = stepper.points, max(3 * _CHUNK // stepper.points.size, 32)
        for start in range(0, count, size):
            times = frames[start : start + size + 1].tolist()
            forcing = self._forcing(np.array(times[1:]))
            may_touch = self._colliders or not (np.isnan(forcing.floor).all() and np.isnan(forcing.guided).all())
            for (before, after), now in zip(
                pairwise(times), map(Forcing._make, zip(*forcing, strict=True)), strict=True
            ):
                old = stepper.points
                stepper.advance(
                    seconds, now, self._contacts(stepper, now, seconds, before, after) if may_touch else None
                )
                while filled <= after * per_frame + 1e-6:
                    samples[filled] = old + (filled / per_frame - before) / (after - before) * (stepper.points - old)
                    filled += 1
                    length = quat.norm(np.diff(stepper.points, axis=1)).sum(axis=1)
                    self.stretch.note(length / np.maximum(now.rests.sum(axis=1), now.link[:, 0]) - 1.0, after)
                    yield after / self._last
        return samples

    def _contacts(self, stepper: Stepper, now: Forcing, seconds: float, before: float, after: float) -> Contacts | None:
        points, count = stepper.points, stepper.points.shape[1]
        speed = float(np.abs(stepper.velocity).max()) + self._earth * seconds
        margin = 3.0 * seconds * speed + 0.25 * float(now.link.max())
        probe = Probe(points, self._radii, margin, self._first + before, self._first + after)
        found = [_guide_contacts(now)] if not np.isnan(now.guided).all() else []
        if not np.isnan(now.floor).all():
            under = np.fmax(now.floor[:, None] - now.ends[..., 2], 0.0)
            found.append(_clear_of_ends(floor_contacts(probe, now.floor), now, under))
        for collider, depths in zip(self._colliders, self.end_depths, strict=True):
            inside = depths[int(before) : int(before) + 2].max(axis=0)
            found.append(contacts := _clear_of_ends(collider.contacts(probe), now, inside))
            deepest = np.zeros(len(points))
            np.maximum.at(deepest, contacts.joint // count, -contacts.gap)
            self.depth.note(deepest, before)
        found = [contacts for contacts in found if len(contacts.joint)]
        return Contacts.joined(found) if found else None

    def _settled(self) -> Steps[Stepper]:
        """Let the ropes come to rest on the first frame, under heavy damping."""
        now = Forcing._make(values[0] for values in self._forcing(np.zeros(1), sag=True))
        points = np.array([self._first_shape(now, rope) for rope in range(len(self._shots))])
        lengths, now = quat.norm(np.diff(points, axis=1)), now._replace(drag=now.drag + _SETTLE_DAMPING * now.mass)
        stepper, seconds = Stepper(points, self._radii, now._replace(rests=lengths)), 1.0 / _SETTLE_RATE
        paying = _PAY_OUT_STEPS if self._colliders else 1
        for step in range(1, _MOST_SETTLE_STEPS):
            share = min(step / paying, 1.0)
            rests = now.rests * share + lengths * (1.0 - share)
            stepper.advance(seconds, now._replace(rests=rests), self._contacts(stepper, now, seconds, 0.0, 0.0))
            if step > paying + 10 and (quat.norm(stepper.velocity) < _AT_REST * now.link * lengths.shape[1]).all():
                break
            yield step / _MOST_SETTLE_STEPS
        stepper.stop(now)
        self.depth.values[:] = 0.0
        return stepper

    def _first_shape(self, now: Forcing, rope: int) -> Floats:
        """The still shape may be on the wrong side of a collider. So among those, a rope is paid out from its ends."""
        still, held, rests = now.still[rope], now.held[rope], now.rests[rope]
        if not (self._colliders and held.any() and np.isnan(now.guided[rope]).all()):
            return cast(Floats, still)
        if not held.all():
            return cast(Floats, 0.02 * still + 0.98 * now.ends[rope, int(held[1])])
        shares = np.concatenate([[0.0], np.cumsum(rests)]) / max(rests.sum(), 1e-30)
        inside = 2.0 * np.max([depths[0, rope] for depths in self.end_depths], axis=0) / max(rests.sum(), 1e-30)
        fine = np.linspace(min(inside[0] + 0.02, 0.5), max(0.98 - inside[1], 0.5), 1000)

        def arch(at: Floats, height: float) -> Floats:
            line = still[0] + np.outer(at, still[-1] - still[0])
            return cast(Floats, line + np.outer(4.0 * at * (1.0 - at), (0.0, 0.0, height * rests.sum())))

        def is_clear(height: float) -> bool:
            return all(
                item.distances(arch(fine, height), self._first).min() > self._radii[rope] / 2.0
                for item in self._colliders
            )

        return arch(shares, next(filter(is_clear, _ARCHES), 0.0))


def cross_fade(earlier: Floats, later: Floats) -> Floats:
    """Blend two successive cycles into one with no seam: the later one starts where the earlier one ends."""
    shares = np.linspace(0.0, 1.0, len(later)).reshape(-1, *[1] * (later.ndim - 1))
    blended: Floats = later + shares * shares * (3.0 - 2.0 * shares) * (earlier - later)
    return blended


def _closed(earlier: Floats, later: Floats, held: Flags) -> Floats:
    """Cross-fade joints. That cuts corners, so the segments then get their lengths back, and held ends their places."""
    points, chords = cross_fade(earlier, later), [np.diff(cycle, axis=2) for cycle in (earlier, later)]
    lengths = cross_fade(*map(quat.norm, chords))
    growth = quat.normalize(cross_fade(*chords)) * lengths[..., None] - cross_fade(*chords)
    moves = np.pad(np.cumsum(growth, axis=2), ((0, 0), (0, 0), (1, 0), (0, 0)))
    of_end = np.where(held[:, :1], np.linspace(0.0, 1.0, points.shape[2]), 1.0) * held[:, 1:]
    closed: Floats = points + moves - of_end[..., None] * moves[:, :, -1:]
    return closed


def _guide_contacts(now: Forcing) -> Contacts:
    ropes, segments, _ = places = np.nonzero(~np.isnan(now.guided))
    joints, along = ropes * now.still.shape[1] + segments, now.guided[places]
    points = between_joints(now.still.reshape(-1, 3), joints, along)
    return Contacts(joints, along, np.zeros_like(points), points, np.zeros(len(joints)))


def _clear_of_ends(contacts: Contacts, now: Forcing, depths: Floats) -> Contacts:
    """Drop the contacts near a held end. One that is inside a collider, as in a hand, could never get out."""
    rests = np.pad(now.rests, ((0, 0), (0, 1)))
    gone, ropes = np.cumsum(rests, axis=1), contacts.joint // rests.shape[1]
    from_start = gone.ravel()[contacts.joint] - (1.0 - contacts.along) * rests.ravel()[contacts.joint]
    skipped = np.where(now.held, 2.0 * depths + 1e-3 * now.link, -1.0)[ropes]
    return contacts.subset((from_start > skipped[:, 0]) & (gone[ropes, -1] - from_start > skipped[:, 1]))
