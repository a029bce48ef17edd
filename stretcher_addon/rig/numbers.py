"""Moving a rig's numbers, with their keys, between the settings and custom properties."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, cast

import bpy
from bpy.types import ID, AnimData, FCurve, Keyframe

from ..blender import actions
from ..blender.animation import action_users, add_driver, animated_paths
from ..blender.compat import ActionUser, animation_of, curves_of, has_custom, remove_curve
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..core.errors import StretcherError
from ..core.settings import SETTINGS
from ..model.overrides import has_library_driver, is_override
from ..model.rig_values import RIG_NUMBERS, custom_name, custom_path, has_rig_value
from ..model.settings import group_of, settings_of


def setting_path(setting: str) -> str:
    return f"stretcher.{setting}"


def needed_numbers(owner: Movable) -> tuple[str, ...]:
    """Return the settings that the drivers must read. The rest are built in, which keeps the drivers short."""
    settings, animated = settings_of(owner), animated_paths(owner)

    def varies(name: str) -> bool:
        return setting_path(name) in animated or has_rig_value(owner, name)

    def is_needed(name: str) -> bool:
        setting = SETTINGS[name]
        if setting.off:
            return getattr(settings, f"use_{name}") or varies(f"use_{name}")
        changed = isinstance(setting.default, float) and getattr(settings, name) != setting.default
        return name in {"resting_length", "width_ratio"} or changed or varies(name)

    return tuple(filter(is_needed, RIG_NUMBERS))


def move_to_customs(owners: Collection[Movable], rollback: Rollback) -> None:
    """Add custom properties for the settings that these rigs need, and move their keys and drivers there."""
    with lookup_cache():
        found = {owner: needed_numbers(owner) for owner in owners}
    for owner, needed in found.items():
        new = [name for name in needed if not has_rig_value(owner, name)]
        for name in new:
            _add_custom(owner, name, rollback)
        if _has_curves(owner, moves := {setting_path(name): custom_path(name) for name in new}):
            actions.move_curves(owner, moves, rollback)


def _add_custom(owner: Movable, name: str, rollback: Rollback) -> None:
    struct, definition = owner.struct, group_of(owner).bl_rna.properties[name]
    struct[custom_name(name)] = getattr(settings_of(owner), name)
    rollback.callback(type(struct).pop, struct, custom_name(name))
    limits = ("soft_min", "soft_max") if definition.type == "FLOAT" else ()
    cast(Any, struct.id_properties_ui(custom_name(name))).update(
        description=definition.description, **{limit: getattr(definition, limit) for limit in limits}
    )
    struct.property_overridable_library_set(custom_path(name), True)


def move_to_settings(owners: Collection[Movable], rollback: Rollback) -> None:
    """Move the custom properties' values, keys and drivers to the settings."""
    for owner in owners:
        check_movable(owner)
        data, held = owner.object.animation_data, [name for name in RIG_NUMBERS if has_rig_value(owner, name)]
        for name in held:
            if data and (mirror := _mirror_of(owner, name)):
                rollback.set(mirror, "mute", True)
                rollback.on_commit(partial(data.drivers.remove, mirror))
            rollback.set(group_of(owner), name, owner.struct[custom_name(name)])
        if _has_curves(owner, moves := {custom_path(name): setting_path(name) for name in RIG_NUMBERS}):
            actions.move_curves(owner, moves, rollback)


def _has_curves(owner: Movable, names: Collection[str]) -> bool:
    """Ask Blender, which is much quicker than going through an armature's curves for each of its bones."""
    data = owner.object.animation_data
    return data is not None and any(
        data.drivers.find(path) or any(find_curve(user, path) for user in action_users(data))
        for path in map(owner.path, names)
    )


def check_movable(owner: Movable) -> None:
    """Refuse to take apart a library's rig whose numbers have drivers: an override cannot move those."""
    for name in RIG_NUMBERS if is_override(owner.object) else ():
        if has_rig_value(owner, name) and has_library_driver(owner, custom_path(name)):
            raise StretcherError(
                f"{owner.label} is a rig whose {SETTINGS[name].label} has a driver in the library, which an override "
                "cannot move. Make this change in the library's file, or Bake it here."
            )


def remove_customs(owner: Movable) -> None:
    for name in () if is_override(owner.object) else RIG_NUMBERS:
        if has_custom(owner.struct, custom_name(name)):
            del owner.struct[custom_name(name)]


