"""Describing each stretcher: what it aims at, what moves it, and what stops it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.types import Scene

from ..core import problems
from ..core.errors import StretcherError
from ..core.ordering import levels
from ..core.problems import Problem
from ..scene.animation import animated_paths
from ..scene.compat import current
from ..scene.movables import Movable, as_movable, configured, find_movable, movables_of
from .dependencies import TRANSFORM_PATHS, Dependency, active_constraints, dependencies_of, driver_needs, is_plain
from .rig_values import HELPER, values_of
from .shape import was_applied
from .upkeep import DATA_VERSION, target_bone

SETTINGS_PATHS = ("stretcher.", '["stretcher_')
_PARENTING = {"CHILD_OF", "ARMATURE"}


@dataclass(eq=False)
class Stretcher:
    owner: Movable
    live: bool = True
    target: Movable | None = None
    up: Movable | None = None
    problem: Problem | None = None
    """What stops it whatever the frame. A cycle through other stretchers is found by `arrange`."""
    needs: list[Dependency] = field(default_factory=list)
    """What its inputs read directly."""
    sources: set[Movable] = field(default_factory=set)
    """Every movable that its inputs depend on, the owner too."""
    upstream: set[Movable] = field(default_factory=set)
    """The live stretchers that must be posed before it."""
    indirect: bool = False
    """Their poses dependencies_of it through more than plain parenting."""
    carried: bool = False
    """They move the owner itself, not just its target."""
    parented_by_constraint: bool = False
    owner_moves: bool = False
    aim_moves: bool = False
    settings_move: bool = False
    sleep_keyed: bool = False

    @property
    def aims_plainly(self) -> bool:
        """It needs only an object's origin, which no other stretcher moves."""
        return self.target is not None and not (self.target.bone or self.up or self.upstream)


def describe(owner: Movable) -> Stretcher:
    settings = owner.settings
    stretcher = Stretcher(owner, settings.state == "LIVE", *aims_of(owner))
    paths = animated_paths(owner)
    stretcher.settings_move = any(path.startswith(SETTINGS_PATHS) for path in paths)
    stretcher.sleep_keyed = "stretcher.mute" in paths
    stretcher.parented_by_constraint = any(item.type in _PARENTING for item in active_constraints(owner))

    own = [(owner, False), *driver_needs(owner, (*TRANSFORM_PATHS, *SETTINGS_PATHS))]
    along_bone = stretcher.settings_move or values_of(owner).head_tail != 0.0
    aims = aim_needs(stretcher.target, along_bone, stretcher.up)
    placing, aiming, stretcher.needs = dependencies_of(own), dependencies_of(aims), own + aims
    stretcher.sources = placing.movables | aiming.movables | ({Movable(settings.target)} if settings.target else set())
    stretcher.upstream = placing.posed | aiming.posed
    stretcher.carried = bool(placing.posed)
    stretcher.indirect = placing.indirect or aiming.indirect
    stretcher.owner_moves = stretcher.carried or any(map(moves, placing.movables))
    stretcher.aim_moves = bool(aiming.posed) or stretcher.settings_move or any(map(moves, aiming.movables))
    stretcher.problem = _problem(stretcher, paths)
    return stretcher


def aims_of(owner: Movable) -> tuple[Movable | None, Movable | None]:
    """Give the target and the up target."""
    settings = owner.settings
    target, up = settings.target, settings.up_target
    aim = find_movable(target, target_bone(owner) if target.pose else settings.subtarget) if target else None
    return aim, Movable(up) if up else None


def aim_needs(target: Movable | None, along_bone: bool, up: Movable | None) -> list[Dependency]:
    """Only a point along a bone depends on how the target itself is turned and scaled."""
    return [(movable, along_bone and bool(movable.bone)) for movable in (target, up) if movable is not None]


def moves(movable: Movable) -> bool:
    """Tell whether the movable's own transform might change with time."""
    return not is_plain(movable) or any(path.startswith(TRANSFORM_PATHS) for path in animated_paths(movable))


def _problem(stretcher: Stretcher, paths: set[str]) -> Problem | None:
    owner = stretcher.owner
    settings = owner.settings
    if settings.version > DATA_VERSION:
        return problems.NEWER_DATA
    for movable in stretcher.sources:
        data = movable.object.animation_data
        for block in (
            movable.object,
            movable.object.data if movable.object.type == "ARMATURE" else None,
            data and data.action,
        ):
            if block and block.is_missing and block.library:
                return problems.missing_library(block.name, block.library.filepath)
    if settings.target is None:
        return problems.NO_TARGET
    if stretcher.target is None:
        return problems.missing_bone(settings.target.name, settings.subtarget)
    if owner in stretcher.upstream or owner == stretcher.target:
        return problems.CYCLE
    if owner.bone or settings.state != "LIVE":
        return None
    if owner.object.rotation_mode == "AXIS_ANGLE":
        return problems.AXIS_ANGLE
    if any(path.startswith(("delta_rotation", "delta_scale")) for path in paths):
        return problems.KEYED_DELTAS
    return problems.APPLIED if was_applied(owner) else None


def arrange(stretchers: Iterable[Stretcher]) -> tuple[list[list[Stretcher]], dict[Movable, Problem]]:
    """Give the stretchers that can be posed, in the order to pose them, and why the rest cannot."""
    by_owner = {stretcher.owner: stretcher for stretcher in stretchers}
    stopped = {owner: stretcher.problem for owner, stretcher in by_owner.items() if stretcher.problem}
    groups, cyclic = levels({owner: item.upstream for owner, item in by_owner.items() if owner not in stopped})
    stopped.update(dict.fromkeys(cyclic, problems.CYCLE))
    return [[by_owner[owner] for owner in group] for group in groups], stopped


def scene_objects(scene: Scene) -> list[Any]:
    """Give the objects that a scene shows, those of instanced collections and background scenes too."""
    found: dict[Any, None] = {}
    instanced = set()
    waiting: list[Any] = list(scene.objects)[::-1]
    if scene.background_set:
        waiting[:0] = scene_objects(scene.background_set)
    while waiting:
        obj = waiting.pop()
        found[obj] = None
        collection = obj.instance_collection
        if collection and obj.instance_type == "COLLECTION" and collection not in instanced:
            instanced.add(collection)
            waiting += collection.all_objects
    return list(found)


def owners_in(scene: Scene) -> list[Movable]:
    return [movable for obj in scene_objects(scene) for movable in configured(obj) if movable.settings.enabled]


def chosen_owners(owners: Any) -> list[Movable]:
    """Read an `owners` argument: None for all in the scene, one object or bone, or several."""
    if owners is None:
        return owners_in(current().scene)
    several = isinstance(owners, Iterable | bpy.types.bpy_prop_collection) and not isinstance(
        owners, str | bpy.types.bpy_struct
    )
    chosen: list[Movable] = []
    for movable in map(as_movable, owners if several else [owners]):
        # An armature with no stretcher of its own stands for those of its bones.
        found = [movable] if movable.is_stretcher or movable.bone else configured(movable.object)
        found = [item for item in found if item.is_stretcher]
        if not found:
            raise StretcherError(f"{movable.label} has no stretcher. Add one first.")
        chosen += found
    return list(dict.fromkeys(chosen))


def children_in(scene: Scene) -> dict[Movable, list[Movable]]:
    """Give what hangs directly from each object and bone."""
    family: dict[Movable, list[Movable]] = {}
    for obj in scene_objects(scene):
        for movable in movables_of(obj) if obj.parent or obj.pose else ():
            if (parent := movable.parent) and HELPER not in obj:
                family.setdefault(parent, []).append(movable)
    return family
