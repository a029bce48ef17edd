"""A rope's mesh at rest: along Y from the origin, and weighted to the joints."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

import bmesh
import bpy
import numpy as np
from bmesh.types import BMesh
from bpy.types import Mesh, Object
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

from ...blender.compat import current
from ...core.arrays import Floats
from ...core.errors import StretcherError
from ...core.transforms import affine, transform_points

_SIDES = 8
_ONTO_Y = (((0, -1, 0), (1, 0, 0), (0, 0, 1)), ((1, 0, 0), (0, 1, 0), (0, 0, 1)), ((0, 1, 0), (0, 0, 1), (1, 0, 0)))
"""The turn that lays each axis along Y. What lies level stays level."""
LINK_PITCH = 1.1
"""The distance from one of our own chain's links to the next, in link widths."""


@contextmanager
def _edited(mesh: Mesh) -> Iterator[BMesh]:
    work = bmesh.new()
    try:
        work.from_mesh(mesh)
        yield work
        work.to_mesh(mesh)
    finally:
        work.free()


def vertices_of(mesh: Mesh) -> Floats:
    points: Any = np.empty(3 * len(mesh.vertices), dtype=np.float32)
    mesh.vertices.foreach_get("co", points)
    return np.asarray(points, dtype=np.float64).reshape(-1, 3)


def _placed(mesh: Mesh, matrix: Matrix | None) -> Floats:
    return vertices_of(mesh) if matrix is None else transform_points(np.array(matrix), vertices_of(mesh))


def thickness_of(mesh: Mesh, matrix: Matrix | None = None) -> float:
    return float(np.ptp(_placed(mesh, matrix), axis=0)[[0, 2]].max())


def diameter_of(mesh: Mesh, matrix: Matrix) -> float:
    """Return a round rope's usual thickness. The edges that run furthest along it count most, so a knot does not."""
    ends = _placed(mesh, matrix)[np.array([edge.vertices[:] for edge in cast(Any, mesh.edges)])]
    radii, weights = np.linalg.norm(ends[..., [0, 2]], axis=2).mean(axis=1), np.ptp(ends[..., 1], axis=1) ** 2
    order = np.argsort(radii)
    return 2.0 * float(radii[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2.0)]])


def contents(skin: Object) -> dict[str, Floats]:
    """Return a mesh's places, attributes, weights and shape keys by name, so that two can be compared."""
    mesh: Any = skin.data
    weights = np.zeros((len(skin.vertex_groups), len(mesh.vertices)))
    for vertex in mesh.vertices:
        for entry in vertex.groups:
            weights[entry.group, vertex.index] = entry.weight
    found = {f"weights {group.name}": weights[group.index] for group in skin.vertex_groups}
    for attribute in mesh.attributes:
        if not attribute.name.startswith(".") and attribute.data and attribute.data_type != "STRING":
            field = next(name for name in ("vector", "color", "value") if hasattr(attribute.data[0], name))
            found[attribute.name] = np.array([np.array(getattr(item, field)) for item in attribute.data], dtype=float)
    return found | ({"shape keys": np.empty(0)} if mesh.shape_keys else {})


def _fill_with_tube(mesh: Mesh, rings: Floats, stations: Floats, *, closed: bool) -> None:
    """Join rings of points, shape (R, sides, 3). U is `stations` along the tube, and V runs once around it."""
    count, sides = rings.shape[:2]
    quads = [
        [(ring, side), (ring + 1, side), (ring + 1, side + 1), (ring, side + 1)]
        for ring in range(count if closed else count - 1)
        for side in range(sides)
    ]
    faces = [[ring % count * sides + side % sides for ring, side in quad] for quad in quads]
    caps = [] if closed else [list(range(sides)), list(range(count * sides - 1, (count - 1) * sides - 1, -1))]
    mesh.clear_geometry()
    mesh.from_pydata(rings.reshape(-1, 3).tolist(), [], faces + caps)
    mesh.polygons.foreach_set("use_smooth", [True] * len(faces) + [False] * len(caps))
    places = [value for quad in quads for ring, side in quad for value in (stations[ring], side / sides)]
    layer: Any = mesh.uv_layers.new()
    layer.uv.foreach_set("vector", places + [0.0] * (2 * len(mesh.loops) - len(places)))


