"""Changing a stretcher's settings from Python: checked first, and shown at once."""

import numbers
from typing import Any

from bpy.types import Object, PoseBone

from ..core import problems
from ..core.errors import StretcherError
from ..core.solver import TOO_LARGE
from ..model.activity import touch
from ..model.dependencies import dependencies_of
from ..model.describe import aim_needs, describe
from ..model.reading import InputReader
from ..scene.compat import current
from ..scene.movables import Movable, find_movable
from .level_poser import LevelPoser

_AIM = ("target", "subtarget", "head_tail", "up_target")


def change(owner: Movable, values: dict[str, Any]) -> None:
    """Assign settings. If any is wrong, raise before the first is assigned."""
    if isinstance(bone := values.get("target"), PoseBone):
        values = {**values, "target": bone.id_data, "subtarget": bone.name}
    known = owner.struct.bl_rna.properties["stretcher"].fixed_type.properties
    for name, value in values.items():
        definition = known.get(name)
        if definition is None or definition.is_hidden or definition.is_readonly or name == "name":
            raise StretcherError(f"{owner.label}: there is no setting {name!r} to assign. See the list of settings.")
        if wanted := _objection(definition, value) or (owner.bone and name == "axis" and value != "Y" and "'Y'"):
            raise StretcherError(f"{owner.label}: {name} cannot be {value!r}. Give {wanted}.")
    if any(name in values for name in _AIM):
        _check_aim(owner, values)
    for name, value in values.items():
        setattr(owner.settings, name, value)


def _objection(definition: Any, value: Any) -> str:
    """Say what a setting takes, if this value will not do."""
    match definition.type:
        case "FLOAT":
            if not isinstance(value, numbers.Real) or not abs(float(value)) < TOO_LARGE:
                return "a finite number"
            if definition.identifier == "resting_length" and not float(value) > 1 / TOO_LARGE:
                return "a length above 0"
            if not definition.hard_min <= value <= definition.hard_max:
                return f"a number from {definition.hard_min:g} to {definition.hard_max:g}"
        case "ENUM" if value not in (names := definition.enum_items.keys()):
            return "one of " + ", ".join(map(repr, names))
        case "BOOLEAN" if value not in (False, True):
            return "True or False"
        case "STRING" if not isinstance(value, str):
            return "a name"
        case "POINTER" if value is not None and not isinstance(value, Object):
            return "an object or None"
    return ""


def _check_aim(owner: Movable, values: dict[str, Any]) -> None:
    current = owner.settings if owner.has_settings else None
    target, bone, head_tail, up = (values.get(name, getattr(current, name, None)) for name in _AIM)
    aim = find_movable(target, bone or "") if target else None
    waiting = aim_needs(aim, bool(head_tail), Movable(up) if up else None)
    seen: set[Movable] = set()
    while waiting:
        found = dependencies_of(waiting)
        if owner == aim or owner in found.turned:
            raise problems.CYCLE.error(owner.label)
        others = [describe(other) for other in found.posed - seen]
        seen |= found.posed
        waiting = [need for other in others for need in other.needs]


def show(owner: Movable, *, even_asleep: bool = False) -> None:
    """Bring the scene up to date, and this stretcher with it."""
    touch(owner.object)
    scene = current().scene
    layer = current().view_layer
    if owner.object.name not in scene.objects and (scenes := owner.object.users_scene):
        scene, layer = scenes[0], scenes[0].view_layers[0]
    layer.update()
    shown = owner.evaluated(layer.depsgraph).object.is_evaluated
    asleep = owner.settings.mute or scene.stretcher.mute
    if owner.is_live and (even_asleep if asleep else not shown):
        stretcher = describe(owner)
        if stretcher.problem is None:
            LevelPoser([stretcher], InputReader(layer.depsgraph)).force()
            layer.update()
