"""Playing one clip alone."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import cast

import bpy
from bpy.types import ID, Action, AnimData, FCurve, Key, Object, Scene

from .actions import ensure_animation, switch
from .animation import action_users, all_curves, keyed_paths, playing_tracks, split_path, strips_of
from .clips import (
    ActionClip,
    Bindings,
    action_bindings,
    animated_among,
    baked_binding,
    check_not_tweaking,
    clip_of,
    exported_blocks,
    move_strip,
    own_tracks,
    plays_along,
    stashed_action,
)
from .companions import REST_TRACK, SETTINGS_PATHS, is_tether_path
from .compat import ActionUser, curves_of, slot_name
from .movables import Movable, movables_of
from .rollback import Rollback
from .stamps import clip_name, is_baked_track
from .unkeyed import set_channel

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


def _other_blocks(scene: Scene) -> list[ID]:
    """Return the other datablocks that have NLA tracks. They follow clips, but make none."""
    blocks = [scene, *(block for name in _OTHER_BLOCKS for block in getattr(bpy.data, name))]
    trees = [tree for block in blocks if (tree := getattr(block, "node_tree", None))]
    return [block for block, data in animated_among([*blocks, *trees]) if data.nla_tracks]


@contextmanager
def playing(scene: Scene, clip: str | None) -> Iterator[None]:
    """Play one clip alone.

    What it does not animate is at rest: bones unposed, shape keys at 0, a tether's settings and catches as at their
    first keys, and all else as on the first frame.
    """
    with Rollback() as rollback:
        if clip is not None:
            bindings = action_bindings(scene).get(clip, {}) if isinstance(clip, ActionClip) else None
            blocks = [*exported_blocks(scene), *_other_blocks(scene)]
            for block, _ in animated_among(blocks):
                check_not_tweaking(block)
            for block, (action, slot) in (bindings or {}).items():
                _keep_keyed(cast(Object, block), action, slot, rollback)
            animated = animated_among(blocks)
            rollback.keep_animated(block for block, _ in animated)
            rollback.keep(scene, "frame_subframe", "frame_current")
            scene.frame_set(scene.frame_start)
            is_playing = any(clip_of(track) == clip for _, data in animated for track in playing_tracks(data))
            for block, data in animated:
                _put_at_rest(block)
                if bindings is None:
                    _solo_tracks(data, clip, rollback, keep_action=is_playing and plays_along(block, data))
                else:
                    _solo_action(data, _binding_of(block, data, clip, bindings), rollback)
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
    paths = keyed_paths(block)
    for bone in movables_of(block)[1:] if isinstance(block, Object) else ():
        for name, value in _REST.items():
            if bone.path(name) in paths:
                setattr(bone.struct, name, value)
    for shape in block.key_blocks if isinstance(block, Key) else ():
        if shape.path_from_id("value") in paths:
            shape.value = 0.0
    if any(_is_ours(block, path) for path in paths):
        rewind_tether_keys(block, all_curves(block))


def _is_ours(block: ID, path: str) -> bool:
    return is_tether_path(block, path) or split_path(path)[1].startswith(SETTINGS_PATHS)


def rewind_tether_keys(block: ID, curves: Iterable[FCurve], keep: str = "") -> None:
    """Set each setting and catch that these curves key to the value of its first key, except at the path `keep`."""
    for curve in curves:
        path, keys = curve.data_path, curve.keyframe_points
        if _is_ours(block, path) and keys and path != keep and not (curve.driver or curve.mute):
            set_channel(block, path, curve.array_index, keys[0].co.y)


def _solo_tracks(data: AnimData, clip: str, rollback: Rollback, *, keep_action: bool) -> None:
    if not keep_action:
        switch(data, None, "", rollback)
    rollback.set(data, "use_nla", True)
    own = own_tracks(data)
    for track in data.nla_tracks:
        unmuted = track.name == REST_TRACK or (clip_of(track) == clip and (track in own or is_baked_track(track)))
        rollback.set(track, "is_solo", False)
        rollback.set(track, "mute", not unmuted)
        if unmuted and (action := stashed_action(track)):  # The action may have grown since it was stashed.
            move_strip(track.strips[0], action.frame_range[0], action.frame_range[1], rollback)


def _binding_of(block: ID, data: AnimData, clip: str, bindings: Bindings) -> tuple[Action, str] | None:
    """Return the action and slot that a datablock plays in the clip of an action."""
    users = [(user.action, slot_name(user)) for user in action_users(data) if user.action]
    if bindings.get(block) in users:
        return bindings[block]
    if isinstance(block, Object):
        return baked_binding(data, clip) or bindings.get(block)
    return next((user for user in users if user[0].name == clip), None)


def _solo_action(data: AnimData, binding: tuple[Action, str] | None, rollback: Rollback) -> None:
    action, slot = binding or (None, "")
    switch(data, action, slot, rollback)
    for name, value in (("use_nla", False), ("action_influence", 1.0), ("action_blend_type", "REPLACE")):
        rollback.set(data, name, value)
    rollback.set(data, "action_extrapolation", "HOLD")


def plays_alone(movables: Collection[Movable], *, by_action: bool) -> str | None:
    """Name the clip that some movables play just as `playing` would play it, if there is one."""
    actions, tracks = set(), set()
    for obj, data in animated_among(list({movable.object: None for movable in movables})):
        unmuted = playing_tracks(data)
        tracks |= {clip_of(track) for track in unmuted} - {REST_TRACK}
        actions |= {clip_name(data.action)} if data.action and curves_of(data) and not plays_along(obj, data) else set()
        users: list[ActionUser] = [data, *strips_of(data, unmuted)]
        idle = keyed_paths(obj).keys() - {curve.data_path for user in users for curve in curves_of(user)}
        for bone in (movable for movable in movables if movable.bone and movable.object == obj):
            if any(bone.path(name) in idle and getattr(bone.struct, name)[:] != rest for name, rest in _REST.items()):
                return None
    clips, others = (actions, tracks) if by_action else (tracks, actions)
    return clips.pop() if len(clips) == 1 and not others else None
