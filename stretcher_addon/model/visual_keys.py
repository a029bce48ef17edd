"""The keys that Blender's Bake Action leaves on a stretcher. They hold its stretch, which is then applied again."""

from typing import Any

import numpy as np
from bpy.types import FCurve

from ..blender.compat import ActionUser, curves_of
from ..blender.movables import Movable, rotation_channel
from ..core.arrays import Floats
from .rig_values import axis_of

_FEWEST_KEYS = 5


def _keys(user: ActionUser | None, path: str, index: int) -> Floats | None:
    """Return the frames and values of a curve that plays, if it has a key every few frames."""
    curves: Any = curves_of(user)
    curve: FCurve | None = curves.find(path, index=index) if curves else None
    if curve is None or curve.mute or len(curve.keyframe_points) < _FEWEST_KEYS:
        return None
    points: Any = np.empty(2 * len(curve.keyframe_points), dtype=np.float32)
    curve.keyframe_points.foreach_get("co", points)
    steps = np.diff(points[::2])
    return points.reshape(-1, 2) if np.median(steps) == steps.min() else None


def sampled_scale(owner: Movable, user: ActionUser | None) -> Floats | None:
    """Return the keys of the scale along the axis as rows of frame and value, if they look sampled.

    Else return None.
    """
    curves: Any = curves_of(user)
    if not (curves and curves.find(owner.path(rotation_channel(owner.struct)), index=0)):
        return None
    return _keys(user, owner.path("scale"), axis_of(owner) % 3)
