"""Adding a rope's handles, also from keys on its joints."""

import numbers
from itertools import pairwise
from typing import cast

import numpy as np
from bpy.types import FCurve, Object

from ...blender.actions import remove_curves
from ...blender.animation import split_path
from ...blender.compat import curves_of
from ...blender.movables import Movable, MovableBone
from ...blender.placing import new_object
from ...blender.rollback import Rollback
from ...core.errors import StretcherError
from ...core.transforms import transform_vectors
from ...kinds.rope.guides import handles_of, holds_baked_curves, seat_handle
from ...kinds.rope.joints import joint_bones
from ...model.settings import settings_of
from ...model.state import is_live
from ..measuring import measure
from ..settings import show
from .guides import check_rope, shown_scale

_MOST_HANDLES = 64
_FADE = 4
"""The frames over which a handle made from keys fades in and out."""


def add_handle(rope: Movable, position: float = 0.5, *, falloff: float = 0.3) -> Object:
    check_rope(rope)
    for name, value, least in (("position", position, 0.0), ("falloff", falloff, 0.001)):
        if not isinstance(cast(object, value), numbers.Real) or not least <= value <= 1.0:
            raise StretcherError(
                f"{rope.label}: a handle's {name} cannot be {value!r}. Give a share from {least:g} to 1."
            )
    settings = settings_of(rope)
    if len(handles_of(rope)) >= _MOST_HANDLES:
        raise StretcherError(f"{rope.label} can have {_MOST_HANDLES} handles at most. Delete one first.")
    with Rollback() as rollback:
        empty = new_object(f"{rope.object.name} Handle", None, rollback)
        rollback.commit()
    empty.empty_display_type, empty.empty_display_size = "SPHERE", 0.025 * settings.rope_length * shown_scale(rope)
    empty.show_in_front = True
    for channel in ("rotation", "scale"):
        setattr(empty, f"lock_{channel}", (True, True, True))
    handle = next((item for item in handles_of(rope) if item.object is None), None) or settings.handles.add()
    handle.object, handle.position, handle.falloff = empty, position, falloff
    seat_handle(rope, handle)
    show([rope])
    return empty


def free_position(rope: Movable) -> float:
    """Return the middle of the longest part of a rope that has no handle."""
    places = sorted([0.0, 1.0, *(handle.position for handle in handles_of(rope) if handle.object)])
    return sum(max(pairwise(places), key=lambda pair: pair[1] - pair[0])) / 2.0


def keyed_joints(rope: Movable) -> dict[int, list[FCurve]]:
    """Return, by joint, the artist's location curves in the active action. They are muted while the rope is live."""
    found: dict[int, list[FCurve]] = {}
    for curve in curves_of(rope.object.animation_data) if is_live(rope) else ():
        bone, name = split_path(curve.data_path)
        if name == "location" and bone in joint_bones(rope) and curve.keyframe_points and not holds_baked_curves(curve):
            found.setdefault(joint_bones(rope).index(bone), []).append(curve)
    return found


def keys_to_handles(rope: Movable) -> list[Object]:
    """Replace location keys on joints with handles that put the rope in the same places on those frames."""
    check_rope(rope)
    keyed, names, pushes = keyed_joints(rope), joint_bones(rope), {}
    for joint, curves in keyed.items():
        frames = np.unique([key.co.x for curve in curves for key in curve.keyframe_points])
        live = measure(rope, frames)
        moves = np.zeros((len(frames), 3))
        for curve in curves:
            wanted = [curve.evaluate(frame) for frame in frames.tolist()]
            moves[:, curve.array_index] = wanted - live.shown.location[:, joint, curve.array_index]
        pushes[joint] = frames.tolist(), transform_vectors(live.inputs.to_world, moves).tolist()
    handles = []
    for joint, (times, offsets) in pushes.items():
        handles.append(handle := add_handle(rope, joint / (len(names) - 1)))
        rest = [0.0, 0.0, 0.0]
        for frame, offset in zip([times[0] - _FADE, *times, times[-1] + _FADE], [rest, *offsets, rest], strict=True):
            handle.location = offset
            handle.keyframe_insert("location", frame=frame)
        remove_curves(MovableBone(rope.object, names[joint]), lambda path: path == "location")
        handle.update_tag(refresh={"TIME"})
    show([rope])
    return handles
