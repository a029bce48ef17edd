"""Adding ropes: from Python, and the presets of the Add menu."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from bpy.types import Object

from ..blender.movables import Movable
from ..blender.placing import End, hang_from, shown_point
from ..blender.rollback import Rollback
from ..core.errors import StretcherError
from ..core.stretch import NO_DIRECTION
from ..kinds.rope import meshes
from ..kinds.rope.build import SLACK, THINNESS, RopeSize, build_rope
from ..kinds.rope.resize import resize
from ..kinds.rope.solver import MAX_SEGMENTS
from .catching import attach
from .settings import add, change, show

Preset = Literal["ROPE", "CHAIN", "MESH", "GRAPPLE"]
TRAVEL = 4
"""The frames that a tip takes to get to a catch."""
_SEGMENTS, _LINKS = 24, 32
_REEL = 3.0
"""A grapple's length over the distance to its first catch."""
_HOLSTERED = 0.01
"""The share of a grapple that is out before it pays out more."""


def add_rope(
    anchor: Movable,
    target: Movable,
    settings: Mapping[str, object],
    *,
    length: float | None = None,
    segments: int = 16,
    thickness: float | None = None,
    mesh: Object | None = None,
    repeat: bool = False,
    along_anchor: float = 0.0,
    name: str = "",
) -> Movable:
    """Hang a new rope from `anchor`. With `repeat` and no mesh, it is a chain of our own links."""
    label = f"The rope from {anchor.label} to {target.label}"
    along_target = settings.get("head_tail", 0.0)
    start = shown_point(anchor, along_anchor)
    heading = shown_point(target, float(along_target) if isinstance(along_target, numbers.Real) else 0.0) - start
    if length is None and not heading.length > NO_DIRECTION:
        raise StretcherError(f"{label} has both ends in one place. Move them apart, or give it a length.")
    size = RopeSize.checked(label, SLACK * heading.length if length is None else length, segments, thickness)
    if mesh is not None and not isinstance(mesh, Object):
        raise StretcherError(f"{label}: mesh cannot be {mesh!r}. Give an object.")
    name = name or ("Chain" if repeat else "Rope")
    with Rollback() as rollback:
        rope = build_rope(name, size, mesh, rollback, repeat=repeat)
        hang_from(rope.object, anchor, start)
        rope.object.rotation_euler.z = (
            math.atan2(-heading.x, heading.y) if heading.xy.length > NO_DIRECTION else -math.pi / 2.0
        )
        aim = {"target": target.object, "subtarget": target.bone}
        add(rope, {**aim, "resting_length": size.length, "width_ratio": 0.0, **settings})
        rollback.commit()
    return rope


@dataclass(frozen=True)
class RopeOrder:
    """What the artist asked for. A size of 0 leaves the choice to us."""

    kind: Preset
    length: float = 0.0
    thickness: float = 0.0
    segments: int = 0
    mesh: Object | None = None
    repeat: bool = False


def add_ordered(order: RopeOrder, anchor: End, target: End, usual_distance: float, frame: int) -> Movable:
    """Add one of several ropes. All get the thickness that suits `usual_distance`. A grapple catches on `frame`."""
    if order.kind == "MESH" and order.mesh is None:
        raise StretcherError("Rope from Mesh needs something to copy. Choose a Mesh.")
    mesh = order.mesh if order.kind == "MESH" else None
    distance = (target.point() - anchor.point()).length
    length = order.length or (_REEL if order.kind == "GRAPPLE" else SLACK) * distance
    usual = SLACK * usual_distance or length
    thickness, segments = order.thickness or None, _SEGMENTS
    if order.kind == "CHAIN":
        thickness = thickness or usual / _LINKS / meshes.LINK_PITCH or None
        segments = round(length / (thickness * meshes.LINK_PITCH)) if thickness else _LINKS
    elif mesh and order.repeat:
        segments = math.ceil(length / meshes.pitch_of(mesh, thickness))
    elif not mesh:
        thickness = thickness or usual / THINNESS or None
    settings: dict[str, object] = {"scale_with_parent": True, "head_tail": target.along}
    if order.kind == "GRAPPLE":
        settings |= {"pay_out": True, "resting_length": _HOLSTERED * length}
    rope = add_rope(
        anchor.movable,
        target.movable,
        settings,
        length=length or None,
        segments=order.segments or min(max(segments, 1), MAX_SEGMENTS),
        thickness=thickness,
        mesh=mesh,
        repeat=order.kind == "CHAIN" or bool(mesh and order.repeat),
        along_anchor=anchor.along,
        name="Grapple" if order.kind == "GRAPPLE" else "",
    )
    if order.kind == "GRAPPLE":
        change(rope, {"target": None, "subtarget": ""})  # With nothing to hold before, it starts drawn in.
        attach(rope, target.movable, frame, TRAVEL, target.along)
    return rope


def resize_rope(rope: Movable, size: RopeSize, *, discard_edits: bool = False) -> None:
    resize(rope, size, lambda: show([rope], even_asleep=True), discard_edits=discard_edits)
