"""Where a live pose is stored, so that the artist's own channels stay theirs."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from bpy.types import LimitRotationConstraint, LimitScaleConstraint
from mathutils import Euler, Quaternion, Vector
from numpy.typing import NDArray

from ..blender.compat import EulerOrder
from ..blender.movables import ROTATION_CHANNELS, Movable, own_rotation
from ..blender.rollback import Rollback
from ..blender.workarounds.bulk_access import read_each, write_each
from ..core import quaternions as quat
from ..core.arrays import Floats
from ..kinds.rope.joints import joint_bones
from ..kinds.rope.solver import Joints
from .overrides import remove_constraint
from .settings import settings_of
from .state import is_attached, is_rope

HeldPose = tuple[Sequence[float], Sequence[float]]
"""A written pose: Euler angles or a quaternion, and a scale."""
Limit = LimitRotationConstraint | LimitScaleConstraint
POSE_CONSTRAINTS = ("Stretcher Rotation", "Stretcher Scale")
STORED_ROTATION, STORED_SCALE = slice(0, 4), slice(4, 7)
DELTAS = ("delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")
JOINT_CHANNELS = ("location", "rotation_quaternion", "scale")


class BasePose(NamedTuple):
    """The artist's whole rotation and scale, then the lead part of each, which a live pose replaces."""

    rotation: Quaternion
    scale: Vector
    lead_rotation: Quaternion
    lead_scale: Vector


class PoseStore:
    """An object's pose goes into its delta rotation and scale. The artist's own deltas wait in the settings."""

    __slots__ = ("owner",)
    _takes_deltas = True

    def __init__(self, owner: Movable) -> None:
        self.owner = owner

    def base(self) -> BasePose:
        obj = self.owner.object
        kept = settings_of(self.owner) if self._takes_deltas and is_attached(self.owner) else obj
        mode = obj.rotation_mode
        if mode in ROTATION_CHANNELS:
            lead = Quaternion(kept.delta_rotation_quaternion[:]).normalized() if mode == "QUATERNION" else Quaternion()
        else:
            lead = Euler(kept.delta_rotation_euler[:], cast(EulerOrder, mode)).to_quaternion()
        lead_scale = Vector(kept.delta_scale[:])
        return BasePose(lead @ own_rotation(obj), lead_scale * obj.scale, lead, lead_scale)

    def shown(self, held: HeldPose | None = None) -> tuple[Quaternion, Vector]:
        """Give the local rotation and scale that result from a written pose: by default, the present one."""
        rotation, scale, lead, lead_scale = self.base()
        held = held or self.held()
        if held is None:
            return rotation, scale
        turn = Quaternion(held[0]) if len(held[0]) == 4 else Euler(held[0], cast(EulerOrder, self.mode)).to_quaternion()
        sizes = [
            new * size / old if old else new for new, size, old in zip(held[1], scale[:], lead_scale[:], strict=True)
        ]
        return turn.normalized() @ lead.conjugated() @ rotation, Vector(sizes)

    def attach(self) -> None:
        """Make ready to be posed."""
        for name in DELTAS:
            setattr(settings_of(self.owner), name, getattr(self.owner.object, name)[:])

    def release(self) -> None:
        """Take the pose off again."""
        for name in DELTAS:
            setattr(self.owner.object, name, getattr(settings_of(self.owner), name)[:])

    @property
    def mode(self) -> str:
        """The form in which `write` takes rotations: an Euler order or "QUATERNION"."""
        mode = self.owner.object.rotation_mode
        return "QUATERNION" if mode in ROTATION_CHANNELS else mode

    def held(self) -> HeldPose | None:
        """Give the rotation and scale that were last written, or None if the base pose shows through."""
        obj = self.owner.object
        rotation = obj.delta_rotation_quaternion if self.mode == "QUATERNION" else obj.delta_rotation_euler
        return rotation[:], obj.delta_scale[:]

    def write(self, rotation: Sequence[float], scale: Sequence[float]) -> None:
        obj = self.owner.object
        if len(rotation) == 4:
            obj.delta_rotation_quaternion = rotation
        else:
            obj.delta_rotation_euler = rotation
        obj.delta_scale = scale

    def clear(self) -> None:
        """Let the base pose show until the next `write`."""
        self.release()

    def keep(self, rollback: Rollback) -> None:
        """Have the present pose put back when the rollback runs."""
        held = self.held()
        rollback.callback(self.clear if held is None else lambda: self.write(*held))

    def stored_row(self) -> Sequence[float]:
        """Give the held pose as a row of `stored_form`, or NaN if the base pose shows."""
        held = self.held()
        return (np.nan,) * 7 if held is None else (0.0, *held[0], *held[1])[-7:]


