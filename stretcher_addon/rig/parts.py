"""Reading what a rig is made of now, and whether that still fits its settings and surroundings."""

from dataclasses import dataclass
from typing import Any

import bpy
from bpy.types import Constraint, Driver, FCurve, Object

from ..blender.compat import has_custom
from ..blender.curves import plain_properties
from ..blender.movables import Movable, find_movable
from ..model.rig_values import RIG_NUMBERS, custom_name, has_rig_value, rig_constraints
from .copies import copy_location, copy_numbers, is_connected
from .helpers import hangs_like, is_helper
from .layout import FACE, ROLL, STRETCH, Layout

FACTORS = ("to_min_x_scale", "to_min_y_scale", "to_min_z_scale")
"""The properties of the Transformation constraint that multiply the owner's scale."""
_NO_EFFECT = {"name", "active", "show_expanded", "owner_space", "target_space"}


@dataclass(frozen=True)
class Parts:
    constraints: dict[str, Constraint]
    """By name, without the number that Blender adds where a library's rig has taken it."""
    drivers: dict[int, Driver]
    """Of each axis's scale factor."""
    scaler: Object | None
    """The helper that has the drivers, if the owner does not."""
    holder: Object | None
    """The helper that then has the numbers."""
    origin: Movable | None
    aim: Movable | None
    unit: Movable | None

    @property
    def anchor(self) -> Object | None:
        return self.origin.object if self.origin and is_helper(self.origin.object) else None

    @property
    def helpers(self) -> list[Object]:
        found = [self.scaler, self.holder, *(movable.object for movable in (self.origin, self.aim) if movable)]
        return [obj for obj in found if obj and is_helper(obj)]


def role_of(constraint: Constraint) -> str:
    return constraint.name.partition(".")[0]


def target_of(constraint: Constraint) -> Movable | None:
    target = getattr(constraint, "target", None)
    return find_movable(target, getattr(constraint, "subtarget", "")) if target else None


def driver_curve(owner: Movable, constraint: Constraint, name: str) -> FCurve | None:
    data = owner.object.animation_data
    path = owner.path(f'constraints["{bpy.utils.escape_identifier(constraint.name)}"].{name}')
    return data.drivers.find(path) if data else None


def parts_of(owner: Movable) -> Parts:
    constraints = {role_of(constraint): constraint for constraint in rig_constraints(owner)}
    stretch: Any = constraints.get(STRETCH)
    scaler = stretch.target if stretch and is_helper(stretch.target) else None
    curves: list[FCurve | None] = []
    if scaler and scaler.animation_data:
        curves = [scaler.animation_data.drivers.find("location", index=axis) for axis in range(3)]
    elif stretch:
        curves = [driver_curve(owner, stretch, name) for name in FACTORS]
    drivers = {axis: curve.driver for axis, curve in enumerate(curves) if curve and curve.driver}
    read: dict[str, Movable | None] = {}
    for variable in next(iter(drivers.values())).variables if drivers else ():
        source = variable.targets[0]
        if variable.name in {"r", "x", "a", "u"} and isinstance(source.id, Object):
            read[variable.name] = find_movable(source.id, source.bone_target)
    numbers = read.get("r")
    holder = numbers.object if scaler and numbers and is_helper(numbers.object) else None
    return Parts(constraints, drivers, scaler, holder, read.get("x"), read.get("a"), read.get("u"))


def fits(owner: Movable, layout: Layout | None) -> bool:
    """Return whether building the rig again would give what is there."""
    parts = parts_of(owner)
    if layout is None or len(parts.constraints) != len(rig_constraints(owner)):
        return not parts.constraints
    expressions = {axis: driver.expression for axis, driver in parts.drivers.items()}
    return (
        expressions == layout.expressions()
        and _has_numbers(parts, layout)
        and _measures_right(parts, layout)
        and _turns_right(parts, layout)
    )


def _has_numbers(parts: Parts, layout: Layout) -> bool:
    if not layout.on_helper:
        return parts.scaler is None and all(has_rig_value(layout.owner, name) for name in layout.numbers)
    if parts.holder is None or parts.holder == parts.scaler:
        return False
    return all(has_custom(parts.holder, custom_name(name)) for name in layout.numbers)


def _measures_right(parts: Parts, layout: Layout) -> bool:
    owner, origin, aim = layout.owner, parts.origin, parts.aim
    if origin is None or aim is None or (layout.loose and layout.has_unit and parts.unit != layout.loose_unit):
        return False
    if layout.has_aim:
        followed = [target_of(constraint) for constraint in aim.struct.constraints]
        if not hangs_like(aim, owner, layout.offset) or followed != [layout.target]:
            return False
    elif aim != layout.target:
        return False
    if not layout.has_anchor:
        return origin == owner
    if layout.on_helper and owner.bone and is_connected(owner) == bool(origin.object.animation_data):
        return False
    copied, movers = list(map(_effect, origin.struct.constraints)), list(map(_effect, layout.movers))
    return hangs_like(origin, owner, layout.offset) and copied == movers


def _effect(constraint: Constraint) -> tuple[object, ...]:
    """Return what a constraint does. Its spaces are left out, as an empty has fewer than a bone."""
    values = {name: value for name, value in plain_properties(constraint).items() if name not in _NO_EFFECT}
    return constraint.type, target_of(constraint), values


def _turns_right(parts: Parts, layout: Layout) -> bool:
    turns, constraints = layout.turns(), layout.owner.struct.constraints
    if parts.constraints.keys() != {*turns, STRETCH}:
        return False
    if layout.movers and constraints.find(layout.movers[-1].name) > constraints.find(parts.constraints[FACE].name):
        return False
    targets = {FACE: parts.aim if faces_aim(layout) else layout.target, ROLL: layout.up}
    return (layout.on_helper or target_of(parts.constraints[STRETCH]) is not None) and all(
        (turn.type, target_of(turn)) == (kind, targets[name]) and all(getattr(turn, key) == axes[key] for key in axes)
        for name, (kind, axes) in turns.items()
        for turn in [parts.constraints[name]]
    )


def faces_aim(layout: Layout) -> bool:
    """Return whether the owner faces the empty on the target, because its own constraint cannot have a driver."""
    return layout.on_helper and "head_tail" in layout.numbers


def update_copies(owner: Movable, anchor: Object | None, holder: Object | None) -> bool:
    """Bring the helpers' copies of the owner's values up to date. Return whether any were not."""
    changed = False
    if anchor and not anchor.library and not (holder and owner.bone):
        changed = copy_location(owner, anchor)
    if holder and copy_numbers(owner, [name for name in RIG_NUMBERS if has_custom(holder, custom_name(name))], holder):
        changed = True
        for constraint in rig_constraints(owner):
            if role_of(constraint) != STRETCH:
                constraint.influence = holder.get(custom_name("influence"), 1.0)
    return changed
