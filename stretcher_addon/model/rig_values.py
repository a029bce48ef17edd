"""Where a rig keeps its numbers: in plain custom properties, which drivers can read without the add-on."""

from typing import cast

from bpy.types import Constraint

from ..blender.compat import has_custom
from ..blender.movables import Movable
from ..core.inputs import COLUMN, SETTINGS_PART, as_columns
from ..core.settings import AXES, SETTINGS
from .overrides import is_from_library
from .settings import Values, has_settings, settings_of
from .state import has_rig_values

HELPER = "stretcher_helper"
"""The custom property that marks the empties that a rig adds."""
RIG_PREFIX = "Stretcher Rig"
RIG_NUMBERS = tuple(name for name, setting in SETTINGS.items() if setting.letter)


def custom_name(setting: str) -> str:
    return f"stretcher_{setting}"


def custom_path(setting: str) -> str:
    return f'["{custom_name(setting)}"]'


def rig_constraints(owner: Movable) -> list[Constraint]:
    """Return the constraints of the owner's rig, and not those of a library's rig that it has removed."""
    found = [constraint for constraint in owner.struct.constraints if constraint.name.startswith(RIG_PREFIX)]
    if found and has_settings(owner) and settings_of(owner).override_rig:
        return [constraint for constraint in found if not is_from_library(owner, constraint)]
    return found


def has_rig_value(owner: Movable, setting: str) -> bool:
    """Return whether a custom property holds the setting's value."""
    return has_custom(owner.struct, custom_name(setting)) and not settings_of(owner).override_rig


class _RigValues:
    def __init__(self, owner: Movable) -> None:
        self._settings = settings_of(owner)
        self._struct = None if self._settings.override_rig else owner.struct

    def __getattr__(self, setting: str) -> object:
        if setting == "mute":  # A rig never sleeps.
            return False
        value = None if self._struct is None else self._struct.get(custom_name(setting))
        return getattr(self._settings, setting) if value is None else value


def values_of(owner: Movable) -> Values:
    """Return something to read the settings from, wherever they are kept."""
    return cast(Values, _RigValues(owner)) if has_rig_values(owner) else settings_of(owner)


def axis_of(owner: Movable) -> int:
    """Return the stretching axis as an index into `AXES`. A bone always stretches along Y."""
    return AXES.index("Y" if owner.bone else settings_of(owner).axis)


def settings_row(owner: Movable) -> list[float]:
    """Return the settings as the solver's columns."""
    row = as_columns(values_of(owner))
    if owner.bone:
        row[COLUMN["axis"] - SETTINGS_PART.start] = axis_of(owner)
    return row
