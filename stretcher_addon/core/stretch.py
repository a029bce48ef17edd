"""The formula that every kind of tether shares: length and width from distance."""

import numpy as np

from .arrays import Flags, Floats
from .inputs import COLUMN, SETTINGS_PART, Inputs
from .settings import SETTINGS

SCALE_FLOOR = 1e-4
"""The least size of a scale factor. At exactly 0, children and exporters lose their rotation."""
LAST_STRETCH = 0.125
"""A retracting tether keeps its width until this share of its length is left, then thins to nothing."""
NO_DIRECTION = 1e-6
"""A target nearer than this gives nothing to face."""
TOO_LARGE = 1e18
"""Blender squares scales in 32-bit floats, and stores an infinite setting as the largest of those."""

DIRECTIONS = np.concatenate([np.eye(3), -np.eye(3)])
UP_DIRECTIONS = np.eye(3)[[2, 2, 1, 2, 2, 1]]
"""Both have a row for each of `settings.AXES`."""
_BOUNDS = np.full(SETTINGS_PART.stop - SETTINGS_PART.start, TOO_LARGE)
_BOUNDS[[COLUMN[name] - SETTINGS_PART.start for name, setting in SETTINGS.items() if setting.off]] = np.inf


def allowed(inputs: Inputs) -> Flags:
    """Flag the rows whose settings are valid. Only a limit may be infinite."""
    finite = (np.abs(inputs.table[:, SETTINGS_PART]) <= _BOUNDS).all(axis=1)
    valid: Flags = finite & (inputs.number("resting_length") > 0.0)
    return valid


def length_and_width(reach: Floats, inputs: Inputs) -> tuple[Floats, Floats]:
    # Influence comes after the limits so that, as with a constraint, none of it means no stretch at all.
    length = np.minimum(np.maximum(reach, inputs.number("min_stretch")), inputs.number("max_stretch"))
    length = 1.0 + inputs.number("influence") * (length - 1.0)
    ratio, volume = inputs.number("width_ratio"), inputs.is_choice("width_mode", "VOLUME")
    width = 1.0 + ratio * (length - 1.0)
    if volume.any():
        power = np.where(inputs.flag("flat"), -ratio, -ratio / 2.0)
        width = np.where(volume, np.maximum(length, SCALE_FLOOR) ** power, width)
    return length, np.minimum(np.maximum(width, inputs.number("min_width")), inputs.number("max_width"))
