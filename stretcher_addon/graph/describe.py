"""Describing each stretcher: what it aims at, what moves it, and why it may not be posed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..blender.animation import animated_paths
from ..blender.companions import SETTINGS_PATHS
from ..blender.lookup_cache import cached_lookup, lookup_cache
from ..blender.movables import Movable, find_movable
from ..core import problems
from ..core.ordering import levels
from ..core.problems import Problem
from ..kinds.lookup import kind_of
from ..model.kind import Kind, Point
from ..model.rig_values import values_of
from ..model.settings import DATA_VERSION, settings_of
from ..model.state import has_rig_values, is_live
from .dependencies import TRANSFORM_PATHS, Dependencies, active_constraints, dependencies_of, is_plain
from .direct_reads import Dependency, driver_reads
from .links import target_bone

SLEEP_PATH = "stretcher.mute"
PARENTING = {"CHILD_OF", "ARMATURE"}


@dataclass(eq=False)
class Stretcher:
    owner: Movable
    kind: Kind
    live: bool
    points: list[Point]
    """The target, the up target, and any that the kind adds."""
    root: Movable | None
    """See `Kind.root`."""
    problem: Problem | None = None
    """Why it cannot be posed on any frame. `solve_order` finds cycles through other stretchers."""
    needs: list[Dependency] = field(default_factory=list)
    """What its inputs read directly."""
    sources: set[Movable] = field(default_factory=set)
    """Every movable that its inputs depend on, including the owner."""
    upstream: set[Movable] = field(default_factory=set)
    """The live stretchers that must be posed before it."""
    indirect: bool = False
    """Their poses reach it through more than plain parenting."""
    carried: bool = False
    """They move the owner itself, and not just its points."""
    unknown_inputs: bool = False
    """It reads something that the dependency walk cannot follow, so any stretcher might move it."""
    likely_upstream: set[Movable] = field(default_factory=set)
    """The live stretchers that most likely do."""
    parented_by_constraint: bool = False
    owner_moves: bool = False
    points_move: bool = False
    settings_move: bool = False
    sleep_keyed: bool = False
    is_rig: bool = False
    """A rig never sleeps, even while a job plays it as a live stretcher."""

    @property
    def target(self) -> Movable | None:
        return self.points[0].movable

    @property
    def up(self) -> Movable | None:
        return self.points[1].movable


@lookup_cache()
def describe(owner: Movable) -> Stretcher:
    settings, kind, paths = settings_of(owner), kind_of(owner), animated_paths(owner)
    settings_move = any(path.startswith(SETTINGS_PATHS) for path in paths)
    points = points_of(owner, along_bone=settings_move or values_of(owner).head_tail != 0.0)
    stretcher = Stretcher(owner, kind, is_live(owner), points, kind.root(owner), settings_move=settings_move)
    stretcher.sleep_keyed = SLEEP_PATH in paths
    stretcher.is_rig = has_rig_values(owner)
    stretcher.parented_by_constraint = any(item.type in PARENTING for item in active_constraints(owner))

    driven = driver_reads(owner, (*TRANSFORM_PATHS, *SETTINGS_PATHS))
    own = [(owner, False), *driven.certain, *([(stretcher.root, True)] if stretcher.root else [])]
    aims = point_needs(points)
    placing, aiming, stretcher.needs = dependencies_of(own), dependencies_of(aims), own + aims
    if stretcher.root:
        placing.posed.discard(owner)  # The root is one of the owner's bones, but no joint.
    placing.unknown_inputs |= driven.unknown_inputs
    placing.add_likely(driven.likely)

    stretcher.sources = placing.movables | aiming.movables | ({Movable(settings.target)} if settings.target else set())
    controls = kind.controls(owner)
    stretcher.sources.update(controls)
    stretcher.upstream = placing.posed | aiming.posed
    stretcher.carried = bool(placing.posed)
    stretcher.indirect = placing.indirect or aiming.indirect
    stretcher.unknown_inputs = placing.unknown_inputs or aiming.unknown_inputs
    stretcher.likely_upstream = (placing.likely_upstream | aiming.likely_upstream) - {owner}
    stretcher.owner_moves = _may_move(placing)
    stretcher.points_move = settings_move or kind.is_timed or _may_move(aiming) or any(map(animated_paths, controls))
    stretcher.problem = _problem(stretcher)
    return stretcher


def points_of(owner: Movable, *, along_bone: bool) -> list[Point]:
    target, up = aims_of(owner)
    return [Point(target, along_bone and bool(target and target.bone)), Point(up), *kind_of(owner).points(owner)]


def point_needs(points: Iterable[Point]) -> list[Dependency]:
    """Only a point away from its movable's origin depends on that movable's rotation and scale."""
    return [(point.movable, point.along_bone or bool(point.offset)) for point in points if point.movable]


def aims_of(owner: Movable) -> tuple[Movable | None, Movable | None]:
    """Return the target and the up target."""
    settings = settings_of(owner)
    target, up = settings.target, settings.up_target
    aim = find_movable(target, target_bone(owner) if target.pose else settings.subtarget) if target else None
    return aim, Movable(up) if up else None


def _may_move(found: Dependencies) -> bool:
    return found.unknown_inputs or bool(found.posed) or any(map(moves, found.movables))


@cached_lookup
def moves(movable: Movable) -> bool:
    """Return whether the movable's own transform might change with time."""
    return not is_plain(movable) or any(path.startswith(TRANSFORM_PATHS) for path in animated_paths(movable))


