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
from ..scene.movables import Node, configured, find_node, node_of, nodes_of
from .dependencies import TRANSFORM_PATHS, Need, active_constraints, driver_needs, is_plain, reach
from .rig_values import HELPER, values_of
from .shape import was_applied
from .upkeep import DATA_VERSION, target_bone

SETTINGS_PATHS = ("stretcher.", '["stretcher_')
_PARENTING = {"CHILD_OF", "ARMATURE"}


@dataclass(eq=False)
class Stretcher:
    owner: Node
    live: bool = True
    target: Node | None = None
    up: Node | None = None
    problem: Problem | None = None
    """What stops it whatever the frame. A cycle through other stretchers is found by `arrange`."""
    needs: list[Need] = field(default_factory=list)
    """What its inputs read directly."""
    sources: set[Node] = field(default_factory=set)
    """Every node that its inputs depend on, the owner too."""
    upstream: set[Node] = field(default_factory=set)
    """The live stretchers that must be posed before it."""
    indirect: bool = False
    """Their poses reach it through more than plain parenting."""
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


def describe(owner: Node) -> Stretcher:
    settings = owner.settings
    stretcher = Stretcher(owner, settings.state == "LIVE", *aims_of(owner))
    paths = animated_paths(owner)
    stretcher.settings_move = any(path.startswith(SETTINGS_PATHS) for path in paths)
    stretcher.sleep_keyed = "stretcher.mute" in paths
    stretcher.parented_by_constraint = any(item.type in _PARENTING for item in active_constraints(owner))

    own = [(owner, False), *driver_needs(owner, (*TRANSFORM_PATHS, *SETTINGS_PATHS))]
    along_bone = stretcher.settings_move or values_of(owner).head_tail != 0.0
    aims = aim_needs(stretcher.target, along_bone, stretcher.up)
    placing, aiming, stretcher.needs = reach(own), reach(aims), own + aims
    stretcher.sources = placing.nodes | aiming.nodes | ({Node(settings.target)} if settings.target else set())
    stretcher.upstream = placing.posed | aiming.posed
    stretcher.carried = bool(placing.posed)
    stretcher.indirect = placing.indirect or aiming.indirect
    stretcher.owner_moves = stretcher.carried or any(map(moves, placing.nodes))
    stretcher.aim_moves = bool(aiming.posed) or stretcher.settings_move or any(map(moves, aiming.nodes))
    stretcher.problem = _problem(stretcher, paths)
    return stretcher


def aims_of(owner: Node) -> tuple[Node | None, Node | None]:
    """Give the target and the up target."""
    settings = owner.settings
    target, up = settings.target, settings.up_target
    aim = find_node(target, target_bone(owner) if target.pose else settings.subtarget) if target else None
    return aim, Node(up) if up else None


def aim_needs(target: Node | None, along_bone: bool, up: Node | None) -> list[Need]:
    """Only a point along a bone depends on how the target itself is turned and scaled."""
    return [(node, along_bone and bool(node.bone)) for node in (target, up) if node is not None]


def moves(node: Node) -> bool:
    """Tell whether the node's own transform might change with time."""
    return not is_plain(node) or any(path.startswith(TRANSFORM_PATHS) for path in animated_paths(node))


def _problem(stretcher: Stretcher, paths: set[str]) -> Problem | None:
    owner = stretcher.owner
    settings = owner.settings
    if settings.version > DATA_VERSION:
        return problems.NEWER_DATA
    for node in stretcher.sources:
        data = node.object.animation_data
        for block in (node.object, node.object.data if node.object.type == "ARMATURE" else None, data and data.action):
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


def arrange(stretchers: Iterable[Stretcher]) -> tuple[list[list[Stretcher]], dict[Node, Problem]]:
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
        owner = waiting.pop()
        found[owner] = None
        collection = owner.instance_collection
        if collection and owner.instance_type == "COLLECTION" and collection not in instanced:
            instanced.add(collection)
            waiting += collection.all_objects
    return list(found)


def owners_in(scene: Scene) -> list[Node]:
    return [node for owner in scene_objects(scene) for node in configured(owner) if node.settings.enabled]


def chosen_owners(owners: Any) -> list[Node]:
    """Read an `owners` argument: None for all in the scene, one object or bone, or several."""
    if owners is None:
        return owners_in(current().scene)
    several = isinstance(owners, Iterable | bpy.types.bpy_prop_collection) and not isinstance(
        owners, str | bpy.types.bpy_struct
    )
    chosen: list[Node] = []
    for node in map(node_of, owners if several else [owners]):
        # An armature with no stretcher of its own stands for those of its bones.
        found = [node] if node.is_stretcher or node.bone else configured(node.object)
        found = [item for item in found if item.is_stretcher]
        if not found:
            raise StretcherError(f"{node.label} has no stretcher. Add one first.")
        chosen += found
    return list(dict.fromkeys(chosen))


def children_in(scene: Scene) -> dict[Node, list[Node]]:
    """Give what hangs directly from each object and bone."""
    family: dict[Node, list[Node]] = {}
    for owner in scene_objects(scene):
        for node in nodes_of(owner) if owner.parent or owner.pose else ():
            if (parent := node.parent) and HELPER not in owner:
                family.setdefault(parent, []).append(node)
    return family
