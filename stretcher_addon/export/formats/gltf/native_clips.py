"""Working out what the animations that Blender's own exporter wrote are of."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import bpy
from bpy.types import Action, Object

from ....blender.clips import Take, action_bindings, action_range, actions_in, animated_among, clips_in, exported_blocks
from ....blender.companions import is_companion
from ....blender.movables import Movable
from ....blender.stamps import clip_name, holds_bake
from ....motion.sampler import Sampler
from ...placements import movables_in
from ...playback.player import Clip
from ...subjects import Tether, subjects_in
from .data import channel_target
from .job import FileClip, GltfJob

NamedTakes = dict[str, tuple[Take, float]]
"""By animation, its take and the frame that is at its time 0."""


def drop_helper_animations(job: GltfJob, settings: Mapping[str, Any], edited: Collection[Movable]) -> NamedTakes:
    """Take out the animations of bakes and catches, whose motion goes into the clips. Return what the others show."""
    scene, editor, found = job.scene, job.editor(), NamedTakes()
    by_action, by_track = ({take.clip: take for take in takes} for takes in (actions_in(scene), clips_in(scene)))
    mode, kept = settings["gltf_animation_mode"], {owner.object for owner in edited}
    if mode == "NLA_TRACKS" or settings.get("gltf_merge_animation", "NLA_TRACK") == "NLA_TRACK":
        named = by_action | {
            name: take
            for name, take in by_track.items()
            if mode == "NLA_TRACKS" or not str(name).startswith("NlaTrack")
        }
    else:
        named = by_track | by_action
    for animation, clip in list(zip(editor.animations, job.player().clips, strict=True)):
        action = bpy.data.actions.get(clip.name) if mode in ("ACTIONS", "BROADCAST", "NLA_TRACKS") else None
        take = None if mode in ("SCENE", "ACTIVE_ACTIONS") else named.get(clip_name(action) if action else clip.name)
        objects = _objects_in(animation, job)
        if objects.isdisjoint(kept) and _is_helper(clip.name, action, take):
            editor.animations.remove(animation)
        elif objects:
            found[clip.name] = _timed(take or Take(None, scene.frame_start, scene.frame_end), clip, job, settings)
    editor.save()
    return found


def _is_helper(name: str, action: Action | None, take: Take | None) -> bool:
    if action is None:
        return take is None and name.startswith("Stretcher ")
    return is_companion(action) or (take is None and holds_bake(action))


def _objects_in(animation: Mapping[str, Any], job: GltfJob) -> set[Object]:
    nodes = {channel_target(channel)[0] for channel in animation["channels"]}
    return {job.nodes[node].movable.object for node in nodes & job.nodes.keys()}


def _timed(take: Take, clip: Clip, job: GltfJob, settings: Mapping[str, Any]) -> tuple[Take, float]:
    """The exporter may have cropped a take, and slid it to zero. Its length is read from the file."""
    first = max(take.first, job.scene.frame_start) if settings["gltf_frame_range"] else take.first
    if take.clip is None and settings["gltf_animation_mode"] == "ACTIVE_ACTIONS" and not settings["gltf_frame_range"]:
        active = [data.action for _, data in animated_among(exported_blocks(job.scene)) if data.action]
        first = min((action_range(action)[0] for action in active), default=first)
    slides = settings["gltf_negative_frames"] == "SLIDE" if first < 0 else settings["gltf_anim_slide_to_zero"]
    zero = first if slides else 0
    start, end = (round(seconds / job.frame_seconds) + zero for seconds in (clip.start, clip.end))
    return replace(take, first=start, last=end), zero


def file_clips(
    job: GltfJob, settings: Mapping[str, Any], takes: NamedTakes, tethers: Sequence[Tether]
) -> list[FileClip]:
    """Give each animation the tethers that it moves. Those that none moves get one of the scene's range, or a pose."""
    scene, bindings, clips = job.scene, action_bindings(job.scene), []
    keyed = {animation["name"]: _objects_in(animation, job) for animation in job.editor().animations}
    sampler = Sampler(scene, Take(None, 0, 0), movables_in(subjects_in(tethers)))
    sources = {
        tether: {source.object for item in movables_in(subjects_in([tether])) for source in sampler.sources(item)}
        for tether in tethers
    }
    for name, (take, zero) in takes.items():
        players = keyed[name] | bindings.get(take.clip or "", {}).keys()
        is_all = take.clip is None and len(takes) == 1
        if moved := [tether for tether in tethers if is_all or not players.isdisjoint(sources[tether])]:
            clips.append(FileClip(take, name, zero, moved))
    if rest := [tether for tether in tethers if not any(tether in clip.tethers for clip in clips)]:
        frame = scene.frame_current if settings["gltf_current_frame"] else 0
        take = Take(None, max(scene.frame_start, 0), max(scene.frame_end, 0)) if job.keys else Take(None, frame, frame)
        clips.append(FileClip(take, scene.name, take.first * settings.get("gltf_anim_slide_to_zero", 0), rest))
    return clips
