"""Choosing the action that baked keys go into, and writing them there."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import bpy
import numpy as np
from bpy.types import Action, AnimData, NlaStrip, NlaTrack, Object

from ..blender import actions
from ..blender.animation import split_path
from ..blender.clips import Bindings, Take, baked_binding, clip_of, move_strip, place_strip, stashed_action
from ..blender.compat import (
    HAS_SLOTS,
    add_slot,
    animation_of,
    assign_action,
    find_group,
    has_custom,
    slot_handle_of,
    slot_name,
)
from ..blender.curves import fingerprint, pack, save_curve, span_of, write_linear
from ..blender.movables import Movable
from ..blender.slot_curves import SlotCurves
from ..blender.stamps import (
    ADDED_SLOTS,
    BAKED_TRACK,
    CLIP,
    Stamp,
    channel_name,
    is_baked_track,
    is_baked_user,
    set_entry,
)
from ..core import quaternions as quat
from ..core.arrays import Flags, Floats, Indices
from ..model.overrides import is_library_track
from .clearing import restore
from .finding import sites_in
from .record import CHANNELS
from .workspace import Workspace

_OWN_TRACK = "Stretcher Bake"


@dataclass(frozen=True)
class Keys:
    times: Floats
    rotation: Floats
    scale: Floats
    steps: Flags
    """The keys just before a jump."""
    location: Floats | None = None
    scale_rows: Indices | None = None
    """The keys that the scale needs, if not all."""

    def curves(self) -> Iterator[tuple[str, int, slice | Indices, Floats]]:
        """Return each channel's name, index, keys and values. One that never changes needs one key."""
        channels = {
            "location": self.location,
            "rotation_quaternion": quat.continuous(self.rotation),
            "scale": self.scale,
        }
        for name, values in channels.items():
            if values is not None:
                # glTF wants all parts of a channel keyed alike.
                needed = self.scale_rows if name == "scale" and self.scale_rows is not None else slice(None)
                rows = needed if np.ptp(values, axis=0).max() > 1e-9 else slice(1)
                for index in range(values.shape[1]):
                    yield name, index, rows, values[rows, index]

    @property
    def count(self) -> int:
        return sum(len(values) for *_, values in self.curves())

    @property
    def channels(self) -> tuple[str, ...]:
        """Return the properties whose curves these keys replace."""
        return CHANNELS if self.location is None else ("location", *CHANNELS)


def replace_curves(
    curves: SlotCurves, movable: Movable, channels: tuple[str, ...], keys: Keys | None, token: str, space: Workspace
) -> Stamp:
    """Replace the artist's curves with baked keys, or with none, and record both in a stamp on the action."""
    for site in list(sites_in(curves, movable, "", space)):  # It was copied from an action that held a bake.
        restore(site, movable, space)
    own = curves.named(movable.bone, channels)
    kept = [{"name": split_path(curve.data_path)[1], "index": curve.array_index, **save_curve(curve)} for curve in own]
    span = span_of(own)
    for curve in own:
        curves.remove(curve)
    group, baked = movable.bone or "Object Transforms", {}
    while (found := find_group(curves.action, curves.slot, group)) and found.mute:
        group = f"{group[:50]} Bake" if len(group) < 55 else uuid.uuid4().hex
    for name, index, rows, values in keys.curves() if keys else ():
        curve = curves.add(movable.path(name), index, group)
        write_linear(curve, cast(Keys, keys).times[rows], values, cast(Keys, keys).steps[rows])
        baked[channel_name(name, index)] = fingerprint(curve)
    action = curves.action
    stamp = Stamp(
        uuid.uuid4().hex, token, action.name, slot_handle_of(action, curves.slot), movable.bone, baked, pack(kept), span
    )
    space.stamps(action).add(stamp)
    if action not in (stamped := space.actions_by_token.setdefault(token, [])):
        stamped.append(action)
    action.update_tag()
    return stamp


def _private(obj: Object, action: Action, slot: str, space: Workspace) -> SlotCurves:
    if actions.is_shared(obj, action, slot):
        action = actions.switch_to_copy(obj, action, space.rollback)
        space.forget_bindings()
    return space.curves(action, slot)


def _added_slot(obj: Object, action: Action, space: Workspace, *, on_strip: bool) -> str:
    slot = add_slot(action, obj)
    if HAS_SLOTS:
        space.rollback.callback(action.slots.remove, action.slots[slot])
        set_entry(action, ADDED_SLOTS, str(slot_handle_of(action, slot)), int(on_strip), space.rollback)
    return slot


def in_active_action(obj: Object, space: Workspace) -> SlotCurves:
    """Return the curves of the active action. That is made if there is none, and copied if others play it."""
    data = actions.ensure_animation(obj, space.rollback)
    left_over = data.action and is_baked_user(data) and not space.curves(data.action, slot_name(data)).has_any()
    if data.action is None or left_over:
        action = actions.new_action(f"{obj.name}Action", space.rollback)
        actions.switch(data, action, add_slot(action, obj), space.rollback)
    elif HAS_SLOTS and not data.action_slot:
        action = _private(obj, data.action, "", space).action
        actions.switch(data, action, _added_slot(obj, action, space, on_strip=False), space.rollback)
    return _private(obj, cast(Action, data.action), slot_name(data), space)