def make_round(mesh: Mesh, length: float, segments: int, thickness: float) -> None:
    """A texture's square goes once around, and as far along, whatever the rope's length."""
    angles = np.linspace(0.0, math.tau, _SIDES, endpoint=False)
    along = np.linspace(0.0, length, segments + 1)
    ring = np.stack([np.cos(angles), np.zeros(_SIDES), np.sin(angles)], axis=1) * thickness / 2.0
    _fill_with_tube(mesh, ring + along[:, None, None] * (0.0, 1.0, 0.0), along / (math.pi * thickness), closed=False)


def new_link(name: str) -> Mesh:
    """Make a link of a chain, 1 wide and centred on the origin."""
    wire = 0.14
    bend, straight = 0.5 - wire, LINK_PITCH / 2.0 - (0.5 - 2.0 * wire)
    turns = np.concatenate([np.linspace(0.0, math.pi, 6), np.linspace(math.pi, math.tau, 6)])
    outward = np.stack([np.cos(turns), np.sin(turns), np.zeros(len(turns))], axis=1)
    middles = outward * bend + np.repeat([straight, -straight], 6)[:, None] * (0.0, 1.0, 0.0)
    angles = np.linspace(0.0, math.tau, 6, endpoint=False)[:, None]
    rings = middles[:, None] + wire * (outward[:, None] * np.cos(angles) + np.sin(angles) * (0.0, 0.0, 1.0))
    mesh = bpy.data.meshes.new(name)
    _fill_with_tube(mesh, rings, np.linspace(0.0, 4.0, len(turns) + 1), closed=True)
    return mesh


@dataclass(frozen=True)
class MeshSource:
    """The artist's object that a rope is made of."""

    object: Object
    axis: str | None = None
    """The one that runs along the rope. None is the longest."""
    roll: float = 0.0


def copy_along_y(wanted: MeshSource) -> Mesh:
    """Copy what an object shows, at its size in the world, centred, and lying along Y."""
    source = wanted.object
    refusal = StretcherError(f'"{source.name}" has no geometry with any length. Choose a mesh that is long.')
    if source.type not in {"MESH", "CURVE", "SURFACE", "FONT"}:
        raise refusal
    depsgraph = current().evaluated_depsgraph_get()
    shown = source.evaluated_get(depsgraph)
    try:
        mesh = bpy.data.meshes.new_from_object(shown, preserve_all_data_layers=True, depsgraph=depsgraph)
    except RuntimeError:
        raise refusal from None
    sizes = np.abs(shown.matrix_world.to_scale()[:] if shown.is_evaluated else source.scale[:])
    points = vertices_of(mesh) * sizes
    extents = np.ptp(points, axis=0) if len(points) else np.zeros(3)
    axis = "XYZ".index(wanted.axis) if wanted.axis else int(np.argmax(extents))
    if not (extents[axis] > 1e-6 and extents.max() < math.inf):
        bpy.data.meshes.remove(mesh)
        raise refusal
    low, high = points.min(axis=0), points.max(axis=0)
    turn = np.array(_ONTO_Y[axis], dtype=np.float64)
    if abs(high[axis]) < abs(low[axis]) * 0.5:  # The end that is at its origin goes to the anchor.
        turn[:2] *= -1.0
    turn = np.array(Matrix.Rotation(wanted.roll, 3, "Y")) @ turn
    mesh.transform(Matrix(affine(turn * sizes, -turn @ (low + high) / 2.0).tolist()))
    return mesh


def make_long(mesh: Mesh, length: float, segments: int, thickness: float | None) -> None:
    """Fit a mesh that lies along Y to the rope, and cut it wherever it is too coarse to bend."""
    along, present = vertices_of(mesh)[:, 1], thickness_of(mesh)
    across = thickness / present if thickness and present else 1.0
    stretch = Matrix.Diagonal((across, length / np.ptp(along), across, 1.0))
    mesh.transform(stretch @ Matrix.Translation((0.0, -along.min(), 0.0)))
    cut_at_joints(mesh, length, segments)


def cut_at_joints(mesh: Mesh, length: float, segments: int) -> None:
    spacing = length / segments
    with _edited(mesh) as work:
        for joint in range(1, segments):
            long = [edge for edge in work.edges if abs(edge.verts[0].co.y - edge.verts[1].co.y) > 1.5 * spacing]
            parts: list[Any] = [*long, *{face for edge in long for face in edge.link_faces}]
            if parts:
                parts += {edge for face in parts[len(long) :] for edge in face.edges}.difference(long)
                bmesh.ops.bisect_plane(work, geom=parts, plane_co=(0.0, joint * spacing, 0.0), plane_no=(0.0, 1.0, 0.0))


