"""Changing a stretcher's settings from Python: checked first, and shown at once."""

import numbers
from typing import Any

from bpy.types import Object, PoseBone

from ..core import problems
from ..core.errors import StretcherError
from ..core.solver import TOO_LARGE
from ..model.activity import touch
from ..model.dependencies import reach
from ..model.describe import aim_needs, describe
from ..model.reading import Reader
from ..scene.compat import current
from ..scene.movables import Node, find_node
from .level_poser import Batch

_AIM = ("target", "subtarget", "head_tail", "up_target")


def change(node: Node, values: dict[str, Any]) -> None:
    """Assign settings. If any is wrong, raise before the first is assigned."""
    if isinstance(bone := values.get("target"), PoseBone):
        values = {**values, "target": bone.id_data, "subtarget": bone.name}
    known = node.struct.bl_rna.properties["stretcher"].fixed_type.properties
    for name, value in values.items():
        definition = known.get(name)
        if definition is None or definition.is_hidden or definition.is_readonly or name == "name":
            raise StretcherError(f"{node.label}: there is no setting {name!r} to assign. See the list of settings.")
        if wanted := _objection(definition, value) or (node.bone and name == "axis" and value != "Y" and "'Y'"):
            raise StretcherError(f"{node.label}: {name} cannot be {value!r}. Give {wanted}.")
    if any(name in values for name in _AIM):
        _check_aim(node, values)
    for name, value in values.items():
        setattr(node.settings, name, value)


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


def _check_aim(node: Node, values: dict[str, Any]) -> None:
    current = node.settings if node.has_settings else None
    target, bone, head_tail, up = (values.get(name, getattr(current, name, None)) for name in _AIM)
    aim = find_node(target, bone or "") if target else None
    waiting = aim_needs(aim, bool(head_tail), Node(up) if up else None)
    seen: set[Node] = set()
    while waiting:
        found = reach(waiting)
        if node == aim or node in found.turned:
            raise problems.CYCLE.error(node.label)
        others = [describe(other) for other in found.posed - seen]
        seen |= found.posed
        waiting = [need for other in others for need in other.needs]


def show(node: Node, *, even_asleep: bool = False) -> None:
    """Bring the scene up to date, and this stretcher with it."""
    touch(node.object)
    scene = current().scene
    layer = current().view_layer
    if node.object.name not in scene.objects and (scenes := node.object.users_scene):
        scene, layer = scenes[0], scenes[0].view_layers[0]
    layer.update()
    shown = node.evaluated(layer.depsgraph).object.is_evaluated
    asleep = node.settings.mute or scene.stretcher.mute
    if node.is_live and (even_asleep if asleep else not shown):
        stretcher = describe(node)
        if stretcher.problem is None:
            Batch([stretcher], Reader(layer.depsgraph)).force()
            layer.update()
