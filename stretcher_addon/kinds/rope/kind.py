"""The `Kind` of a rope."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

from bpy.types import Armature, Depsgraph, Object
from mathutils import Matrix

from ...blender.animation import animated_paths
from ...blender.companions import TIP
from ...blender.compat import has_custom
from ...blender.leaders import leaders_of
from ...blender.movables import Movable, find_movable, parent_chain
from ...blender.placing import delete_object
from ...core.arrays import Floats
from ...core.inputs import Inputs
from ...core.pose import Pose
from ...core.problems import Problem
from ...core.settings import AXES
from ...model.kind import COMMON_SETTINGS, Kind, Point
from ...model.pose import PoseStore
from ...model.settings import settings_of
from ...model.state import State, state_of
from . import solver
from .corners import corner_signals
from .guides import (
    HANDLE_CONSTRAINT,
    guide_movable,
    guide_points,
    guides_of,
    handle_offset,
    handles_of,
    holds_baked_curves,
    joint_curves,
    link_name,
    lock_joints,
    tidy_rope,
)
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
from .layout import PLAIN, Layout
from .simulation import Simulation, simulation_of
from .sketch import sketch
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
    "The rope is live, but plays an action that holds another rope's bake.",
    "Unlink that action, or switch the stretcher off to keep its keys.",
)
DAMAGED = Problem("cannot-drive", "The rope's stored simulation is damaged.", "Simulate it again, or clear that.")

_DYNAMICS = ("dynamics", "damping", "stiffness", "end_weight", "wind", "friction", "colliders")
_MOST_LINK_STRETCH = 1.02


@dataclass(frozen=True)
class Rope(Kind):
    segments: int
    layout: Layout = PLAIN
    simulation: Simulation | None = field(default=None, compare=False)
    """This rope's own. It reaches the solver through the inputs, so ropes with different ones are solved together."""
    is_damaged: bool = field(default=False, compare=False)

    noun = "a rope"
    settings = (*COMMON_SETTINGS, "gravity", "use_floor", "floor", "pay_out", "hold_start", "hold_end", *_DYNAMICS)
    sections = ("rope", "simulation", "guides", "rope_ends", "hanging", "width", "convert")
    poses_owner = False

    @classmethod
    def of(cls, movable: Movable) -> Self | None:
        if not is_rope(movable):
            return None
        settings = settings_of(movable)
        has_catches = settings.target is not None and has_custom(settings.target, TIP)
        is_keyed = bool(movable.object.animation_data and "stretcher.extended" in animated_paths(movable))
        holstered = settings.holsters and (has_catches or is_keyed)
        layout = Layout(len(guides_of(movable)), len(handles_of(movable)), holstered)
        try:
            simulation = simulation_of(movable)
        except ValueError:
            return cls(settings.segments, layout, is_damaged=True)
        return cls(settings.segments, replace(layout, simulated=True) if simulation else layout, simulation)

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
        if self.is_damaged:
            return DAMAGED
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
        keyed = owner.object.animation_data and any(
            not curve.mute and holds_baked_curves(curve) for curve in joint_curves(owner)
        )
        return JOINTS_KEYED if keyed and state_of(owner) is State.LIVE else None

    def solve(self, inputs: Inputs) -> Pose:
        return solver.solve(inputs, self.layout)

    def corner_signals(self, inputs: Inputs, pose: Pose) -> Floats:
        return corner_signals(inputs, self.layout, pose)

    def sketch(self, inputs: Inputs) -> Floats:
        return sketch(inputs, self.layout)

    def rest_distance(self, inputs: Inputs) -> Floats:
        return self.solve(inputs).distance / solver.RopeSizes(inputs).unit

    def own_length(self, owner: Movable, _inputs: Inputs) -> float:
        return settings_of(owner).rope_length

    def extras(self, inputs: Inputs) -> dict[str, float]:
        return {"axis": AXES.index("Y"), "rope_length": inputs.number("rope_length")[0]}

    def why_not_in_runtime(self, owner: Movable) -> str:
        settings, keyed = settings_of(owner), animated_paths(owner)
        is_free = not (settings.hold_start and settings.hold_end) or any(
            path.startswith("stretcher.hold_") for path in keyed
        )
        reasons = {
            "Its joints hang from another bone.": joint_parents(owner) != {owner},
            "It runs through guides.": self.layout.guides,
            "It has handles.": self.layout.handles,
            "It has a free end.": is_free,
            "It is simulated.": self.layout.simulated,
        }
        return next((reason for reason, applies in reasons.items() if applies), "")

    def disown_parts(self, owner: Movable) -> None:
        lock_joints(owner, locked=False)
        handles = [
            item.object for item in self.controls(owner) if item.object.is_editable and not item.object.override_library
        ]
        seats: list[Any] = [handle.constraints.get(HANDLE_CONSTRAINT) for handle in handles]
        for handle, seat in zip(handles, seats, strict=True):
            if seat and seat.target == owner.object:
                delete_object(handle)
        if not owner.object.override_library and (skin := skin_of(owner)):
            del skin[SKIN_KIND]

    def points(self, owner: Movable) -> list[Point]:
        return list(guide_points(owner))

    def links(self, owner: Movable) -> dict[str, tuple[Object | None, str]]:
        return {link_name(index): (guide.object, guide.bone) for index, guide in enumerate(guides_of(owner))}

    def parameters(self, owner: Movable, depsgraph: Depsgraph | None) -> list[float]:
        found: list[float] = []
        if not (self.layout.guides or self.layout.handles or self.layout.holstered):
            return found
        shown = owner.evaluated(depsgraph) if depsgraph else owner
        for guide in settings_of(shown).guides if self.layout.guides else ():
            found += guide.radius, 1.0 if guide.flip == guide.clockwise else -1.0, guide.influence
        for handle in settings_of(owner).handles if self.layout.handles else ():
            found += *handle_offset(handle.object, depsgraph), handle.position, handle.falloff
        if self.layout.holstered:
            obj = shown.object
            found += (
                (obj.matrix_parent_inverse @ obj.matrix_basis if obj.parent else Matrix())
                .to_quaternion()
                .conjugated()[:]
            )
        return found

    @property
    def is_timed(self) -> bool:
        return self.layout.simulated

    def at_time(self, owner: Movable, time: float) -> list[float]:
        if self.simulation is None:
            return []
        if stored := self.simulation.takes.get(""):
            return stored.at(time)
        stored, time = self.simulation.playing(rope_leaders(owner), time)
        return stored.at(time) if stored else [0.0, *next(iter(self.simulation.takes.values())).at(time)[1:]]

    def controls(self, owner: Movable) -> list[Movable]:
        return [Movable(handle.object) for handle in handles_of(owner) if handle.object]

    def needs_target(self, owner: Movable) -> bool:
        return settings_of(owner).hold_end and "stretcher.hold_end" not in animated_paths(owner)

    def tidy(self, owner: Movable, is_deleted: Callable[[Object | None], bool]) -> None:
        tidy_rope(owner, is_deleted)

    def most_stretch(self, owner: Movable) -> float:
        skin = skin_of(owner)
        return _MOST_LINK_STRETCH if skin and skin[SKIN_KIND] == "LINKS" else math.inf


def rope_leaders(rope: Movable) -> list[Object]:
    settings = settings_of(rope)
    target = find_movable(settings.target, settings.subtarget) if settings.target else None
    return leaders_of([rope, target, *map(guide_movable, guides_of(rope))])


def _is_posed(bone: Movable) -> bool:
    return bool(bone.struct.constraints or animated_paths(bone)) or not bone.struct.matrix_basis.is_identity
