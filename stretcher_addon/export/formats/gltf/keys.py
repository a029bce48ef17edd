"""Fitting keys, accurate between frames, to the tethers in a glTF file and to their ancestors.

Blender's exporter either samples whole frames or ignores constraints. So it writes the file, and the channels that
move a tether are then replaced with keys fitted to the live scene, in the file's own hierarchy.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any, cast

import numpy as np
from bpy.types import Mesh

from ....blender.clips import Take
from ....blender.evaluation import seconds_per_frame
from ....blender.movables import Movable
from ....blender.playing import playing
from ....core import quaternions as quat
from ....core.arrays import Floats
from ....core.fitting import fit
from ....core.motion import Motion
from ....core.results import Options
from ....core.steps import Steps, as_part, scale_progress
from ....core.timing import grid
from ....core.transforms import transform_points
from ....graph.describe import moves
from ....kinds.lookup import posed_by
from ....model.shape import corners
from ....motion.playback_check import check_playback
from ....motion.refine import sample_adaptively
from ....motion.sampler import Sampler
from ...passes import ExportPass
from ...placements import Placement, instance_shift, movables_in, sample_placements
from ...playback.damage import file_errors
from ...shape_keys import SHAPE_SHARE
from ...subjects import Tether, subjects_in
from . import player as gltf
from .edit import GltfEditor
from .settings_extras import ID_KEY, KEY

_STILL = 1e-6


def finish_gltf(job: ExportPass, options: Options) -> Steps[None]:
    """Put the tethers' keys into the draft, and take our own custom properties out."""
    path = job.draft.path
    if not (job.tethers or job.by_clip or job.extra.get("export_extras")):
        return
    with file_errors(path):
        editor = GltfEditor(path)
    editor.drop_extras(_is_ours)
    if job.by_clip and not job.extra.get("export_optimize_animation_keep_anim_object"):
        _drop_idle_channels(editor, job)
    if job.tethers and job.extra.get("export_animations", True):
        with file_errors(path):
            file = _File(job, editor)
        for number, take in enumerate(job.takes):
            name = take.clip or next((animation["name"] for animation in editor.animations), job.scene.name)
            share = 1.0 - SHAPE_SHARE * bool(job.shape_curves.get(take))
            movables = movables_in(file.nodes.values())
            with playing(job.scene, take.clip), Sampler(job.scene, take, movables) as sampler:
                yield from scale_progress(check_playback(sampler, movables, options), *[number / len(job.takes)] * 2)
                fitting = _fit_take(sampler, file, file.clip(name), job.tethers, options, share)
                keys = yield from as_part(fitting, number, len(job.takes))
            _write_take(editor, editor.animation(name), job, take, keys)
    editor.save()


def _is_ours(name: str, value: object) -> bool:
    """A scene that was imported from an earlier export has that file's extras as custom properties."""
    imported = name == ID_KEY or (name == KEY and isinstance(value, dict) and "version" in value)
    return imported or name == "stretcher" or name.startswith("stretcher_")


def _drop_idle_channels(editor: GltfEditor, job: ExportPass) -> None:
    """Leave out of each clip the objects that it does not animate, so that an engine can play others on them."""
    families: dict[Placement, set[int]] = {}
    for node, placement in job.nodes.items():
        families.setdefault(Placement(Movable(placement.movable.object), placement.through), set()).add(node)
    fixed = {node for node, item in job.nodes.items() if not item.movable.bone and not moves(item.movable)}
    for take, played in job.played.items():
        animation = editor.animation(str(take.clip))
        keyed = {channel["target"].get("node") for channel in animation["channels"]}
        keyed_by_clip = {node for item, nodes in families.items() if item.movable in played for node in nodes}
        editor.drop_still(animation, (keyed - job.nodes.keys() - {None}) | (fixed - keyed_by_clip), at_rest=False)
        for placement, nodes in families.items():
            if placement.movable not in played and not nodes.isdisjoint(keyed - fixed):
                editor.drop_still(animation, nodes, at_rest=True)


