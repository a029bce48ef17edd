"""Where a straight tether's pose is stored: a rotation in the owner's rotation mode, then a scale."""

from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np
from bpy.types import Curve, LimitRotationConstraint, LimitScaleConstraint, Mesh
from mathutils import Euler, Quaternion, Vector

from ...blender.compat import EulerOrder
from ...blender.movables import ROTATION_CHANNELS, Movable, own_rotation
from ...core import quaternions as quat
from ...core.pose import Joints
from ...model.overrides import remove_constraint
from ...model.pose import BasePose, PoseStore, StoredPose, StoredPoses, object_base
from ...model.settings import settings_of
from ...model.state import is_attached

Limit = LimitRotationConstraint | LimitScaleConstraint
POSE_CONSTRAINTS = ("Stretcher Rotation", "Stretcher Scale")
DELTAS = ("delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")
_TURNED, _SCALED = 1, 2
"""The bits of `Settings.posed`."""


class _StraightStore(PoseStore):
    __slots__ = ()

    def shown(self, pose: StoredPose | None = None) -> tuple[Quaternion, Vector]:
        rotation, scale, delta_rotation, delta_scale = self.base()
        pose = pose or self.read()
        if pose is None:
            return rotation, scale
        turn = (
            Quaternion(pose[:4])
            if len(pose) == 7
            else Euler(pose[:3], cast(EulerOrder, self.rotation_mode)).to_quaternion()
        )
        sizes = [
            new * size / old if old else new for new, size, old in zip(pose[-3:], scale[:], delta_scale[:], strict=True)
        ]
        return turn.normalized() @ delta_rotation.conjugated() @ rotation, Vector(sizes)

    def encode(self, joints: Joints) -> StoredPoses:
        rotation, mode = joints.rotation[:, 0], self.rotation_mode
        rotation = rotation if mode == "QUATERNION" else quat.to_euler(rotation, mode)
        return np.concatenate([rotation, joints.scale[:, 0]], axis=1, dtype=np.float32)

    def decode(self, pose: StoredPose) -> Joints:
        values = np.array(pose, dtype=np.float64)[None, None]
        rotation = values[..., :4] if len(pose) == 7 else quat.from_euler(values[..., :3], self.rotation_mode)
        return Joints(np.zeros((1, 1, 3)), rotation, values[..., -3:])


class _ObjectStore(_StraightStore):
    """An object's pose goes into its delta rotation and scale. The artist's own deltas are kept in the settings."""

    __slots__ = ("_marks", "rotation_mode")

    def __init__(self, owner: Movable) -> None:
        self.owner, self._marks, mode = owner, -1, owner.object.rotation_mode
        self.rotation_mode = "QUATERNION" if mode in ROTATION_CHANNELS else mode

    def base(self) -> BasePose:
        return object_base(self.owner.object, settings_of(self.owner) if is_attached(self.owner) else self.owner.object)

    def attach(self) -> None:
        for name in DELTAS:
            setattr(settings_of(self.owner), name, getattr(self.owner.object, name)[:])

    def release(self) -> None:
        for name in DELTAS:
            setattr(self.owner.object, name, getattr(settings_of(self.owner), name)[:])

    def read(self) -> StoredPose:
        obj = self.owner.object
        rotation = obj.delta_rotation_quaternion if self.rotation_mode == "QUATERNION" else obj.delta_rotation_euler
        return rotation[:] + obj.delta_scale[:]

    def write(self, pose: StoredPose) -> None:
        obj = self.owner.object
        if len(pose) == 7:
            obj.delta_rotation_quaternion = pose[:4]
        else:
            obj.delta_rotation_euler = pose[:3]
        obj.delta_scale = pose[-3:]

    def write_solved(self, poses: StoredPoses, stores: Sequence[Self]) -> None:
        """Also note what `was_applied` needs."""
        marks = _TURNED * poses[:, -6:-3].any(axis=1) + _SCALED * (poses[:, -3:] != 1.0).any(axis=1)
        for store, pose, mark in zip(stores, poses.tolist(), marks.tolist(), strict=True):
            store.write(pose)
            if mark != store._marks:
                store._marks, settings = mark, settings_of(store.owner)
                if settings.posed != mark:
                    settings.posed, settings.shape = mark, _signature(store.owner)


class _BoneStore(_StraightStore):
    """A bone has no deltas, so its pose goes into two local limit constraints whose minimum and maximum are equal."""

    __slots__ = ()
    rotation_mode = "XYZ"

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

    def read(self) -> StoredPose | None:
        limits = [(limit.min_x, limit.min_y, limit.min_z) for limit in self._limits() if limit.enabled]
        return limits[0] + limits[1] if len(limits) == 2 else None

    def write(self, pose: StoredPose) -> None:
        for limit, (x, y, z) in zip(self._limits(), (pose[:3], pose[3:]), strict=False):
            limit.min_x, limit.min_y, limit.min_z, limit.max_x, limit.max_y, limit.max_z = x, y, z, x, y, z
            if not limit.enabled:
                limit.enabled = True

    def clear(self) -> None:
        for limit in self._limits():
            limit.enabled = False

    def _limits(self) -> list[Limit]:
        constraints = self.owner.struct.constraints
        return [cast(Limit, limit) for name in POSE_CONSTRAINTS if (limit := constraints.get(name))]


def straight_store(movable: Movable) -> PoseStore:
    return _BoneStore(movable) if movable.bone else _ObjectStore(movable)


def _signature(owner: Movable) -> tuple[float, float, float]:
    """Return three numbers that change when a transform is applied into the owner's mesh or curve."""
    obj = owner.object
    points: Any = ()
    if isinstance(obj.data, Mesh):
        points = obj.data.vertices
    elif obj.type == "CURVE" and isinstance(obj.data, Curve) and obj.data.splines:
        points = obj.data.splines[0].bezier_points or obj.data.splines[0].points
    picked = [points[index].co[:3] for index in (0, len(points) // 3, len(points) // 2, -1)] if points else [(0, 0, 0)]
    x, y, z = np.abs(np.array(picked)).sum(axis=0).astype(np.float32).tolist()
    return x, y, z


def was_applied(owner: Movable) -> bool:
    """Return whether Apply Rotation or Scale moved the pose out of the deltas and into the geometry."""
    settings = settings_of(owner)
    if owner.bone or not settings.posed:
        return False
    pose = _ObjectStore(owner).read()
    cleared = (not any(pose[-6:-3])) * _TURNED | (tuple(pose[-3:]) == (1.0, 1.0, 1.0)) * _SCALED
    return bool(settings.posed & cleared) and _signature(owner) != tuple(settings.shape)
