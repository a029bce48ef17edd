"""Putting tethers right in a glTF file that Blender's exporter has written."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, cast

import numpy as np
from bpy.types import Mesh

from ....blender.evaluation import millimetre
from ....core.arrays import Floats
from ....core.results import Options
from ....core.steps import Steps
from ....kinds.lookup import kind_of, posed_by
from ...engines.engine import Engine
from ...subjects import posed_by_all
from .bounds import widen_bounds
from .edit import TRANSFORM, GltfEditor
from .end_joints import add_end_joints
from .extras import add_extras
from .job import FileClip, GltfJob
from .keys import Channels, fit_clips
from .name_hints import move_name_hints
from .settings_extras import ID_KEY, KEY

_STILL = 1e-6


def mend(job: GltfJob, options: Options, engine: Engine | None) -> Steps[None]:
    """Give the tethers their keys and extras, and take our own custom properties out."""
    editor = job.editor()
    editor.drop_extras(_is_ours)
    fitted = yield from fit_clips(job, editor, options)
    resting = _resting(job, fitted)
    _set_poses(editor, job, fitted[0], resting)
    for clip, keys in zip(job.clips, fitted, strict=True) if job.keys else ():
        animation = editor.animation(job.name_of(clip, [item["name"] for item in editor.animations]))
        _write_keys(editor, animation, job, clip, {node: own for node, own in keys.items() if node not in resting})
        _write_shape_keys(editor, animation, job, clip)
        if clip.take.clip is not None and not animation["channels"]:  # The clip must exist, at its full length.
            for node, channels in list(keys.items())[:1]:
                frames, values = channels["scale"]
                editor.key(animation, node, "scale", job.seconds(clip, frames[[0, -1]]), values[[0, -1]])
    editor.save()
    add_extras(job, options.tolerance)
    if engine and job.tethers:
        add_end_joints(job, options.tolerance or millimetre(job.scene))
    elif job.tethers:
        widen_bounds(job)
    if engine is Engine.GODOT:
        move_name_hints(job)


def _resting(job: GltfJob, fitted: Sequence[Mapping[int, Channels]]) -> dict[int, Channels]:
    """Return the joints of the ropes that never move. They get a pose, and no keys."""
    ropes = [tether.owner for tether in job.tethers if not kind_of(tether.owner).poses_owner]
    found: dict[int, Channels] = {}
    for joints in (set(posed_by(rope)) for rope in ropes):
        nodes = [node for node, placement in job.nodes.items() if placement.movable in joints]
        own = {node: clips for node in nodes if (clips := [keys[node] for keys in fitted if node in keys])}
        channels = (np.concatenate([keys[name][1] for keys in clips]) for clips in own.values() for name in clips[0])
        if not (job.keys and any(np.ptp(values, axis=0).max() > 10.0 * _noise(values) for values in channels)):
            found |= {node: clips[0] for node, clips in own.items()}
    return found


def _set_poses(
    editor: GltfEditor, job: GltfJob, first: Mapping[int, Channels], resting: Mapping[int, Channels]
) -> None:
    objects = {node: channels for node, channels in first.items() if job.sets_rest and not job.nodes[node].movable.bone}
    for node, channels in {**objects, **resting}.items():
        for name, (_, values) in channels.items():
            editor.set_rest(node, name, values[0])
            for animation in editor.animations if node in resting else ():
                editor.drop(animation, node, name)


def _noise(values: Floats) -> float:
    return _STILL * max(1.0, float(np.abs(values).max()))


def _write_keys(editor: GltfEditor, animation: Any, job: GltfJob, clip: FileClip, keys: Mapping[int, Channels]) -> None:
    owners = posed_by_all(clip.tethers)
    for node, channels in keys.items():
        for name, (frames, values) in channels.items():
            was_keyed = editor.drop(animation, node, name)
            rows = slice(None) if np.ptp(values, axis=0).max() > _noise(values) else [0, -1]
            at_rest = np.abs(values - editor.rest(node, name)).max() <= _noise(values)
            # In an export of our own an owner's scale is always keyed, so that the clip has its full length. So is
            # all of a bone in a clip, or it would keep its pose from the clip before.
            movable = job.nodes[node].movable
            is_needed = job.sets_rest and movable in owners and (name == "scale" or bool(movable.bone and clip.name))
            if was_keyed or not at_rest or is_needed:
                editor.key(animation, node, name, job.seconds(clip, frames[rows]), values[rows])


def _write_shape_keys(editor: GltfEditor, animation: Any, job: GltfJob, clip: FileClip) -> None:
    for node, placement in job.nodes.items() if clip.shape_curves else ():
        names = editor.morph_names(node)
        key = cast(Mesh, placement.movable.object.data).shape_keys if names else None
        if key is not None and key in clip.shape_curves:
            frames, curves = clip.shape_curves[key]
            editor.drop(animation, node, "weights")
            editor.key(
                animation,
                node,
                "weights",
                job.seconds(clip, frames),
                np.stack([curves[name] for name in names], axis=1),
            )


def _is_ours(name: str, value: object) -> bool:
    """A scene that was imported from an earlier export has that file's extras as custom properties."""
    imported = name == ID_KEY or (name == KEY and isinstance(value, dict) and "version" in value)
    return imported or name == "stretcher" or name.startswith("stretcher_")


def drop_live_keys(path: Path) -> set[str]:
    """Take the keys off the tethers that a runtime poses from its extras alone. Return their nodes' names."""
    editor, names = GltfEditor(path), set()
    for number, node in enumerate(editor.nodes):
        tether = node.get("extras", {}).get(KEY)
        if tether and not (tether.get("keyed") or tether.get("mute")) and tether.keys() & {"joints", "base_rotation"}:
            names.add(node["name"])
            added = [tether[name] for name in ("root_joint", "tip_joint") if name in tether]
            unkeyed = [(joint, name) for joint in (*tether.get("joints", ()), *added) for name in TRANSFORM]
            unkeyed += [] if "joints" in tether else [(number, "rotation"), (number, "scale")]
            for animation, (joint, name) in product(editor.animations, unkeyed):
                editor.drop(animation, joint, name)
    editor.save()
    return names
