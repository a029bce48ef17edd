"""Objects and pose bones behind one face. All that differs between the two as owners is here."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Depsgraph, Object, PoseBone
from mathutils import Euler, Matrix, Quaternion, Vector

from ..core.errors import StretcherError

if TYPE_CHECKING:
    from ..model.settings import Settings

MovableKey = tuple[int, str]
HeldPose = tuple[Sequence[float], Sequence[float]]
"""A written pose: Euler angles or a quaternion, and a scale."""
ROTATION_CHANNELS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
_DELTAS = ("delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")
_BONE_ROTATION, _BONE_SCALE = "Stretcher Rotation", "Stretcher Scale"
POSE_CONSTRAINTS = (_BONE_ROTATION, _BONE_SCALE)


def rotation_channel(struct: Any) -> str:
    return ROTATION_CHANNELS.get(struct.rotation_mode, "rotation_euler")


def own_rotation(struct: Any) -> Quaternion:
    """Read the rotation channel that an object or pose bone uses."""
    mode = struct.rotation_mode
    if mode == "AXIS_ANGLE":
        angle, *axis = struct.rotation_axis_angle
        return Quaternion(axis, angle)
    rotation: Quaternion = (
        struct.rotation_quaternion.normalized() if mode == "QUATERNION" else struct.rotation_euler.to_quaternion()
    )
    return rotation


class Movable:
    """An object. A pose goes into its delta rotation and scale, so the artist's channels stay theirs."""

    __slots__ = ("bone", "key", "object")

    def __init__(self, obj: Any, bone: str = "") -> None:
        self.object: Any = obj
        self.bone = bone
        self.key: MovableKey = (obj.original.session_uid, bone)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Movable) and self.key == other.key

    def evaluated(self, depsgraph: Depsgraph) -> "Movable":
        twin = object.__new__(type(self))
        twin.object, twin.bone, twin.key = depsgraph.id_eval_get(self.object), self.bone, self.key
        return twin

    @property
    def struct(self) -> Any:
        """Blender's own object or pose bone. Look it up each time: a stale pose bone crashes Blender."""
        return self.object

    @property
    def label(self) -> str:
        return f'"{self.object.name}"'

    @property
    def has_settings(self) -> bool:
        """Ask this first: merely reading `settings` adds them to the file."""
        return bool(self.struct.is_property_set("stretcher"))

    @property
    def settings(self) -> "Settings":
        settings: Settings = self.struct.stretcher
        return settings

    @property
    def is_stretcher(self) -> bool:
        return self.has_settings and self.settings.enabled

    @property
    def is_live(self) -> bool:
        return self.is_stretcher and self.settings.state == "LIVE"

    def path(self, name: str) -> str:
        """Give the data path of one of the movable's properties, from its object."""
        return name

    def own_path(self, path: str) -> str | None:
        """Undo `path`, or give None for another movable's property."""
        return None if path.startswith("pose.") else path

    @property
    def parent(self) -> "Movable | None":
        parent = self.object.parent
        if parent is None:
            return None
        return find_movable(parent, self.object.parent_bone if self.object.parent_type == "BONE" else "") or Movable(
            parent
        )

    def world(self) -> Matrix:
        matrix: Matrix = self.object.matrix_world
        return matrix

    def local_point(self, head_tail: float) -> Vector:
        return Vector((0.0, 0.0, 0.0))

    def location(self) -> Vector:
        location: Vector = self.object.location + self.object.delta_location
        return location

    def offset(self) -> Matrix | None:
        """Give the fixed matrix between the parent's world matrix and the movable's channels, if that is all there is."""
        obj, parent = self.object, self.parent
        if parent is None:
            return Matrix()
        inverse: Matrix = obj.matrix_parent_inverse
        if parent.bone:
            relative = parent.struct.bone.use_relative_parent
            return None if relative else Matrix.Translation(parent.local_point(1.0)[:]) @ inverse
        on_path = parent.object.type == "CURVE" and parent.object.data.use_path
        return inverse.copy() if obj.parent_type in {"OBJECT", "ARMATURE", "LATTICE"} and not on_path else None

    def odd_frame(self) -> Matrix:
        """Give the space of the channels where `offset` cannot, or where a constraint acts as a parent."""
        rotation, scale = self.shown()
        return self.world().to_3x3() @ (rotation.to_matrix() @ Matrix.Diagonal(scale[:])).inverted(Matrix.Scale(0.0, 3))

    def base(self) -> tuple[Quaternion, Vector, Quaternion, Vector]:
        """Give the artist's rotation and scale, then the lead part of each, which a pose replaces."""
        obj = self.object
        kept = obj.stretcher if self.has_settings and obj.stretcher.attached else obj
        mode = obj.rotation_mode
        if mode in ROTATION_CHANNELS:
            lead = Quaternion(kept.delta_rotation_quaternion).normalized() if mode == "QUATERNION" else Quaternion()
        else:
            lead = Euler(kept.delta_rotation_euler, mode).to_quaternion()
        lead_scale = Vector(kept.delta_scale)
        return lead @ own_rotation(obj), lead_scale * obj.scale, lead, lead_scale

    def shown(self, held: HeldPose | None = None) -> tuple[Quaternion, Vector]:
        """Give the local rotation and scale that result from a written pose: by default, the present one."""
        rotation, scale, lead, lead_scale = self.base()
        held = held or self.held()
        if held is None:
            return rotation, scale
        turn = Quaternion(held[0]) if len(held[0]) == 4 else Euler(held[0], self.pose_mode).to_quaternion()
        sizes = [
            new * size / old if old else new for new, size, old in zip(held[1], scale[:], lead_scale[:], strict=True)
        ]
        return turn.normalized() @ lead.conjugated() @ rotation, Vector(sizes)

    def attach(self) -> None:
        """Make ready to be posed."""
        for name in _DELTAS:
            setattr(self.settings, name, getattr(self.object, name)[:])

    def release(self) -> None:
        """Take the pose off again."""
        for name in _DELTAS:
            setattr(self.object, name, getattr(self.settings, name)[:])

    @property
    def pose_mode(self) -> str:
        """The form in which `write` takes rotations: an Euler order or "QUATERNION"."""
        mode: str = self.object.rotation_mode
        return "QUATERNION" if mode in ROTATION_CHANNELS else mode

    def held(self) -> HeldPose | None:
        """Give the rotation and scale that were last written, or None if the base pose shows through."""
        obj = self.object
        rotation = obj.delta_rotation_quaternion if self.pose_mode == "QUATERNION" else obj.delta_rotation_euler
        return rotation[:], obj.delta_scale[:]

    def write(self, rotation: Sequence[float], scale: Sequence[float]) -> None:
        obj = self.object
        if len(rotation) == 4:
            obj.delta_rotation_quaternion = rotation
        else:
            obj.delta_rotation_euler = rotation
        obj.delta_scale = scale

    def clear_pose(self) -> None:
        """Let the base pose show until the next `write`."""
        self.release()