def _problem(stretcher: Stretcher) -> Problem | None:
    owner = stretcher.owner
    settings = settings_of(owner)
    if settings.version > DATA_VERSION:
        return problems.NEWER_DATA
    if missing := next(_missing_data(stretcher), None):
        return missing
    if settings.target is None:
        if stretcher.kind.needs_target(owner):
            return problems.NO_TARGET
    elif stretcher.target is None:
        return problems.missing_bone(settings.target.name, settings.subtarget)
    if owner in stretcher.upstream or owner == stretcher.target:
        return problems.CYCLE
    return stretcher.kind.problem(owner)


def solve_order(stretchers: Iterable[Stretcher]) -> tuple[list[list[Stretcher]], dict[Movable, Problem]]:
    """Return the stretchers that can be posed, in the order to pose them, and why the rest cannot."""
    by_owner = {stretcher.owner: stretcher for stretcher in stretchers}
    stopped = {owner: stretcher.problem for owner, stretcher in by_owner.items() if stretcher.problem}
    groups, cyclic = levels(
        {owner: item.upstream for owner, item in by_owner.items() if not item.problem},
        {owner: item.likely_upstream for owner, item in by_owner.items() if item.likely_upstream},
    )
    stopped.update(dict.fromkeys(cyclic, problems.CYCLE))
    return [[by_owner[owner] for owner in group] for group in groups], stopped


def _missing_data(stretcher: Stretcher) -> Iterator[Problem]:
    for obj in {movable.object for movable in stretcher.sources}:
        data = obj.animation_data
        for block in (obj, obj.data if obj.type == "ARMATURE" else None, data and data.action):
            if block and block.is_missing and block.library:
                yield problems.missing_library(block.name, block.library.filepath)


def lacks_target(owner: Movable) -> bool:
    return settings_of(owner).target is None and kind_of(owner).needs_target(owner)


def follows(owner: Movable, points: Sequence[Point]) -> bool:
    """Return whether the owner's pose moves any of these points, even through other stretchers."""
    waiting, seen = point_needs(points), set[Movable]()
    while waiting:
        found = dependencies_of(waiting)
        if owner in found.turned:
            return True
        others = [describe(other) for other in found.posed - seen]
        seen |= found.posed
        waiting = [need for other in others for need in other.needs]
    return False
