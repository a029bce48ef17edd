"""What a movable's transform depends on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import cast

from bpy.types import Constraint, KinematicConstraint, Object, Pose, SplineIKConstraint

from ..scene.animation import drivers_of
from ..scene.movables import Movable, MovableBone, find_movable
from .pose import POSE_CONSTRAINTS
from .rig_values import RIG_PREFIX
from .settings import has_settings
from .state import State, is_live, state_of

TARGET_LINK, UP_LINK = "Stretcher Target", "Stretcher Up"
_OURS = {TARGET_LINK, UP_LINK, *POSE_CONSTRAINTS}
_TRACKING = {"DAMPED_TRACK", "LOCKED_TRACK", "TRACK_TO", "STRETCH_TO"}
KEEP_ORIGIN = _TRACKING | {"COPY_ROTATION", "COPY_SCALE", "LIMIT_ROTATION", "LIMIT_SCALE", "MAINTAIN_VOLUME"}
"""Constraints that turn or scale their owner and never move it."""
_READ_ORIGIN = _TRACKING | {"COPY_LOCATION", "LIMIT_DISTANCE"}
_PLACING = ("location", "delta_location", "constraints", "[")
TRANSFORM_PATHS = (*_PLACING, "rotation_", "scale", "delta_")

Dependency = tuple[Movable, bool]
"""A movable, and whether its rotation and scale matter as well as its origin."""


@dataclass
class Dependencies:
    movables: set[Movable] = field(default_factory=set)
    turned: set[Movable] = field(default_factory=set)
    """Those whose rotation and scale matter."""
    posed: set[Movable] = field(default_factory=set)
    """The live stretchers among those."""
    indirect: bool = False
    """Some such pose arrives through more than plain parenting."""


def active_constraints(movable: Movable) -> list[Constraint]:
    """Give the artist's constraints that act, or that animation might switch on."""
    if not movable.struct.constraints:
        return []
    data = movable.object.animation_data
    rigged = not has_settings(movable) or state_of(movable) is State.RIG
    return [
        constraint
        for constraint in movable.struct.constraints
        if constraint.name not in _OURS
        and (rigged or not constraint.name.startswith(RIG_PREFIX))
        and (data is not None or (constraint.enabled and constraint.influence > 0.0))
    ]


def is_plain(movable: Movable) -> bool:
    """Tell whether the movable's world matrix is just its parent's, a fixed offset and its own channels."""
    return not (
        active_constraints(movable) or movable.object.rigid_body or _solvers(movable) or movable.offset() is None
    )


def dependencies_of(needs: Iterable[Dependency], *, links: bool = False) -> Dependencies:
    """Follow dependencies back from some movables. With `links`, follow them as Blender does: all, ours too."""
    found = Dependencies()
    seen = set()
    waiting = [(movable, whole, True) for movable, whole in needs]
    while waiting:
        step = waiting.pop()
        if step in seen:
            continue
        seen.add(step)
        movable, whole, plain = step
        found.movables.add(movable)
        plain = plain and not links and is_plain(movable)
        if whole:
            found.turned.add(movable)
        if whole and is_live(movable):
            found.posed.add(movable)
            found.indirect |= not plain
        if parent := movable.parent:
            waiting.append((parent, True, plain))
        constraints = list(movable.struct.constraints) if links else active_constraints(movable)
        whole = whole or links
        for constraint in [*constraints, *_solvers(movable)]:
            if whole or constraint.type not in KEEP_ORIGIN:
                waiting += [(other, turns, False) for other, turns in _constraint_needs(constraint)]
        waiting += [(*need, False) for need in driver_needs(movable, TRANSFORM_PATHS if whole else _PLACING)]
    return found


def driver_needs(movable: Movable, prefixes: tuple[str, ...]) -> Iterator[Dependency]:
    """Give the movables that drivers of the movable's properties read."""
    for curve in drivers_of(movable, prefixes):
        for variable in curve.driver.variables if curve.driver else ():
            for target in variable.targets:
                if not isinstance(target.id, Object):
                    continue
                other = find_movable(target.id, target.bone_target) or Movable(target.id)
                if variable.type == "SINGLE_PROP":
                    yield other, target.data_path.startswith(("matrix_", "dimensions"))
                elif variable.type == "TRANSFORMS":
                    raw = target.transform_space == "TRANSFORM_SPACE"
                    yield other, not (raw or target.transform_type.startswith("LOC"))
                else:
                    yield other, variable.type == "ROTATION_DIFF"


def _constraint_needs(constraint: Constraint) -> Iterator[Dependency]:
    whole = constraint.type not in _READ_ORIGIN or getattr(constraint, "head_tail", 0.0) > 0.0
    pairs = [(entry.target, entry.subtarget) for entry in getattr(constraint, "targets", ())]
    for obj, bone in (("target", "subtarget"), ("pole_target", "pole_subtarget")):
        pairs.append((getattr(constraint, obj, None), getattr(constraint, bone, "")))
    if "CUSTOM" in (constraint.owner_space, constraint.target_space):
        pairs.append((constraint.space_object, constraint.space_subtarget))
    for obj, bone in pairs:
        if obj is not None:
            yield find_movable(obj, bone) or Movable(obj), whole or (bool(bone) and not obj.pose)


def _solvers(movable: Movable) -> list[Constraint]:
    """Give the IK constraints, further down the chain, that move this bone."""
    if not isinstance(movable, MovableBone):
        return []
    found: list[Constraint] = []
    bone = movable.struct
    for below in cast(Pose, movable.object.pose).bones:
        for constraint in below.constraints:
            if isinstance(constraint, KinematicConstraint | SplineIKConstraint) and (depth := below.parent_index(bone)):
                skipped = not getattr(constraint, "use_tail", True)
                if constraint.chain_count == 0 or depth < constraint.chain_count + skipped:
                    found.append(constraint)
    return found