def point_readers_at_settings(owners: Sequence[Movable]) -> None:
    """Make the artist's drivers that read these rigs' custom properties read the settings instead."""
    moves = {
        (owner.object, owner.path(custom_path(name))): owner.path(setting_path(name))
        for owner in owners
        for name in RIG_NUMBERS
    }
    objects = {owner.object for owner in owners}
    for block in objects.union(*bpy.data.user_map(subset=list(objects)).values()) if objects else ():
        for curve in () if block.library or block.override_library else _drivers(block):
            for variable in curve.driver.variables if curve.driver else ():
                source = variable.targets[0]
                if path := moves.get((cast(bpy.types.Object, source.id), source.data_path)):
                    source.data_path = path


def _drivers(block: ID) -> Iterator[FCurve]:
    for holder in (block, getattr(block, "node_tree", None)):
        if data := holder and animation_of(holder):
            yield from data.drivers


def _mirror_of(owner: Movable, setting: str) -> FCurve | None:
    """Return the driver through which a setting shows its animated custom property."""
    data = owner.object.animation_data
    curve = data.drivers.find(owner.path(setting_path(setting))) if data else None
    if curve and curve.driver and curve.driver.type == "SUM" and len(curve.driver.variables) == 1:
        source = curve.driver.variables[0].targets[0]
        if (source.id, source.data_path) == (owner.object, owner.path(custom_path(setting))):
            return curve
    return None


def remove_mirrors(owner: Movable) -> bool:
    """Return whether there were any."""
    mirrors = [mirror for name in RIG_NUMBERS if (mirror := _mirror_of(owner, name))]
    for mirror in mirrors:
        cast(AnimData, owner.object.animation_data).drivers.remove(mirror)
    return bool(mirrors)


def mirror_animated(owners: Collection[Movable]) -> bool:
    """Drive each setting whose custom property is animated from it, so that the artist's drivers can read either.

    Return whether anything changed.
    """
    with lookup_cache():
        paths = {owner: animated_paths(owner) for owner in owners}
    changed = False
    for owner, animated in paths.items():
        data = owner.object.animation_data
        for name in RIG_NUMBERS:
            if not (data and {setting_path(name), custom_path(name)} & animated and has_rig_value(owner, name)):
                continue
            taken = not owner.object.library and _take_setting_keys(owner, name)
            is_animated, path = taken or custom_path(name) in animated, owner.path(setting_path(name))
            if is_animated and not data.drivers.find(path):
                driver = add_driver(owner.object, path)
                driver.type, source = "SUM", driver.variables.new().targets[0]
                source.id, source.data_path = owner.object, owner.path(custom_path(name))
                changed = True
            elif not is_animated and (mirror := _mirror_of(owner, name)):
                data.drivers.remove(mirror)
            changed |= taken
    return changed


def _take_setting_keys(owner: Movable, name: str) -> bool:
    """Move keys that a script has since put on a setting to its custom property, where the rig reads them."""
    data, path = cast(AnimData, owner.object.animation_data), owner.path(setting_path(name))
    users = [user for user in action_users(data) if find_curve(user, path)]
    with Rollback() as rollback:
        for user in users:
            actions.make_private(owner.object, user, rollback)
        rollback.commit()
    for user in users:
        curve, kept = cast(FCurve, find_curve(user, path)), find_curve(user, owner.path(custom_path(name)))
        if kept is None:
            curve.data_path = owner.path(custom_path(name))
            continue
        for point in curve.keyframe_points:
            cast(Keyframe, kept.keyframe_points.insert(*point.co[:2])).interpolation = point.interpolation
        remove_curve(user, curve)
    return bool(users)


def find_curve(user: ActionUser, path: str, index: int = 0) -> FCurve | None:
    curves: Any = curves_of(user)
    return curves.find(path, index=index) if curves else None


def still_numbers(owner: Movable) -> tuple[str, ...]:
    """Return the settings that have a custom property, and no driver to keep them equal to it."""
    return tuple(name for name in RIG_NUMBERS if has_rig_value(owner, name) and not _mirror_of(owner, name))


def show_in_settings(owner: Movable, names: Collection[str]) -> bool:
    """Copy the custom properties' values to their settings. Return whether any differed."""
    struct, settings, changed = owner.struct, settings_of(owner), False
    for name in names:
        before = getattr(settings, name)
        if (value := struct.get(custom_name(name), before)) != before and not math.isclose(value, before, rel_tol=1e-6):
            setattr(settings, name, type(before)(value))
            changed |= getattr(settings, name) != before  # It may have limits.
    return changed
