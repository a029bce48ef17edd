"""Bringing bakes of format 1 up to date. Nothing else knows that format.

It kept the artist's curves in the owner's record. An action that lost curves to a bake had only that bake's token, and
the action of a bake's own strip had no token at all. Both get stamps here. The result depends on nothing but the file,
so a linked owner, which is migrated in memory at each load, stays the same as its overrides.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import bpy
from bpy.types import Action, FCurve

from ..blender.actions import assign_custom, users_of
from ..blender.animation import action_users
from ..blender.compat import curves_in, has_custom, object_slots, slot_handle_of, slot_name
from ..blender.curves import fingerprint, pack
from ..blender.movables import Movable
from ..blender.stamps import BAKED_TRACK, STAMPS, Stamp, assign_entry, channel_name
from ..model.settings import configured, settings_of
from ..model.state import is_baked
from .record import parse_record

_TOKENS = "stretcher_bakes"
Place = tuple[Action, str]
"""An action, and a slot of it."""


def migrate_bakes() -> None:
    baked = [owner for obj in bpy.data.objects for owner in configured(obj) if is_baked(owner)]
    old = {owner: stored for owner in baked if "curves" in (stored := json.loads(settings_of(owner).bake))}
    for owner, stored in old.items():
        twins = [other for other in old if old[other]["token"] == stored["token"] and other != owner]
        _migrate(owner, stored, twins)
    for action in bpy.data.actions if old else ():
        assign_custom(action, _TOKENS, None)


def _migrate(owner: Movable, stored: dict[str, Any], twins: list[Movable]) -> None:
    """`twins` are the copies of the owner, or its original."""
    data = owner.object.animation_data
    played = list(
        dict.fromkeys((user.action, slot_name(user)) for user in (action_users(data) if data else ()) if user.action)
    )
    tracks = [place for place in played if has_custom(place[0], BAKED_TRACK) and _baked_curves(owner, place)]
    token = stored["token"] or _hash(owner.bone, *(action.name for action, _ in tracks))
    frames = [frame for curve in stored["curves"] for frame in curve["keys"]["co"][::2]]
    span = (min(frames), max(frames)) if frames else None
    own = Stamp(token, token, stored.get("action", ""), 0, owner.bone, {}, pack(stored["curves"]), span)

    stamps = {place: replace(own, key=_hash(token, place[0].name), kept=pack([]), span=None) for place in tracks}
    curves = {place: _baked_curves(owner, place) for place in tracks}
    is_sole = not any(twin.object == owner.object for twin in twins)
    for place in _marked(owner, stored, played, twins):
        if (found := {} if tracks else _baked_curves(owner, place)) or tracks or is_sole:
            stamps[place], curves[place] = own, found

    # It knows only how many keys it wrote. A bake of the scene is whole in each copy of its action.
    counts = [sum(len(curve.keyframe_points) for curve in found.values()) for found in curves.values() if found]
    edited = any(count != stored["keys"] for count in ([sum(counts)] if stored["options"]["clips"] else counts))
    for (action, slot), stamp in stamps.items():
        baked = {name: fingerprint(curve) for name, curve in curves[action, slot].items()}
        baked |= dict.fromkeys(list(baked)[:edited], "edited")
        stamp = stamps[action, slot] = replace(
            stamp, action=action.name, slot=slot_handle_of(action, slot), baked=baked
        )
        assign_entry(action, STAMPS, stamp.key, json.dumps(vars(stamp)))
    spares = {own.key: own} if stored["curves"] else {}
    spares |= {stamp.key: stamp for stamp in stamps.values()}
    settings_of(owner).bake_curves = json.dumps([vars(stamp) for stamp in spares.values()])
    replace(parse_record(settings_of(owner).bake), token=token).store(owner)


def _hash(*names: str) -> str:
    return hashlib.sha256(repr(names).encode()).hexdigest()[:32]


def _baked_curves(owner: Movable, place: Place) -> dict[str, FCurve]:
    names = {owner.path(name): name for name in ("rotation_quaternion", "scale")}
    curves = [curve for curve in curves_in(*place) if curve.data_path in names]
    return {channel_name(names[curve.data_path], curve.array_index): curve for curve in curves}


def _marked(owner: Movable, stored: dict[str, Any], played: list[Place], twins: list[Movable]) -> Iterator[Place]:
    """Return the places that have the owner's token: those that it plays, and those that none of its copies plays."""
    for action in bpy.data.actions:
        if stored["token"] and stored["token"] in action.get(_TOKENS, ""):
            if own := [place for place in played if place[0] == action]:
                yield from own
            elif not any(users_of(twin.object, action) for twin in twins):
                slots = sorted(object_slots(action), key=lambda slot: slot != stored["slot"])
                yield from ((action, slot) for slot in slots[:1])
