"""What a node's transform depends on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from bpy.types import Object

from ..scene.animation import drivers_of
from ..scene.movables import POSE_CONSTRAINTS, BoneNode, Node, find_node
from .rig_values import RIG_PREFIX

TARGET_LINK, UP_LINK = "Stretcher Target", "Stretcher Up"
_OURS = {TARGET_LINK, UP_LINK, *POSE_CONSTRAINTS}
_TRACKING = {"DAMPED_TRACK", "LOCKED_TRACK", "TRACK_TO", "STRETCH_TO"}
KEEP_ORIGIN = _TRACKING | {"COPY_ROTATION", "COPY_SCALE", "LIMIT_ROTATION", "LIMIT_SCALE", "MAINTAIN_VOLUME"}
"""Constraints that turn or scale their owner and never move it."""
_READ_ORIGIN = _TRACKING | {"COPY_LOCATION", "LIMIT_DISTANCE"}
_PLACING = ("location", "delta_location", "constraints", "[")
TRANSFORM_PATHS = (*_PLACING, "rotation_", "scale", "delta_")

Need = tuple[Node, bool]
"""A node, and whether its rotation and scale matter as well as its origin."""


@dataclass
class Reach:
    nodes: set[Node] = field(default_factory=set)
    turned: set[Node] = field(default_factory=set)
    """Those whose rotation and scale matter."""
    posed: set[Node] = field(default_factory=set)
    """The live stretchers among those."""
    indirect: bool = False
    """Some such pose arrives through more than plain parenting."""


def active_constraints(node: Node) -> list[Any]:
    """Give the artist's constraints that act, or that animation might switch on."""
    if not node.struct.constraints:
        return []
    data = node.object.animation_data
    rigged = not node.has_settings or node.settings.state == "RIG"
    return [
        constraint
        for constraint in node.struct.constraints
        if constraint.name not in _OURS
        and (rigged or not constraint.name.startswith(RIG_PREFIX))
        and (data is not None or (constraint.enabled and constraint.influence > 0.0))
    ]


def is_plain(node: Node) -> bool:
    """Tell whether the node's world matrix is just its parent's, a fixed offset and its own channels."""
    return not (active_constraints(node) or node.object.rigid_body or _solvers(node) or node.offset() is None)


def reach(needs: Iterable[Need], *, links: bool = False) -> Reach:
    """Follow dependencies back from some nodes. With `links`, follow them as Blender does: all, ours too."""
    found = Reach()
    seen = set()
    waiting = [(node, whole, True) for node, whole in needs]
    while waiting:
        step = waiting.pop()
        if step in seen:
            continue
        seen.add(step)
        node, whole, plain = step
        found.nodes.add(node)
        plain = plain and not links and is_plain(node)
        if whole:
            found.turned.add(node)
        if whole and node.is_live:
            found.posed.add(node)
            found.indirect |= not plain
        if parent := node.parent:
            waiting.append((parent, True, plain))
        constraints = list(node.struct.constraints) if links else active_constraints(node)
        whole = whole or links
        for constraint in [*constraints, *_solvers(node)]:
            if whole or constraint.type not in KEEP_ORIGIN:
                waiting += [(other, turns, False) for other, turns in _constraint_needs(constraint)]
        waiting += [(*need, False) for need in driver_needs(node, TRANSFORM_PATHS if whole else _PLACING)]
    return found


def driver_needs(node: Node, prefixes: tuple[str, ...]) -> Iterator[Need]:
    """Give the nodes that drivers of the node's properties read."""
    for curve in drivers_of(node, prefixes):
        for variable in curve.driver.variables:
            for target in variable.targets:
                if not isinstance(target.id, Object):
                    continue
                other = find_node(target.id, target.bone_target) or Node(target.id)
                if variable.type == "SINGLE_PROP":
                    yield other, target.data_path.startswith(("matrix_", "dimensions"))
                elif variable.type == "TRANSFORMS":
                    raw = target.transform_space == "TRANSFORM_SPACE"
                    yield other, not (raw or target.transform_type.startswith("LOC"))
                else:
                    yield other, variable.type == "ROTATION_DIFF"


def _constraint_needs(constraint: Any) -> Iterator[Need]:
    whole = constraint.type not in _READ_ORIGIN or getattr(constraint, "head_tail", 0.0) > 0.0
    pairs = [(entry.target, entry.subtarget) for entry in getattr(constraint, "targets", ())]
    for owner, bone in (("target", "subtarget"), ("pole_target", "pole_subtarget")):
        pairs.append((getattr(constraint, owner, None), getattr(constraint, bone, "")))
    if "CUSTOM" in (constraint.owner_space, constraint.target_space):
        pairs.append((constraint.space_object, constraint.space_subtarget))
    for owner, bone in pairs:
        if owner is not None:
            yield find_node(owner, bone) or Node(owner), whole or (bool(bone) and not owner.pose)


def _solvers(node: Node) -> list[Any]:
    """Give the IK constraints, further down the chain, that move this bone."""
    if not isinstance(node, BoneNode):
        return []
    found = []
    bone = node.struct
    for below in node.object.pose.bones:
        for constraint in below.constraints:
            if constraint.type in {"IK", "SPLINE_IK"} and (depth := below.parent_index(bone)):
                skipped = not getattr(constraint, "use_tail", True)
                if constraint.chain_count == 0 or depth < constraint.chain_count + skipped:
                    found.append(constraint)
    return found
