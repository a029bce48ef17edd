"""The stretch formula as simple-expression drivers, which Blender runs without Python."""

from dataclasses import dataclass
from typing import Any, Literal

from bpy.types import Constraint, Driver

from ..core.settings import SETTINGS
from ..core.solver import SCALE_FLOOR
from ..model.rig_values import RIG_NUMBERS, custom_name, custom_path
from ..model.settings import settings_of
from ..scene.animation import add_driver
from ..scene.compat import has_custom
from ..scene.movables import Movable

_LONGEST_EXPRESSION = 255
_LETTERS = {name: SETTINGS[name].letter for name in RIG_NUMBERS}


@dataclass(frozen=True)
class Place:
    """A movable's location, as a driver reads it."""

    movable: Movable
    space: Literal["WORLD_SPACE", "LOCAL_SPACE", "TRANSFORM_SPACE"]


@dataclass(frozen=True)
class Formula:
    """`origin` and `target` are in one space. `unit` has the parent's world scale, u, which `conversion` applies."""

    owner: Movable
    origin: Place
    target: Place
    unit: Movable | None
    conversion: str = "*abs(u)"

    def drive_length(self, constraint: Constraint, name: str) -> None:
        self._drive(constraint, name, f"max({self._length()},{SCALE_FLOOR})")

    def drive_width(self, constraint: Constraint, name: str) -> None:
        settings, length = settings_of(self.owner), self._length()
        if settings.width_mode == "VOLUME":
            width = f"pow(max({length},{SCALE_FLOOR}),-k{'' if settings.flat else '/2'})"
        else:
            width = f"1+k*({length}-1)"
        width = self._limited(width, "width")
        floored = f"{width} if abs({width})>{SCALE_FLOOR} else {SCALE_FLOOR}"
        self._drive(constraint, name, floored if len(floored) <= _LONGEST_EXPRESSION else width)

    def drive_setting(self, constraint: Constraint, name: str) -> None:
        self._drive(constraint, name, _LETTERS[name])

    def _has(self, setting: str) -> bool:
        return has_custom(self.owner.struct, custom_name(setting))

    def _length(self) -> str:
        # One division by zero would switch a driver off for good.
        reach = f"sqrt(pow(a-x,2)+pow(b-y,2)+pow(c-z,2)){self.conversion if self.unit else ''}/max(r,1e-9)"
        reach = self._limited(reach, "stretch")
        return f"1+i*({reach}-1)" if self._has("influence") else reach

    def _limited(self, value: str, what: str) -> str:
        for end, function, off in (("min", "max", "-1e9"), ("max", "min", "1e9")):
            setting = f"{end}_{what}"
            if self._has(setting):
                limit = _LETTERS[setting]
                if self._has(f"use_{setting}"):
                    limit += f" if {_LETTERS[f'use_{setting}']} else {off}"
                value = f"{function}({value},{limit})"
        return value

    def _drive(self, constraint: Constraint, name: str, expression: str) -> None:
        driver = add_driver(constraint, name)
        used = compile(expression, "driver", "eval").co_names
        for setting, letter in _LETTERS.items():
            if letter in used:
                variable = driver.variables.new()
                variable.name = letter
                variable.targets[0].id = self.owner.object
                variable.targets[0].data_path = self.owner.path(custom_path(setting))
        if "x" in used:
            for letters, place in (("xyz", self.origin), ("abc", self.target)):
                for letter, axis in zip(letters, "XYZ", strict=True):
                    _read_transform(driver, letter, place, f"LOC_{axis}")
        if "u" in used and self.unit:
            _read_transform(driver, "u", Place(self.unit, "WORLD_SPACE"), "SCALE_X")
        driver.expression = expression


def _read_transform(driver: Driver, name: str, place: Place, channel: Any) -> None:
    variable = driver.variables.new()
    variable.name, variable.type = name, "TRANSFORMS"
    target = variable.targets[0]
    target.id, target.bone_target = place.movable.object, place.movable.bone
    target.transform_type, target.transform_space = channel, place.space
