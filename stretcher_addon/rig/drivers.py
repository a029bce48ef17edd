"""Writing a rig's drivers."""

from dataclasses import dataclass
from typing import Any, Literal

from bpy.types import Driver

from ..blender.animation import add_driver
from ..blender.compat import Struct
from ..blender.movables import Movable
from ..model.rig_values import custom_path
from .layout import LETTERS


@dataclass(frozen=True)
class Place:
    """A movable's location, as a driver reads it."""

    movable: Movable
    space: Literal["WORLD_SPACE", "LOCAL_SPACE", "TRANSFORM_SPACE"]


@dataclass(frozen=True)
class Sources:
    """What the letters of an expression read. `origin` and `aim` are in one space."""

    numbers: Movable
    origin: Place
    aim: Place
    unit: Movable | None

    def drive(self, struct: Struct, name: str, expression: str, index: int = -1) -> None:
        driver = add_driver(struct, name, index)
        used = compile(expression, "driver", "eval").co_names
        for setting, letter in LETTERS.items():
            if letter in used:
                variable = driver.variables.new()
                variable.name = letter
                variable.targets[0].id = self.numbers.object
                variable.targets[0].data_path = self.numbers.path(custom_path(setting))
        if "x" in used:
            for letters, place in (("xyz", self.origin), ("abc", self.aim)):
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