class _File:
    """The nodes of the file that carry or follow a tether, and the file's own axes."""

    def __init__(self, job: ExportPass, editor: GltfEditor) -> None:
        self._player = gltf.players(job.draft.path)[0 if job.extra.get("export_yup", True) else 1]
        self._tree, self._rate, self._from_zero = self._player.tree, seconds_per_frame(job.scene), job.from_zero
        wanted = {link for placement in subjects_in(job.tethers) for link in placement.parent_chain()}
        self.nodes = {node: item for node, item in job.nodes.items() if item in wanted and not editor.is_skinned(node)}
        self.posed = {movable for tether in job.tethers for movable in posed_by(tether.owner)}
        self.lines = {node: self._tree.parent_chain(node)[::-1] for node in self.nodes}
        """Each node with its ancestors, nearest first."""

    def clip(self, name: str) -> int | None:
        return next((index for index, clip in enumerate(self._tree.clips) if clip.name == name), None)

    def basis(self, node: int) -> Floats:
        as_bone = len(self._tree.parents) // 2 if self.nodes[node].movable.bone else 0  # A bone has a second number.
        return self._player.basis(node + as_bone)

    def converted(self, node: int, world: Floats) -> Floats:
        """The exporter folds a collection's offset into the node that instances it."""
        return self._player.space.T @ world @ instance_shift(self.nodes[node].movable) @ self.basis(node).T

    def carrier(self, node: int) -> int | None:
        """Return the nearest ancestor that is one of ours."""
        return next((above for above in self.lines[node][1:] if above in self.nodes), None)

    def parent_world(self, node: int, carried: Floats, clip: int | None, take: Take, times: Floats) -> Floats:
        """Go from the carrier's motion down through the nodes between, which keep the exporter's keys."""
        line, carrier = self.lines[node], self.carrier(node)
        seconds = (times - take.first * self._from_zero) * self._rate
        for between in reversed(line[1 : None if carrier is None else line.index(carrier)]):
            carried = self._tree.pose(between, clip, seconds, carried)
        return np.broadcast_to(carried, (len(times), 4, 4))


def _fit_take(
    sampler: Sampler, file: _File, clip: int | None, tethers: Sequence[Tether], options: Options, share: float
) -> Steps[dict[int, Motion]]:
    def sample(wanted: Mapping[int, Floats]) -> Steps[dict[int, Motion]]:
        pairs = [(link, times) for node, times in wanted.items() for link in (node, file.carrier(node))]
        lookup = yield from sample_placements(sampler, [(file.nodes[n], times) for n, times in pairs if n is not None])
        motions = {}
        for node, times in wanted.items():
            world, signs = lookup(file.nodes[node], times)
            carrier = file.carrier(node)
            carried = np.eye(4) if carrier is None else file.converted(carrier, lookup(file.nodes[carrier], times)[0])
            above = file.parent_world(node, carried, clip, sampler.take, times)
            turned_signs = signs @ np.abs(file.basis(node)[:3, :3]).T
            motions[node] = Motion.between(times, above, file.converted(node, world), turned_signs)
        return motions

    def tolerance_of(nodes: Collection[int]) -> float | None:
        return options.tolerance and share * options.tolerance / max(shares[node] for node in nodes)

    boxes, shares = yield from scale_progress(_weighted_boxes(sampler, file, tethers), 0.0, 0.1)
    nodes_of: dict[Movable, list[int]] = {}
    for node in boxes:
        nodes_of.setdefault(file.nodes[node].movable, []).append(node)
    groups = [[node for movable in group for node in nodes_of[movable]] for group in sampler.groups(nodes_of)]
    keys = {}
    for index, group in enumerate(groups):
        start = {
            node: sampler.first_times(file.nodes[node].movable, subframes=options.between_frames) for node in group
        }
        steps = as_part(sample_adaptively(sample, start, boxes, tolerance_of(group), options), index, len(groups))
        for node, motion in (yield from scale_progress(steps, 0.1, 1.0)).items():
            if tolerance := tolerance_of([node]):
                rows = fit(motion, boxes[node], tolerance)
                if file.nodes[node].movable not in file.posed:  # It may carry more than tethers, so it loses no frame.
                    rows = np.union1d(rows, np.flatnonzero(motion.times % 1.0 == 0.0))
                motion = motion.subset(rows)
            keys[node] = motion
        yield 0.1 + 0.9 * (index + 1) / len(groups)
    return keys


