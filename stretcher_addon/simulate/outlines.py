"""The lines by which the overlay shows what a rope will hit."""

import numpy as np
from bpy.types import Depsgraph

from ..blender.movables import Movable
from ..core import quaternions as quat
from ..core.arrays import Floats
from ..core.transforms import transform_points
from ..kinds.rope.joints import is_rope
from .capsules import BoneCapsules, fit_capsules
from .colliders import ObstacleState, obstacles_of, shown_mesh, triangles_of

_RING = np.linspace(0.0, 2.0 * np.pi, 13)[:, None, None]
_MOST_TRIANGLES = 5000


def collider_outlines(rope: Movable, depsgraph: Depsgraph, fits: dict[str, BoneCapsules]) -> Floats:
    """Return lines in the world, shape (lines, 2, 3). `fits` keeps each character's capsules between frames."""
    lines = [np.empty((0, 2, 3))]
    for obstacle in obstacles_of(rope)[0] if is_rope(rope) else ():
        state, name = ObstacleState.of(obstacle, depsgraph), obstacle.object.name
        if obstacle.skins:
            capsules = fits[name] = fits.get(name) or fit_capsules(obstacle, state, depsgraph)
            lines.append(_capsule_lines(capsules.placed(state), capsules.radii))
        elif len(state.parts):
            with shown_mesh(obstacle.object, depsgraph) as mesh:
                triangles = triangles_of(mesh)
            edges = triangles[:: 1 + len(triangles) // _MOST_TRIANGLES, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)
            lines.append(transform_points(state.world, state.parts)[edges])
    return np.concatenate(lines)


def _capsule_lines(ends: Floats, radii: Floats) -> Floats:
    """Draw a ring round each end, and two outlines along the axis."""
    along = quat.normalize(ends[:, 1] - ends[:, 0] + 1e-9)
    side = quat.normalize(quat.cross(along, np.eye(3)[np.abs(along).argmin(axis=1)]))
    up, lines = quat.cross(along, side), []
    for centre, first, second in (
        *((ends[:, end], side, up) for end in (0, 1)),
        *((np.where(np.sin(_RING + 0.01) > 0.0, ends[:, 1], ends[:, 0]), across, along) for across in (side, up)),
    ):
        points = centre + radii[:, None] * (np.cos(_RING) * first + np.sin(_RING) * second)
        lines.append(np.stack([points[:-1], points[1:]], axis=2).reshape(-1, 2, 3))
    return np.concatenate(lines)
