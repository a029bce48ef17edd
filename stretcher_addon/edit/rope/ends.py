"""A rope's ends: letting go, hanging things from them, holding a target back, and tying them to deforming bones."""

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ...blender.animation import animated_paths
from ...blender.compat import has_custom
from ...blender.movables import Movable, add_constraint, parent_chain
from ...blender.placing import HOME, delete_object, home_of, new_object, shown_point
from ...blender.rollback import Rollback
from ...core.errors import StretcherError
from ...graph.describe import aims_of
from ...kinds.lookup import kind_of
from ...kinds.rope.build import RopeSize
from ...kinds.rope.guides import guide_movable, guides_of
from ...kinds.rope.joints import SKIN_KIND, is_rope, joints_of, skin_of
from ...kinds.rope.kind import Rope
from ...kinds.rope.resize import size_of
from ...kinds.rope.solver import MAX_SEGMENTS, RopeSizes
from ...live.clip_keys import follow_clips
from ...model.settings import group_of, settings_of
from ...model.state import check_editable
from ..catching import tip_of
from ..ends import check_riders, ride
from ..event_keys import check_keyable, key_switch, write_key
from ..measuring import measure, measure_shot
from ..settings import add, show
from .adding import resize_rope
from .guides import check_rope

_HOLD_BACK = "Held Back"


def let_go(rope: Movable, frame: float, *, start: bool = False) -> None:
    check_rope(rope)
    check_keyable(rope, frame)
    if settings_of(rope).target is None and start:
        raise StretcherError(f"{rope.label} has no target to hang from. Give it one first.")
    follow_clips([rope])
    if settings_of(rope).pay_out and settings_of(rope).enabled:  # With nothing to pull on it, it would all reel in.
        held = measure(rope, np.array([frame - 1.0, float(frame)]))
        sizes = RopeSizes(held.inputs)
        lengths = sizes.resting[0] / sizes.unit[0], (sizes.out(held.pose.distance) / sizes.unit)[1]
        for time, length in zip(held.times.tolist(), lengths, strict=True):
            write_key(rope.object, "stretcher.resting_length", time, float(length), constant=True)
    key_switch(rope, "hold_start" if start else "hold_end", frame, on=False)
    rope.object.update_tag(refresh={"TIME"})
    follow_clips([rope])
    show([rope])


def hang_from_end(rope: Movable, loads: Sequence[Movable]) -> None:
    """Hang things by their origins, with their Z axes up the rope.

    Unless it is let go by keys, the end becomes free.
    """
    check_rope(rope)
    with Rollback() as rollback:
        if "stretcher.hold_end" not in animated_paths(rope):
            rollback.set(group_of(rope), "hold_end", False)
            if aims_of(rope)[0] in loads:
                rollback.set(group_of(rope), "target", None)
        check_riders(rope, loads)
        rollback.commit()
    *_, above, end = joints_of(rope)
    for load in loads:
        ride(load, end, "DAMPED_TRACK", above).track_axis = "TRACK_Z"
    show([rope])


def fit_length(rope: Movable, slack: float) -> None:
    """Make a rope as long as its longest route in the scene's frame range, and a share more."""
    check_rope(rope)
    shot = measure_shot(rope)
    held = shot.pose.valid & shot.inputs.flag("hold_start") & shot.inputs.flag("hold_end")
    if not held.any():
        raise StretcherError(f"{rope.label} is never held at both ends, so any length fits. Use Resize Rope.")
    length = (1.0 + slack) * float((shot.pose.distance / RopeSizes(shot.inputs).unit)[held].max())
    old, skin = size_of(rope), skin_of(rope)
    segments = old.segments
    if skin and skin[SKIN_KIND] == "LINKS":  # The links keep their size.
        segments = min(math.ceil(old.segments * length / old.length), MAX_SEGMENTS)
    resize_rope(rope, RopeSize.checked(rope.label, length, segments, old.thickness))
    if not (settings_of(rope).pay_out or "stretcher.resting_length" in animated_paths(rope)):
        add(rope, {"resting_length": length})


def hold_back(rope: Movable, *, level: bool) -> Movable:
    """Limit the distance of whatever carries the target, so that the rope never stretches. Return what is limited.

    With `level` it keeps its height. The limit is the one that is safe on every frame of the scene's range.
    """
    check_rope(rope)
    target, guides = aims_of(rope)[0], list(filter(None, map(guide_movable, guides_of(rope))))
    pivot = guides[-1] if guides else rope
    own = [link for link in parent_chain(target) if link not in parent_chain(pivot)] if target else []
    if not own or tip_of(rope):
        raise StretcherError(f"{rope.label} has no target that moves on its own. Give it one, without catches.")
    body = own[-1]
    check_editable(body)
    shot = measure_shot(rope)
    inputs, sizes, layout = shot.inputs, RopeSizes(shot.inputs), cast(Rope, kind_of(rope)).layout
    last = max((index for index, guide in enumerate(guides_of(rope)) if guide_movable(guide)), default=None)
    span = inputs.target - inputs.origin - (0.0 if last is None else layout.guides_in(inputs).centres[:, last])
    spare = sizes.out(np.full(len(inputs), np.inf)) - shot.pose.distance + np.linalg.norm(span, axis=1)
    offset = shown_point(cast(Movable, target), settings_of(rope).head_tail) - shown_point(body)
    reach = (
        np.sqrt(np.maximum(spare**2 - span[:, 2] ** 2, 0.0)).min() - offset.xy.length
        if level
        else spare.min() - offset.length
    )
    if not reach > 0.0:
        raise StretcherError(f"{rope.label} is too short to reach {body.label} at its height. Make the rope longer.")
    _limit(body, pivot, float(reach), level=level)
    show([rope])
    return body


def _limit(body: Movable, pivot: Movable, reach: float, *, level: bool) -> None:
    name = f"{_HOLD_BACK} ({pivot.object.name})"
    if old := cast(Any, body.struct.constraints.get(name)):
        centre = old.target
        body.struct.constraints.remove(old)
        if centre and has_custom(centre, HOME):
            delete_object(centre)
    with Rollback() as rollback:
        centre = home_of(pivot, rollback) if is_rope(pivot) else pivot
        if level:
            ground = new_object(f"{pivot.object.name} Ground", None, rollback)
            ground[HOME], ground.empty_display_size, ground.location = True, 0.01, shown_point(body)
            add_constraint(ground, "COPY_LOCATION", "Under", centre).use_z = False
            centre = Movable(ground)
        rollback.commit()
    add_constraint(body.struct, "LIMIT_DISTANCE", name, centre).distance = reach
