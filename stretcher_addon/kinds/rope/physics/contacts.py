"""Where ropes may touch things during one step.

Each contact is a plane that is found before the step, and carried along with its collider. So nothing tunnels.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, cast

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Flags, Floats, Indices
from .track import Track

_INSIDE = 1e-3
"""A contact nearer than this share of a segment to a joint is left to that joint's own."""


class Contacts(NamedTuple):
    """One row for each. Joints are counted through all the ropes."""

    joint: Indices
    along: Floats
    """The place between that joint and the next, from 0 to 1."""
    normal: Floats
    point: Floats
    """Where the rope's centre line would be after the step, if it touched and stuck."""
    gap: Floats
    """How far from touching it is before the step."""

    def subset(self, rows: Flags) -> "Contacts":
        return Contacts._make(values[rows] for values in self)

    @classmethod
    def joined(cls, parts: Sequence["Contacts"]) -> "Contacts":
        return parts[0] if len(parts) == 1 else cls._make(map(np.concatenate, zip(*parts, strict=True)))


class Probe(NamedTuple):
    """The ropes, as a collider is asked about them."""

    points: Floats
    radii: Floats
    margin: float
    """The furthest that any joint is expected to move."""
    before: float
    after: float
    """The frames at which the step starts and ends."""


class Collider(Protocol):
    name: str

    def contacts(self, probe: Probe) -> Contacts: ...
    def distances(self, points: Floats, frame: float) -> Floats:
        """Return how far points are from the surface. Inside it, that is negative."""

    def depths(self, points: Floats, frame: float) -> Floats:
        """Return how far points would have to go to be outside. Outside, that is negative."""


def floor_contacts(probe: Probe, heights: Floats) -> Contacts:
    """`heights` are of the ropes' centre lines, or NaN."""
    gaps = (probe.points[..., 2] - heights[:, None]).ravel()
    joints = np.flatnonzero(gaps < probe.margin)
    normals = np.tile((0.0, 0.0, 1.0), (len(joints), 1))
    points = probe.points.reshape(-1, 3)[joints] - gaps[joints, None] * normals
    return Contacts(joints, np.zeros(len(joints)), normals, points, gaps[joints])


class Capsules:
    """A character. `ends` has the shape (frames, capsules, 2, 3)."""

    def __init__(self, name: str, ends: Floats, radii: Floats) -> None:
        self.name, self._ends, self._radii = name, Track(ends), radii

    def distances(self, points: Floats, frame: float) -> Floats:
        ends = self._ends.at(frame)
        offsets, axes = points[:, None] - ends[:, 0], ends[:, 1] - ends[:, 0]
        found: Floats = (quat.norm(offsets - _nearest(offsets, axes)[..., None] * axes) - self._radii).min(axis=1)
        return found

    def depths(self, points: Floats, frame: float) -> Floats:
        return -self.distances(points, frame)

    def contacts(self, probe: Probe) -> Contacts:
        before, after = self._ends.at(probe.before), self._ends.at(probe.after)
        margins = probe.margin + quat.norm(after - before).max(axis=1)
        joints, along, capsules = self._candidates(probe, before, margins)
        points = probe.points.reshape(-1, 3)
        offsets = between_joints(points, joints, along) - before[capsules, 0]
        axes = before[capsules, 1] - before[capsules, 0]
        shares = _nearest(offsets, axes)[:, None]
        away = offsets - shares * axes
        distances, reach = quat.norm(away), self._radii[capsules] + probe.radii[joints // probe.points.shape[1]]
        normals = away / np.maximum(distances, 1e-30)[:, None]
        centres = after[capsules, 0] * (1.0 - shares) + after[capsules, 1] * shares
        found = Contacts(joints, along, normals, centres + normals * reach[:, None], distances - reach)
        return found.subset(found.gap < margins[capsules])

    def _candidates(self, probe: Probe, ends: Floats, margins: Floats) -> tuple[Indices, Floats, Indices]:
        """Pair each capsule with the joints near it, and with the nearest place on the segment after each of those."""
        points, axes = probe.points.reshape(-1, 3), ends[:, 1] - ends[:, 0]
        chords = np.diff(probe.points, axis=1, append=probe.points[:, -1:]).reshape(-1, 3)
        reach = quat.norm(axes) / 2.0 + self._radii + margins + probe.radii.max() + quat.norm(chords).max()
        joints, capsules = np.nonzero(quat.norm(points[:, None] - ends.mean(axis=1)) < reach)
        chords, axes, offsets = chords[joints], axes[capsules], ends[capsules, 0] - points[joints]
        # The nearest places of the two lines, clamped to the capsule and then to the segment.
        skew = quat.cross(chords, axes)
        on_axis = np.clip(quat.dot(quat.cross(offsets, chords), skew) / (quat.dot(skew, skew) + 1e-30), 0.0, 1.0)
        along = _nearest(offsets + on_axis[:, None] * axes, chords)
        inner = (along > _INSIDE) & (along < 1.0 - _INSIDE)
        pairs = (joints, joints[inner]), (np.zeros(len(joints)), along[inner]), (capsules, capsules[inner])
        return cast(tuple[Indices, Floats, Indices], tuple(map(np.concatenate, pairs)))


def between_joints(points: Floats, joints: Indices, along: Floats) -> Floats:
    first = points[joints]
    found: Floats = first + along[:, None] * (points.take(joints + 1, axis=0, mode="clip") - first)
    return found


def _nearest(offsets: Floats, axes: Floats) -> Floats:
    """Return the share of each axis at which it is nearest to a point, which is given from the axis's start."""
    return np.clip(quat.dot(offsets, axes) / (quat.dot(axes, axes) + 1e-30), 0.0, 1.0)
