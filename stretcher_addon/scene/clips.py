"""Clips: the NLA tracks that share a name, played alone."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bpy.types import AnimData, NlaTrack, Object, Scene

from ..core.errors import StretcherError
from ..core.results import Options
from .actions import switch
from .animation import all_curves
from .compat import has_custom
from .movables import movables_of, scene_objects
from .rollback import Rollback

BAKED_TRACK = "stretcher_track"
"""The custom property that marks the action of a track that a bake made."""
_REST = {
    "location": (0.0, 0.0, 0.0),
    "rotation_euler": (0.0, 0.0, 0.0),
    "rotation_quaternion": (1.0, 0.0, 0.0, 0.0),
    "rotation_axis_angle": (0.0, 0.0, 1.0, 0.0),
    "scale": (1.0, 1.0, 1.0),
}


@dataclass(frozen=True)
class Take:
    """A range to play: a clip, or with no name the scene as it stands."""

    clip: str | None
    first: int
    last: int


def is_baked_track(track: NlaTrack) -> bool:
    return any(strip.action and has_custom(strip.action, BAKED_TRACK) for strip in track.strips)


def _animated(scene: Scene) -> list[tuple[Object, AnimData]]:
    return [(obj, obj.animation_data) for obj in scene_objects(scene) if obj.animation_data]


def clips_in(scene: Scene) -> list[Take]:
    extents: dict[str, list[float]] = {}
    for _, data in _animated(scene):
        for track in data.nla_tracks:
            if track.strips and not is_baked_track(track) and not track.name.startswith("[Action Stash]"):
                extents.setdefault(track.name, []).extend([track.strips[0].frame_start, track.strips[-1].frame_end])
    return [Take(name, math.floor(min(ends) + 1e-4), math.ceil(max(ends) - 1e-4)) for name, ends in extents.items()]


def takes_of(scene: Scene, options: Options) -> list[Take]:
    if not options.clips:
        return [Take(None, *(options.frames or (scene.frame_start, scene.frame_end)))]
    if clips := clips_in(scene):
        return clips
    raise StretcherError(
        f'Scene "{scene.name}" has no clips. Push its actions down into NLA tracks, or leave Clips off.'
    )


def check_not_tweaking(obj: Object) -> None:
    if obj.animation_data and obj.animation_data.use_tweak_mode:
        raise StretcherError(f'"{obj.name}" has an NLA strip open for tweaking. Press Tab in the NLA editor first.')


@contextmanager
def playing(scene: Scene, clip: str | None) -> Iterator[None]:
    """Play one clip alone. What it does not animate is at rest: objects as on the first frame, bones unposed."""
    with Rollback() as rollback:
        if clip is not None:
            animated = _animated(scene)
            rollback.keep_animated(obj for obj, _ in animated)
            rollback.keep(scene, "frame_subframe", "frame_current")
            scene.frame_set(scene.frame_start)
            for obj, data in animated:
                _solo(obj, data, clip, rollback)
        yield


def _solo(obj: Object, data: AnimData, clip: str, rollback: Rollback) -> None:
    check_not_tweaking(obj)
    paths = {curve.data_path for curve in all_curves(obj)}
    for bone in movables_of(obj)[1:]:
        for name, value in _REST.items():
            if bone.path(name) in paths:
                setattr(bone.struct, name, value)
    switch(data, None, "", rollback)
    rollback.set(data, "use_nla", True)
    for track in data.nla_tracks:
        rollback.set(track, "is_solo", False)
        rollback.set(track, "mute", track.name != clip)