def _weighted_boxes(
    sampler: Sampler, file: _File, tethers: Sequence[Tether]
) -> Steps[tuple[dict[int, Floats], dict[int, int]]]:
    """Return a box around the points that each node carries, and how many moving nodes share their error."""
    times = grid(sampler.take.first, sampler.take.last)
    times = times[:: math.ceil(len(times) / 250)]
    lookup = yield from sample_placements(sampler, [(placement, times) for placement in file.nodes.values()])
    worlds = {node: file.converted(node, lookup(placement, times)[0]) for node, placement in file.nodes.items()}
    inverse = cache(lambda node: np.linalg.pinv(worlds[node]))
    is_moving = cache(lambda node: file.nodes[node].movable in file.posed or moves(file.nodes[node].movable))
    nodes_of: dict[Placement, list[int]] = {}
    for node, placement in file.nodes.items():
        nodes_of.setdefault(placement, []).append(node)
    points: dict[int, list[Floats]] = {}
    shares: dict[int, int] = {}
    for tether in tethers:
        lines = [
            (subject, [link for link in file.lines[node] if link in file.nodes])
            for subject in tether.subjects
            for node in nodes_of.get(subject.placement, ())
        ]
        ends: dict[object, set[int]] = {}
        for subject, line in lines:
            if subject.role != "follower":  # The errors of both ends add up in the gap between them.
                ends.setdefault(subject.placement.through, set()).update(line)
        for subject, line in lines:
            moving = sum(map(is_moving, line if subject.role == "follower" else ends[subject.placement.through]))
            own = subject.points @ file.basis(line[0])[:3, :3].T
            for link in line:
                carried = (
                    own if link == line[0] else transform_points(inverse(link) @ worlds[line[0]], own).reshape(-1, 3)
                )
                points.setdefault(link, []).extend([carried.min(axis=0), carried.max(axis=0)])
                shares[link] = max(shares.get(link, 1), moving)
    for node in file.nodes.keys() - points.keys():  # Its subject is not in the file, or not below it there.
        points[node], shares[node] = [np.zeros(3)], 1
    return {node: corners(np.min(found, axis=0), np.max(found, axis=0)) for node, found in points.items()}, shares


def _write_take(editor: GltfEditor, animation: Any, job: ExportPass, take: Take, keys: Mapping[int, Motion]) -> None:
    def seconds(frames: Floats) -> Floats:
        return (frames - take.first * job.from_zero) * seconds_per_frame(job.scene)

    owners = {movable for tether in job.tethers for movable in posed_by(tether.owner)}
    for node, motion in keys.items():
        movable = job.nodes[node].movable
        rotation = quat.continuous(motion.rotation)[:, [1, 2, 3, 0]]
        for channel, values in (("translation", motion.location), ("rotation", rotation), ("scale", motion.scale)):
            was_keyed = editor.drop(animation, node, channel)
            if take == job.takes[0] and not movable.bone:
                editor.set_rest(node, channel, values[0])
            noise = _STILL * max(1.0, np.abs(values).max())
            rows = slice(None) if np.ptp(values, axis=0).max() > noise else [0, -1]
            at_rest = np.abs(values - editor.rest(node, channel)).max() <= noise
            # An owner's scale is always keyed, so that the clip exists and has its full length.
            if was_keyed or not at_rest or (movable in owners and channel == "scale"):
                editor.key(animation, node, channel, seconds(motion.times[rows]), values[rows])
    traced = job.shape_curves.get(take, {}) if job.extra.get("export_morph_animation", True) else {}
    for node, placement in job.nodes.items() if traced else ():
        names = editor.morph_names(node)
        key = cast(Mesh, placement.movable.object.data).shape_keys if names else None
        if key is not None and key in traced:
            frames, curves = traced[key]
            editor.drop(animation, node, "weights")
            editor.key(animation, node, "weights", seconds(frames), np.stack([curves[name] for name in names], axis=1))
