"""Making a rope's objects."""

import numbers
from dataclasses import dataclass
from typing import Literal, cast

import bpy
from bpy.types import ArmatureModifier, Mesh, Object

from ...blender.compat import has_custom
from ...blender.movables import Movable
from ...blender.placing import new_object
from ...blender.rollback import Rollback
from ...core.errors import StretcherError
from ...model.settings import settings_of
from . import meshes
from .armature import new_armature
from .joints import SKIN_KIND, UNROLLED
from .solver import MAX_SEGMENTS, joint_names

SLACK = 1.2
"""A new rope's length over the distance between its ends."""
THINNESS = 120.0
"""A new round rope's length over its thickness."""
_SHORTEST, _LONGEST = 1e-3, 1e6
SkinKind = Literal["ROUND", "LONG", "LINKS"]


@dataclass(frozen=True)
class RopeSize:
    length: float
    segments: int
    thickness: float | None

    @classmethod
    def checked(cls, label: str, length: object, segments: object, thickness: object) -> "RopeSize":
        if (
            isinstance(segments, bool)
            or not isinstance(segments, numbers.Integral)
            or not 1 <= int(segments) <= MAX_SEGMENTS
        ):
            raise StretcherError(
                f"{label}: segments cannot be {segments!r}. Give a whole number from 1 to {MAX_SEGMENTS}."
            )
        if not isinstance(length, numbers.Real) or not _SHORTEST <= float(length) <= _LONGEST:
            raise StretcherError(f"{label}: length cannot be {length!r}. Give one from {_SHORTEST} to {_LONGEST:,.0f}.")
        if thickness is not None and not (isinstance(thickness, numbers.Real) and 0.0 < float(thickness) <= _LONGEST):
            raise StretcherError(f"{label}: thickness cannot be {thickness!r}. Give a length above 0.")
        return cls(float(length), int(segments), None if thickness is None else float(thickness))


def _shape(skin: Object, size: RopeSize) -> None:
    mesh, kind = cast(Mesh, skin.data), cast(SkinKind, skin[SKIN_KIND])
    if kind == "ROUND":
        meshes.make_round(mesh, size.length, size.segments, size.thickness or size.length / THINNESS)
    elif kind == "LINKS":
        meshes.make_chain(mesh, size.length, size.segments, size.thickness, alternate=not has_custom(skin, UNROLLED))
    else:
        meshes.make_long(mesh, size.length, size.segments, size.thickness)
    meshes.weigh(skin, size.length, joint_names(size.segments), links=kind == "LINKS")


def build_rope(
    name: str, size: RopeSize, mesh: meshes.MeshSource | None, rollback: Rollback, *, repeat: bool, alternate: bool
) -> Movable:
    """Make a rope's armature and mesh. With `repeat` and no mesh, it is a chain of our own links."""
    data = meshes.copy_along_y(mesh) if mesh else meshes.new_link(name) if repeat else bpy.data.meshes.new(name)
    rollback.callback(bpy.data.meshes.remove, data)
    joints = new_armature(name, size.length, size.segments)
    rollback.callback(bpy.data.armatures.remove, joints)
    rope = Movable(new_object(name, joints, rollback))
    skin = new_object(f"{rope.object.name} Mesh", data, rollback)
    skin.parent, data.name = rope.object, skin.name
    for channel in ("location", "rotation", "scale"):  # Moved, it would leave its joints.
        setattr(skin, f"lock_{channel}", (True, True, True))
    skin[SKIN_KIND] = "LINKS" if repeat else "LONG" if mesh else "ROUND"
    if repeat and not alternate:
        skin[UNROLLED] = True
    cast(ArmatureModifier, skin.modifiers.new("Armature", "ARMATURE")).object = rope.object
    _shape(skin, size)
    settings_of(rope).rope_length, settings_of(rope).segments = size.length, size.segments
    settings_of(rope).holsters = True
    settings_of(rope).floor = -float(meshes.vertices_of(data)[:, 2].min())
    return rope
