"""Small builders for the demo's props."""

from collections.abc import Mapping, Sequence
from typing import Any

import bmesh
import bpy
from bpy.types import Material, NodeTree, Object, PoseBone
from mathutils import Matrix, Vector

from ..blender.compat import current

Point = Sequence[float]
Colour = tuple[float, float, float]


def material(colour: Colour) -> Material:
    name = "#" + "".join(f"{round(255 * value):02x}" for value in colour)
    if name not in bpy.data.materials:
        made: Any = bpy.data.materials.new(name)
        made.diffuse_color, made.roughness = (*colour, 1.0), 0.8
        if made.node_tree:
            set_colour(made.node_tree, "BSDF_PRINCIPLED", colour)
    return bpy.data.materials[name]


def set_colour(tree: NodeTree, node_type: str, colour: Colour) -> None:
    """Colour a new tree's shader. Its name is in the user's language, so it is found by its type."""
    shader: Any = next(node for node in tree.nodes if node.type == node_type)
    shader.inputs[0].default_value = (*colour, 1.0)


def add_object(name: str, data: Any, location: Point = (0.0, 0.0, 0.0), parent: Object | None = None) -> Any:
    made: Any = bpy.data.objects.new(name, data)
    made.location, made.parent, made.empty_display_size = location, parent, 0.15
    current().scene.collection.objects.link(made)
    return made


class Shape:
    """A mesh of balls and rods."""

    def __init__(self) -> None:
        self._mesh: Any = bmesh.new()
        self._colours: list[Colour] = []

    def ball(self, centre: Point, size: float | Point, colour: Colour) -> "Shape":
        sizes = (size,) * 3 if isinstance(size, int | float) else size
        matrix = Matrix.LocRotScale(centre, None, sizes)
        return self._paint(bmesh.ops.create_icosphere(self._mesh, subdivisions=3, radius=1.0, matrix=matrix), colour)

    def rod(self, start: Point, end: Point, radius: float, colour: Colour, taper: float = 1.0) -> "Shape":
        along = Vector(end) - Vector(start)
        matrix = Matrix.LocRotScale((Vector(start) + along / 2.0)[:], along.to_track_quat("Z", "Y"), None)
        sizes: Any = {"radius1": radius, "radius2": radius * taper, "depth": along.length}
        return self._paint(
            bmesh.ops.create_cone(self._mesh, cap_ends=True, segments=32, matrix=matrix, **sizes), colour
        )

    def _paint(self, made: Any, colour: Colour) -> "Shape":
        if colour not in self._colours:
            self._colours.append(colour)
        for face in {face for vertex in made["verts"] for face in vertex.link_faces}:
            face.material_index, face.smooth = self._colours.index(colour), len(face.verts) < 5
            for edge in face.edges if len(face.verts) > 4 else ():
                edge.smooth = False
        return self

    def __len__(self) -> int:
        return len(self._mesh.verts)

    def place(self, name: str, location: Point = (0.0, 0.0, 0.0), parent: Object | None = None) -> Any:
        mesh = bpy.data.meshes.new(name)
        self._mesh.to_mesh(mesh)
        self._mesh.free()
        for colour in self._colours:
            mesh.materials.append(material(colour))
        return add_object(name, mesh, location, parent)


def armature(name: str, location: Point, bones: Mapping[str, tuple[Point, Point]]) -> Any:
    """Make an armature whose first bone is the parent of the rest."""
    rig = add_object(name, bpy.data.armatures.new(name), location)
    rig.data.display_type = "STICK"
    current().view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for index, (bone_name, ends) in enumerate(bones.items()):
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail = ends
        bone.parent = rig.data.edit_bones[0] if index else None
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def skin(name: str, shape: Shape, rig: Object, groups: Mapping[str, range]) -> None:
    body = shape.place(name, parent=rig)
    for bone, vertices in groups.items():
        body.vertex_groups.new(name=bone).add(vertices, 1.0, "REPLACE")
    body.modifiers.new("Armature", "ARMATURE").object = rig


def key(struct: Object | PoseBone, channel: str, values: Mapping[int, Point | float]) -> None:
    for frame, value in values.items():
        setattr(struct, channel, value)
        struct.keyframe_insert(channel, frame=frame)
