"""Clips: the NLA tracks that share a name, or one action, played alone."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import cast

import bpy
from bpy.types import ID, Action, AnimData, Key, NlaStrip, NlaTrack, Object, Scene

from ..core.errors import StretcherError
from ..core.results import Options
from .actions import ensure_animation, source_of, switch
from .animation import action_users, all_curves, split_path
from .compat import ActionUser, animation_of, has_custom, object_slots, slot_name, slot_with
from .movables import movables_of, scene_objects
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
_OTHER_BLOCKS = (
    *("meshes", "curves", "lattices", "armatures", "cameras", "lights"),
    *("materials", "worlds", "textures", "node_groups"),
)
_REST = {
    "location": (0.0, 0.0, 0.0),
    "rotation_euler": (0.0, 0.0, 0.0),
    "rotation_quaternion": (1.0, 0.0, 0.0, 0.0),
    "rotation_axis_angle": (0.0, 0.0, 1.0, 0.0),
    "scale": (1.0, 1.0, 1.0),
}
Players = dict[ID, tuple[Action, str]]
"""The datablocks that play one clip, each with its action and slot."""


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
    """Give the action of a stash. Blender locks those tracks, and names them in the artist's language.

    Every translation but the Portuguese keeps the brackets.
    """
    names = (*_STASH_NAMES, bpy.app.translations.pgettext_data(_STASH_NAMES[0]) or _STASH_NAMES[0])
    is_stash = track.name.startswith(names) or (track.lock and _BRACKETED.fullmatch(track.name))
    return track.strips[0].action if is_stash and track.strips else None


def clip_of(track: NlaTrack) -> str:
    """Give the name of the clip that a track belongs to."""
    return clip_name(action) if (action := stashed_action(track)) else track.name


def _exported_blocks(scene: Scene) -> list[ID]:
    """Give the datablocks whose animation makes clips: the scene's objects, and their shape keys."""
    objects = scene_objects(scene)
    keys = [key for obj in objects if (key := getattr(obj.data, "shape_keys", None))]
    return list(dict.fromkeys([*objects, *keys]))


def _other_blocks(scene: Scene) -> list[ID]:
    """Give the other datablocks that have NLA tracks. They follow clips, but make none."""
    blocks = [scene, *(block for name in _OTHER_BLOCKS for block in getattr(bpy.data, name))]
    trees = [tree for block in blocks if (tree := getattr(block, "node_tree", None))]
    return [block for block, data in _animated([*blocks, *trees]) if data.nla_tracks]


def _animated(blocks: list[ID]) -> list[tuple[ID, AnimData]]:
    return [(block, data) for block in blocks if (data := animation_of(block))]


def action_range(action: Action) -> tuple[int, int]:
    """Give the frames that Blender's glTF exporter writes of an action. Baked keys do not count."""
    first, last = (None if action.use_frame_range else artists_span(action)) or action.frame_range[:]
    return int(first), int(last)


def clips_in(scene: Scene) -> list[Take]:
    """Give a take for each name of an NLA track, and for each stashed action."""
    extents: dict[str, list[float]] = {}
    for _, data in _animated(_exported_blocks(scene)):
        for track in _own_tracks(data):
            stashed, strips = stashed_action(track), [strip for strip in track.strips if not is_baked_user(strip)]
            ends = action_range(stashed) if stashed else (strips[0].frame_start, strips[-1].frame_end)
            extents.setdefault(clip_of(track), []).extend(ends)
    return [Take(name, math.floor(min(ends) + 1e-4), math.ceil(max(ends) - 1e-4)) for name, ends in extents.items()]


def _own_tracks(data: AnimData) -> list[NlaTrack]:
    """Give the artist's tracks that make clips. A stash gives way to a track of its action's name."""
    tracks = [track for track in data.nla_tracks if track.strips and not is_baked_track(track)]
    names = {track.name for track in tracks}
    return [track for track in tracks if not stashed_action(track) or clip_of(track) not in names]


def _artists_bones(action: Action, slot: str) -> set[str]:
    """Give the bones that a slot keys without its bakes, and "" if it keys the datablock itself."""
    kept = {stamp.bone for stamp in stamps_on(action) if stamp.span and slot_with(action, stamp.slot) == slot}
    return kept | {split_path(curve.data_path)[0] for curve in artists_curves(action, slot)}


def action_players(scene: Scene) -> dict[str, Players]:
    """Give, by name, each action that is active, alone on a track, or fits an armature, and what plays it."""
    found: dict[str, Players] = {}
    blocks = _exported_blocks(scene)
    for block, data in _animated(blocks):
        own = [[strip for strip in track.strips if not is_baked_user(strip)] for track in data.nla_tracks]
        heard = [[strip for strip in strips if strip.action and not strip.mute] for strips in own]
        users: list[ActionUser] = [data, *(strips[0] for strips in heard if len(strips) == 1)]
        for user in users:
            if user.action and not is_baked_user(user) and _artists_bones(user.action, slot_name(user)):
                found.setdefault(clip_name(user.action), {}).setdefault(block, (user.action, slot_name(user)))
    bones = {block: set(block.pose.bones.keys()) for block in blocks if isinstance(block, Object) and block.pose}
    for action in bpy.data.actions if bones else ():
        name = clip_name(action)
        if not has_custom(action, BAKED_TRACK) and not any(block in bones for block in found.get(name, ())):
            for armature, slot in _best_fits(action, bones).items():
                found.setdefault(name, {})[armature] = action, slot
    return found


