"""Describing each stretcher: what it aims at, what moves it, and why it may not be posed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import cast

from bpy.types import Armature

from ..blender.animation import animated_paths
from ..blender.companions import SETTINGS_PATHS
from ..blender.lookup_cache import indexed, remembered
from ..blender.movables import Movable, find_movable, lineage
from ..core import problems
from ..core.ordering import levels
from ..core.problems import Problem
from ..kinds.rope.joints import joint_bones, joint_parents, joints_of, rests_as_joint, rope_of
from ..model.rig_values import values_of
from ..model.settings import DATA_VERSION, settings_of
from ..model.shape import was_applied
from ..model.state import State, has_rig_values, is_live, state_of
from .dependencies import TRANSFORM_PATHS, Dependencies, active_constraints, dependencies_of, is_plain
from .direct_reads import Dependency, driver_reads
from .links import target_bone

SLEEP_PATH = "stretcher.mute"
PARENTING = {"CHILD_OF", "ARMATURE"}


@dataclass(eq=False)
class Stretcher:
    owner: Movable
    live: bool = True
    target: Movable | None = None
    up: Movable | None = None
    problem: Problem | None = None
    """Why it cannot be posed on any frame. A cycle through other stretchers is found by `arrange`."""
    needs: list[Dependency] = field(default_factory=list)
    """What its inputs read directly."""
    sources: set[Movable] = field(default_factory=set)
    """Every movable that its inputs depend on, the owner too."""
    upstream: set[Movable] = field(default_factory=set)
    """The live stretchers that must be posed before it."""
    indirect: bool = False
    """Their poses reach it through more than plain parenting."""
    opaque: bool = False
    """Its inputs read something that is not understood, which any stretcher might move."""
    perhaps: set[Movable] = field(default_factory=set)
    """The live stretchers that are most likely to."""
    carried: bool = False
    """They move the owner itself, not just its target."""
    along_bone: bool = False
    """It may aim at a place along a bone other than its head."""
    segments: int = 0
    """A rope has some."""
    root: Movable | None = None
    """A bone that the artist has made the parent of all of a rope's joints. The rope starts where that carries it."""
    parented_by_constraint: bool = False
    owner_moves: bool = False
    aim_moves: bool = False
    settings_move: bool = False
    sleep_keyed: bool = False
    sleepless: bool = False
    """It is a rig, which never sleeps, even while a job plays it as a live stretcher."""

    @property
    def aims_plainly(self) -> bool:
        """It needs only an object's origin, which no other stretcher moves."""
        return self.target is not None and not (self.target.bone or self.up or self.upstream)


@indexed()
def describe(owner: Movable) -> Stretcher:
    settings = settings_of(owner)
    stretcher = Stretcher(owner, is_live(owner), *aims_of(owner))
    stretcher.segments = settings.segments
    paths = animated_paths(owner)
    stretcher.settings_move = any(path.startswith(SETTINGS_PATHS) for path in paths)
    stretcher.sleep_keyed = SLEEP_PATH in paths
    stretcher.sleepless = has_rig_values(owner)
    stretcher.parented_by_constraint = any(item.type in PARENTING for item in active_constraints(owner))

    driven = driver_reads(owner, (*TRANSFORM_PATHS, *SETTINGS_PATHS))
    parents = joint_parents(owner) if stretcher.segments else set()
    stretcher.root = next((parent for parent in parents if parent.bone and len(parents) == 1), None)
    own = [(owner, False), *driven.certain, *([(stretcher.root, True)] if stretcher.root else [])]
    along_bone = stretcher.settings_move or values_of(owner).head_tail != 0.0
    stretcher.along_bone = along_bone and bool(stretcher.target and stretcher.target.bone)
    aims = aim_needs(stretcher.target, along_bone, stretcher.up)
    placing, aiming, stretcher.needs = dependencies_of(own), dependencies_of(aims), own + aims
    if stretcher.root:
        placing.posed.discard(owner)  # It is one of the rope's bones, but no joint.
    placing.opaque |= driven.opaque
    placing.add_likely(driven.likely)
    stretcher.sources = placing.movables | aiming.movables | ({Movable(settings.target)} if settings.target else set())
    stretcher.upstream = placing.posed | aiming.posed
    stretcher.carried = bool(placing.posed)
    stretcher.indirect = placing.indirect or aiming.indirect
    stretcher.opaque = placing.opaque or aiming.opaque
    stretcher.perhaps = (placing.perhaps | aiming.perhaps) - {owner}
    stretcher.owner_moves = _may_move(placing)
    stretcher.aim_moves = stretcher.settings_move or _may_move(aiming)
    stretcher.problem = _problem(stretcher, paths)
    return stretcher


