"""Where a rig keeps its numbers: in plain custom properties, which drivers can read without the add-on."""

from typing import Any

from ..scene.movables import Movable

LIMITS = ("min_stretch", "max_stretch", "min_width", "max_width")
HELPER = "stretcher_helper"
"""The custom property that marks the empties that a rig adds."""
RIG_PREFIX = "Stretcher Rig"
NUMBERS = ("resting_length", "width_ratio", "influence", "head_tail", *LIMITS, *(f"use_{name}" for name in LIMITS))


def custom_name(setting: str) -> str:
    return f"stretcher_{setting}"


def custom_path(setting: str) -> str:
    return f'["{custom_name(setting)}"]'


def rig_constraints(owner: Movable) -> list[Any]:
    return [constraint for constraint in owner.struct.constraints if constraint.name.startswith(RIG_PREFIX)]


def mirror(owner: Movable, setting: str) -> bool:
    """Pass a changed setting on to the rig. Tell whether the rig had a place for it."""
    if custom_name(setting) not in owner.struct:
        return False
    owner.struct[custom_name(setting)] = getattr(owner.settings, setting)
    return True


class _RigValues:
    def __init__(self, struct: Any) -> None:
        self._struct = struct

    def __getattr__(self, setting: str) -> Any:
        value = False if setting == "mute" else self._struct.get(custom_name(setting))  # A rig never sleeps.
        return getattr(self._struct.stretcher, setting) if value is None else value


def values_of(owner: Movable) -> Any:
    """Give something to read the settings from, wherever they are kept."""
    return _RigValues(owner.struct) if is_rigged(owner) else owner.struct.stretcher


def is_rigged(owner: Movable) -> bool:
    """Tell whether the movable has a rig, even one that a bake or a workflow has set aside."""
    return "stretcher_resting_length" in owner.struct