def on_own_track(obj: Object, take: Take, keys: Keys, space: Workspace) -> SlotCurves:
    """Return the curves of a strip above the artist's. All the bones of an armature share one for each clip."""
    name, data = take.clip or _OWN_TRACK, actions.ensure_animation(obj, space.rollback)
    first, last = keys.times[0], keys.times[-1]
    tracks = [track for track in data.nla_tracks if track.name == name and not is_library_track(obj, track)]
    for strip in (strip for track in tracks for strip in track.strips):
        if strip.action and has_custom(strip.action, BAKED_TRACK) and not has_custom(strip.action, CLIP):
            curves = _private(obj, strip.action, slot_name(strip), space)
            if curves.has_any():
                first, last = min(strip.frame_start, first), max(strip.frame_end, last)
            move_strip(strip, first, last, space.rollback)
            return curves
    action = actions.new_action(f"{obj.name} {name}", space.rollback)
    action[BAKED_TRACK] = True
    slot = add_slot(action, obj)
    below = [track for track in data.nla_tracks if clip_of(track) == name]
    above = below[-1] if below and not obj.override_library else None
    place_strip(_new_strip(data, name, action, slot, above, space, mute=_is_muted(name)), first, last)
    return space.curves(action, slot)


def _new_strip(
    data: AnimData, name: str, action: Action, slot: str, below: NlaTrack | None, space: Workspace, *, mute: bool
) -> NlaStrip:
    active = data.nla_tracks.active
    track = data.nla_tracks.new(prev=below)
    space.rollback.callback(data.nla_tracks.remove, track)
    track.name, track.mute, track.select = name, mute, False
    if active:
        data.nla_tracks.active = active
    strip = track.strips.new(name, 0, action)
    assign_action(strip, action, slot)
    strip.use_sync_length = False
    return strip


def _is_muted(clip: str) -> bool:
    blocks = [obj.animation_data for obj in bpy.data.objects if obj.animation_data]
    tracks = [track for data in blocks for track in data.nla_tracks if track.strips]
    tracks = [track for track in tracks if clip_of(track) == clip]
    return bool(tracks) and all(track.mute for track in tracks)


def in_clip_action(movable: Movable, take: Take, bindings: Bindings, space: Workspace) -> tuple[SlotCurves, list[str]]:
    """Return the curves that play with an action, and any warnings.

    If the object plays that action, they are its own there. If not, it gets a slot in the action, or else an action
    that stands in for it, on a track.
    """
    obj, name = movable.object, str(take.clip)
    data = actions.ensure_animation(obj, space.rollback)
    if obj in bindings and actions.users_of(obj, bindings[obj][0]):
        return _private(obj, *bindings[obj], space), []
    if ours := baked_binding(data, name):
        for strip in (strip for track in data.nla_tracks if track.mute for strip in track.strips):
            if (strip.action, slot_name(strip)) == ours:
                move_strip(strip, take.first, take.last, space.rollback)
        return _private(obj, *ours, space), _apart_warnings(obj, name, ours[0])
    if obj in bindings:
        action, slot = bindings[obj]
        taken = any(sites_in(space.curves(action, slot), movable, "", space))
        if not taken and not actions.is_shared(obj, action, slot):
            return space.curves(action, slot), []
        copy = actions.copy_action(action, [slot], space.rollback)
        copy[BAKED_TRACK] = True
        place_strip(_new_strip(data, name, copy, slot, None, space, mute=True), take.first, take.last)
        return space.curves(copy, slot), []
    return _beside(obj, take, bindings, space)


def _beside(obj: Object, take: Take, bindings: Bindings, space: Workspace) -> tuple[SlotCurves, list[str]]:
    name, data = str(take.clip), cast(AnimData, obj.animation_data)
    leader, (theirs, _) = next(iter(bindings.items()))
    leading = animation_of(leader)
    tracks = [track for track in (leading.nla_tracks if leading else ()) if len(track.strips) == 1]
    track = next((track for track in tracks if track.strips[0].action == theirs and not stashed_action(track)), None)
    if HAS_SLOTS and not actions.is_linked(theirs):
        action, slot = theirs, _added_slot(obj, theirs, space, on_strip=True)
    else:
        action = actions.new_action(f"{obj.name} {name}", space.rollback)
        action[BAKED_TRACK], action[CLIP] = True, name
        slot = add_slot(action, obj)
    strip = _new_strip(data, track.name if track else name, action, slot, None, space, mute=not track or track.mute)
    place_strip(strip, take.first, take.last)
    if track and not track.mute:
        for option in ("action_frame_start", "action_frame_end", "scale", "repeat", "frame_start_ui", "use_reverse"):
            setattr(strip, option, getattr(track.strips[0], option))
    is_free = data.action is None or is_baked_user(data) or actions.is_empty_of_ours(data.action)
    if is_free and leading and leading.action == theirs:
        actions.switch(data, action, slot, space.rollback)
    return space.curves(action, slot), _apart_warnings(obj, name, action)


def _apart_warnings(obj: Object, clip: str, action: Action) -> list[str]:
    """Blender's glTF exporter joins the slots of an action, or before there were slots, tracks of one name."""
    if not has_custom(action, BAKED_TRACK) or actions.source_of(action):
        return []
    tracks = [track for other in bpy.data.objects if other.animation_data for track in other.animation_data.nla_tracks]
    names = {track.name for track in tracks if any(strip.action == action for strip in track.strips)}
    joined = any(track.name in names and not is_baked_track(track) for track in tracks)
    if joined and not HAS_SLOTS and not any(name.startswith("NlaTrack") for name in names):
        return []
    return [
        f'The keys of "{obj.name}" for "{clip}" are in an action of their own, "{action.name}", which Blender\'s '
        "exporter writes as another animation. Stretcher's Export writes them as one."
    ]
