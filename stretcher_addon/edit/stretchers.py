"""Copying and removing stretchers, and tying them to prefabs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.types import AnimData, Object

from ..bake.bake import remove_bakes
from ..blender import actions
from ..blender.animation import action_users
from ..blender.companions import forget_idle_leaders, is_companion, is_managed, unmark
from ..blender.compat import curves_in, curves_of
from ..blender.movables import Movable
from ..core.errors import StretcherError
from ..core.settings import AXES
from ..graph.links import forget_settings
from ..kinds.lookup import kind_of
from ..kinds.straight.geometry import own_length
from ..lua.prefabs import Prefab, scan_prefabs
from ..model.activity import tag_update
from ..model.overrides import is_library_track
from ..model.rig_values import values_of
from ..model.settings import has_settings, settings_of
from ..model.state import is_baked
from ..rig.build import rebuild_rig
from ..rig.convert import convert_to_live
from .catching import remove_tip
from .settings import add, change, show

GAME_MODE = {"axis": "X", "facing": "GROUND", "flat": True, "width_mode": "LINEAR"}


def copy_settings(source: Movable, owners: Sequence[Movable], *, keep_own: bool = False) -> list[StretcherError]:
    """Copy the settings to other owners. Return an error for each that refused them."""
    values = {name: getattr(values_of(source), name) for name in kind_of(source).settings}
    changed, refused = [], []
    for owner in owners:
        wanted = values | {"axis": "Y"} if owner.bone else values
        try:
            change(owner, _without_own(owner, wanted) if keep_own else wanted)
            changed.append(owner)
        except StretcherError as error:
            refused.append(error)
    show(changed)
    return refused


def _without_own(owner: Movable, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Leave out the target and resting length of a stretcher. Something that has none rests at its own length."""
    if not (has_settings(owner) and settings_of(owner).version):
        length = own_length(owner, AXES.index(values["axis"])) if "axis" in values else 0.0
        return {**values, "resting_length": length or values["resting_length"]}
    own = ("resting_length", *(("target", "subtarget", "head_tail") if settings_of(owner).target else ()))
    return {name: value for name, value in values.items() if name not in own}


def choose_prefab(path: Path, name: str, tied: str) -> Prefab:
    """Return the named prefab. With no name, return the only one, or the one that the stretcher is tied to."""
    found = scan_prefabs(path)
    names = sorted({*found.prefabs, *found.unreadable})
    name = name.rpartition("/")[2] or (names[0] if len(names) == 1 else tied)
    if name in found.prefabs:
        return found.prefabs[name]
    if name in found.unreadable or (found.failures and not names):
        raise StretcherError(found.unreadable.get(name) or found.failures[0])
    if not names:
        raise StretcherError(f"{path} defines no prefab with a stretcher. Choose another script.")
    raise StretcherError(f"Choose a Prefab. {path} has these: {', '.join(names)}.")


def use_prefab(owner: Movable, prefab: Prefab) -> None:
    mode = GAME_MODE | {"axis": "Y"} if owner.bone else GAME_MODE
    numbers = {"resting_length": prefab.resting_length, "width_ratio": prefab.width_ratio}
    add(owner, {**mode, **numbers, "prefab": prefab.name})


def clear_bake(owners: Sequence[Movable]) -> None:
    baked = [owner for owner in owners if is_baked(owner)]
    remove_bakes(baked)
    for owner in baked:
        rebuild_rig(owner)  # Its settings may have changed under the bake.


def remove(owners: Sequence[Movable]) -> None:
    owners = [owner for owner in owners if has_settings(owner)]
    convert_to_live(owners)
    for owner in owners:
        settings_of(owner).enabled = False
        remove_tip(owner)
        kind_of(owner).disown_parts(owner)
        _remove_setting_curves(owner)
        forget_settings(owner)
        tag_update(owner.object)
    forget_idle_leaders()
    bpy.context.evaluated_depsgraph_get()


def _remove_setting_curves(owner: Movable) -> None:
    """Keys on the settings would bring the settings back. Actions that others share keep theirs."""
    data = owner.object.animation_data
    if data is None:
        return
    had_curves = actions.remove_curves(owner, lambda path: path.startswith("stretcher."))
    if not owner.bone:
        _remove_companions(owner.object, data)
    if had_curves:
        _drop_empty_action(data)
        actions.drop_empty_animation(owner.object)


def _drop_empty_action(data: AnimData) -> None:
    if (action := data.action) and not curves_of(data):
        data.action = None
        if not (action.users or curves_in(action)):
            bpy.data.actions.remove(action)


def _remove_companions(obj: Object, data: AnimData) -> None:
    """One in which the artist has keyed something else too stays, as an ordinary action."""
    companions = {user.action for user in action_users(data) if user.action and is_companion(user.action)}
    if not any(map(curves_in, companions)):
        for track in [track for track in data.nla_tracks if is_managed(track) and not is_library_track(obj, track)]:
            data.nla_tracks.remove(track)
    for action in companions:
        unmark(action)
        if not action.users:
            bpy.data.actions.remove(action)
