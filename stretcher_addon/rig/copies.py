"""Copies on a helper of the owner's values and keys, for drivers that cannot read those where they are."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from bpy.types import AnimData, Driver, FCurve, Object, PoseBone

from ..blender.animation import add_driver
from ..blender.curves import digest, key_values, load_curve, save_curve
from ..blender.movables import Movable
from ..model.rig_values import custom_name, custom_path
from ..model.settings import settings_of
from .numbers import find_curve, setting_path

_DIGEST = "stretcher_copied"


class _Channel(NamedTuple):
    source: str
    """Its path from the owner."""
    copy: str
    """Its path from the helper."""
    component: int
    value: float


def copy_numbers(owner: Movable, names: Sequence[str], helper: Object) -> bool:
    """Copy the owner's numbers to a helper's custom properties. Return whether they were out of date."""
    settings = settings_of(owner)
    channels = [_Channel(setting_path(name), custom_path(name), 0, float(getattr(settings, name))) for name in names]
    if (curves := _changed_curves(owner, channels, helper)) is None:
        return False
    for name, channel in zip(names, channels, strict=True):
        helper[custom_name(name)] = channel.value
    _copy_curves(channels, curves, helper)
    return True


def copy_location(owner: Movable, helper: Object) -> bool:
    """Copy the owner's location channels to a helper. Return whether they were out of date."""
    names = ("location",) if owner.bone else ("location", "delta_location")
    channels = [
        _Channel(name, name, axis, getattr(owner.struct, name)[axis])
        for name in (() if is_connected(owner) else names)
        for axis in range(3)
    ]
    if (curves := _changed_curves(owner, channels, helper)) is None:
        return False
    helper.location = helper.delta_location = (0.0, 0.0, 0.0)
    for channel in channels:
        getattr(helper, channel.copy)[channel.component] = channel.value
    _copy_curves(channels, curves, helper)
    return True


def read_location(bone: Movable, helper: Object) -> None:
    """Drive a helper's location by a bone's. That is a cycle for an object, or a bone whose constraints are driven."""
    for axis in () if is_connected(bone) else range(3):
        driver = add_driver(helper, "location", axis)
        driver.type, source = "SUM", driver.variables.new().targets[0]
        source.id, source.data_path = bone.object, bone.path(f"location[{axis}]")


def is_connected(owner: Movable) -> bool:
    return bool(owner.bone) and cast(PoseBone, owner.struct).bone.use_connect


def _changed_curves(owner: Movable, channels: Sequence[_Channel], helper: Object) -> list[FCurve | None] | None:
    """Return each channel's driver or curve, or None if the helper has these already."""
    curves = [_curve_of(owner, channel) for channel in channels]
    still = [(channel.copy, None if curve else channel.value) for channel, curve in zip(channels, curves, strict=True)]
    stamp = digest(filter(None, curves), still)
    if helper.get(_DIGEST) == stamp:
        return None
    helper[_DIGEST] = stamp
    return curves


def _curve_of(owner: Movable, channel: _Channel) -> FCurve | None:
    data = owner.object.animation_data
    if data is None:
        return None
    path = owner.path(channel.source)
    curves = data.drivers.find(path, index=channel.component), find_curve(data, path, channel.component)
    return next((curve for curve in curves if curve and not curve.mute), None)


def _copy_curves(channels: Sequence[_Channel], curves: Sequence[FCurve | None], helper: Object) -> None:
    """Keys become drivers of the frame. An action would be exported, and count as one of the artist's."""
    for channel, curve in zip(channels, curves, strict=True):
        data = helper.animation_data
        if data and (old := data.drivers.find(channel.copy, index=channel.component)):
            data.drivers.remove(old)
        if curve is None:
            continue
        drivers = cast(AnimData, data or helper.animation_data_create()).drivers
        if curve.driver:
            cast(FCurve, drivers.from_existing(src_driver=curve)).data_path = channel.copy
            continue
        copy = drivers.new(channel.copy, index=channel.component)
        copy.keyframe_points.clear()
        for modifier in list(copy.modifiers):
            copy.modifiers.remove(modifier)
        load_curve(copy, save_curve(curve))
        for handle in ("handle_left", "handle_right"):  # Setting the curve's options has worked them out anew.
            copy.keyframe_points.foreach_set(handle, key_values(curve, handle))
        driver = cast(Driver, copy.driver)
        driver.type, driver.expression = "SCRIPTED", "frame"
    helper.update_tag()
