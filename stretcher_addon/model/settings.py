"""The types of the property groups that `properties` registers, and how to reach them."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeVar, cast

from bpy.types import Object, PropertyGroup, Scene

from ..blender.movables import Movable, MovableBone
from ..core.settings import SettingValues

DATA_VERSION = 3
Values = SettingValues[Object]


class Guide(Protocol):
    """An entry of `Settings.guides`."""

    object: Object | None
    bone: str
    radius: float
    flip: bool
    influence: float
    clockwise: bool
    """The way round a wheel's Z axis that was the outside of the corner when it was added."""


class Handle(Protocol):
    """An entry of `Settings.handles`."""

    object: Object | None
    position: float
    falloff: float


T = TypeVar("T")


class Entries(Protocol[T]):
    """One of Blender's collection properties."""

    def __iter__(self) -> Iterator[T]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: int) -> T: ...
    def __contains__(self, entry: T) -> bool: ...
    def add(self) -> T: ...
    def remove(self, index: int) -> None: ...
    def move(self, index: int, to: int) -> None: ...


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
    bake_curves: str
    recording: str
    rig: str
    override_rig: int
    guides: Entries[Guide]
    handles: Entries[Handle]
    active_guide: int
    joints_locked: bool
    holsters: bool
    simulation: str
    simulation_id: str


class SceneSettings(Protocol):
    mute: bool
    show_overlay: bool
    show_colliders: bool
    version: int


def has_settings(movable: Movable) -> bool:
    """Ask this first: merely reading the settings adds them to the file."""
    return movable.struct.is_property_set("stretcher")


def settings_of(movable: Movable) -> Settings:
    return movable.struct.stretcher  # type: ignore[no-any-return, union-attr]


def group_of(movable: Movable) -> PropertyGroup:
    """Return the settings as Blender's own functions take them."""
    return cast(PropertyGroup, settings_of(movable))


def scene_settings(scene: Scene) -> SceneSettings:
    return scene.stretcher  # type: ignore[no-any-return, attr-defined]


def bone_alias(name: str) -> str:
    """Return the name under which a pose bone itself shows one of its keyable settings.

    Blender finds no data path to a group on a pose bone, so a field drawn from the group cannot be keyed or driven.
    The path that it makes for this alias, whose name holds a dot, is the very path of the setting in the group.
    """
    return f"stretcher.{name}"


def configured(obj: Object) -> list[Movable]:
    """Return those of an object and its bones that have settings, without giving any to the rest."""
    found = [Movable(obj)] if obj.is_property_set("stretcher") else []
    if obj.pose:
        # Symmetrize and Duplicate make pose bones that have no bone until Edit Mode ends.
        bones = [bone for bone in obj.pose.bones if bone.is_property_set("stretcher") and bone.bone]
        found += [MovableBone(obj, bone.name) for bone in bones]
    return found


_bone_names: dict[int, str] = {}
"""Where `owner_of` last found the groups of one armature, by their address."""


def owner_of(group: PropertyGroup) -> Movable:
    """Return the object or bone that a settings group belongs to."""
    obj = cast(Object, group.id_data)
    if not obj.pose or (obj.is_property_set("stretcher") and group_of(Movable(obj)) == group):
        return Movable(obj)
    bones: Any = obj.pose.bones
    guess = bones.get(_bone_names.get(group.as_pointer(), ""))
    if not (guess and guess.is_property_set("stretcher") and guess.stretcher == group):
        _bone_names.clear()
        _bone_names.update(
            (bone.stretcher.as_pointer(), bone.name) for bone in bones if bone.is_property_set("stretcher")
        )
    return MovableBone(obj, _bone_names[group.as_pointer()])
