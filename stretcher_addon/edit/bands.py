"""Making a straight mesh between two points."""

import math
from typing import cast

import bpy
from bpy.types import Mesh, MeshUVLoopLayer

from ..blender.movables import Movable
from ..blender.placing import End, hang_from, new_object
from ..blender.rollback import Rollback
from ..core.errors import StretcherError
from ..core.stretch import NO_DIRECTION
from .settings import add

THINNESS = 50.0
"""A new tether's length over its thickness."""
_SIDES, _SEGMENTS = 12, 8
_STEEP = 0.97
"""The sine of the slope from which a ribbon counts as hanging."""


def tether_mesh(name: str, shape: str, length: float, thickness: float) -> Mesh:
    """Make a round band or a flat ribbon along X, from the origin. U runs along it."""
    radius = thickness / 2.0
    if shape == "BAND":
        angles = [math.tau * side / _SIDES for side in range(_SIDES)]
        ring, strips = [(radius * math.cos(angle), radius * math.sin(angle)) for angle in angles], _SIDES
    else:
        ring, strips = [(radius, 0.0), (-radius, 0.0)], 1
    points = [(length * step / _SEGMENTS, y, z) for step in range(_SEGMENTS + 1) for y, z in ring]
    quads = [
        [(step, side), (step, side + 1), (step + 1, side + 1), (step + 1, side)]
        for step in range(_SEGMENTS)
        for side in range(strips)
    ]
    faces = [[step * len(ring) + side % len(ring) for step, side in quad] for quad in quads]
    if shape == "BAND":
        faces += [list(range(_SIDES))[::-1], list(range(len(points) - _SIDES, len(points)))]
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points, [], faces)
    mesh.polygons.foreach_set("use_smooth", [index < len(quads) for index in range(len(faces))])
    places = [value for quad in quads for step, side in quad for value in (step / _SEGMENTS, side / strips)]
    cast(MeshUVLoopLayer, mesh.uv_layers.new()).uv.foreach_set(
        "vector", places + [0.0] * (2 * len(mesh.loops) - len(places))
    )
    return mesh


def add_tether(anchor: End, target: End, shape: str, thickness: float | None = None, name: str = "Tether") -> Movable:
    """Hang a new tether from `anchor`, at rest as it reaches `target`."""
    start = anchor.point()
    heading = target.point() - start
    length = heading.length
    if not length > NO_DIRECTION:
        ends = f"{anchor.movable.label} and {target.movable.label}"
        raise StretcherError(f"{ends} are in the same place. Move them apart first.")
    aim = {"target": target.movable.object, "subtarget": target.movable.bone, "head_tail": target.along}
    width = {"width_mode": "VOLUME", "width_ratio": 0.5, "flat": shape != "BAND"}
    with Rollback() as rollback:
        mesh = tether_mesh(name, shape, length, thickness or length / THINNESS)
        rollback.callback(bpy.data.meshes.remove, mesh)
        obj = new_object(name, mesh, rollback)
        hang_from(obj, anchor.movable, start)
        # Start out facing the target, far from the half turn at which the shortest swing changes sides.
        obj.rotation_euler = heading.to_track_quat("X", "Z").to_euler()
        if shape == "RIBBON" and abs(heading.z) < _STEEP * length:
            # That swing rolls a ribbon as its target circles. One that hangs straight down has no upright.
            up = aim["up_target"] = new_object(f"{obj.name} Up", None, rollback)
            hang_from(up, anchor.movable, start)
            up.location.z, up.empty_display_type, up.empty_display_size = length / 4.0, "SINGLE_ARROW", length / 10.0
        add(Movable(obj), {**aim, **width, "resting_length": length, "scale_with_parent": True})
        rollback.commit()
    return Movable(obj)
