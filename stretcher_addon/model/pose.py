"""Where a live pose is stored, so that the artist's own channels stay theirs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self, cast

import numpy as np
from bpy.types import Object
from mathutils import Euler, Quaternion, Vector
from numpy.typing import NDArray

from ..blender.compat import EulerOrder
from ..blender.movables import ROTATION_CHANNELS, Movable, own_rotation
from ..blender.rollback import Rollback
from ..core.pose import Joints
from .settings import Settings

StoredPose = Sequence[float]
"""A pose as one row of the numbers that Blender stores."""
StoredPoses = NDArray[np.float32]
"""Such rows in an array. NaN stands for no pose."""


class BasePose(NamedTuple):
    """The artist's whole rotation and scale, then the part of each that a live pose replaces."""

    rotation: Quaternion
    scale: Vector
    delta_rotation: Quaternion
    delta_scale: Vector


def object_base(obj: Object, deltas: Object | Settings) -> BasePose:
    mode = obj.rotation_mode
    if mode in ROTATION_CHANNELS:
        turn = Quaternion(deltas.delta_rotation_quaternion[:]).normalized() if mode == "QUATERNION" else Quaternion()
    else:
        turn = Euler(deltas.delta_rotation_euler[:], cast(EulerOrder, mode)).to_quaternion()
    size = Vector(deltas.delta_scale[:])
    return BasePose(turn @ own_rotation(obj), size * obj.scale, turn, size)


class PoseStore(ABC):
    """Reads and writes one owner's live pose."""

    __slots__ = ("owner",)
    rotation_mode: str = "QUATERNION"

    def __init__(self, owner: Movable) -> None:
        self.owner = owner

    def base(self) -> BasePose:
        return object_base(self.owner.object, self.owner.object)

    def shown(self, _pose: StoredPose | None = None) -> tuple[Quaternion, Vector]:
        """Return the owner's local rotation and scale under a pose: by default, the present one."""
        return self.base()[:2]

    @abstractmethod
    def attach(self) -> None:
        """Prepare the owner to be posed."""

    @abstractmethod
    def release(self) -> None:
        """Undo `attach`, and remove the pose."""

    def clear(self) -> None:
        """Show the base pose until the next `write`."""
        self.release()

    @abstractmethod
    def encode(self, joints: Joints) -> StoredPoses:
        """Convert a solver's joints to stored poses, one in each row."""

    @abstractmethod
    def decode(self, pose: StoredPose) -> Joints:
        """Undo `encode` for one pose."""

    @abstractmethod
    def read(self) -> StoredPose | None:
        """Return the pose that was last written, or None if the base pose shows."""

    def read_row(self) -> StoredPoses:
        pose = self.read()
        return self.encode(Joints.at_rest(1))[0] * np.float32("nan") if pose is None else np.array(pose, np.float32)

    @abstractmethod
    def write(self, pose: StoredPose) -> None: ...
    def write_solved(self, poses: StoredPoses, stores: Sequence[Self]) -> None:
        """Write a new pose to each of several stores of this type and rotation mode."""
        for store, pose in zip(stores, poses, strict=True):
            store.write(pose.data)

    def keep(self, rollback: Rollback) -> None:
        """Restore the present pose when the rollback runs."""
        pose = self.read()
        rollback.callback(self.clear if pose is None else lambda: self.write(pose))