class MovableBone(Movable):
    """A pose bone. It has no deltas, so a pose goes into two local limits whose minimum and maximum are equal."""

    __slots__ = ()

    @property
    def struct(self) -> Any:
        return self.object.pose.bones[self.bone]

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
        matrix: Matrix = self.object.matrix_world @ self.struct.matrix
        return matrix

    def local_point(self, head_tail: float) -> Vector:
        return Vector((0.0, head_tail * self.struct.bone.length, 0.0))

    def location(self) -> Vector:
        return Vector((0.0, 0.0, 0.0) if self.struct.bone.use_connect else self.struct.location)

    def rest_offset(self) -> Matrix:
        bone = self.struct.bone
        rest: Matrix = bone.matrix_local
        return bone.parent.matrix_local.inverted() @ rest if bone.parent else rest.copy()

    def offset(self) -> Matrix | None:
        bone = self.struct.bone
        inherits = bone.parent is None or (bone.use_inherit_rotation and bone.inherit_scale == "FULL")
        posed = self.object.data.pose_position == "POSE"
        return self.rest_offset() if inherits and bone.use_local_location and posed else None

    def odd_frame(self) -> Matrix:
        pose_bone = self.struct
        if any(constraint.type in {"CHILD_OF", "ARMATURE"} for constraint in pose_bone.constraints):
            return super().odd_frame()
        bone, parent = pose_bone.bone, pose_bone.parent
        above = {"parent_matrix": parent.matrix, "parent_matrix_local": parent.bone.matrix_local} if parent else {}
        frame = bone.convert_local_to_pose(Matrix(), bone.matrix_local, **above).to_3x3()
        if bone.inherit_scale == "ALIGNED":  # The parent's scale comes after the bone's own turn.
            frame = frame.normalized() * frame.col[1].length
        world: Matrix = self.object.matrix_world.to_3x3() @ frame
        return world

    def base(self) -> tuple[Quaternion, Vector, Quaternion, Vector]:
        rotation, scale = own_rotation(self.struct), self.struct.scale.copy()
        return rotation, scale, rotation, scale

    def attach(self) -> None:
        constraints = self.struct.constraints
        for index, (name, kind) in enumerate(zip(POSE_CONSTRAINTS, ("LIMIT_ROTATION", "LIMIT_SCALE"), strict=True)):
            if name in constraints:
                continue
            limit = constraints.new(kind)
            limit.name, limit.owner_space, limit.enabled, limit.show_expanded = name, "LOCAL", False, False
            for axis in "xyz":
                for use in ("limit",) if kind == "LIMIT_ROTATION" else ("min", "max"):
                    setattr(limit, f"use_{use}_{axis}", True)
            if kind == "LIMIT_ROTATION":
                limit.euler_order = "XYZ"
            constraints.move(len(constraints) - 1, index)

    def release(self) -> None:
        constraints = self.struct.constraints
        for limit in self._limits():
            constraints.remove(limit)

    @property
    def pose_mode(self) -> str:
        return "XYZ"

    def held(self) -> HeldPose | None:
        limits = [(limit.min_x, limit.min_y, limit.min_z) for limit in self._limits() if limit.enabled]
        return (limits[0], limits[1]) if len(limits) == 2 else None

    def write(self, rotation: Sequence[float], scale: Sequence[float]) -> None:
        for limit, (x, y, z) in zip(self._limits(), (rotation, scale), strict=False):
            limit.min_x, limit.min_y, limit.min_z, limit.max_x, limit.max_y, limit.max_z = x, y, z, x, y, z
            if not limit.enabled:
                limit.enabled = True

    def clear_pose(self) -> None:
        for limit in self._limits():
            limit.enabled = False

    def _limits(self) -> list[Any]:
        constraints = self.struct.constraints
        return [limit for name in POSE_CONSTRAINTS if (limit := constraints.get(name))]


