"""What a movable's transform depends on."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import cast

from bpy.types import ID, Constraint, KinematicConstraint, Object, SplineIKConstraint

from ..blender.animation import all_curves, drivers_of
from ..blender.lookup_cache import cached_lookup, lookup_cache
from ..blender.movables import Movable, MovableBone
from ..kinds.lookup import kind_of
from ..kinds.straight.store import POSE_CONSTRAINTS
from ..model.kind import POINT_LINK
from ..model.rig_values import RIG_PREFIX
from ..model.settings import has_settings
from ..model.state import State, is_live, state_of
from .direct_reads import KEEP_ORIGIN, Dependency, Reads, driver_reads

TARGET_LINK, UP_LINK = "Stretcher Target", "Stretcher Up"
_OURS = (TARGET_LINK, UP_LINK, POINT_LINK, *POSE_CONSTRAINTS)
_PLACING = ("location", "delta_location", "constraints", "[")
TRANSFORM_PATHS = (*_PLACING, "rotation_", "scale", "delta_")
_INHERITING = ("use_inherit_rotation", "inherit_scale", "use_local_location", "use_relative_parent", "pose_position")


@dataclass
class Dependencies:
    movables: set[Movable] = field(default_factory=set)
    turned: set[Movable] = field(default_factory=set)
    """Those whose rotation and scale matter."""
    posed: set[Movable] = field(default_factory=set)
    """The live stretchers among those."""
    indirect: bool = False
    """One of those poses arrives through a constraint, a driver or a joint."""
    unknown_inputs: bool = False
    """The walk met geometry, a simulation or a driver that it cannot follow, so there may be more."""
    likely_upstream: set[Movable] = field(default_factory=set)
    """The other live stretchers that it most likely reads. They make no cycle, since it may not."""

    def add_likely(self, needs: Iterable[Dependency]) -> None:
        waiting, seen = list(needs), set()
        while waiting:
            movable, whole = waiting.pop()
            if (movable.key, whole) not in seen:
                seen.add((movable.key, whole))
                node = _node((movable, whole, False))
                if whole and node.live and movable not in self.posed:
                    self.likely_upstream.add(movable)
                self.unknown_inputs |= node.unknown_inputs or bool(self.likely_upstream)
                waiting += node.all_needs()


def active_constraints(movable: Movable) -> list[Constraint]:
    """Return the artist's constraints that act, or that animation might switch on."""
    if not movable.struct.constraints:
        return []
    data = movable.object.animation_data
    rigged = not has_settings(movable) or state_of(movable) is State.RIG
    return [
        constraint
        for constraint in movable.struct.constraints
        if not constraint.name.startswith(_OURS)
        and (rigged or not constraint.name.startswith(RIG_PREFIX))
        and (data is not None or (constraint.enabled and constraint.influence > 0.0))
    ]


@cached_lookup
def is_plain(movable: Movable) -> bool:
    """Return whether the movable's world matrix is just its parent's, a fixed offset and its own channels."""
    obj = movable.object
    if active_constraints(movable) or obj.rigid_body or movable.offset() is None:
        return False
    return not (movable.bone and (movable.bone in _solvers(obj) or _inheritance_is_keyed(obj)))


@lookup_cache()
def dependencies_of(needs: Iterable[Dependency], *, links: bool = False) -> Dependencies:
    """Walk the dependencies of some movables. With `links`, count every constraint, as the depsgraph does."""
    found = Dependencies()
    seen = set()
    likely: list[Dependency] = []
    waiting = [(movable, whole, True) for movable, whole in needs]
    while waiting:
        movable, whole, plain = waiting.pop()
        if (step := (movable.key, whole, plain)) in seen:
            continue
        seen.add(step)
        node = _node((movable, whole or links, links))
        found.movables.add(movable)
        plain = plain and node.plain
        if whole:
            found.turned.add(movable)
        if whole and node.live:
            found.posed.add(movable)
            found.indirect |= not plain or not kind_of(movable).poses_owner
        if node.parent:
            waiting.append((node.parent, True, plain))
        found.unknown_inputs |= node.unknown_inputs
        waiting += [(other, turns, False) for other, turns in node.certain + (node.likely if links else [])]
        likely += node.likely
    if not links:
        found.add_likely(likely)
    return found


@lookup_cache()
def direct_dependencies(movable: Movable) -> list[Dependency]:
    """Return what a movable's whole transform reads, or most likely reads, in one step."""
    return _node((movable, True, False)).all_needs()


def driver_needs(movable: Movable, prefixes: tuple[str, ...]) -> list[Dependency]:
    """Return the movables that drivers of the movable's properties read."""
    return driver_reads(movable, prefixes).certain


@dataclass
class _Node(Reads):
    parent: Movable | None = None
    plain: bool = False
    live: bool = False

    def all_needs(self) -> list[Dependency]:
        return [*([(self.parent, True)] if self.parent else []), *self.certain, *self.likely]


@cached_lookup
def _node(key: tuple[Movable, bool, bool]) -> _Node:
    """Return what a movable reads: for its whole transform or just its origin, and with our links or without."""
    movable, whole, links = key
    obj = movable.object
    node = _Node(parent=movable.parent, plain=not links and is_plain(movable), live=is_live(movable))
    solvers = _solvers(obj).get(movable.bone, []) if movable.bone else []
    constraints = list(movable.struct.constraints) if links else active_constraints(movable)
    for constraint in [*constraints, *(solver for solver, _ in solvers)]:
        if whole or constraint.type not in KEEP_ORIGIN:
            node.add_constraint(constraint)
    node.add_drivers(drivers_of(movable, TRANSFORM_PATHS if whole else _PLACING))
    if movable.bone:
        node.unknown_inputs |= _inheritance_is_keyed(obj)
        # The bones of a chain are solved together, so a stretcher further down moves this one too.
        node.likely += [(other, True) for _, chain in solvers for other in chain if is_live(other)]
    else:
        node.unknown_inputs |= obj.rigid_body is not None
        if obj.parent and obj.parent_type != "BONE" and movable.offset() is None:
            node.add_geometry(obj.parent)
    return node


@cached_lookup
def _solvers(obj: Object) -> dict[str, list[tuple[Constraint, list[Movable]]]]:
    """Return, for each bone, the IK constraints further down that move it, each with the bones in between."""
    found: dict[str, list[tuple[Constraint, list[Movable]]]] = {}
    for end in obj.pose.bones if obj.pose else ():
        for constraint in end.constraints:
            if isinstance(constraint, KinematicConstraint | SplineIKConstraint):
                count, skipped = constraint.chain_count, not getattr(constraint, "use_tail", True)
                chain = [end, *end.parent_recursive][: count + skipped if count else None]
                for depth, bone in enumerate(chain[1:], 1):
                    below: list[Movable] = [MovableBone(obj, other.name) for other in chain[:depth] if other.bone]
                    found.setdefault(bone.name, []).append((constraint, below))
    return found


@cached_lookup
def _inheritance_is_keyed(armature: Object) -> bool:
    return any(curve.data_path.endswith(_INHERITING) for curve in all_curves(cast(ID, armature.data)))
