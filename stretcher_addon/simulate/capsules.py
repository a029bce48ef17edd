"""Fitting capsules to the bones of a skinned character."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object

from ..core.arrays import Floats, Indices
from ..core.transforms import transform_points
from ..kinds.rope.meshes import vertices_of
from .colliders import Obstacle, ObstacleState, shown_mesh, triangles_of

_MOST_POINTS = 20_000
_LEAST_POINTS = 6
_FLAT = 1.3
"""A part that is this many times as wide as it is deep gets capsules side by side."""
_COVERED = 95.0
"""The percentage of a part's surface that its capsule holds."""


class BoneCapsules(NamedTuple):
    bones: Indices
    ends: Floats
    """In the space of each one's bone, shape (capsules, 2, 3)."""
    radii: Floats

    @classmethod
    def none(cls) -> "BoneCapsules":
        return cls(np.empty(0, dtype=np.intp), np.empty((0, 2, 3)), np.empty(0))

    def placed(self, state: ObstacleState) -> Floats:
        """Return their ends in the world."""
        matrices = state.world @ state.parts[self.bones]
        ends: Floats = self.ends @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]
        return ends


def fit_capsules(character: Obstacle, state: ObstacleState, depsgraph: Depsgraph) -> BoneCapsules:
    """Each bone gets the part of the skins, as they are posed now, on which it has the most weight."""
    points, bones = map(
        np.concatenate, zip(*(_skin_points(skin, character.bones, depsgraph) for skin in character.skins), strict=True)
    )
    found = []
    for bone in np.unique(bones[bones >= 0]).tolist():
        to_bone = np.linalg.pinv(state.world @ state.parts[bone])
        found += [
            (bone, ends @ to_bone[:3, :3].T + to_bone[:3, 3], radius) for ends, radius in _fit(points[bones == bone], 2)
        ]
    return BoneCapsules._make(map(np.array, zip(*found, strict=True))) if found else BoneCapsules.none()


def _skin_points(skin: Object, bones: Sequence[str], depsgraph: Depsgraph) -> tuple[Floats, Indices]:
    """Return points on a skin in the world, and each one's bone or -1. Long edges get points of their own."""
    places = {name: index for index, name in enumerate(bones)}
    of_group = {group.index: places[group.name] for group in skin.vertex_groups if group.name in places}
    with shown_mesh(skin, depsgraph) as mesh:
        vertices = transform_points(np.array(skin.evaluated_get(depsgraph).matrix_world), vertices_of(mesh))
        corners = triangles_of(mesh)
        corners = corners[:: max(9 * len(corners) // _MOST_POINTS, 1)]
        owners = np.full(len(vertices), -1)
        for index in np.unique(corners).tolist():
            weights = [
                (item.weight, of_group[item.group]) for item in mesh.vertices[index].groups if item.group in of_group
            ]
            owners[index] = max(weights)[1] if weights and max(weights)[0] > 0.0 else -1
    own = vertices[corners]
    points = [own, *(0.55 * own + 0.45 * np.roll(own, step, axis=1) for step in (1, 2))]
    return np.concatenate(points).reshape(-1, 3), np.tile(owners[corners].ravel(), 3)


def _fit(points: Floats, splits: int, along: Floats | None = None) -> list[tuple[Floats, float]]:
    """Return the ends and radii of capsules along the longest direction of some points."""
    if len(points) < _LEAST_POINTS:
        return []
    axes = np.linalg.eigh(np.cov(points.T))[1].T
    if along is not None:  # The halves of a part keep its direction.
        axes = np.stack([*np.linalg.eigh(np.cov((points - np.outer(points @ along, along)).T))[1].T[1:], along])
    local = points @ axes.T
    low, high = local.min(axis=0), local.max(axis=0)
    middle, (depth, width, length) = (low + high) / 2.0, high - low
    if splits and width > _FLAT * depth and width > 0.15 * length:
        left = local[:, 1] < middle[1]
        return [*_fit(points[left], splits - 1, axes[2]), *_fit(points[~left], splits - 1, axes[2])]
    offsets = local - middle
    across = np.linalg.norm(offsets[:, :2], axis=1)
    radius = float(np.percentile(across, _COVERED))
    # Each round end goes as far out as it must to hold the points, but never past them.
    caps = np.sqrt(np.maximum(radius**2 - across**2, 0.0))
    first, last = np.percentile(offsets[:, 2] + caps, 100.0 - _COVERED), np.percentile(offsets[:, 2] - caps, _COVERED)
    reach = max(length - radius, 0.0) / 2.0
    ends = np.clip([first, last], -reach, reach)
    return [((middle + np.outer(ends, (0.0, 0.0, 1.0))) @ axes, radius)]
