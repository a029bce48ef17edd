"""A stretcher's settings as a glTF file holds them for the runtimes. runtimes/tether.schema.json describes them."""

from typing import Any

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Floats
from ....core.inputs import Inputs
from ....core.settings import AXES, SETTINGS, SOLVED
from ....core.stretch import DIRECTIONS, TOO_LARGE, UP_DIRECTIONS
from ....model.kind import Kind

KEY, ID_KEY, VERSION = "tether", "tether_id", 1
"""Not "stretcher": Blender 4 would import that into the property group."""
Extras = dict[str, Any]


def settings_extras(kind: Kind, inputs: Inputs, own: Floats, world: Floats) -> Extras:
    """Describe one row's settings. `own` and `world` take Blender's axes to the node's and to the file's."""
    extras: Extras = {"version": VERSION, "world_up": _axis_name(world[:, 2])}
    for name in kind.settings:
        if name not in SOLVED or not SETTINGS[name].in_runtimes or name.startswith("use_") or name == "head_tail":
            continue
        setting, value = SETTINGS[name], float(inputs.number(name)[0])
        if setting.choices:
            extras[name] = list(setting.choices)[int(value)]
        elif isinstance(setting.default, tuple):
            extras[name] = short_decimals(world @ inputs.vector(name)[0])
        elif isinstance(setting.default, bool):
            extras[name] = bool(value)
        elif abs(value) < TOO_LARGE and (f"use_{name}" not in SOLVED or inputs.flag(f"use_{name}")[0]):
            extras[name] = short_decimals(np.array([value]))[0]
    own_extras = kind.extras(inputs)
    axis = int(own_extras.pop("axis"))
    extras |= {name: short_decimals(np.array([value]))[0] for name, value in own_extras.items()}
    return extras | {"axis": _axis_name(own @ DIRECTIONS[axis]), "up_axis": _axis_name(own @ UP_DIRECTIONS[axis])}


def base_extras(inputs: Inputs, offset: Floats, own: Floats) -> Extras:
    """Describe one row's base pose. `offset` takes the space of its channels to that of the node's parent."""
    size = float(np.cbrt(np.linalg.det(offset))) or 1.0
    turned = quat.normalize((offset / size @ quat.to_matrix(inputs.rotation[0]) @ own.T).T).T
    return {
        "base_rotation": short_decimals(quat.from_matrix(turned)[[1, 2, 3, 0]]),
        "base_scale": short_decimals(size * np.abs(own) @ inputs.scale[0]),
        "parent_unit": short_decimals(np.array([abs(size)]))[0],
    }


def short_decimals(values: Floats) -> list[float]:
    """Return the shortest decimals that are the same in 32 bits, so that 0.35 reads as 0.35."""
    return [float(str(value)) + 0.0 for value in values.astype(np.float32)]


def _axis_name(direction: Floats) -> str:
    return AXES[int(np.argmax(DIRECTIONS @ direction))]
