"""The `Kind` of a straight tether."""

from dataclasses import dataclass
from typing import Self

from ...blender.animation import animated_paths
from ...blender.movables import Movable
from ...core.arrays import Flags, Floats
from ...core.inputs import Inputs
from ...core.pose import Pose
from ...core.problems import Problem
from ...model.kind import COMMON_SETTINGS, Kind
from ...model.pose import PoseStore
from ...model.state import State, state_of
from .geometry import own_length
from .solver import ambiguous_turns, solve
from .store import straight_store, was_applied

AXIS_ANGLE = Problem(
    "cannot-drive",
    "Axis Angle rotation has no delta rotation for the stretcher to write.",
    "Switch the rotation mode to Quaternion or Euler.",
    "QUATERNION",
)
KEYED_DELTAS = Problem(
    "cannot-drive",
    "Delta Rotation or Delta Scale is keyed or driven, and the stretcher needs both.",
    "Move that animation to Rotation and Scale, or to a parent.",
)
APPLIED = Problem(
    "cannot-drive",
    "The stretch was applied into the mesh, which would now be stretched twice.",
    "Undo, and switch the stretcher off before you apply transforms; or keep this shape as the resting one.",
    "KEEP_SHAPE",
)


@dataclass(frozen=True)
class Straight(Kind):
    noun = "a straight stretcher"
    settings = (
        *COMMON_SETTINGS,
        *("influence", "use_min_stretch", "min_stretch", "use_max_stretch", "max_stretch"),
        *("axis", "facing", "flat", "prefab"),
    )
    sections = ("ends", "facing", "stretch", "width", "game", "convert")
    poses_owner = True

    @classmethod
    def of(cls, _movable: Movable) -> Self:
        """Any object or bone can be one."""
        return cls()

    def posed(self, owner: Movable) -> list[Movable]:
        return [owner]

    def store(self, owner: Movable) -> PoseStore:
        return straight_store(owner)

    def problem(self, owner: Movable) -> Problem | None:
        if owner.bone or state_of(owner) is not State.LIVE:
            return None
        if owner.object.rotation_mode == "AXIS_ANGLE":
            return AXIS_ANGLE
        if any(path.startswith(("delta_rotation", "delta_scale")) for path in animated_paths(owner)):
            return KEYED_DELTAS
        return APPLIED if was_applied(owner) else None

    def solve(self, inputs: Inputs) -> Pose:
        return solve(inputs)

    def ambiguous(self, inputs: Inputs, pose: Pose) -> Flags:
        return ambiguous_turns(inputs, pose)

    def rest_distance(self, inputs: Inputs) -> Floats:
        unit = Inputs(inputs.table.copy())
        unit.number("resting_length")[:] = 1.0
        return solve(unit).reach

    def own_length(self, owner: Movable, inputs: Inputs) -> float:
        return own_length(owner, int(inputs.axis[0]), inputs.to_world[0])

    def extras(self, inputs: Inputs) -> dict[str, float]:
        return {"axis": inputs.axis[0]}


STRAIGHT = Straight()