def keep_first_link(skin: Object, joint: str) -> None:
    """Undo `make_chain`. The first link is what has weight on that joint."""
    mesh, group = cast(Mesh, skin.data), skin.vertex_groups.find(joint)
    first = {vertex.index for vertex in mesh.vertices if any(entry.group == group for entry in vertex.groups)}
    if not first:
        raise StretcherError(f'"{mesh.name}" has no link on "{joint}" to repeat. Add a new chain instead.')
    with _edited(mesh) as work:
        bmesh.ops.delete(work, geom=[vertex for vertex in work.verts if vertex.index not in first], context="VERTS")
    along = vertices_of(mesh)[:, 1]
    mesh.transform(Matrix.Translation((0.0, -(along.min() + along.max()) / 2.0, 0.0)))


def make_chain(mesh: Mesh, length: float, segments: int, thickness: float | None, *, alternate: bool) -> None:
    """Repeat one link, which is centred on the origin. It is scaled only if it does not suit a segment as it is.

    Links that `alternate` hook into each other, and may be closer than their pitch. Others may have gaps between them.
    """
    spacing, whole, present = length / segments, float(np.ptp(vertices_of(mesh)[:, 1])), thickness_of(mesh)
    pitch = _hole_length(mesh) or whole
    least, most = (0.75, 1.001) if alternate else (0.999, 1.35)
    fits = least * pitch <= spacing <= most * pitch or math.isclose(spacing, whole, rel_tol=1e-3)
    along = 1.0 if fits else spacing / pitch
    across = thickness / present if thickness and present else along
    mesh.transform(Matrix.Diagonal((across, along, across, 1.0)))
    work = bmesh.new()
    for _ in range(segments):
        work.from_mesh(mesh)
    size = len(mesh.vertices)
    for index, vertex in enumerate(work.verts):
        x, y, z = vertex.co[:]
        link = index // size
        vertex.co = Vector((z, y, -x) if alternate and link % 2 else (x, y, z)) + Vector(
            (0.0, (link + 0.5) * spacing, 0.0)
        )
    work.to_mesh(mesh)
    work.free()


def pitch_of(source: MeshSource, thickness: float | None) -> tuple[float, bool]:
    """Return how far apart copies of a link lie, at its own thickness or at this one, and whether it has a hole."""
    mesh = copy_along_y(source)
    try:
        own, hole = thickness_of(mesh), _hole_length(mesh)
        pitch = hole or float(np.ptp(vertices_of(mesh)[:, 1]))
        return pitch * (thickness / own if thickness and own else 1.0), hole is not None
    finally:
        bpy.data.meshes.remove(mesh)


def _hole_length(mesh: Mesh) -> float | None:
    """Return the length of the hole in a link's middle. That far apart, links just hook into each other."""
    tree = BVHTree.FromPolygons(vertices_of(mesh).tolist(), [face.vertices[:] for face in cast(Any, mesh.polygons)])
    lengths = []
    for way in (Vector((0.0, -1.0, 0.0)), Vector((0.0, 1.0, 0.0))):
        start, distances = Vector((1e-5, 0.0, 1e-5)), []
        while (hit := cast(Any, tree.ray_cast(start, way))[0]) is not None:
            distances.append(abs(hit.y))
            start = hit + way * (1e-4 * abs(hit.y) + 1e-7)
        if (
            not distances or len(distances) % 2
        ):  # From inside a solid, a ray crosses its surface an odd number of times.
            return None
        lengths.append(distances[0])
    return float(sum(lengths))


def weigh(skin: Object, length: float, joints: Sequence[str], *, links: bool) -> None:
    """Skin the mesh: each link rigidly to its joint, or each vertex blended between its two nearest joints."""
    mesh, segments = cast(Mesh, skin.data), len(joints) - 1
    groups = [(skin.vertex_groups.get(name) or skin.vertex_groups.new(name=name)).index for name in joints]
    count, ours = len(mesh.vertices), set(groups)
    places = np.arange(count) // (count // segments) if links else vertices_of(mesh)[:, 1] * segments / length
    places = np.clip(np.round(places, 4), 0, segments)
    with _edited(mesh) as work:
        layer = work.verts.layers.deform.verify()
        for vertex, along in zip(work.verts, places.tolist(), strict=True):
            weights: Any = vertex[layer]
            for group in ours.intersection(weights.keys()):
                del weights[group]
            weights[groups[int(along)]] = 1.0 - along % 1.0
            if along % 1.0:
                weights[groups[int(along) + 1]] = along % 1.0
