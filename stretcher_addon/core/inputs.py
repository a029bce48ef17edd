"""A solver's inputs, as a table with one row for each stretcher or time.

A row holds the owner's transform, then the settings, then a list of points in the world. The first two points are the
target and the up target. A kind may add more points, and then parameters of its own.
"""

from dataclasses import dataclass
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from .arrays import Flags, Floats, Indices
from .settings import SETTINGS, SOLVED, SettingValues, T

TO_WORLD, ORIGIN, ROTATION, SCALE = slice(0, 9), slice(9, 12), slice(12, 16), slice(16, 19)
DELTA_ROTATION, DELTA_SCALE = slice(19, 23), slice(23, 26)
BASE_PART = slice(ROTATION.start, DELTA_SCALE.stop)
NO_BASE = (1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0) * 2
"""The base pose of joints, which have none of the artist's."""

_SIZES = [len(default) if isinstance(default := SETTINGS[name].default, tuple) else 1 for name in SOLVED]
OWNER_PART = slice(0, BASE_PART.stop)
SETTINGS_PART = slice(OWNER_PART.stop, OWNER_PART.stop + sum(_SIZES))
POINTS_PART = slice(SETTINGS_PART.stop, None)
TARGET, UP = (slice(POINTS_PART.start + start, POINTS_PART.start + start + 3) for start in (0, 3))
COLUMN = {name: SETTINGS_PART.start + sum(_SIZES[:index]) for index, name in enumerate(SOLVED)}
"""Each setting's first column."""
_read = attrgetter(*SOLVED)
_CHOICES = [(index, list(choices)) for index, name in enumerate(SOLVED) if (choices := SETTINGS[name].choices)]
_VECTORS = [index for index, size in enumerate(_SIZES) if size > 1][::-1]
_LIMITS = [
    (index, SOLVED.index(f"use_{name}"), off) for index, name in enumerate(SOLVED) if (off := SETTINGS[name].off)
]


def as_columns(values: SettingValues[T]) -> list[float]:
    """Return settings as numbers. An enum becomes its index, and a limit that is off is infinite."""
    row = list(_read(values))
    for index, choices in _CHOICES:
        row[index] = choices.index(row[index])
    for index, switch, off in _LIMITS:
        if not row[switch]:
            row[index] = off
    for index in _VECTORS:
        row[index : index + 1] = row[index][:]
    return row


COLUMN_NAMES = [f"{name}{index or ''}" for name, size in zip(SOLVED, _SIZES, strict=True) for index in range(size)]
DEFAULT_COLUMNS = np.array(as_columns(cast(Any, SimpleNamespace(**{name: SETTINGS[name].default for name in SOLVED}))))


@dataclass(frozen=True)
class Inputs:
    table: Floats

    def __len__(self) -> int:
        return len(self.table)

    @property
    def to_world(self) -> Floats:
        """The 3 by 3 matrices that take the space of the posed channels to the world."""
        return self.table[:, TO_WORLD].reshape(-1, 3, 3)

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
    def delta_rotation(self) -> Floats:
        """The part of `rotation` that a pose replaces: an object's Delta Rotation, or a bone's whole rotation."""
        return self.table[:, DELTA_ROTATION]

    @property
    def delta_scale(self) -> Floats:
        return self.table[:, DELTA_SCALE]

    @property
    def target(self) -> Floats:
        return self.table[:, TARGET]

    @property
    def up(self) -> Floats:
        """The up target's world position, or NaN."""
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
