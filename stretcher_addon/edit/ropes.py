"""The ropes that the Add menu offers, with sizes that suit the distance between their ends."""

import math
from dataclasses import dataclass
from typing import Literal

from bpy.types import Object

from ..blender.movables import Movable
from ..blender.placing import End
from ..core.errors import StretcherError
from ..kinds.rope import meshes
from ..kinds.rope.build import SLACK, THINNESS, add_rope
from ..kinds.rope.solver import MAX_SEGMENTS
from .catching import attach
from .settings import change

Kind = Literal["ROPE", "CHAIN", "MESH", "GRAPPLE"]
TRAVEL = 4
"""The frames that a tip takes to get to a catch."""
_SEGMENTS, _LINKS = 24, 32
_REEL = 3.0
"""A grapple's length over the distance to its first catch."""
_HOLSTERED = 0.01
"""The share of a grapple that is out before it pays out more."""


@dataclass(frozen=True)
class RopeOrder:
    """What the artist asked for. A size of 0 leaves the choice to us."""

    kind: Kind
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
