"""`Movable`: one class for an object or a pose bone, so that other code need not tell them apart."""

from collections.abc import Sequence
from typing import Any, Self, cast

import bpy
from bpy.types import Armature, Curve, Depsgraph, Object, Pose, PoseBone, Scene
from mathutils import Matrix, Quaternion, Vector

from ..core.errors import StretcherError

MovableKey = tuple[int, str]
"""The object's `session_uid` and the bone's name. Unlike a Python reference, it survives undo."""
ROTATION_CHANNELS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}


def rotation_channel(struct: Object | PoseBone) -> str:
    return ROTATION_CHANNELS.get(struct.rotation_mode, "rotation_euler")


def own_rotation(struct: Object | PoseBone) -> Quaternion:
    """Read the rotation channel that an object or pose bone uses."""
    mode = struct.rotation_mode
    if mode == "AXIS_ANGLE":
        angle, *axis = cast(Sequence[float], struct.rotation_axis_angle)
        return Quaternion(axis, angle)
    return struct.rotation_quaternion.normalized() if mode == "QUATERNION" else struct.rotation_euler.to_quaternion()


class Movable:
    """An object. `MovableBone` overrides what differs for a bone."""

    __slots__ = ("bone", "key", "object")

    def __init__(self, obj: Object, bone: str = "") -> None:
        self.object = obj
        self.bone = bone
        self.key: MovableKey = (original(obj).session_uid, bone)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Movable) and self.key == other.key

    def evaluated(self, depsgraph: Depsgraph) -> Self:
        twin = object.__new__(type(self))
        twin.object, twin.bone, twin.key = depsgraph.id_eval_get(self.object), self.bone, self.key
        return twin

    @property
    def struct(self) -> Object | PoseBone:
        """Blender's own object or pose bone. Look it up each time: a stale pose bone crashes Blender."""
        return self.object

    @property
    def label(self) -> str:
        return f'"{self.object.name}"'

    def path(self, name: str) -> str:
        """Return the data path of one of its properties, from its object."""
        return name

    def own_path(self, path: str) -> str | None:
        """Undo `path`, or return None for another movable's property."""
        return None if path.startswith("pose.") else path

    @property
    def parent(self) -> "Movable | None":
        parent = self.object.parent
        if parent is None:
            return None
        bone = self.object.parent_bone if self.object.parent_type == "BONE" else ""
        return find_movable(parent, bone) or Movable(parent)

    def world(self) -> Matrix:
        return self.object.matrix_world

    def local_point(self, head_tail: float) -> Vector:
        """Return a point along a bone, in its local space. For an object it is the origin."""
        return Vector((0.0, 0.0, 0.0))

    def location(self) -> Vector:
        return self.object.location + self.object.delta_location

    def offset(self) -> Matrix | None:
        """Return the fixed matrix between the parent's world matrix and its own channels, or None if there is none."""
        obj, parent = self.object, self.parent
        if parent is None:
            return Matrix()
        inverse = obj.matrix_parent_inverse
        if isinstance(parent, MovableBone):
            relative = parent.struct.bone.use_relative_parent
            return None if relative else Matrix.Translation(parent.local_point(1.0)[:]) @ inverse
        on_path = isinstance(parent.object.data, Curve) and parent.object.data.use_path
        return inverse.copy() if obj.parent_type in {"OBJECT", "ARMATURE", "LATTICE"} and not on_path else None