def _best_fits(action: Action, bones: dict[Object, set[str]]) -> dict[Object, str]:
    """Give the armatures that have the most of the bones that an action keys, each with its slot."""
    fits = []
    for slot in object_slots(action):
        keyed = _artists_bones(action, slot)
        fits += [(len(keyed & names), armature, slot) for armature, names in bones.items()]
    most = max((count for count, *_ in fits), default=0)
    return {armature: slot for count, armature, slot in reversed(fits) if count and count == most}


def _is_whole_copy(action: Action) -> bool:
    source = source_of(action)
    return has_custom(action, BAKED_TRACK) and source is not None and not has_custom(source, BAKED_TRACK)


def baked_player(data: AnimData, clip: str) -> tuple[Action, str] | None:
    """Give the action and slot that a bake added to some animation data, to play with the action of that name."""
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
    """Give a take for each action that Blender's glTF exporter would write."""
    takes = []
    for name, players in action_players(scene).items():
        ends = [end for action, _ in players.values() for end in action_range(action)]
        takes.append(Take(ActionClip(name), min(ends), max(ends)))
    return sorted(takes, key=lambda take: str(take.clip).lower())


def found_takes(scene: Scene, options: Options) -> list[Take]:
    """Give the takes that some options ask for. There may be none."""
    if not options.clips:
        return [Take(None, *(options.frames or (scene.frame_start, scene.frame_end)))]
    return actions_in(scene) if options.clips == "actions" else clips_in(scene)


def takes_of(scene: Scene, options: Options) -> list[Take]:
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
    """Do as `place_strip`, in a way that can be taken back."""
    timing = ("frame_start", "frame_end", "action_frame_start", "action_frame_end")
    rollback.keep(strip, *timing, *timing, "scale", "repeat")
    place_strip(strip, first, last)


@contextmanager
def playing(scene: Scene, clip: str | None) -> Iterator[None]:
    """Play one clip alone.

    What it does not animate is at rest: bones unposed, shape keys at 0, and all else as on the first frame.
    """
    with Rollback() as rollback:
        if clip is not None:
            players = action_players(scene).get(clip, {}) if isinstance(clip, ActionClip) else None
            blocks = [*_exported_blocks(scene), *_other_blocks(scene)]
            for block, _ in _animated(blocks):
                check_not_tweaking(block)
            for block, (action, slot) in (players or {}).items():
                _keep_keyed(cast(Object, block), action, slot, rollback)
            animated = _animated(blocks)
            rollback.keep_animated(block for block, _ in animated)
            rollback.keep(scene, "frame_subframe", "frame_current")
            scene.frame_set(scene.frame_start)
            for block, data in animated:
                _put_at_rest(block)
                if players is None:
                    _solo_tracks(data, clip, rollback)
                else:
                    _solo_action(data, _player_of(block, data, clip, players), rollback)
        yield


def _keep_keyed(obj: Object, action: Action, slot: str, rollback: Rollback) -> None:
    """Keep the values that an action will overwrite, even one that is not assigned yet."""
    data = ensure_animation(obj, rollback)
    before = data.action, slot_name(data)
    if data.action != action:
        switch(data, action, slot, rollback)
        rollback.keep_animated([obj])
        switch(data, *before, rollback)


def _put_at_rest(block: ID) -> None:
    paths = {curve.data_path for curve in all_curves(block)}
    for bone in movables_of(block)[1:] if isinstance(block, Object) else ():
        for name, value in _REST.items():
            if bone.path(name) in paths:
                setattr(bone.struct, name, value)
    for shape in block.key_blocks if isinstance(block, Key) else ():
        if shape.path_from_id("value") in paths:
            shape.value = 0.0


def _solo_tracks(data: AnimData, clip: str, rollback: Rollback) -> None:
    switch(data, None, "", rollback)
    rollback.set(data, "use_nla", True)
    own = _own_tracks(data)
    for track in data.nla_tracks:
        heard = clip_of(track) == clip and (track in own or is_baked_track(track))
        rollback.set(track, "is_solo", False)
        rollback.set(track, "mute", not heard)
        if heard and (action := stashed_action(track)):  # The action may have grown since it was stashed.
            move_strip(track.strips[0], action.frame_range[0], action.frame_range[1], rollback)


def _player_of(block: ID, data: AnimData, clip: str, players: Players) -> tuple[Action, str] | None:
    """Give the action and slot that a datablock plays in the clip of an action."""
    users = [(user.action, slot_name(user)) for user in action_users(data) if user.action]
    if players.get(block) in users:
        return players[block]
    if isinstance(block, Object):
        return baked_player(data, clip) or players.get(block)
    return next((user for user in users if user[0].name == clip), None)


def _solo_action(data: AnimData, player: tuple[Action, str] | None, rollback: Rollback) -> None:
    action, slot = player or (None, "")
    switch(data, action, slot, rollback)
    for name, value in (("use_nla", False), ("action_influence", 1.0), ("action_blend_type", "REPLACE")):
        rollback.set(data, name, value)
    rollback.set(data, "action_extrapolation", "HOLD")