class _BonePoseStore(PoseStore):
    """A bone has no deltas, so its pose goes into two local limits whose minimum and maximum are equal."""

    __slots__ = ()

    def base(self) -> BasePose:
        rotation, scale = own_rotation(self.owner.struct), self.owner.struct.scale.copy()
        return BasePose(rotation, scale, rotation, scale)

    def attach(self) -> None:
        constraints = self.owner.struct.constraints
        for index, name in enumerate(POSE_CONSTRAINTS):
            if name in constraints:
                continue
            limit = constraints.new("LIMIT_SCALE" if index else "LIMIT_ROTATION")
            limit.name, limit.owner_space, limit.enabled, limit.show_expanded = name, "LOCAL", False, False
            for axis in "xyz":
                for use in ("min", "max") if index else ("limit",):
                    setattr(limit, f"use_{use}_{axis}", True)
            if isinstance(limit, LimitRotationConstraint):
                limit.euler_order = "XYZ"
            constraints.move(len(constraints) - 1, index)

    def release(self) -> None:
        for limit in self._limits():
            remove_constraint(self.owner, limit)

    @property
    def mode(self) -> str:
        return "XYZ"

    def held(self) -> HeldPose | None:
        limits = [(limit.min_x, limit.min_y, limit.min_z) for limit in self._limits() if limit.enabled]
        return (limits[0], limits[1]) if len(limits) == 2 else None

    def write(self, rotation: Sequence[float], scale: Sequence[float]) -> None:
        for limit, (x, y, z) in zip(self._limits(), (rotation, scale), strict=False):
            limit.min_x, limit.min_y, limit.min_z, limit.max_x, limit.max_y, limit.max_z = x, y, z, x, y, z
            if not limit.enabled:
                limit.enabled = True

    def clear(self) -> None:
        for limit in self._limits():
            limit.enabled = False

    def _limits(self) -> list[Limit]:
        constraints = self.owner.struct.constraints
        return [cast(Limit, limit) for name in POSE_CONSTRAINTS if (limit := constraints.get(name))]


class RopePoseStore(PoseStore):
    """A rope's joints are the add-on's own, so its pose goes into their channels. The armature is not posed.

    What it holds is one row of `Joints`, and nothing beside it.
    """

    __slots__ = ("_names",)
    _takes_deltas = False

    def __init__(self, owner: Movable) -> None:
        super().__init__(owner)
        self._names: list[str] | None = None

    def shown(self, held: HeldPose | None = None) -> tuple[Quaternion, Vector]:
        return self.base()[:2]

    def attach(self) -> None:
        for bone in self._joints():
            if bone.rotation_mode != "QUATERNION":
                bone.rotation_mode = "QUATERNION"

    def release(self) -> None:
        self.write(Joints.at_rest(len(self._joints()) - 1).rows()[0].tolist(), ())

    def held(self) -> HeldPose:
        return self.stored_row(), ()

    def stored_row(self) -> Sequence[float]:
        joints = self._joints()
        row = np.empty(10 * len(joints), dtype=np.float32)
        for name, part in self._parts(row):
            read_each(joints, name, part)
        return row.tolist()

    def write(self, rotation: Sequence[float], scale: Sequence[float]) -> None:
        joints = self._joints()
        if joints and len(rotation) == 10 * len(joints):
            for name, part in self._parts(np.ascontiguousarray(rotation, dtype=np.float32)):
                write_each(joints, name, part)
            self.owner.object.update_tag(refresh={"OBJECT"})  # "DATA" would have the armature copied too.

    def _joints(self) -> Any:
        """Give the pose's own collection if it holds just the joints, since that is much faster than a list."""
        pose = self.owner.object.pose
        if pose is None:
            return []
        if self._names is None:
            self._names = joint_bones(self.owner)
        bones = pose.bones
        return bones if bones.keys() == self._names else [bones[name] for name in self._names if name in bones]

    @staticmethod
    def _parts(row: NDArray[np.float32]) -> Iterable[tuple[str, memoryview]]:
        view, count = row.data, len(row) // 10  # Blender takes a plain view faster than an array.
        return zip(JOINT_CHANNELS, (view[: 3 * count], view[3 * count : 7 * count], view[7 * count :]), strict=True)


def pose_store(movable: Movable) -> PoseStore:
    return (
        _BonePoseStore(movable) if movable.bone else RopePoseStore(movable) if is_rope(movable) else PoseStore(movable)
    )


def stored_form(rotation: Floats, scale: Floats, mode: str) -> Floats:
    """Give rows of a rotation and a scale, rounded as Blender stores them. Euler angles follow a 0."""
    rows = np.zeros((len(rotation), 7), dtype=np.float32)
    if mode == "QUATERNION":
        rows[:, STORED_ROTATION] = rotation
    else:
        rows[:, 1:4] = quat.to_euler(rotation, mode)
    rows[:, STORED_SCALE] = scale
    return rows.astype(np.float64)


def rotation_columns(mode: str) -> slice:
    return STORED_ROTATION if mode == "QUATERNION" else slice(1, 4)


def as_held(row: Sequence[float], mode: str) -> HeldPose:
    return row[rotation_columns(mode)], row[STORED_SCALE]
