"""Keeping children, constraints and weights at their place along a rope when its joints are rebuilt."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import bpy
from bpy.types import ArmatureModifier, Mesh, Object
from mathutils import Matrix

from ...blender.animation import drivers_by_bone
from ...blender.compat import current
from ...blender.movables import Movable, movables_of
from ...model.settings import configured, settings_of

_COLLAPSED = 1e-6
"""A joint with less volume is reeled in, so what hangs from it has no place in the world to keep."""


class Move(NamedTuple):
    """Where the head of an old joint is on the resized rope."""

    joint: str
    along: float
    """Its place on that joint, from 0 at the head to 1 at the tail."""
    shift: float
    """How much further from the anchor it is at rest."""


@contextmanager
def keeping_riders(rope: Object, moves: Mapping[str, Move], skin: Object | None, *, in_place: bool) -> Iterator[None]:
    """Replace and pose the joints inside this block. With `in_place`, children keep their places in the world."""
    local = [obj for obj in bpy.data.objects if not obj.library]
    depsgraph = current().evaluated_depsgraph_get()
    children = {
        child: (moves[child.parent_bone], _bone_length(rope, child.parent_bone), _shown(child, depsgraph))
        for child in local
        if child.parent == rope and child.parent_type == "BONE" and child.parent_bone in moves
    }
    aims = [
        (struct, name, moves[getattr(struct, name)])
        for struct, name in _aims(rope, local)
        if getattr(struct, name) in moves
    ]
    yield
    for struct, name, move in aims:
        setattr(struct, name, move.joint)
        if name == "subtarget" and hasattr(struct, "head_tail"):
            struct.head_tail = min(struct.head_tail + move.along, 1.0)
    for child, (move, old_length, _) in children.items():
        offset = (move.along - 1.0) * _bone_length(rope, move.joint) + old_length  # A child hangs from the tail.
        inverse = Matrix.Translation((0.0, offset, 0.0)) @ child.matrix_parent_inverse  # A new parent resets it.
        child.parent_bone, child.matrix_parent_inverse = move.joint, inverse
    for obj in local:
        skinned = any(isinstance(item, ArmatureModifier) and item.object == rope for item in obj.modifiers)
        if skinned and obj != skin and isinstance(obj.data, Mesh) and not obj.data.library:
            _reweigh(obj, obj.data, rope, moves)
    depsgraph = current().evaluated_depsgraph_get()
    for child, (*_, before) in children.items() if in_place else ():
        now = _shown(child, depsgraph)
        if not child.constraints and min(abs(now.determinant()), abs(before.determinant())) > _COLLAPSED:
            inverse, own = child.matrix_parent_inverse, child.matrix_basis
            child.matrix_parent_inverse = inverse @ own @ now.inverted() @ before @ own.inverted_safe()


def _bone_length(rope: Object, name: str) -> float:
    armature: Any = rope.data
    return float(armature.bones[name].length)


def _shown(obj: Object, depsgraph: bpy.types.Depsgraph) -> Matrix:
    return Movable(obj).evaluated(depsgraph).world().copy()


def _aims(rope: Object, objects: list[Object]) -> Iterator[tuple[Any, str]]:
    """Return each constraint, stretcher and driver that names one of the rope's bones, with the name's property."""
    for obj in objects:
        constraints = [item for movable in movables_of(obj) for item in movable.struct.constraints]
        entries = [entry for item in constraints for entry in getattr(item, "targets", ())]
        for struct in (*constraints, *entries, *map(settings_of, configured(obj))):
            for prefix in ("", "pole_"):
                if getattr(struct, f"{prefix}target", None) == rope and hasattr(struct, f"{prefix}subtarget"):
                    yield struct, f"{prefix}subtarget"
        for _, curve in (entry for entries in drivers_by_bone(obj).values() for entry in entries):
            variables = curve.driver.variables if curve.driver else ()
            yield from ((target, "bone_target") for item in variables for target in item.targets if target.id == rope)


def _reweigh(obj: Object, mesh: Mesh, rope: Object, moves: Mapping[str, Move]) -> None:
    """Transfer another skinned mesh's weights to the new joints, and move its vertices along with them."""
    groups = {group.index: moves[group.name] for group in obj.vertex_groups if group.name in moves}
    onward = (obj.matrix_world.inverted_safe() @ rope.matrix_world).transposed()[1].xyz
    weights = [
        (vertex, groups[item.group], item.weight)
        for vertex in mesh.vertices
        for item in vertex.groups
        if item.group in groups
    ]
    for name in [group.name for group in obj.vertex_groups if group.name in moves]:
        obj.vertex_groups.remove(obj.vertex_groups[name])
    for vertex, move, weight in weights:
        group = obj.vertex_groups.get(move.joint) or obj.vertex_groups.new(name=move.joint)
        group.add([vertex.index], weight, "ADD")
        vertex.co += onward * (weight * move.shift)
