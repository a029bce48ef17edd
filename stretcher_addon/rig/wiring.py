"""Making a rig's constraints, helpers and drivers, and taking them away."""

from collections.abc import Mapping
from typing import Any

from bpy.types import Constraint, Object

from ..blender import actions
from ..blender.movables import Movable, add_constraint
from ..blender.rollback import Rollback
from ..kinds.lookup import pose_store
from ..model.overrides import remove_constraint
from ..model.rig_values import rig_constraints
from ..model.settings import settings_of
from .copies import copy_location, copy_numbers, read_location
from .drivers import Place, Sources
from .helpers import new_helper, stand_in_for_parent
from .layout import FACE, LETTERS, ROLL, STRETCH, Layout
from .parts import FACTORS, driver_curve, faces_aim, role_of


def wire(layout: Layout, spare: Mapping[str, Constraint], rollback: Rollback) -> None:
    """Build a rig, with the `spare` constraints where there are any. The rollback takes away what is new."""
    owner, sources = layout.owner, _sources(layout, rollback)
    constraints = owner.struct.constraints
    if not layout.on_helper:
        actions.ensure_animation(owner.object, rollback)
    # The rig goes before the artist's constraints, as a live pose does, but after any that move the origin.
    previous = layout.movers[-1] if layout.movers else None

    def place(kind: str, name: str, target: Movable) -> Any:
        nonlocal previous
        constraint: Any = spare.get(name)
        if constraint is None:
            constraint = add_constraint(owner.struct, kind, name, target)
            rollback.callback(_remove, owner, constraint)
        constraint.target, constraint.influence = target.object, 1.0
        constraint.subtarget = target.bone
        index, after = constraints.find(constraint.name), constraints.find(previous.name) if previous else -1
        constraints.move(index, after if index < after else after + 1)
        previous = constraint
        return constraint

    targets = {FACE: sources.aim.movable if faces_aim(layout) else layout.target, ROLL: layout.up or layout.target}
    turns = {}
    for name, (kind, axes) in layout.turns().items():
        turn = turns[name] = place(kind, name, targets[name])
        for key, axis in axes.items():
            setattr(turn, key, axis)
        if "influence" in layout.numbers and layout.on_helper:
            turn.influence = settings_of(owner).influence
        elif "influence" in layout.numbers:
            sources.drive(turn, "influence", LETTERS["influence"])
    _aim(layout, sources, turns[FACE])
    factors = _new_scaler(owner, rollback) if layout.on_helper else layout.target
    _stretch(layout, sources, place("TRANSFORM", STRETCH, factors))


def _aim(layout: Layout, sources: Sources, face: Any) -> None:
    if face.type == "LOCKED_TRACK":
        heights = dict(zip("XYZ", map(abs, _base_axes(layout.owner)), strict=True))
        face.lock_axis = "LOCK_" + max((name for name in "XYZ" if name != layout.along), key=heights.__getitem__)
    face.head_tail = 0.0
    if "head_tail" in layout.numbers:
        sources.drive(sources.aim.movable.struct.constraints[0], "head_tail", LETTERS["head_tail"])
        if not layout.on_helper:
            sources.drive(face, "head_tail", LETTERS["head_tail"])


def _new_scaler(owner: Movable, rollback: Rollback) -> Movable:
    """Add the helper whose location is the scale factors.

    It must not also hold the numbers. Where one object has drivers on custom and on other properties, newer Blenders
    rewrite them all on another thread, and now and then put a custom property's last value back.
    """
    helper = new_helper(owner, "Scale", rollback)
    helper.location = (1.0, 1.0, 1.0)
    return Movable(helper)


def _base_axes(owner: Movable) -> tuple[float, ...]:
    """Return the height in the world of each of the owner's axes, as its own channels turn it."""
    parent, offset = owner.parent, owner.offset()
    if offset is None:
        return owner.world().to_3x3().normalized()[2][:]
    frame = parent.world() @ offset if parent else offset
    return (frame.to_3x3().normalized() @ pose_store(owner).base().rotation.to_matrix())[2][:]


def _stretch(layout: Layout, sources: Sources, stretch: Any) -> None:
    stretch.map_from, stretch.map_to, stretch.mix_mode_scale = "LOCATION", "SCALE", "MULTIPLY"
    stretch.use_motion_extrapolate = layout.on_helper
    for axis in "xyz":
        # From a helper, each factor arrives as a coordinate of its location. Otherwise the target plays no part.
        values = (0.0, 1.0, 0.0, 1.0) if layout.on_helper else (0.0, 0.0, 1.0, 1.0)
        names = (f"from_min_{axis}", f"from_max_{axis}", f"to_min_{axis}_scale", f"to_max_{axis}_scale")
        for name, value in zip(names, values, strict=True):
            setattr(stretch, name, value)
    for index, expression in layout.expressions().items():
        if layout.on_helper:
            sources.drive(stretch.target, "location", expression, index)
        else:
            sources.drive(stretch, FACTORS[index], expression)


def _sources(layout: Layout, rollback: Rollback) -> Sources:
    """Add the helpers that the drivers read."""
    owner = layout.owner
    numbers, origin, aim = owner, Place(owner, "TRANSFORM_SPACE"), Place(layout.target, "WORLD_SPACE")
    parent = stand_in_for_parent(owner, rollback)

    def hang(role: str) -> Place:
        helper: Object = new_helper(owner, role, rollback)
        helper.parent = parent
        helper.matrix_parent_inverse = layout.offset
        return Place(Movable(helper), "WORLD_SPACE" if layout.loose else "LOCAL_SPACE")

    if layout.has_aim:
        aim = hang("Aim")
        add_constraint(aim.movable.struct, "COPY_LOCATION", "Follow Target", layout.target)
    if layout.has_anchor:
        origin = hang("Anchor")
        (read_location if layout.on_helper and owner.bone else copy_location)(owner, origin.movable.object)
        for mover in layout.movers:
            origin.movable.struct.constraints.copy(mover)
    if layout.on_helper:
        numbers = Movable(new_helper(owner, "Numbers", rollback))
        copy_numbers(owner, layout.numbers, numbers.object)
    unit = None if not layout.has_unit else layout.loose_unit if layout.loose else aim.movable
    return Sources(numbers, origin, aim, unit)


def unwire(owner: Movable, layout: Layout | None = None) -> dict[str, Constraint]:
    """Take a rig's drivers and constraints away, but return the constraints that a new layout can use.

    Those must stay: Blender points at them while it moves the owner, as it does straight after Duplicate.
    """
    kinds = {STRETCH: "TRANSFORM", **{name: kind for name, (kind, _) in layout.turns().items()}} if layout else {}
    spare: dict[str, Constraint] = {}
    for constraint in rig_constraints(owner):
        role = role_of(constraint)
        if kinds.get(role) == constraint.type and role not in spare:
            _remove_drivers(owner, constraint)
            constraint.target = None  # type: ignore[attr-defined]
            spare[role] = constraint
        else:
            _remove(owner, constraint)
    return spare


def _remove(owner: Movable, constraint: Constraint) -> None:
    _remove_drivers(owner, constraint)
    remove_constraint(owner, constraint)


def _remove_drivers(owner: Movable, constraint: Constraint) -> None:
    for name in ("influence", "head_tail", *FACTORS):
        if (data := owner.object.animation_data) and (curve := driver_curve(owner, constraint, name)):
            data.drivers.remove(curve)
