"""Adding ropes: from Python, and the presets of the Add menu."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
from bpy.types import Object
from mathutils import Vector

from ...blender.compat import current
from ...blender.movables import Movable
from ...blender.placing import End, hang_from, shown_point
from ...blender.rollback import Rollback
from ...core.errors import StretcherError
from ...core.stretch import NO_DIRECTION
from ...kinds.rope import meshes
from ...kinds.rope.build import SLACK, THINNESS, RopeSize, build_rope
from ...kinds.rope.meshes import MeshSource
from ...kinds.rope.resize import resize
from ...kinds.rope.solver import MAX_SEGMENTS
from ...model.shape import bounds
from ..catching import TRAVEL, attach
from ..settings import add, change, show

Preset = Literal["ROPE", "CHAIN", "MESH", "GRAPPLE", "WINCH", "STRINGS"]
_SEGMENTS, _LINKS = 24, 32
_LENGTHS = {"GRAPPLE": 3.0, "WINCH": 2.0, "STRINGS": 1.01}
"""A rope's length over the distance between its ends, where that is not `SLACK`."""
_STRING_THINNESS = 400.0
_REELED_IN = 0.01
"""The share of a grapple or a winch that is out before it pays out more."""


def add_rope(
    anchor: Movable,
    target: Movable | None,
    settings: Mapping[str, object],
    *,
    length: float | None = None,
    segments: int = 16,
    thickness: float | None = None,
    mesh: MeshSource | None = None,
    repeat: bool = False,
    alternate: bool = True,
    start: Vector | None = None,
    name: str = "",
) -> Movable:
    """Hang a new rope from `anchor`, at the world point `start`. With `repeat` and no mesh, it is our own chain."""
    label = f"The rope from {anchor.label}" + (f" to {target.label}" if target else "")
    along, start = settings.get("head_tail", 0.0), shown_point(anchor) if start is None else start
    end = shown_point(target, float(along) if isinstance(along, numbers.Real) else 0.0) if target else start
    heading = end - start
    if length is None and not heading.length > NO_DIRECTION:
        cause = "both ends in one place. Move them apart, or give" if target else "no target. Give"
        raise StretcherError(f"{label} has {cause} it a length.")
    size = RopeSize.checked(label, SLACK * heading.length if length is None else length, segments, thickness)
    if mesh:
        _check_mesh(label, mesh)
    with Rollback() as rollback:
        rope = build_rope(
            name or ("Chain" if repeat else "Rope"), size, mesh, rollback, repeat=repeat, alternate=alternate
        )
        hang_from(rope.object, anchor, start)
        rope.object.rotation_euler.z = (
            math.atan2(-heading.x, heading.y) if heading.xy.length > NO_DIRECTION else -math.pi / 2.0
        )
        aim = {"target": target.object, "subtarget": target.bone} if target else {"hold_end": False}
        add(rope, {**aim, "resting_length": size.length, "width_ratio": 0.0, **settings})
        rollback.commit()
    return rope


def _check_mesh(label: str, mesh: MeshSource) -> None:
    if not isinstance(cast(object, mesh.object), Object):
        raise StretcherError(f"{label}: mesh cannot be {mesh.object!r}. Give an object.")
    if mesh.axis not in (None, "X", "Y", "Z"):
        raise StretcherError(
            f"{label}: mesh_axis cannot be {mesh.axis!r}. Give 'X', 'Y', 'Z', or None for the longest."
        )
    if not (isinstance(cast(object, mesh.roll), numbers.Real) and math.isfinite(mesh.roll)):
        raise StretcherError(f"{label}: roll cannot be {mesh.roll!r}. Give an angle in radians.")


@dataclass(frozen=True)
class RopeOrder:
    """What the artist asked for. A size of 0 leaves the choice to us."""

    kind: Preset
    length: float = 0.0
    thickness: float = 0.0
    segments: int = 0
    mesh: MeshSource | None = None
    repeat: bool = False
    """It is a chain: of the mesh, or of our own links."""
    alternate: bool | None = None
    """None has links alternate if they have a hole."""


def add_ordered(order: RopeOrder, anchor: End, target: End | None, usual_distance: float, frame: int) -> Movable:
    """Add one of several ropes. All get the thickness that suits `usual_distance`. A grapple catches on `frame`."""
    if order.kind == "MESH" and order.mesh is None:
        raise StretcherError("Rope from Mesh needs something to copy. Choose a Mesh.")
    start = _tie_point(anchor, target.point()) if target and order.kind == "STRINGS" else anchor.point()
    distance = (target.point() - start).length if target else usual_distance
    length = order.length or _LENGTHS.get(order.kind, SLACK) * distance
    thickness, segments, alternate = _proportions(order, length, SLACK * usual_distance or length)
    settings: dict[str, object] = {"scale_with_parent": True, "head_tail": target.along if target else 0.0}
    if order.kind in ("GRAPPLE", "WINCH"):
        settings |= {"pay_out": True, "resting_length": _REELED_IN * length}
    rope = add_rope(
        anchor.movable,
        target.movable if target else None,
        settings,
        length=length or None,
        segments=order.segments or min(max(segments, 1), MAX_SEGMENTS),
        thickness=thickness or None,
        mesh=order.mesh,
        repeat=order.repeat,
        alternate=alternate,
        start=start,
        name={"GRAPPLE": "Grapple", "WINCH": "Winch", "STRINGS": "String"}.get(order.kind, ""),
    )
    if order.kind == "GRAPPLE" and target:
        change(rope, {"target": None, "subtarget": ""})  # With nothing to hold before, it starts drawn in.
        attach(rope, target.movable, frame, TRAVEL, head_tail=target.along)
    return rope


def _proportions(order: RopeOrder, length: float, usual: float) -> tuple[float, int, bool]:
    """Return the thickness and segments that suit a rope, and whether its links alternate."""
    if order.mesh and order.repeat:
        pitch, hooks = meshes.pitch_of(order.mesh, order.thickness)
        alternate = hooks if order.alternate is None else order.alternate
        return order.thickness, (math.ceil if alternate else math.floor)(length / pitch), alternate
    if order.repeat:
        thickness = order.thickness or usual / _LINKS / meshes.LINK_PITCH
        return thickness, round(length / (thickness * meshes.LINK_PITCH)) if thickness else _LINKS, True
    thinness = _STRING_THINNESS if order.kind == "STRINGS" else THINNESS
    return order.thickness or (0.0 if order.mesh else usual / thinness), _SEGMENTS, True


def _tie_point(bar: End, limb: Vector) -> Vector:
    """Return the point of a control bar's bounding box that is nearest to a limb."""
    shown = bar.movable.evaluated(current().evaluated_depsgraph_get())
    box = None if bar.movable.bone else bounds(shown)
    if box is None:
        return bar.point()
    inside = np.clip((shown.world().inverted_safe() @ limb)[:], box.min(axis=0), box.max(axis=0))
    return shown.world() @ Vector(inside.tolist())


def resize_rope(rope: Movable, size: RopeSize, *, discard_edits: bool = False) -> None:
    resize(rope, size, lambda: show([rope], even_asleep=True), discard_edits=discard_edits)
