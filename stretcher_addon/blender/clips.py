"""Clips: the NLA tracks that share a name, or one action, played alone."""

import math
import re
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import cast

import bpy
from bpy.types import ID, Action, AnimData, NlaStrip, NlaTrack, Object, Scene

from ..core.errors import StretcherError
from ..core.results import Options
from .actions import source_of
from .animation import action_users, playing_tracks, split_path, strips_of
from .companions import REST_TRACK, is_companion, is_managed, is_tether_path, leader_of
from .compat import ActionUser, animation_of, has_custom, object_slots, slot_name, slot_with
from .movables import scene_objects
from .rollback import Rollback
from .stamps import (
    BAKED_TRACK,
    artists_curves,
    artists_span,
    clip_name,
    holds_bake,
    is_baked_track,
    is_baked_user,
    stamps_on,
)

_STASH_NAMES = ("[Action Stash]", "Armazenamento para as a")
_BRACKETED = re.compile(r"\[.+\](\.\d+)?")
Binding = tuple[Action, str]
"""An action, and a slot of it."""
Bindings = dict[ID, Binding]
"""The datablocks that play one clip. Those that lead it come first."""


class ActionClip(str):
    """The name of a clip that is an action. A plain name means NLA tracks."""

    __slots__ = ()


@dataclass(frozen=True)
class Take:
    """A range to play: a clip, or with no name the scene as it stands."""

    clip: str | None
    first: int
    last: int
    by_action: bool = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "by_action", isinstance(self.clip, ActionClip))


def stashed_action(track: NlaTrack) -> Action | None:
    """Return the action of a stash. Blender locks those tracks, and names them in the artist's language.

    Every translation but the Portuguese keeps the brackets.
    """
    names = (*_STASH_NAMES, bpy.app.translations.pgettext_data(_STASH_NAMES[0]) or _STASH_NAMES[0])
    is_stash = track.name.startswith(names) or (track.lock and _BRACKETED.fullmatch(track.name))
    return track.strips[0].action if is_stash and track.strips else None


def clip_of(track: NlaTrack) -> str:
    """Return the name of the clip that a track belongs to."""
    return clip_name(action) if (action := stashed_action(track)) else track.name


def exported_blocks(scene: Scene) -> list[ID]:
    """Return the datablocks whose animation makes clips: the scene's objects, and their shape keys."""
    objects = scene_objects(scene)
    keys = [key for obj in objects if (key := getattr(obj.data, "shape_keys", None))]
    return list(dict.fromkeys([*objects, *keys]))


def animated_among(blocks: list[ID]) -> list[tuple[ID, AnimData]]:
    return [(block, data) for block in blocks if (data := animation_of(block))]


def action_range(action: Action) -> tuple[int, int]:
    """Return the frames that Blender's glTF exporter writes of an action. Baked keys do not count."""
    first, last = (None if action.use_frame_range else artists_span(action)) or action.frame_range[:]
    return int(first), int(last)


def clips_in(scene: Scene) -> list[Take]:
    """Return a take for each name of an NLA track, and for each stashed action."""
    extents: dict[str, list[float]] = {}
    for _, data in animated_among(exported_blocks(scene)):
        for track in own_tracks(data):
            stashed, strips = stashed_action(track), [strip for strip in track.strips if not is_baked_user(strip)]
            ends = action_range(stashed) if stashed else (strips[0].frame_start, strips[-1].frame_end)
            if track.name != REST_TRACK:
                extents.setdefault(clip_of(track), []).extend(ends[is_managed(track) :])
    return [Take(name, math.floor(min(ends) + 1e-4), math.ceil(max(ends) - 1e-4)) for name, ends in extents.items()]


def own_tracks(data: AnimData) -> list[NlaTrack]:
    """Return the artist's tracks that make clips. A stash gives way to a track of its action's name."""
    tracks = [track for track in data.nla_tracks if track.strips and not is_baked_track(track)]
    names = {track.name for track in tracks}
    return [track for track in tracks if not stashed_action(track) or clip_of(track) not in names]


def _artists_bones(action: Action, slot: str) -> set[str]:
    """Return the bones that a slot keys without its bakes, and "" if it keys the datablock itself."""
    kept = {stamp.bone for stamp in stamps_on(action) if stamp.span and slot_with(action, stamp.slot) == slot}
    return kept | {split_path(curve.data_path)[0] for curve in artists_curves(action, slot)}


def holds_tether_keys(block: ID, user: ActionUser) -> bool:
    """Return whether the artist's keys in what a user plays are all on a stretcher's settings, or on its catches."""
    curves = artists_curves(user.action, slot_name(user)) if user.action else iter(())
    first = next(curves, None)
    return first is not None and all(is_tether_path(block, curve.data_path) for curve in chain([first], curves))


def plays_along(block: ID, data: AnimData) -> bool:
    """Return whether the active action holds a tether's keys that have no leader. Those go with whatever else plays."""
    return not is_companion(data.action) and not is_baked_user(data) and holds_tether_keys(block, data)


