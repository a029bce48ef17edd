"""Building a stretcher out of Blender's own constraints, and taking it apart again."""

import json
from typing import Any, cast

import bpy
from bpy.types import Constraint

from ..core.settings import AXES, SETTINGS
from ..model.activity import touch
from ..model.dependencies import KEEP_ORIGIN, active_constraints
from ..model.rig_values import RIG_NUMBERS, RIG_PREFIX, axis_of, custom_name, custom_path, rig_constraints
from ..model.settings import Settings, group_of, settings_of
from ..model.state import State, state_of
from ..model.upkeep import reconcile, target_bone
from ..scene import actions
from ..scene.animation import animated_paths
from ..scene.compat import has_custom
from ..scene.movables import Movable, add_constraint, find_movable
from .helpers import formula_for, helpers_of


def build_rig(owner: Movable) -> None:
    """Make a live stretcher a rig."""
    settings = settings_of(owner)
    keyed = {path.removeprefix("stretcher.") for path in animated_paths(owner) if path.startswith("stretcher.")}
    numbers = [name for name in RIG_NUMBERS if _is_used(settings, name, keyed)]
    movers = [item for item in active_constraints(owner) if item.type not in KEEP_ORIGIN]

    settings.rig = json.dumps({"had_animation": owner.object.animation_data is not None})
    reconcile(owner)
    for name in numbers:
        owner.struct[custom_name(name)] = getattr(settings, name)
        definition = group_of(owner).bl_rna.properties[name]
        limits = ("soft_min", "soft_max") if definition.type == "FLOAT" else ()
        cast(Any, owner.struct.id_properties_ui(custom_name(name))).update(
            description=definition.description, **{limit: getattr(definition, limit) for limit in limits}
        )
        owner.struct.property_overridable_library_set(custom_path(name), True)
    actions.move_curves(owner, {f"stretcher.{name}": custom_path(name) for name in numbers})
    if settings.enabled and settings.target and (target := find_movable(settings.target, target_bone(owner))):
        _constrain(owner, target, movers)
    touch(owner.object)


def _is_used(settings: Settings, name: str, keyed: set[str]) -> bool:
    """Tell whether a rig needs a custom property for a setting. The rest are built in, which keeps drivers short."""
    setting = SETTINGS[name]
    if name in ("resting_length", "width_ratio", *keyed):
        return True
    if setting.off:
        return getattr(settings, f"use_{name}") or f"use_{name}" in keyed
    return isinstance(setting.default, float) and getattr(settings, name) != setting.default


def remove_rig(owner: Movable) -> None:
    """Make a rig a live stretcher, with the values and keys that it has now."""
    obj, struct, settings = owner.object, owner.struct, settings_of(owner)
    had_animation = json.loads(settings.rig)["had_animation"]
    helpers = helpers_of(obj)
    data = obj.animation_data
    for curve in list(data.drivers if data else ()):
        if data and (owner.own_path(curve.data_path) or "").startswith(f'constraints["{RIG_PREFIX}'):
            data.drivers.remove(curve)
    for constraint in rig_constraints(owner):
        struct.constraints.remove(constraint)
    if helpers := helpers - helpers_of(obj):
        for helper in helpers.difference(*map(helpers_of, bpy.data.objects)):  # A duplicate shares them.
            bpy.data.objects.remove(helper)
    settings.rig = ""
    actions.move_curves(owner, {custom_path(name): f"stretcher.{name}" for name in RIG_NUMBERS})
    for name in RIG_NUMBERS:
        if has_custom(struct, custom_name(name)):
            setattr(settings, name, struct.pop(custom_name(name)))
    actions.drop_unneeded_action(obj)
    if not had_animation:
        actions.drop_empty_animation(obj)
    reconcile(owner)
    touch(obj)


def rebuild_rig(owner: Movable) -> None:
    """Build a rig again, after a change of a setting that is part of its constraints or expressions."""
    if state_of(owner) is State.RIG and not owner.object.library:
        remove_rig(owner)
        build_rig(owner)


def _constrain(owner: Movable, target: Movable, movers: list[Constraint]) -> None:
    settings, constraints = settings_of(owner), owner.struct.constraints
    axis = AXES[axis_of(owner)]
    along, formula = axis[-1], formula_for(owner, target, movers)
    # The rig goes before the artist's constraints, as a live pose does, but after any that move the origin.
    place = constraints.find(movers[-1].name) + 1 if movers else 0

    def add(kind: str, name: str, aim: Movable) -> Any:
        nonlocal place
        constraint = add_constraint(owner.struct, kind, f"{RIG_PREFIX} {name}", aim)
        constraints.move(len(constraints) - 1, place)
        place += 1
        return constraint

    track = add("LOCKED_TRACK" if settings.facing == "GROUND" else "DAMPED_TRACK", "Face", target)
    track.track_axis = f"TRACK_NEGATIVE_{along}" if axis.startswith("-") else f"TRACK_{along}"
    if settings.facing == "GROUND":
        heights = dict(zip("XYZ", map(abs, owner.world().to_3x3().normalized()[2][:]), strict=True))
        track.lock_axis = "LOCK_" + max((name for name in "XYZ" if name != along), key=heights.__getitem__)
    turns = [track]
    if settings.up_target:
        turns.append(add("LOCKED_TRACK", "Roll", Movable(settings.up_target)))
        turns[-1].track_axis, turns[-1].lock_axis = "TRACK_Y" if along == "Z" else "TRACK_Z", f"LOCK_{along}"
    if has_custom(owner.struct, custom_name("influence")):
        for turn in turns:
            formula.drive_setting(turn, "influence")
    if has_custom(owner.struct, custom_name("head_tail")):
        formula.drive_setting(track, "head_tail")
        formula.drive_setting(formula.target.movable.struct.constraints[0], "head_tail")

    stretch = add("TRANSFORM", "Stretch", target)
    stretch.map_to, stretch.mix_mode_scale = "SCALE", "MULTIPLY"
    formula.drive_length(stretch, f"to_min_{along.lower()}_scale")
    across = [name for name in "xyz" if name != along.lower()]
    for name in across[:1] if settings.flat else across:
        formula.drive_width(stretch, f"to_min_{name}_scale")