class MovableBone(Movable):
    __slots__ = ()

    @property
    def struct(self) -> PoseBone:
        return cast(Pose, self.object.pose).bones[self.bone]

    @property
    def label(self) -> str:
        return f'"{self.object.name}" bone "{self.bone}"'

    def path(self, name: str) -> str:
        return f'pose.bones["{bpy.utils.escape_identifier(self.bone)}"]{"" if name.startswith("[") else "."}{name}'

    def own_path(self, path: str) -> str | None:
        prefix = self.path("")[:-1]
        return path[len(prefix) :].removeprefix(".") if path.startswith(prefix) else None

    @property
    def parent(self) -> Movable:
        parent = self.struct.parent
        return MovableBone(self.object, parent.name) if parent else Movable(self.object)

    def world(self) -> Matrix:
        return self.object.matrix_world @ self.struct.matrix

    def local_point(self, head_tail: float) -> Vector:
        return Vector((0.0, head_tail * self.struct.bone.length, 0.0))

    def location(self) -> Vector:
        return Vector((0.0, 0.0, 0.0)) if self.struct.bone.use_connect else self.struct.location.copy()

    def rest_offset(self) -> Matrix:
        bone = self.struct.bone
        return bone.parent.matrix_local.inverted() @ bone.matrix_local if bone.parent else bone.matrix_local.copy()

    def offset(self) -> Matrix | None:
        bone = self.struct.bone
        inherits = bone.parent is None or (bone.use_inherit_rotation and bone.inherit_scale == "FULL")
        posed = cast(Armature, self.object.data).pose_position == "POSE"
        return self.rest_offset() if inherits and bone.use_local_location and posed else None

    def inherited_space(self) -> Matrix:
        """Return the 3 by 3 space of the bone's channels, when it inherits only part of its parent's transform."""
        bone, parent = self.struct.bone, self.struct.parent
        above = {"parent_matrix": parent.matrix, "parent_matrix_local": parent.bone.matrix_local} if parent else {}
        frame = bone.convert_local_to_pose(Matrix(), bone.matrix_local, invert=False, **above).to_3x3()
        if bone.inherit_scale == "ALIGNED":  # The parent's scale comes after the bone's own turn.
            frame = frame.normalized() * frame.transposed()[1].length
        return self.object.matrix_world.to_3x3() @ frame


def original(obj: Object) -> Object:
    return cast(Object, obj.original)


def parent_chain(movable: Movable) -> list[Movable]:
    """Return a movable and its ancestors, nearest first."""
    line = [movable]
    while parent := line[-1].parent:
        line.append(parent)
    return line


def find_movable(obj: Object, bone: str = "") -> Movable | None:
    """Return an object or, with a name, its bone. Return None if it has no such bone."""
    if not bone:
        return Movable(obj)
    found = obj.pose.bones.get(bone) if obj.pose else None
    return MovableBone(obj, bone) if found and found.bone else None


def as_movable(owner: Object | PoseBone) -> Movable:
    """Convert an object or pose bone that a user passed."""
    if isinstance(owner, PoseBone):
        return MovableBone(original(cast(Object, owner.id_data)), owner.name)
    if isinstance(owner, Object):
        return Movable(original(owner))
    raise StretcherError(f"{owner!r} cannot own a stretcher. Pass an object or a pose bone.")


def movables_of(obj: Object) -> list[Movable]:
    """Return an object and each of its bones."""
    # Symmetrize and Duplicate make pose bones that have no bone until Edit Mode ends.
    return [Movable(obj), *(MovableBone(obj, bone.name) for bone in (obj.pose.bones if obj.pose else ()) if bone.bone)]


def scene_objects(scene: Scene) -> list[Object]:
    """Return the objects that a scene shows, those of instanced collections and background scenes too."""
    found: dict[Object, None] = {}
    instanced = set()
    waiting = list(scene.objects)[::-1]
    if scene.background_set:
        waiting[:0] = scene_objects(scene.background_set)
    while waiting:
        obj = waiting.pop()
        found[obj] = None
        collection = obj.instance_collection
        if collection and obj.instance_type == "COLLECTION" and collection not in instanced:
            instanced.add(collection)
            waiting += collection.all_objects
    return list(found)


def add_constraint(struct: Object | PoseBone, kind: Any, name: str, target: Movable) -> Any:
    """Add a constraint of any kind that has a target."""
    constraint: Any = struct.constraints.new(kind)
    constraint.name, constraint.show_expanded = name, False
    constraint.target = target.object
    constraint.subtarget = target.bone
    return constraint
