"""The property groups on objects, bones and scenes, made from the table of settings."""

from collections.abc import Callable
from typing import cast

import bpy
from bpy import props
from bpy.types import Object, PoseBone, PropertyGroup, Scene

from .core.settings import SETTINGS, Setting
from .live.changes import change, show
from .model.activity import touch
from .model.rig_values import pass_to_rig
from .model.settings import Settings, owner_of
from .model.state import State, stored_state
from .model.upkeep import reconcile
from .rig.build import rebuild_rig
from .scene.compat import Context
from .scene.movables import find_movable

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
        bone = self.subtarget if isinstance(target, Object) and find_movable(target, self.subtarget) else ""
        change(owner, {"target": target, "subtarget": bone, "mute": False, "enabled": True})
        show(owner, even_asleep=True)

    def sleep(self) -> None:
        """Hold the pose."""
        self.mute = True

    def wake(self) -> None:
        """Follow the target again, from the next update."""
        self.mute = False

    def update(self) -> None:
        """Pose the owner now, asleep or not."""
        show(owner_of(self), even_asleep=True)


def _on_change(name: str) -> Callable[[StretcherSettings, Context], None]:
    setting = SETTINGS[name]

    def update(settings: StretcherSettings, _context: Context) -> None:
        if not setting.keyable or (settings.rig and setting.letter and not pass_to_rig(owner_of(settings), name)):
            owner = owner_of(settings)
            reconcile(owner)
            rebuild_rig(owner)
        touch(cast(Object, settings.id_data))

    return update


def _property(name: str, setting: Setting, *, bone: bool) -> object:
    default = setting.bone_default if bone and setting.bone_default is not None else setting.default
    kinds: dict[type, Define] = {bool: props.BoolProperty, float: props.FloatProperty, str: props.StringProperty}
    kind: Define = kinds.get(type(default), props.PointerProperty)
    details: dict[str, object] = {"default": default, **setting.widget}
    if setting.choices:
        kind = props.EnumProperty
        details["items"] = [(choice, choice.title(), text) for choice, text in setting.choices.items()]
    return kind(
        name=setting.label,
        description=setting.description,
        options={"ANIMATABLE"} if setting.keyable else set(),
        override=_OVERRIDABLE,
        update=_on_change(name),
        **({"type": Object} if default is None else details),
    )


def _hidden(kind: Define, description: str, **details: int) -> object:
    return kind(description=description, options={"HIDDEN"}, override=_OVERRIDABLE, **details)


def _owner_group(name: str, *, bone: bool) -> type:
    fields = {key: _property(key, setting, bone=bone) for key, setting in SETTINGS.items()} | {
        "state": props.EnumProperty(
            name="State",
            description="What poses the owner",
            items=[(state.value, state.title(), text) for state, text in _STATES.items()],
            options=set(),
            get=lambda settings: list(State).index(stored_state(cast(Settings, settings))),
        ),
        "version": _hidden(props.IntProperty, "The version of the stored data"),
        "attached": _hidden(props.BoolProperty, "The owner is ready to be posed, and its own deltas are kept here"),
        "delta_rotation_euler": _hidden(props.FloatVectorProperty, "The artist's own delta rotation"),
        "delta_rotation_quaternion": _hidden(props.FloatVectorProperty, "The artist's own delta rotation", size=4),
        "delta_scale": _hidden(props.FloatVectorProperty, "The artist's own delta scale"),
        "posed": _hidden(props.IntProperty, "Whether the last pose turned the owner, and whether it scaled it"),
        "shape": _hidden(props.FloatVectorProperty, "A fingerprint of the geometry, which shows an applied stretch"),
        "bake": _hidden(props.StringProperty, "What Clear Bake gives back, as JSON"),
        "rig": _hidden(props.StringProperty, "What Convert to Live takes away, as JSON"),
    }
    return type(name, (StretcherSettings,), {"__annotations__": fields})


def _scene_group() -> type:
    fields = {
        "show_overlay": props.BoolProperty(
            name="Overlay",
            description="Draw each tether's line, resting length and stretch in the viewport",
            default=True,
            options=set(),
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


def register() -> None:
    for holder, group in _GROUPS:
        bpy.utils.register_class(group)
        pointer = props.PointerProperty(
            type=group, name="Stretcher", description="Stretcher settings", override={"LIBRARY_OVERRIDABLE"}
        )
        setattr(holder, "stretcher", pointer)  # noqa: B010


def unregister() -> None:
    for holder, group in _GROUPS:
        delattr(holder, "stretcher")
        bpy.utils.unregister_class(group)
