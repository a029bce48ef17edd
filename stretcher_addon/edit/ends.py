"""The far end of a stretcher: an empty to drag it by, and things that ride on it."""

import re
from collections.abc import Sequence
from typing import Any, cast

from mathutils import Matrix, Vector

from ..blender.compat import has_custom
from ..blender.movables import Movable, MovableBone, add_constraint, find_movable
from ..blender.placing import hang_from, new_object, shown_point
from ..blender.rollback import Rollback
from ..core import problems
from ..core.errors import StretcherError
from ..core.stretch import DIRECTIONS
from ..graph.describe import aims_of, describe
from ..kinds.lookup import posed_by
from ..model.rig_values import axis_of, values_of
from ..model.shape import tip_reach
from ..model.state import check_editable
from .catching import tip_of
from .settings import add, show

_HANDLE, _END = "stretcher_handle", "stretcher_end"
"""The custom properties that mark the two kinds of empty."""
_RIDING = ("End Location", "End Rotation")


def _name(owner: Movable, role: str) -> str:
    return " ".join(filter(None, [owner.object.name, owner.bone, role]))


def end_handle_of(owner: Movable) -> Movable:
    """Return an empty that the stretcher aims at, and that hangs from its old target. Add one if there is none."""
    check_editable(owner)
    stretcher, values = describe(owner), values_of(owner)
    if stretcher.target is None:
        raise (stretcher.problem or problems.NO_TARGET).error(owner.label)
    if has_custom(stretcher.target.object, _HANDLE):
        return stretcher.target
    if tip_of(owner):
        raise StretcherError(f"{owner.label} has catches, which place its end. Attach it to an empty, and move that.")
    with Rollback() as rollback:
        handle = new_object(_name(owner, "End Handle"), None, rollback)
        handle[_HANDLE], handle.empty_display_type = True, "SPHERE"
        handle.empty_display_size = 0.03 * values.resting_length
        hang_from(handle, stretcher.target, shown_point(stretcher.target, values.head_tail))
        add(owner, {"target": handle, "subtarget": ""})
        rollback.commit()
    return Movable(handle)


def put_on_end(owner: Movable, riders: list[Movable]) -> None:
    """Make each rider follow the end and turn with it, but keep its own size. Its own rotation is kept as an offset."""
    check_riders(owner, riders)
    last = posed_by(owner)[-1]
    end = last if last.bone else _end_of(owner)
    for rider in riders:
        ride(rider, end, "COPY_ROTATION", end, head_tail=float(end == owner)).mix_mode = "BEFORE"


def check_riders(owner: Movable, riders: Sequence[Movable]) -> None:
    sources = describe(owner).sources
    for rider in riders:
        check_editable(rider)
        if rider in sources:
            raise StretcherError(f"{rider.label} moves {owner.label}, so it cannot ride on it. Use another object.")


def ride(rider: Movable, end: Movable, turn: str, turn_target: Movable, *, head_tail: float = 0.0) -> Any:
    """Have a rider follow an end, in place of any other. Return its new constraint of the type `turn`."""
    constraints = rider.struct.constraints
    for name in _RIDING:
        if old := constraints.get(name):
            constraints.remove(old)
    add_constraint(rider.struct, "COPY_LOCATION", _RIDING[0], end).head_tail = head_tail
    return add_constraint(rider.struct, turn, _RIDING[1], turn_target)


def _end_of(owner: Movable) -> Movable:
    """Return an empty at the tip of an object. The target will not do: a tip may be drawn in, limited or asleep."""
    end = next((child for child in owner.object.children if has_custom(child, _END)), None)
    if end is None:
        with Rollback() as rollback:
            end = new_object(_name(owner, "End"), None, rollback)
            rollback.commit()
        end[_END], end.parent, end.empty_display_size = True, owner.object, 0.01
    axis = axis_of(owner)
    reach = tip_reach(owner, axis) or values_of(owner).resting_length / (abs(owner.object.scale[axis % 3]) or 1.0)
    end.location = Vector((DIRECTIONS[axis] * reach).tolist())
    return Movable(end)


def deforming_bone(movable: Movable | None) -> Movable | None:
    """Return the bone that deforms for one of Rigify's controls.

    A control is left behind when IK and FK are switched.
    """
    if movable is None or not _CONTROL.search(movable.bone):
        return None
    return find_movable(movable.object, "DEF-" + _CONTROL.sub("", movable.bone))


def use_deforming_bones(owner: Movable) -> None:
    """Move a tether's ends from controls to the bones that deform, with the same place at rest."""
    check_editable(owner)
    if target := deforming_bone(aims_of(owner)[0]):
        add(owner, {"subtarget": target.bone})
    obj, old = owner.object, owner.parent
    if not owner.bone and old and (new := deforming_bone(old)):
        before, after = (cast(MovableBone, item).struct.bone for item in (old, new))
        before_tail, after_tail = (
            bone.matrix_local @ Matrix.Translation((0.0, bone.length, 0.0)) for bone in (before, after)
        )
        inverse = after_tail.inverted() @ before_tail @ obj.matrix_parent_inverse  # A new parent resets it.
        obj.parent_bone, obj.matrix_parent_inverse = new.bone, inverse
    show([owner])


_CONTROL = re.compile(r"_(ik|fk|tweak)(?=$|\.)")
