"""The one table of settings.

Blender's properties, the solver's columns, a rig's values and presets are all made from it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, Literal, TypeVar, get_type_hints

T = TypeVar("T")
AXES = ("X", "Y", "Z", "-X", "-Y", "-Z")


@dataclass(frozen=True)
class Setting:
    label: str
    description: str
    default: bool | int | float | str | tuple[float, float, float] | None
    """Its type is the setting's. None stands for a datablock."""
    bone_default: bool | str | None = None
    choices: Mapping[str, str] = field(default_factory=dict)
    """Each with its description. Files store a choice's place in the list, so add new ones at the end."""
    widget: Mapping[str, float | str] = field(default_factory=dict)
    """Limits and subtype, as `bpy.props` takes them."""
    keyable: bool = False
    solved: bool = True
    """The pose depends on its value, so the solver has a column for it."""
    preset: bool = False
    letter: str = ""
    """Its name in a rig's drivers. With one, a rig keeps it in a custom property."""
    off: float | None = None
    """For a limit, the value that stands in while its switch, `use_<name>`, is off."""
    in_runtimes: bool = True
    """The engines' runtimes know it."""
    points_to: str = "Object"
    """With a default of None, the type of datablock that it holds."""
    built: bool = False
    """It describes a rope's bones and mesh, so it is hidden, and changes only when those are built again."""


def _limit(label: str, description: str, letter: str) -> Setting:
    off = -math.inf if label.startswith("Min") else math.inf
    widget = {"soft_min": 0.0, "soft_max": 10.0}
    return Setting(label, description, 1.0, widget=widget, keyable=True, preset=True, letter=letter, off=off)


def _switch(label: str, description: str, letter: str) -> Setting:
    return Setting(label, description, False, keyable=True, preset=True, letter=letter)


def _share(label: str, description: str, default: float, letter: str) -> Setting:
    widget: dict[str, float | str] = {"min": 0.0, "max": 1.0, "subtype": "FACTOR"}
    return Setting(label, description, default, widget=widget, keyable=True, letter=letter)


def _rope(label: str, description: str, default: bool | float | tuple[float, float, float], **widget: str) -> Setting:
    return Setting(label, description, default, widget=widget, keyable=True)


def _blender_only(
    label: str, description: str, default: bool | float | tuple[float, float, float], **widget: float | str
) -> Setting:
    return Setting(label, description, default, widget=widget, keyable=True, in_runtimes=False)


