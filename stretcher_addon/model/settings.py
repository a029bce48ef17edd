"""The properties that a stretcher stores in the file."""

from typing import TYPE_CHECKING, Any

from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, Object, PropertyGroup

from ..core.inputs import AXES
from ..rig.build import rebuild_rig
from ..scene.movables import owner_of
from .activity import touch
from .rig_values import mirror
from .upkeep import reconcile

# Files store an enum's place in its list, so these lists only ever grow at the end.
_FACINGS = [
    ("FREE", "Free", "Swing the shortest way to face the target"),
    ("GROUND", "Ground", "Turn about the world's Z axis only, as the game does"),
]
_WIDTH_MODES = [
    ("LINEAR", "Linear", "The game's rule: width = 1 + ratio * (length - 1)"),
    ("VOLUME", "Volume", "Keep the volume, as Stretch To does: a positive ratio thins"),
]
_STATES = [
    ("LIVE", "Live", "The add-on poses it on every frame"),
    ("BAKED", "Baked", "Keyframes pose it"),
    ("RIG", "Rig", "Constraints and drivers pose it"),
]


def _rewire(settings: Any, _context: Context) -> None:
    owner = owner_of(settings)
    reconcile(owner)
    rebuild_rig(owner)
    touch(owner.object)


def option(kind: Any, name: str, description: str, **details: Any) -> Any:
    """Define a setting that cannot be keyed."""
    return kind(
        name=name, description=description, options=set(), override={"LIBRARY_OVERRIDABLE"}, update=_rewire, **details
    )


def _keyable(kind: Any, identifier: str, name: str, description: str, **details: Any) -> Any:
    def update(settings: Any, context: Context) -> None:
        if settings.rig and identifier != "mute" and not mirror(owner_of(settings), identifier):
            _rewire(settings, context)
        touch(settings.id_data)

    return kind(name=name, description=description, override={"LIBRARY_OVERRIDABLE"}, update=update, **details)


def _limit(identifier: str, name: str, description: str) -> Any:
    return _keyable(FloatProperty, identifier, name, description, default=1.0, soft_min=0.0, soft_max=10.0)


def _stored(kind: Any, description: str, **details: Any) -> Any:
    return kind(description=description, options={"HIDDEN"}, override={"LIBRARY_OVERRIDABLE"}, **details)


def axis_option(default: str) -> Any:
    items = [(axis, axis, f"The owner's {axis} axis faces the target") for axis in AXES]
    return option(EnumProperty, "Axis", "The axis that faces the target and stretches", items=items, default=default)


def parent_scale_option(default: bool) -> Any:
    description = "Measure Resting Length in the parent's units, so that scaling a rig keeps the tip on the target"
    return option(BoolProperty, "Scale with Parent", description, default=default)


