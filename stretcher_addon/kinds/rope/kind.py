"""The `Kind` of a rope."""

from dataclasses import dataclass
from typing import Self, cast

from bpy.types import Armature, Object

from ...blender.animation import animated_paths
from ...blender.movables import Movable, parent_chain
from ...core.arrays import Floats
from ...core.inputs import Inputs
from ...core.pose import Pose
from ...core.problems import Problem
from ...core.settings import AXES
from ...model.kind import COMMON_SETTINGS, Kind
from ...model.pose import PoseStore
from ...model.settings import settings_of
from ...model.state import State, state_of
from . import solver
from .joints import (
    SKIN_KIND,
    is_rope,
    joint_bones,
    joint_parents,
    joints_of,
    rests_as_joint,
    rope_of,
    skin_of,
    was_joined,
)
from .store import RopeStore

JOINTS_CHANGED = Problem(
    "cannot-drive",
    "The rope's joints were edited, or a transform was applied to them.",
    "Undo, or use Resize Rope, which builds them again.",
)
JOINTS_SPLIT = Problem(
    "cannot-drive",
    "A bone that is posed moves only some of the rope's joints.",
    "Make it the parent of all the joints, or of none.",
)
JOINED = Problem(
    "cannot-drive",
    "A rope's armature was joined to this one, so nothing poses that rope.",
    "Undo, and parent the rope to it instead; or delete the rope's mesh and joints, and add it again.",
)
JOINTS_KEYED = Problem(
    "cannot-drive",
    "The rope's joints are keyed or driven, and the stretcher needs them.",
    "Delete those keys and use Stretcher's own Bake, or switch the stretcher off to keep them.",
)


@dataclass(frozen=True)
class Rope(Kind):
    segments: int

    noun = "a rope"
    settings = (*COMMON_SETTINGS, "gravity", "use_floor", "floor", "pay_out")
    sections = ("rope", "ends", "width", "convert")
    poses_owner = False

    @classmethod
    def of(cls, movable: Movable) -> Self | None:
        return cls(settings_of(movable).segments) if is_rope(movable) else None

    @classmethod
    def owner_of(cls, part: Movable) -> Movable | None:
        return rope_of(part)

    @classmethod
    def stray_problem(cls, obj: Object) -> Problem | None:
        return JOINED if was_joined(obj) else None

    def posed(self, owner: Movable) -> list[Movable]:
        return joints_of(owner)

    def store(self, owner: Movable) -> PoseStore:
        return RopeStore(owner)

    def root(self, owner: Movable) -> Movable | None:
        parents = joint_parents(owner)
        return next((parent for parent in parents if parent.bone and len(parents) == 1), None)

    def problem(self, owner: Movable) -> Problem | None:
        bones, count = cast(Armature, owner.object.data).bones, self.segments
        joints = [bones[name] for name in joint_bones(owner)]
        if len(joints) != count + 1 or not all(rests_as_joint(owner, joints[index], index) for index in (0, count)):
            return JOINTS_CHANGED
        above = {link for parent in joint_parents(owner) for link in parent_chain(parent)}
        if above := {link for link in above if link.bone and link.object == owner.object}:
            inherit = all(bone.use_inherit_rotation and bone.inherit_scale == "FULL" for bone in joints)
            if any(map(rope_of, above)) or not inherit or any(bone.use_connect for bone in joints[1:]):
                return JOINTS_CHANGED
            if not self.root(owner) and any(map(_is_posed, above)):
                return JOINTS_SPLIT
        keyed = owner.object.animation_data and any(map(animated_paths, joints_of(owner)))
        return JOINTS_KEYED if keyed and state_of(owner) is State.LIVE else None

    def solve(self, inputs: Inputs) -> Pose:
        return solver.solve(inputs)

    def corner_signals(self, inputs: Inputs, pose: Pose) -> Floats:
        return solver.corner_signals(inputs, pose)

    def rest_distance(self, inputs: Inputs) -> Floats:
        return self.solve(inputs).distance / solver.RopeSizes(inputs).unit

    def own_length(self, owner: Movable, _inputs: Inputs) -> float:
        return settings_of(owner).rope_length

    def extras(self, inputs: Inputs) -> dict[str, float]:
        return {"axis": AXES.index("Y"), "rope_length": inputs.number("rope_length")[0]}

    def why_not_in_runtime(self, owner: Movable) -> str:
        return "" if joint_parents(owner) == {owner} else "Its joints hang from another bone."

    def disown_parts(self, owner: Movable) -> None:
        if not owner.object.override_library and (skin := skin_of(owner)):
            del skin[SKIN_KIND]


def _is_posed(bone: Movable) -> bool:
    return bool(bone.struct.constraints or animated_paths(bone)) or not bone.struct.matrix_basis.is_identity
