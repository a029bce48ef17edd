"""The property groups on objects, bones and scenes, made from the table of settings."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import bpy
from bpy import props
from bpy.types import Object, PoseBone, PropertyGroup, Scene

from .blender.compat import Context
from .blender.movables import find_movable
from .blender.workarounds.bone_keys import insert_key
from .core.settings import SETTINGS, Setting
from .edit.settings import change, show
from .graph.links import reconcile
from .kinds.rope.properties import ROPE_GROUPS, rope_fields
from .kinds.straight.kind import STRAIGHT
from .live import bone_memory, clip_keys
from .model.activity import tag_update
from .model.settings import Settings, bone_alias, owner_of
from .model.state import State, stored_state
from .rig.edits import rig_setting_changed
from .rig.status import rig_status

_STATES = {
    State.LIVE: "The add-on poses it on every frame",
    State.BAKED: "Keyframes pose it",
    State.RIG: "Constraints and drivers pose it",
}
_OVERRIDABLE = {"LIBRARY_OVERRIDABLE"}
Define = Callable[..., object]


class StretcherSettings(Settings, PropertyGroup):
    """What `owner.stretcher` holds: the settings, and the methods of the game's component."""

    def set_resting_length(self, length: float) -> None:
        """Set the distance at which the owner has its own size. It shows at the next update."""
        change(owner_of(self), {"resting_length": length})

    def set_width_ratio(self, ratio: float) -> None:
        """Set how width follows length. It shows at the next update."""
        change(owner_of(self), {"width_ratio": ratio})

    def set_stretch_target(self, target: Object | PoseBone | None) -> None:
        """Wake, and stretch to the target at once. With None, stop and hold the pose."""
        owner = owner_of(self)
        if target is None:
            change(owner, {"target": None})
            return
        change(owner, {"target": target, "mute": False, "enabled": True})
        show([owner], even_asleep=True)

    def sleep(self) -> None:
        """Hold the pose."""
        self.mute = True

    def wake(self) -> None:
        """Follow the target again, from the next update."""
        self.mute = False

    def update(self) -> None:
        """Pose the owner now, asleep or not."""
        show([owner_of(self)], even_asleep=True)


class _BoneSettings(StretcherSettings):
    """Blender finds no data path to a group on a pose bone, so these methods go through the bone."""

    def _path(self, name: str | None) -> str:
        return owner_of(self).path(f"stretcher.{name}" if name else "stretcher")

    def path_from_id(self, name: str | None = "", /) -> str:
        return self._path(name)

    def keyframe_insert(self, data_path: str | None, *arguments: Any, **options: Any) -> bool:
        options.setdefault("group", owner_of(self).bone)
        return insert_key(_armature(self), self._path(data_path), *arguments, **options)

    def keyframe_delete(self, data_path: str | None, *arguments: Any, **options: Any) -> bool:
        return _armature(self).keyframe_delete(self._path(data_path), *arguments, **options)

    def driver_add(self, path: str | None, index: int | None = -1, /) -> Any:
        return _armature(self).driver_add(self._path(path), index)

    def driver_remove(self, path: str | None, index: int | None = -1, /) -> bool:
        return _armature(self).driver_remove(self._path(path), index)


def _armature(settings: StretcherSettings) -> Object:
    return cast(Object, settings.id_data)


Callback = Callable[[StretcherSettings, Context], None]


def _on_change(name: str, *, bone: bool) -> Callback:
    keyable = SETTINGS[name].keyable

    def update(settings: StretcherSettings, _context: Context) -> None:
        owner = owner_of(settings)
        if bone:
            bone_memory.note(owner, name)
        if name == "target" and settings.target and not find_movable(settings.target, settings.subtarget):
            with rig_status.paused():
                settings.subtarget = ""  # It was the old target's.
        if settings.rig:
            rig_setting_changed(owner, name)
        elif not keyable:
            reconcile(owner)
        if keyable:
            clip_keys.setting_changed(owner, name)
        tag_update(owner.object)

    return update


def _property(name: str, *, bone: bool, **callbacks: object) -> object:
    setting = SETTINGS[name]
    default = _default(setting, bone=bone)
    kinds: dict[type, Define] = {
        bool: props.BoolProperty,
        int: props.IntProperty,
        float: props.FloatProperty,
        str: props.StringProperty,
        tuple: props.FloatVectorProperty,
    }
    kind: Define = kinds.get(type(default), props.PointerProperty)
    details: dict[str, object] = {"default": default, **setting.widget}
    if setting.widget.get("subtype") == "DISTANCE":
        details["precision"] = 4  # Blender counts the digits before the point too.
    if setting.choices:
        kind = props.EnumProperty
        details["items"] = [(choice, choice.title(), text) for choice, text in setting.choices.items()]
    return kind(
        name=setting.label,
        description=setting.description,
        options={"ANIMATABLE"} if setting.keyable else {"HIDDEN"} if setting.built else set(),
        override=_OVERRIDABLE,
        **callbacks,
        **({"type": getattr(bpy.types, setting.points_to)} if default is None else details),
    )