class Settings(PropertyGroup):
    if TYPE_CHECKING:
        enabled: bool
        target: Object | None
        subtarget: str
        head_tail: float
        resting_length: float
        width_ratio: float
        mute: bool
        axis: str
        facing: str
        flat: bool
        scale_with_parent: bool
        prefab: str
        state: str
        influence: float
        use_min_stretch: bool
        min_stretch: float
        use_max_stretch: bool
        max_stretch: float
        width_mode: str
        use_min_width: bool
        min_width: float
        use_max_width: bool
        max_width: float
        up_target: Object | None
        version: int
        attached: bool
        posed: int
        shape: tuple[float, float, float]
        bake: str
        rig: str
    else:
        enabled: option(BoolProperty, "Stretcher", "Face the target and stretch to reach it")
        target: option(PointerProperty, "Target", "The object to stretch to", type=Object)
        subtarget: option(StringProperty, "Bone", "The target's bone to stretch to")
        head_tail: _keyable(
            FloatProperty,
            "head_tail",
            "Head/Tail",
            "The place along the bone: 0 is its head and 1 its tail",
            min=0.0,
            max=1.0,
            subtype="FACTOR",
        )
        # Only a soft minimum: a hard one would turn a bad key into a vast scale.
        resting_length: _keyable(
            FloatProperty,
            "resting_length",
            "Resting Length",
            "The distance at which the owner has its own size. Must be above 0",
            default=1.0,
            soft_min=0.001,
            subtype="DISTANCE",
        )
        width_ratio: _keyable(
            FloatProperty,
            "width_ratio",
            "Width Ratio",
            "How width follows length: 1 scales evenly, 0 keeps the width, and only a negative ratio thins. "
            "In Volume mode a positive ratio thins",
            default=1.0,
            soft_min=-2.0,
            soft_max=2.0,
        )
        mute: _keyable(BoolProperty, "mute", "Sleep", "Hold the pose, and catch up on waking")
        facing: option(EnumProperty, "Facing", "How the owner turns toward the target", items=_FACINGS)
        flat: option(BoolProperty, "Flat", "Widen one cross axis only: Y when the axis is X, otherwise X")
        prefab: option(StringProperty, "Prefab", "The name of the Lua prefab whose numbers this stretcher must match")
        state: EnumProperty(
            name="State",
            description="What poses the owner",
            items=_STATES,
            options=set(),
            get=lambda settings: 1 if settings.bake else 2 if settings.rig else 0,
        )

        influence: _keyable(
            FloatProperty,
            "influence",
            "Influence",
            "How much of the turn and the stretch applies",
            default=1.0,
            min=0.0,
            max=1.0,
            subtype="FACTOR",
        )
        use_min_stretch: _keyable(BoolProperty, "use_min_stretch", "Use Min Stretch", "Limit how far it squashes")
        min_stretch: _limit("min_stretch", "Min Stretch", "The least length, as a multiple of the resting length")
        use_max_stretch: _keyable(BoolProperty, "use_max_stretch", "Use Max Stretch", "Limit how far it stretches")
        max_stretch: _limit("max_stretch", "Max Stretch", "The greatest length, as a multiple of the resting length")
        width_mode: option(EnumProperty, "Width Mode", "The rule that gives width from length", items=_WIDTH_MODES)
        use_min_width: _keyable(BoolProperty, "use_min_width", "Use Min Width", "Limit how thin it gets")
        min_width: _limit("min_width", "Min Width", "The least width, as a multiple of the owner's own")
        use_max_width: _keyable(BoolProperty, "use_max_width", "Use Max Width", "Limit how wide it gets")
        max_width: _limit("max_width", "Max Width", "The greatest width, as a multiple of the owner's own")
        up_target: option(
            PointerProperty,
            "Up Target",
            "The object that the cross axis Z (Y when the axis is Z) leans toward, so that the roll never flips",
            type=Object,
        )

        version: _stored(IntProperty, "The version of the stored data")
        attached: _stored(BoolProperty, "The owner is ready to be posed, and its own deltas are kept here")
        delta_rotation_euler: _stored(FloatVectorProperty, "The artist's own delta rotation")
        delta_rotation_quaternion: _stored(FloatVectorProperty, "The artist's own delta rotation", size=4)
        delta_scale: _stored(FloatVectorProperty, "The artist's own delta scale")
        posed: _stored(IntProperty, "Whether the last pose turned the owner, and whether it scaled it")
        shape: _stored(FloatVectorProperty, "A fingerprint of the geometry, which shows an applied stretch")
        bake: _stored(StringProperty, "What Clear Bake gives back, as JSON")
        rig: _stored(StringProperty, "What Convert to Live takes away, as JSON")


class SceneSettings(PropertyGroup):
    if TYPE_CHECKING:
        mute: bool
        show_overlay: bool
        version: int
    else:
        show_overlay: BoolProperty(
            name="Overlay",
            description="Draw each tether's line, resting length and stretch in the viewport",
            default=True,
            options=set(),
        )
        mute: BoolProperty(
            name="Sleep All",
            description="Hold the pose of every live stretcher in the scene",
            override={"LIBRARY_OVERRIDABLE"},
            update=lambda settings, _context: settings.id_data.update_tag(),
        )
        version: _stored(IntProperty, "The version of the stored data")
