"""What a bake writes on the actions that it changes, in custom properties.

Those go wherever the action goes, whatever it is called and whoever plays it, and need no add-on to be saved.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bpy.types import Action, FCurve, NlaTrack

from .animation import split_path
from .companions import leader_of
from .compat import ActionUser, curves_in, has_custom, slot_handle, slot_with
from .curves import fingerprint, is_parked, span_of
from .rollback import Rollback

BAKED_TRACK = "stretcher_track"
"""Marks an action that a bake made for a strip of its own."""
CLIP = "stretcher_clip"
"""The name of the action that this one stands in for."""
ADDED_SLOTS = "stretcher_slots"
"""The handles of the slots that bakes added, each with whether it is played by a strip of the bake's own."""
STAMPS = "stretcher_stamps"
RECORDS = "stretcher_records"
"""By bake ID, a copy of the record of each bake on a library override."""


@dataclass(frozen=True)
class Stamp:
    """What one bake did to one movable's curves, in one slot of one action. The fields are those of its JSON."""

    key: str
    token: str
    """The bake ID, which the owner's record has too."""
    action: str
    """The action's name at the time, for messages."""
    slot: int
    bone: str
    """The bone's name at the time. Blender renames it in an action only while the armature has that action."""
    baked: dict[str, str]
    """The fingerprint of each curve that the bake wrote, by `channel_name`."""
    kept: str
    """The artist's curves that it took out, packed."""
    span: tuple[float, float] | None
    """The first and last frame of those."""


def channel_name(name: str, index: int) -> str:
    return f"{name}[{index}]"


def stamps_on(action: Action) -> list[Stamp]:
    return [Stamp(**json.loads(text)) for text in action.get(STAMPS, {}).values()]


def holds_bake(action: Action) -> bool:
    return has_custom(action, STAMPS)


def set_entry(action: Action, group: str, key: str, value: str | int | None, rollback: Rollback) -> None:
    """Set one entry of a custom property that holds several, or remove it with None."""
    rollback.callback(assign_entry, action, group, key, action.get(group, {}).get(key))
    assign_entry(action, group, key, value)


def assign_entry(action: Action, group: str, key: str, value: str | int | None) -> None:
    if not has_custom(action, group):
        action[group] = {}
    if value is None:
        action[group].pop(key, None)
    else:
        action[group][key] = value
    if not len(action[group]):
        del action[group]


def is_baked_user(user: ActionUser) -> bool:
    """Return whether animation data or a strip plays an action, or a slot, that is there only for a bake."""
    action = user.action
    if action is None:
        return False
    return has_custom(action, BAKED_TRACK) or bool(action.get(ADDED_SLOTS, {}).get(str(slot_handle(user))))


def is_baked_track(track: NlaTrack) -> bool:
    return bool(track.strips) and all(is_baked_user(strip) for strip in track.strips)


def clip_name(action: Action) -> str:
    """Return an action's name as a clip.

    A companion goes by its leader's. A copy that a bake made goes by its original's, until it is renamed.
    """
    action = leader_of(action) or action
    original: str = action.get(CLIP, "")
    stem = re.sub(r"\.\d+$", "", original)
    if original and (has_custom(action, BAKED_TRACK) or re.fullmatch(rf"{re.escape(stem)}\.\d+", action.name)):
        return original
    return action.name


def artists_curves(action: Action, slot: str | None = None) -> Iterator[FCurve]:
    """Return the curves of one slot, or of all, that no bake wrote."""
    stamps = stamps_on(action)
    if slot is None and stamps:
        for name in {slot.identifier for slot in getattr(action, "slots", ())} or {""}:
            yield from artists_curves(action, name)
        return
    stamps = [stamp for stamp in stamps if slot_with(action, stamp.slot) == slot]
    curves = (curve for curve in curves_in(action, slot) if not is_parked(curve))
    if not stamps:
        yield from curves
        return
    places = {curve: split_path(curve.data_path) for curve in curves}
    bones = {bone for bone, _ in places.values()}
    baked = {(stamp.bone, channel) for stamp in stamps for channel in stamp.baked}
    renamed = {pair for stamp in stamps if stamp.bone not in bones for pair in stamp.baked.items()}
    for curve, (bone, name) in places.items():
        channel = channel_name(name, curve.array_index)
        if (bone, channel) not in baked and not (renamed and (channel, fingerprint(curve)) in renamed):
            yield curve


def artists_span(action: Action) -> tuple[float, float] | None:
    """Return the first and last frame of an action as it is without its bakes, or None if it has no keys then."""
    ends = [end for stamp in stamps_on(action) for end in stamp.span or ()]
    ends += span_of(artists_curves(action)) or ()
    return (min(ends), max(ends)) if ends else None