def action_bindings(scene: Scene) -> dict[str, Bindings]:
    """Return, by name, each action that is active, alone on a track, or fits an armature, and what plays it."""
    found: dict[str, Bindings] = {}
    blocks = exported_blocks(scene)
    along = {block: data for block, data in animated_among(blocks) if plays_along(block, data)}
    active: list[str] = []
    for block, data in animated_among(blocks):
        tracks = [track for track in data.nla_tracks if not is_managed(track)]
        own = [[strip for strip in track.strips if not is_baked_user(strip)] for track in tracks]
        unmuted = [[strip for strip in strips if strip.action and not strip.mute] for strips in own]
        users: list[ActionUser] = [
            *[data] * (block not in along),
            *(strips[0] for strips in unmuted if len(strips) == 1),
        ]
        for user in users:
            action = user.action
            if action and not (is_baked_user(user) or leader_of(action)) and _artists_bones(action, slot_name(user)):
                found.setdefault(clip_name(action), {}).setdefault(block, (action, slot_name(user)))
                active += [clip_name(action)] * (user == data or user in list(strips_of(data, playing_tracks(data))))
    bones = {block: set(block.pose.bones.keys()) for block in blocks if isinstance(block, Object) and block.pose}
    for action in bpy.data.actions if bones else ():
        name = clip_name(action)
        if not (has_custom(action, BAKED_TRACK) or is_companion(action)) and not any(
            block in bones for block in found.get(name, ())
        ):
            for armature, slot in _best_fits(action, bones).items():
                found.setdefault(name, {})[armature] = action, slot
    _add_followers(found, blocks, along, active)
    return found


def _add_followers(found: dict[str, Bindings], blocks: list[ID], along: dict[ID, AnimData], active: list[str]) -> None:
    """Add companions to their leaders' clips, and tether keys with no leader to the clips that play now."""
    for block, data in animated_among(blocks):
        for user in action_users(data):
            if user.action and leader_of(user.action) and (name := clip_name(user.action)) in found:
                found[name].setdefault(block, (user.action, slot_name(user)))
    for block, data in along.items():
        binding = cast(Action, data.action), slot_name(data)
        active = active or [clip_name(binding[0])]
        for name in active:
            found.setdefault(name, {}).setdefault(block, binding)


def _best_fits(action: Action, bones: dict[Object, set[str]]) -> dict[Object, str]:
    """Return the armatures that have the most of the bones that an action keys, each with its slot."""
    fits = []
    for slot in object_slots(action):
        keyed = _artists_bones(action, slot)
        fits += [(len(keyed & names), armature, slot) for armature, names in bones.items()]
    most = max((count for count, *_ in fits), default=0)
    return {armature: slot for count, armature, slot in reversed(fits) if count and count == most}


def _is_whole_copy(action: Action) -> bool:
    source = source_of(action)
    return has_custom(action, BAKED_TRACK) and source is not None and not has_custom(source, BAKED_TRACK)


def baked_binding(data: AnimData, clip: str) -> tuple[Action, str] | None:
    """Return the action and slot that a bake added to some animation data, to play with the action of that name."""
    for user in action_users(data):
        action = user.action
        # A copy of the artist's action is out of date once its bake is off.
        if (
            action
            and is_baked_user(user)
            and clip_name(action) == clip
            and (holds_bake(action) or not _is_whole_copy(action))
        ):
            return action, slot_name(user)
    return None


def actions_in(scene: Scene) -> list[Take]:
    """Return a take for each action that Blender's glTF exporter would write."""
    takes = []
    for name, bindings in action_bindings(scene).items():
        own = [action for action, _ in bindings.values() if clip_name(action) == name]
        first = min(action_range(action)[0] for action in own if not leader_of(action))  # A catch may set out earlier.
        takes.append(Take(ActionClip(name), first, max(action_range(action)[1] for action in own)))
    return sorted(takes, key=lambda take: str(take.clip).lower())


def found_takes(scene: Scene, options: Options) -> list[Take]:
    """Return the takes that some options ask for. There may be none."""
    if not options.clips:
        return [Take(None, *(options.frames or (scene.frame_start, scene.frame_end)))]
    takes = actions_in(scene) if options.clips == "actions" else clips_in(scene)
    return [take for take in takes if options.takes_clip(str(take.clip))]


def takes_of(scene: Scene, options: Options) -> list[Take]:
    names = [str(take.clip) for take in found_takes(scene, replace(options, only=()))] if options.only else []
    for pattern in options.only if names else ():
        if not any(map(replace(options, only=(pattern,)).takes_clip, names)):
            raise StretcherError(f'Scene "{scene.name}" has no clip "{pattern}". Choose from: {", ".join(names)}.')
    if takes := found_takes(scene, options):
        return takes
    if actions_in(scene):
        raise StretcherError(
            f'Scene "{scene.name}" has no clips on NLA tracks. To make a clip of each of its actions, choose Actions '
            '(clips="actions", or --actions).'
        )
    if clips_in(scene):
        raise StretcherError(
            f'Scene "{scene.name}" has no action that plays alone. To make a clip of each NLA track, choose Clips '
            "(clips=True, or --clips)."
        )
    raise StretcherError(f'Scene "{scene.name}" has no clips and no actions. Use a frame range instead.')


def check_not_tweaking(block: ID) -> None:
    if (data := animation_of(block)) and data.use_tweak_mode:
        raise StretcherError(f'"{block.name}" has an NLA strip open for tweaking. Press Tab in the NLA editor first.')


def place_strip(strip: NlaStrip, first: float, last: float) -> None:
    """Make a strip play those frames of its action, on the same frames of the scene."""
    last = max(last, first + 1.0)
    for _ in range(2):  # Each end limits the other.
        strip.action_frame_start, strip.action_frame_end = first, last
        strip.frame_start, strip.frame_end = first, last


def move_strip(strip: NlaStrip, first: float, last: float, rollback: Rollback) -> None:
    """Same as `place_strip`, with rollback."""
    timing = ("frame_start", "frame_end", "action_frame_start", "action_frame_end")
    rollback.keep(strip, *timing, *timing, "scale", "repeat")
    place_strip(strip, first, last)