def _default(setting: Setting, *, bone: bool) -> object:
    return setting.bone_default if bone and setting.bone_default is not None else setting.default


def _alias(name: str) -> object:
    """Make a property of the pose bone itself that shows one of its settings. See `model.settings.bone_alias`."""
    default = _default(SETTINGS[name], bone=True)

    def read(bone: Any) -> object:
        return getattr(bone.stretcher, name) if bone.is_property_set("stretcher") else default

    def write(bone: Any, value: object) -> None:
        setattr(bone.stretcher, name, value)

    return _property(name, bone=True, get=read, set=write)


def _hidden(kind: Define, description: str, **details: object) -> object:
    return kind(description=description, options={"HIDDEN"}, override=_OVERRIDABLE, **details)


def _remembered(name: str) -> Callback:
    return lambda settings, _context: bone_memory.note(owner_of(settings), name)


_STORED: dict[str, tuple[Define, str]] = {
    "version": (props.IntProperty, "The version of the stored data"),
    "attached": (props.BoolProperty, "The owner is ready to be posed, and its own deltas are kept here"),
    "delta_rotation_euler": (props.FloatVectorProperty, "The artist's own delta rotation"),
    "delta_rotation_quaternion": (partial(props.FloatVectorProperty, size=4), "The artist's own delta rotation"),
    "delta_scale": (props.FloatVectorProperty, "The artist's own delta scale"),
    "posed": (props.IntProperty, "Whether the last pose turned the owner, and whether it scaled it"),
    "shape": (props.FloatVectorProperty, "A fingerprint of the geometry, which shows an applied stretch"),
    "bake": (props.StringProperty, "What Clear Bake gives back, as JSON"),
    "bake_curves": (props.StringProperty, "A spare copy of the curves that the bake replaced"),
    "recording": (props.StringProperty, "The inputs that the bake was made from"),
    "rig": (props.StringProperty, "What Convert to Live takes away, as JSON"),
    "override_rig": (props.IntProperty, "Whether this override has removed or replaced the rig of its library"),
}
"""The hidden fields beside the settings. `model.settings.Settings` gives their types."""


def _owner_group(name: str, *, bone: bool) -> type:
    fields = {key: _property(key, bone=bone, update=_on_change(key, bone=bone)) for key in SETTINGS}
    fields["state"] = props.EnumProperty(
        name="State",
        description="What poses the owner",
        items=[(state.value, state.title(), text) for state, text in _STATES.items()],
        options=set(),
        get=lambda settings: list(State).index(stored_state(cast(Settings, settings))),
    )
    for key, (kind, description) in _STORED.items():
        fields[key] = _hidden(kind, description, **({"update": _remembered(key)} if bone else {}))
    fields |= {} if bone else rope_fields()
    return type(name, (_BoneSettings if bone else StretcherSettings,), {"__annotations__": fields})


def _scene_group() -> type:
    fields = {
        "show_overlay": props.BoolProperty(
            name="Overlay",
            description="Draw each tether's line, resting length and stretch in the viewport",
            default=True,
            options=set(),
        ),
        "show_colliders": props.BoolProperty(
            name="Show Colliders", description="Draw what the active rope will collide with", options=set()
        ),
        "mute": props.BoolProperty(
            name="Sleep All",
            description="Hold the pose of every live stretcher in the scene",
            override={"LIBRARY_OVERRIDABLE"},
            update=lambda settings, _context: cast(Scene, settings.id_data).update_tag(),
        ),
        "version": _hidden(props.IntProperty, "The version of the stored data"),
    }
    return type("StretcherSceneSettings", (PropertyGroup,), {"__annotations__": fields})


_GROUPS = (
    (Object, _owner_group("StretcherObjectSettings", bone=False)),
    (PoseBone, _owner_group("StretcherBoneSettings", bone=True)),
    (Scene, _scene_group()),
)
_KEYABLE = [name for name, setting in SETTINGS.items() if setting.keyable and name in STRAIGHT.settings]


def register() -> None:
    for entry in ROPE_GROUPS:
        bpy.utils.register_class(entry)
    for holder, group in _GROUPS:
        bpy.utils.register_class(group)
        pointer = props.PointerProperty(
            type=group, name="Stretcher", description="Stretcher settings", override={"LIBRARY_OVERRIDABLE"}
        )
        setattr(holder, "stretcher", pointer)  # noqa: B010
    for name in _KEYABLE:
        setattr(PoseBone, bone_alias(name), _alias(name))
    bone_memory.register()


def unregister() -> None:
    bone_memory.unregister()
    for name in _KEYABLE:
        delattr(PoseBone, bone_alias(name))
    for holder, group in _GROUPS:
        delattr(holder, "stretcher")
        bpy.utils.unregister_class(group)
    for entry in ROPE_GROUPS:
        bpy.utils.unregister_class(entry)
