"""Making a ready mesh between two points."""

import math
from typing import cast

import bpy
from bpy.types import Mesh, MeshUVLoopLayer, Object
from mathutils import Matrix

from .core.errors import StretcherError
from .core.solver import NO_DIRECTION
from .live.changes import add
from .scene.compat import current
from .scene.movables import Movable

_SIDES, _SEGMENTS = 12, 8
_STEEP = 0.97
"""The sine of the slope from which a ribbon counts as hanging."""


def tether_mesh(name: str, shape: str, length: float, thickness: float) -> Mesh:
    """Make a rope or a flat ribbon along X, from the origin. U runs along it."""
    radius = thickness / 2.0
    if shape == "ROPE":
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
    if shape == "ROPE":
        faces += [list(range(_SIDES))[::-1], list(range(len(points) - _SIDES, len(points)))]
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points, [], faces)
    mesh.polygons.foreach_set("use_smooth", [index < len(quads) for index in range(len(faces))])
    places = [value for quad in quads for step, side in quad for value in (step / _SEGMENTS, side / strips)]
    cast(MeshUVLoopLayer, mesh.uv_layers.new()).uv.foreach_set(
        "vector", places + [0.0] * (2 * len(mesh.loops) - len(places))
    )
    return mesh


def _hang(name: str, mesh: Mesh | None, start: Movable, hold: Matrix) -> Object:
    """Make a child of `start`, whose world matrix is `hold`. It is at the same place, and has the world's axes."""
    obj = bpy.data.objects.new(name, mesh)
    collection = current().collection
    editable = collection.is_editable and not collection.override_library
    (collection if editable else current().scene.collection).objects.link(obj)
    obj.parent = start.object
    if start.bone:
        obj.parent_type, obj.parent_bone = "BONE", start.bone
    socket = hold @ Matrix.Translation(start.local_point(1.0)[:])
    obj.matrix_parent_inverse = socket.inverted_safe() @ Matrix.Translation(hold.translation[:])
    return obj


def add_tether(
    start: Movable, target: Movable, shape: str, thickness: float | None = None, name: str = "Tether"
) -> Movable:
    """Hang a new tether from `start`, at rest as it reaches `target`. By default it is a fiftieth as thick as long."""
    depsgraph = current().evaluated_depsgraph_get()
    hold = start.evaluated(depsgraph).world()
    length = (target.evaluated(depsgraph).world().translation - hold.translation).length
    if not length > NO_DIRECTION:
        raise StretcherError(f"{start.label} and {target.label} are in the same place. Move them apart first.")
    obj = _hang(name, tether_mesh(name, shape, length, thickness or length / 50.0), start, hold)
    # Start out facing the target, far from the half turn at which the shortest swing changes sides.
    heading = target.evaluated(depsgraph).world().translation - hold.translation
    obj.rotation_euler = heading.to_track_quat("X", "Z").to_euler()
    aim = {"target": target.object, "subtarget": target.bone}
    if shape == "RIBBON" and abs(heading.z) < _STEEP * length:
        # The shortest swing rolls a ribbon as its target circles. One that hangs straight down has no upright.
        up = aim["up_target"] = _hang(f"{obj.name} Up", None, start, hold)
        up.location.z, up.empty_display_type, up.empty_display_size = length / 4.0, "SINGLE_ARROW", length / 10.0
    width = {"width_mode": "VOLUME", "width_ratio": 0.5, "flat": shape != "ROPE"}
    add(Movable(obj), {**aim, **width, "resting_length": length, "scale_with_parent": True})
    return Movable(obj)
