"""Where a rope's pose is stored: in its joints' own channels, as a row of `Joints`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...blender.movables import Movable
from ...blender.workarounds.bulk_access import read_each, write_each
from ...core.pose import Joints
from ...model.pose import PoseStore, StoredPose, StoredPoses
from ...model.settings import settings_of
from .joints import joint_bones

_CHANNELS = ("location", "rotation_quaternion", "scale")


class RopeStore(PoseStore):
    __slots__ = ("_names",)

    def __init__(self, owner: Movable) -> None:
        super().__init__(owner)
        self._names: list[str] | None = None

    def attach(self) -> None:
        for bone in self._joints():
            if bone.rotation_mode != "QUATERNION":
                bone.rotation_mode = "QUATERNION"

    def release(self) -> None:
        self.write(Joints.at_rest(len(self._joints())).rows()[0].tolist())

    def encode(self, joints: Joints) -> StoredPoses:
        return joints.rows().astype(np.float32)

    def decode(self, pose: StoredPose) -> Joints:
        count = settings_of(self.owner).segments + 1
        return (
            Joints.from_rows(np.array([pose], dtype=np.float64)) if len(pose) == 10 * count else Joints.at_rest(count)
        )

    def read(self) -> StoredPose:
        joints = self._joints()
        row = np.empty(10 * len(joints), dtype=np.float32)
        for name, part in _parts(row):
            read_each(joints, name, part)
        pose: list[float] = row.tolist()
        return pose

    def write(self, pose: StoredPose) -> None:
        joints = self._joints()
        if joints and len(pose) == 10 * len(joints):
            for name, part in _parts(np.ascontiguousarray(pose, dtype=np.float32)):
                write_each(joints, name, part)
            self.owner.object.update_tag(refresh={"OBJECT"})  # "DATA" would have the armature copied too.

    def _joints(self) -> Any:
        """Return the pose's own collection if it holds just the joints, since that is much faster than a list."""
        pose = self.owner.object.pose
        if pose is None:
            return []
        if self._names is None:
            self._names = joint_bones(self.owner)
        bones = pose.bones
        return bones if bones.keys() == self._names else [bones[name] for name in self._names if name in bones]


def _parts(row: StoredPoses) -> Iterable[tuple[str, memoryview]]:
    view, count = row.data, len(row) // 10  # Blender takes a plain view faster than an array.
    return zip(_CHANNELS, (view[: 3 * count], view[3 * count : 7 * count], view[7 * count :]), strict=True)