class SettingValues(Generic[T]):
    """The table, and the type of whatever holds settings. `T` is Blender's object type."""

    enabled: Annotated[bool, Setting("Stretcher", "Face the target and stretch to reach it", False, solved=False)]
    target: Annotated[T | None, Setting("Target", "The object to stretch to", None, solved=False)]
    subtarget: Annotated[str, Setting("Bone", "The target's bone to stretch to", "", solved=False)]
    resting_length: Annotated[
        float,
        Setting(
            "Resting Length",
            "The distance at which a straight tether has its own size, or how much of a rope is out. Must be above 0",
            1.0,
            # Only a soft minimum: a hard one would turn a bad key into a vast scale.
            widget={"soft_min": 0.001, "subtype": "DISTANCE"},
            keyable=True,
            preset=True,
            letter="r",
        ),
    ]
    width_ratio: Annotated[
        float,
        Setting(
            "Width Ratio",
            "How width follows length: 1 scales evenly, 0 keeps the width, and only a negative ratio thins. "
            "In Volume mode a positive ratio thins",
            1.0,
            widget={"soft_min": -2.0, "soft_max": 2.0},
            keyable=True,
            preset=True,
            letter="k",
        ),
    ]
    influence: Annotated[float, _share("Influence", "How much of the rotation and the stretch applies", 1.0, "i")]
    head_tail: Annotated[float, _share("Head/Tail", "The place along the bone: 0 is its head and 1 its tail", 0.0, "h")]
    min_stretch: Annotated[float, _limit("Min Stretch", "The least length, as a multiple of the resting length", "m")]
    max_stretch: Annotated[float, _limit("Max Stretch", "The most length, as a multiple of the resting length", "n")]
    min_width: Annotated[float, _limit("Min Width", "The least width, as a multiple of the owner's own", "v")]
    max_width: Annotated[float, _limit("Max Width", "The most width, as a multiple of the owner's own", "w")]
    use_min_stretch: Annotated[bool, _switch("Use Min Stretch", "Limit how far it squashes", "M")]
    use_max_stretch: Annotated[bool, _switch("Use Max Stretch", "Limit how far it stretches", "N")]
    use_min_width: Annotated[bool, _switch("Use Min Width", "Limit how thin it gets", "V")]
    use_max_width: Annotated[bool, _switch("Use Max Width", "Limit how wide it gets", "W")]
    mute: Annotated[bool, Setting("Sleep", "Hold the pose, and catch up on waking", False, keyable=True)]
    axis: Annotated[
        str,
        Setting(
            "Axis",
            "The axis that faces the target and stretches",
            "X",
            bone_default="Y",
            choices={axis: f"The owner's {axis} axis faces the target" for axis in AXES},
            preset=True,
        ),
    ]
    facing: Annotated[
        Literal["FREE", "GROUND"],
        Setting(
            "Facing",
            "How the owner turns toward the target",
            "FREE",
            choices={
                "FREE": "Swing the shortest way to face the target",
                "GROUND": "Turn about the world's Z axis only, as the game does",
            },
            preset=True,
        ),
    ]
    flat: Annotated[
        bool, Setting("Flat", "Widen one cross axis only: Y when the axis is X, otherwise X", False, preset=True)
    ]
    scale_with_parent: Annotated[
        bool,
        Setting(
            "Scale with Parent",
            "Measure Resting Length in the parent's units, so that scaling a rig keeps the tip on the target",
            False,
            bone_default=True,
        ),
    ]
    width_mode: Annotated[
        Literal["LINEAR", "VOLUME"],
        Setting(
            "Width Mode",
            "The rule that gives width from length",
            "LINEAR",
            choices={
                "LINEAR": "The game's rule: width = 1 + ratio * (length - 1)",
                "VOLUME": "Keep the volume, as Stretch To does: a positive ratio thins",
            },
            preset=True,
        ),
    ]
    up_target: Annotated[
        T | None,
        Setting(
            "Up Target",
            "The object that the cross axis Z (Y when the axis is Z) leans toward, so that the roll never flips",
            None,
            solved=False,
        ),
    ]
    prefab: Annotated[
        str, Setting("Prefab", "The name of the Lua prefab whose numbers this stretcher must match", "", solved=False)
    ]
    extended: Annotated[
        float,
        _share(
            "Extended", "How far the tip is out toward the target. At 0 the tether is retracted and invisible", 1.0, "e"
        ),
    ]
    gravity: Annotated[
        Sequence[float], _rope("Gravity", "The world direction in which it hangs", (0.0, 0.0, -1.0), subtype="XYZ")
    ]
    use_floor: Annotated[bool, _rope("Use Floor", "Let the rope lie on a floor", False)]
    floor: Annotated[float, _rope("Floor", "The world height on which the rope lies", 0.0, subtype="DISTANCE")]
    pay_out: Annotated[bool, _rope("Pay Out", "Let more of the rope out before it stretches, as a reel does", False)]
    hold_start: Annotated[bool, _blender_only("Hold Start", "The start is on the anchor. If not, it hangs", True)]
    hold_end: Annotated[bool, _blender_only("Hold End", "The end is on the target. If not, it hangs", True)]
    dynamics: Annotated[
        float,
        _blender_only(
            "Dynamics", "Blends from the still shape to the simulated one", 1.0, min=0.0, max=1.0, subtype="FACTOR"
        ),
    ]
    damping: Annotated[
        float, _blender_only("Damping", "How fast motion dies, in a second", 1.0, min=0.0, max=1000.0, soft_max=10.0)
    ]
    stiffness: Annotated[
        float, _blender_only("Stiffness", "From a chain, at 0, to a hose", 0.0, min=0.0, max=1.0, subtype="FACTOR")
    ]
    end_weight: Annotated[
        float,
        _blender_only(
            "End Weight", "What hangs on a free end, in multiples of the rope's weight", 0.0, min=0.0, max=1000.0
        ),
    ]
    wind: Annotated[Sequence[float], _blender_only("Wind", "The air's velocity", (0.0, 0.0, 0.0), subtype="VELOCITY")]
    friction: Annotated[
        float,
        _blender_only("Friction", "How well it grips colliders and the floor", 0.5, min=0.0, max=10.0, soft_max=1.0),
    ]
    colliders: Annotated[
        Any,
        Setting(
            "Colliders",
            "The meshes and characters that it collides with",
            None,
            solved=False,
            in_runtimes=False,
            points_to="Collection",
        ),
    ]
    segments: Annotated[int, Setting("Segments", "A rope's joints, less one. 0 is no rope", 0, built=True)]
    rope_length: Annotated[float, Setting("Length", "The length of the whole rope", 0.0, built=True)]


SETTINGS: dict[str, Setting] = {
    name: hint.__metadata__[0] for name, hint in get_type_hints(SettingValues, include_extras=True).items()
}
SOLVED = tuple(name for name, setting in SETTINGS.items() if setting.solved)
