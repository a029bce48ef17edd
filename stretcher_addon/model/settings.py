"""The types of the property groups that `properties` registers, and how to reach them."""

from typing import Protocol, cast

from bpy.types import Object, PropertyGroup, Scene

from ..core.settings import SettingValues
from ..scene.movables import Movable, MovableBone

DATA_VERSION = 1
Values = SettingValues[Object]


class Settings(Values):
    """A stretcher's settings, with the hidden fields that the add-on stores beside them."""

    state: str
    version: int
    attached: bool
    delta_rotation_euler: tuple[float, ...]
    delta_rotation_quaternion: tuple[float, ...]
    delta_scale: tuple[float, ...]
    posed: int
    shape: tuple[float, float, float]
    bake: str
    rig: str


class SceneSettings(Protocol):
    mute: bool
    show_overlay: bool
    version: int


def has_settings(movable: Movable) -> bool:
    """Ask this first: merely reading the settings adds them to the file."""
    return movable.struct.is_property_set("stretcher")


def settings_of(movable: Movable) -> Settings:
    return movable.struct.stretcher  # type: ignore[no-any-return, union-attr]


def group_of(movable: Movable) -> PropertyGroup:
    """Give the settings as Blender's own functions take them."""
    return cast(PropertyGroup, settings_of(movable))


def scene_settings(scene: Scene) -> SceneSettings:
    return scene.stretcher  # type: ignore[no-any-return, attr-defined]


def configured(obj: Object) -> list[Movable]:
    """Give those of an object and its bones that have settings, without giving any to the rest."""
    found = [Movable(obj)] if obj.is_property_set("stretcher") else []
    if obj.pose:
        found += [MovableBone(obj, bone.name) for bone in obj.pose.bones if bone.is_property_set("stretcher")]
    return found


def owner_of(group: PropertyGroup) -> Movable:
    """Give the object or bone that a settings group belongs to."""
    return next(owner for owner in configured(cast(Object, group.id_data)) if group_of(owner) == group)
