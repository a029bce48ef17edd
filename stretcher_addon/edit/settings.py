"""Changing a stretcher's settings from Python: the values are checked first, and the pose is updated after."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, cast

import bpy
from bpy.types import Depsgraph, Object, PoseBone, Scene

from ..blender.compat import current
from ..blender.movables import Movable, find_movable
from ..core import problems
from ..core.errors import StretcherError
from ..core.settings import SETTINGS
from ..core.stretch import TOO_LARGE
from ..graph.describe import describe, follows
from ..graph.reader import InputReader
from ..kinds.lookup import as_owner, kind_of
from ..live.batch import Batch, split_into_batches
from ..model.activity import tag_update
from ..model.kind import Point
from ..model.settings import has_settings, scene_settings, settings_of
from ..model.state import is_live
from ..rig.edits import changing_rig

_AIM = ("target", "subtarget", "head_tail", "up_target")


def change(owner: Movable, values: Mapping[str, Any]) -> None:
    """Assign settings. If any is wrong, raise before the first is assigned."""
    values = _with_new_bone(owner, values)
    kind, whole = kind_of(owner), as_owner(owner)
    if owner.bone and whole != owner:
        raise StretcherError(
            f"{owner.label} is a joint of {kind_of(whole).noun}, which poses it. Change the settings of {whole.label}."
        )
    for name, value in values.items():
        if name not in SETTINGS or SETTINGS[name].built:
            raise StretcherError(f"{owner.label}: there is no setting {name!r} to assign. See the list of settings.")
        if name not in kind.settings:
            raise StretcherError(f"{owner.label}: {name} makes no sense on {kind.noun}. Leave it out.")
        if wanted := _requirement(name, value) or (owner.bone and name == "axis" and value != "Y" and "'Y'"):
            raise StretcherError(f"{owner.label}: {name} cannot be {value!r}. Give {wanted}.")
    if any(name in values for name in _AIM):
        check_aim(owner, values)
    with changing_rig(owner, values):
        for name, value in values.items():
            setattr(settings_of(owner), name, value)


def _with_new_bone(owner: Movable, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Have a new target replace the old one's bone. The target comes first, since assigning it may clear the bone."""
    target, old = values.get("target"), settings_of(owner) if has_settings(owner) else None
    if isinstance(target, PoseBone):
        return {"target": None, **values} | {"target": target.id_data, "subtarget": target.name}
    if not isinstance(target, Object):
        return values
    is_new = old and old.target != target and (old.target or not find_movable(target, old.subtarget))
    return {"target": target, **({"subtarget": ""} if is_new else {}), **values}


def _requirement(name: str, value: object) -> str:
    """Say what a setting takes, if this value will not do."""
    setting = SETTINGS[name]
    match setting.default:
        case float():
            low, high = float(setting.widget.get("min", -TOO_LARGE)), float(setting.widget.get("max", TOO_LARGE))
            if not isinstance(value, numbers.Real) or not abs(float(value)) < TOO_LARGE:
                return "a finite number"
            if name == "resting_length" and not float(value) > 1 / TOO_LARGE:
                return "a length above 0"
            if not low <= float(value) <= high:
                return f"a number from {low:g} to {high:g}"
        case str() if setting.choices and value not in list(setting.choices):
            return "one of " + ", ".join(map(repr, setting.choices))
        case tuple() if not _is_vector(value):
            return "three finite numbers"
        case bool() if value not in (False, True):
            return "True or False"
        case str() if not isinstance(value, str):
            return "a name"
        case None if value is not None and not isinstance(value, getattr(bpy.types, setting.points_to)):
            return "an object or None" if setting.points_to == "Object" else "a collection or None"
    return ""


def _is_vector(value: Any) -> bool:
    try:
        return len(value) == 3 and math.hypot(*value) < TOO_LARGE
    except TypeError:
        return False


def check_aim(owner: Movable, values: Mapping[str, Any]) -> None:
    current = settings_of(owner) if has_settings(owner) else None
    target, bone, head_tail, up = (values.get(name, getattr(current, name, None)) for name in _AIM)
    aim = find_movable(target, bone or "") if target else None
    if owner == aim or follows(owner, [Point(aim, bool(head_tail and bone)), Point(Movable(up) if up else None)]):
        raise problems.CYCLE.error(owner.label)


def show(owners: Sequence[Movable], *, even_asleep: bool = False) -> None:
    """Bring the scene up to date, and these stretchers with it."""
    here = current().scene
    present = set(here.objects.keys())
    scenes: dict[Scene, list[Movable]] = {}
    for owner in owners:
        tag_update(owner.object)
        homes = () if owner.object.name in present else owner.object.users_scene
        scenes.setdefault(homes[0] if homes else here, []).append(owner)
    for scene, group in scenes.items():
        layer = current().view_layer if scene == here else scene.view_layers[0]
        layer.update()
        depsgraph = cast(Depsgraph, layer.depsgraph)
        passed_over = [describe(owner) for owner in group if _is_passed_over(owner, depsgraph, even_asleep=even_asleep)]
        if stretchers := [stretcher for stretcher in passed_over if stretcher.problem is None]:
            for part in split_into_batches(stretchers):
                Batch(part, InputReader(depsgraph), {}).pose(None, retime=False)
            layer.update()


def _is_passed_over(owner: Movable, depsgraph: Depsgraph, *, even_asleep: bool) -> bool:
    """Return whether a stretcher should be posed now, although the handlers leave it alone."""
    if not is_live(owner):
        return False
    if settings_of(owner).mute or scene_settings(cast(Scene, depsgraph.scene)).mute:
        return even_asleep
    return not owner.evaluated(depsgraph).object.is_evaluated


def add(owner: Movable, settings: Mapping[str, Any]) -> None:
    change(owner, {"enabled": True, **settings})
    show([owner])