def aims_of(owner: Movable) -> tuple[Movable | None, Movable | None]:
    """Give the target and the up target."""
    settings = settings_of(owner)
    target, up = settings.target, settings.up_target
    aim = find_movable(target, target_bone(owner) if target.pose else settings.subtarget) if target else None
    return aim, Movable(up) if up else None


def aim_needs(target: Movable | None, along_bone: bool, up: Movable | None) -> list[Dependency]:
    """Only a point along a bone depends on how the target itself is turned and scaled."""
    return [(movable, along_bone and bool(movable.bone)) for movable in (target, up) if movable is not None]


def _may_move(found: Dependencies) -> bool:
    return found.opaque or bool(found.posed) or any(map(moves, found.movables))


@remembered
def moves(movable: Movable) -> bool:
    """Tell whether the movable's own transform might change with time."""
    return not is_plain(movable) or any(path.startswith(TRANSFORM_PATHS) for path in animated_paths(movable))


def _problem(stretcher: Stretcher, paths: set[str]) -> Problem | None:
    owner = stretcher.owner
    settings = settings_of(owner)
    if settings.version > DATA_VERSION:
        return problems.NEWER_DATA
    for obj in {movable.object for movable in stretcher.sources}:
        data = obj.animation_data
        for block in (obj, obj.data if obj.type == "ARMATURE" else None, data and data.action):
            if block and block.is_missing and block.library:
                return problems.missing_library(block.name, block.library.filepath)
    if settings.target is None:
        return problems.NO_TARGET
    if stretcher.target is None:
        return problems.missing_bone(settings.target.name, settings.subtarget)
    if owner in stretcher.upstream or owner == stretcher.target:
        return problems.CYCLE
    if stretcher.segments:
        return _rope_problem(owner, stretcher.root)
    if owner.bone or state_of(owner) is not State.LIVE:
        return None
    if owner.object.rotation_mode == "AXIS_ANGLE":
        return problems.AXIS_ANGLE
    if any(path.startswith(("delta_rotation", "delta_scale")) for path in paths):
        return problems.KEYED_DELTAS
    return problems.APPLIED if was_applied(owner) else None


def _rope_problem(rope: Movable, root: Movable | None) -> Problem | None:
    bones = cast(Armature, rope.object.data).bones
    joints = [bones[name] for name in joint_bones(rope)]
    count = settings_of(rope).segments
    if len(joints) != count + 1 or not all(rests_as_joint(rope, joints[index], index) for index in (0, count)):
        return problems.JOINTS_CHANGED
    above = {link for parent in joint_parents(rope) for link in lineage(parent)}
    above = {link for link in above if link.bone and link.object == rope.object}
    if above:
        loose = (bone.use_inherit_rotation and bone.inherit_scale == "FULL" for bone in joints)
        if any(map(rope_of, above)) or not all(loose) or any(bone.use_connect for bone in joints[1:]):
            return problems.JOINTS_CHANGED
        if not root and any(moves(link) or not link.struct.matrix_basis.is_identity for link in above):
            return problems.JOINTS_SPLIT
    keyed = rope.object.animation_data and any(map(animated_paths, joints_of(rope)))
    return problems.JOINTS_KEYED if keyed and state_of(rope) is State.LIVE else None


def arrange(stretchers: Iterable[Stretcher]) -> tuple[list[list[Stretcher]], dict[Movable, Problem]]:
    """Give the stretchers that can be posed, in the order to pose them, and why the rest cannot."""
    by_owner = {stretcher.owner: stretcher for stretcher in stretchers}
    stopped = {owner: stretcher.problem for owner, stretcher in by_owner.items() if stretcher.problem}
    groups, cyclic = levels(
        {owner: item.upstream for owner, item in by_owner.items() if not item.problem},
        {owner: item.perhaps for owner, item in by_owner.items() if item.perhaps},
    )
    stopped.update(dict.fromkeys(cyclic, problems.CYCLE))
    return [[by_owner[owner] for owner in group] for group in groups], stopped