def lineage(movable: Movable) -> list[Movable]:
    """Give a movable and all that it hangs from."""
    line = [movable]
    while parent := line[-1].parent:
        line.append(parent)
    return line


def find_movable(obj: Any, bone: str = "") -> Movable | None:
    """Give an object, or its bone if it has one of that name."""
    if not bone:
        return Movable(obj)
    return MovableBone(obj, bone) if obj.pose and bone in obj.pose.bones else None


def as_movable(owner: Any) -> Movable:
    """Wrap what a user passed as an owner."""
    if isinstance(owner, PoseBone):
        armature: Any = owner.id_data
        return MovableBone(armature.original, owner.name)
    if isinstance(owner, Object):
        return Movable(owner.original)
    raise StretcherError(f"{owner!r} cannot own a stretcher. Pass an object or a pose bone.")


def movables_of(obj: Any) -> list[Movable]:
    """Give an object and each of its bones."""
    return [Movable(obj), *(MovableBone(obj, bone.name) for bone in (obj.pose.bones if obj.pose else ()))]


def configured(obj: Any) -> list[Movable]:
    """Give those of an object and its bones that have settings, without giving any to the rest."""
    found = [Movable(obj)] if obj.is_property_set("stretcher") else []
    if obj.pose:
        found += [MovableBone(obj, bone.name) for bone in obj.pose.bones if bone.is_property_set("stretcher")]
    return found


def owner_of(settings: Any) -> Movable:
    """Give the object or bone that a settings group belongs to."""
    return next(movable for movable in configured(settings.id_data) if movable.settings == settings)
