"""What the solver needs, as one table. A row is one stretcher at one time."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from .arrays import Flags, Floats, Indices
from .settings import SETTINGS, SOLVED, SettingValues, T

FRAME, ORIGIN, ROTATION, SCALE = slice(0, 9), slice(9, 12), slice(12, 16), slice(16, 19)
LEAD_ROTATION, LEAD_SCALE, TARGET, UP = slice(19, 23), slice(23, 26), slice(26, 29), slice(29, 32)
UNPOSED_ROPE = (1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0) * 2
"""A rope's rotations and scales. Its frame is its armature's own, which has all of them in it."""
_SIZES = [len(default) if isinstance(default := SETTINGS[name].default, tuple) else 1 for name in SOLVED]
WIDTH = UP.stop + sum(_SIZES)
OWNER_PART, AIM_PART, SETTINGS_PART = slice(0, TARGET.start), slice(TARGET.start, UP.stop), slice(UP.stop, WIDTH)
BASE_PART = slice(ROTATION.start, LEAD_SCALE.stop)
COLUMN = {name: UP.stop + sum(_SIZES[:index]) for index, name in enumerate(SOLVED)}
"""A vector's first column."""

_read = attrgetter(*SOLVED)
_CHOICES = [(index, list(choices)) for index, name in enumerate(SOLVED) if (choices := SETTINGS[name].choices)]
_VECTORS = [index for index, size in enumerate(_SIZES) if size > 1][::-1]
_LIMITS = [
    (index, SOLVED.index(f"use_{name}"), off) for index, name in enumerate(SOLVED) if (off := SETTINGS[name].off)
]


def as_columns(values: SettingValues[T]) -> list[float]:
    """Give settings as numbers. A choice becomes its place in the list, and a limit that is off is infinite."""
    row = list(_read(values))
    for index, choices in _CHOICES:
        row[index] = choices.index(row[index])
    for index, switch, off in _LIMITS:
        if not row[switch]:
            row[index] = off
    for index in _VECTORS:
        row[index : index + 1] = row[index][:]
    return row


@dataclass(frozen=True)
class Inputs:
    table: Floats

    def __len__(self) -> int:
        return len(self.table)

    @property
    def frame(self) -> Floats:
        """The 3 by 3 matrices from the parent's space to the world."""
        return self.table[:, FRAME].reshape(-1, 3, 3)

    @property
    def origin(self) -> Floats:
        return self.table[:, ORIGIN]

    @property
    def rotation(self) -> Floats:
        """The artist's whole rotation, in the parent's space."""
        return self.table[:, ROTATION]

    @property
    def scale(self) -> Floats:
        return self.table[:, SCALE]

    @property
    def lead_rotation(self) -> Floats:
        """The outer part of `rotation`, which a pose replaces: an object's delta, or all of a bone's."""
        return self.table[:, LEAD_ROTATION]

    @property
    def lead_scale(self) -> Floats:
        return self.table[:, LEAD_SCALE]

    @property
    def target(self) -> Floats:
        return self.table[:, TARGET]

    @property
    def up(self) -> Floats:
        """The up target's place in the world, or NaN."""
        return self.table[:, UP]

    @property
    def axis(self) -> Indices:
        """An index into `AXES`."""
        return self.number("axis").astype(np.intp)

    def number(self, setting: str) -> Floats:
        return self.table[:, COLUMN[setting]]

    def vector(self, setting: str) -> Floats:
        return self.table[:, COLUMN[setting] : COLUMN[setting] + 3]

    def flag(self, setting: str) -> Flags:
        flags: Flags = self.number(setting) != 0.0
        return flags

    def is_choice(self, setting: str, choice: str) -> Flags:
        flags: Flags = self.number(setting) == list(SETTINGS[setting].choices).index(choice)
        return flags
