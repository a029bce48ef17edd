"""A mesh as a collider."""

from collections.abc import Sequence
from itertools import product, takewhile
from typing import Any, cast

import numpy as np
from mathutils.bvhtree import BVHTree

from ....core import quaternions as quat
from ....core.arrays import Floats, Indices
from .contacts import Contacts, Probe, between_joints
from .track import Track

_FACING = 0.9
"""A point is behind a face if the way to it is at least this much against the normal. Beside an edge it never is."""
_DIP = 0.01
"""A segment gets a contact of its own where it is nearer than both its joints by this share of the rope's radius."""
_RAYS = quat.normalize(np.add([way for way in product((-1, 0, 1), repeat=3) if any(way)], (0.013, 0.021, 0.034)))
"""In all directions, and a little askew so as to miss the edges of a regular mesh."""
_MOST_HITS = 100


class Surface:
    """`places` are rigid matrices, shape (frames, 3, 4). `shapes` has the vertices in that space: once, or by frame.

    An open mesh collides on both sides. A closed one pushes out what is inside it, whichever way its faces point.
    """

    def __init__(self, name: str, places: Floats, shapes: Sequence[Floats], triangles: Indices) -> None:
        self.name, self._places, self._shapes, self._triangles = name, Track(places), shapes, triangles
        edges = np.sort(triangles[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2), axis=1)
        is_closed = (np.unique(edges @ (len(shapes[0]), 1), return_counts=True)[1] % 2 == 0).all()
        self._outward = float(np.sign(np.linalg.det(shapes[0][triangles]).sum())) if is_closed else 0.0
        self._frame = -1
        self._use_frame(0.0)

    def _use_frame(self, frame: float) -> float:
        """Build the tree of the frame before a time. Return the share of `_moves` that has happened since."""
        whole = max(min(int(frame), len(self._shapes) - 2), 0)
        if whole != self._frame:
            shape, following = self._shapes[whole], self._shapes[min(whole + 1, len(self._shapes) - 1)]
            if self._frame < 0 or shape is not self._shapes[self._frame]:
                self._tree: Any = BVHTree.FromPolygons(shape.tolist(), self._triangles.tolist(), all_triangles=True)
            self._frame, self._moves = whole, None if following is shape else following - shape
            both = np.concatenate([shape, following])
            self._box = both.min(axis=0), both.max(axis=0)
            self._fastest = 0.0 if self._moves is None else float(quat.norm(self._moves).max())
        return frame - whole

    def _place(self, frame: float) -> tuple[Floats, Floats]:
        matrix = self._places.at(frame)
        return matrix[:, :3] if self._places.is_still else nearest_rotation(matrix[:, :3]), matrix[:, 3]

    def _query(self, points: Floats) -> tuple[Floats, Floats, Indices]:
        hits = [self._tree.find_nearest(point) for point in points.tolist()]
        found = np.array([(*hit[0][:], *hit[1][:], hit[2]) for hit in hits]).reshape(-1, 7)
        return found[:, :3], found[:, 3:6], found[:, 6].astype(np.intp)

    def _motion(self, points: Floats, faces: Indices) -> Floats:
        """Return how far points on faces move in this frame, as the mesh deforms."""
        if self._moves is None:
            return np.zeros_like(points)
        corners = self._triangles[faces]
        arms = self._shapes[self._frame][corners] - points[:, None]
        areas = quat.norm(quat.cross(np.roll(arms, 1, axis=1), np.roll(arms, 2, axis=1))) + 1e-30
        motion: Floats = (areas[:, None] @ self._moves[corners])[:, 0] / areas.sum(axis=1, keepdims=True)
        return motion

    def _nearest(self, points: Floats, share: float) -> tuple[Floats, Floats, Floats]:
        """Return signed distances, the ways out, and how the surface moves there."""
        hits, normals, faces = self._query(points)
        motion = self._motion(hits, faces)
        if self._moves is not None:  # The tree is of the frame before, so the points are taken back to then.
            points = points - share * motion
            hits, normals, faces = self._query(points)
        away, normals = points - hits, normals * (self._outward or 1.0)
        distances = quat.norm(away)
        ways = np.where((distances > 1e-9)[:, None], away / np.maximum(distances, 1e-30)[:, None], normals)
        signs = np.where((quat.dot(ways, normals) < -_FACING) & bool(self._outward), -1.0, 1.0)
        return distances * signs, ways * signs[:, None], motion

    def distances(self, points: Floats, frame: float) -> Floats:
        rotation, origin = self._place(frame)
        return self._nearest((points - origin) @ rotation, self._use_frame(frame))[0]

    def depths(self, points: Floats, frame: float) -> Floats:
        """The nearest face may be an inner one, where parts overlap, or the mesh may have holes. Rays see past both."""
        rotation, origin = self._place(frame)
        points = (points - origin) @ rotation
        depths = -self._nearest(points, self._use_frame(frame))[0]
        for row in np.flatnonzero(((points > self._box[0]) & (points < self._box[1])).all(axis=1)):
            ways_out = list(takewhile(bool, (self._way_out(points[row], way) for way in _RAYS)))
            if len(ways_out) == len(_RAYS):
                depths[row] = max(depths[row], min(ways_out))
        return depths

    def _way_out(self, point: Floats, way: Floats) -> float:
        """Return how far a ray goes until it has left all the parts that it starts in, or 0 if there are none."""
        gone, left, nudge = [0.0], [0.0], 1e-5 * float(quat.norm(self._box[1] - self._box[0]))
        while len(gone) <= _MOST_HITS and (hit := self._tree.ray_cast(point + gone[-1] * way, way))[0] is not None:
            gone.append(gone[-1] + hit[3] + nudge)
            left.append(left[-1] + np.sign(way @ hit[1]) * (self._outward or 1.0))
        return gone[left.index(max(left[-1], 0.0))]

    def contacts(self, probe: Probe) -> Contacts:
        share, elapsed = self._use_frame(probe.before), probe.after - probe.before
        (rotation, origin), (new_rotation, new_origin) = self._place(probe.before), self._place(probe.after)
        count, world = probe.points.shape[1], probe.points.reshape(-1, 3)
        points, radii = (world - origin) @ rotation, np.repeat(probe.radii, count)
        margins = probe.margin + elapsed * self._fastest + quat.norm(points @ new_rotation.T + new_origin - world)
        outside = quat.norm(points - np.clip(points, *self._box))
        joints = np.flatnonzero(outside < radii + margins + quat.norm(np.diff(probe.points, axis=1)).max())
        along, found = np.zeros(len(joints)), self._nearest(points[joints], share)
        starts, guesses = _dips(points, joints, found, count, radii + margins, _DIP * radii)
        if len(starts):
            guesses, inner = self._refine(points, starts, guesses, share)
            joints, along = np.concatenate([joints, starts]), np.concatenate([along, guesses])
            found = cast(tuple[Floats, Floats, Floats], tuple(map(np.concatenate, zip(found, inner, strict=True))))
        distances, ways, motion = found
        gaps = distances - radii[joints]
        touching = between_joints(points, joints, along) - gaps[:, None] * ways + elapsed * motion
        contacts = Contacts(joints, along, ways @ new_rotation.T, touching @ new_rotation.T + new_origin, gaps)
        return contacts.subset(gaps < margins[joints])

    def _refine(
        self, points: Floats, starts: Indices, along: Floats, share: float
    ) -> tuple[Floats, tuple[Floats, Floats, Floats]]:
        """Slide places on segments toward the edge that they pass."""
        chords = points[starts + 1] - points[starts]
        found = self._nearest(between_joints(points, starts, along), share)
        for _ in range(2):
            along = np.clip(along - np.abs(found[0]) * quat.dot(found[1], chords) / quat.dot(chords, chords), 0.0, 1.0)
            found = self._nearest(between_joints(points, starts, along), share)
        return along, found


def _dips(
    points: Floats, joints: Indices, found: tuple[Floats, Floats, Floats], count: int, reach: Floats, least: Floats
) -> tuple[Indices, Floats]:
    """Return the segments that come nearer to the surface than their joints do, as over an edge, and about where.

    That is where the tangents of the distance at the two joints cross.
    """
    distances, ways, _ = found
    rows = np.flatnonzero((np.diff(joints) == 1) & (joints[1:] % count != 0))
    starts = joints[rows]
    chords = points[starts + 1] - points[starts]
    falling, rising = quat.dot(ways[rows], chords), quat.dot(ways[rows + 1], chords)
    along = (distances[rows] - distances[rows + 1] + rising) / np.maximum(rising - falling, 1e-30)
    lowest = distances[rows] + falling * along
    dips = (falling < 0.0) & (rising > 0.0) & (along > 0.0) & (along < 1.0) & (lowest < reach[starts])
    dips &= lowest < np.minimum(distances[rows], distances[rows + 1]) - least[starts]
    return starts[dips], along[dips]


def nearest_rotation(matrices: Floats) -> Floats:
    """A mirrored matrix gives a mirrored rotation."""
    left, _, right = np.linalg.svd(matrices)
    rotation: Floats = left @ right
    return rotation
