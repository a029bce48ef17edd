"""Fitting keys, accurate between frames, to the tethers in a glTF file and to their ancestors.

Blender's exporter either samples whole frames or ignores constraints. So it writes the file, and the channels that
move a tether are then replaced with keys fitted to the live scene, in the file's own hierarchy.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ....blender.movables import Movable
from ....blender.playing import playing
from ....core import quaternions as quat
from ....core.arrays import Floats, Indices
from ....core.fitting import fit, scale_keys
from ....core.motion import Motion
from ....core.results import Options
from ....core.steps import Steps, as_part, scale_progress
from ....core.timing import grid, windows, within
from ....core.transforms import affine, transform_points
from ....graph.describe import moves
from ....kinds.lookup import posed_by
from ....model.shape import corners
from ....motion.playback_check import check_playback
from ....motion.refine import sample_adaptively
from ....motion.sampler import Sampler
from ...placements import Placement, instance_shift, movables_in, sample_placements
from ...playback.tree import TreePlayer
from ...shape_keys import SHAPE_SHARE
from ...subjects import Tether, posed_by_all, subjects_in
from .edit import GltfEditor
from .job import FileClip, GltfJob

_POSED_SHARE = 0.75
Channels = dict[str, tuple[Floats, Floats]]
"""One node's frames and values, by the file's names for its channels and in the file's terms."""


def fit_clips(job: GltfJob, editor: GltfEditor, options: Options) -> Steps[list[dict[int, Channels]]]:
    player, found = job.player(), []
    for number, clip in enumerate(job.clips):
        file, share = _File(job, clip, player, editor), 1.0 - SHAPE_SHARE * bool(clip.shape_curves)
        own, movables = (
            replace(options, tolerance=options.tolerance and share * options.tolerance),
            movables_in(file.nodes.values()),
        )
        with playing(job.scene, clip.take.clip), Sampler(job.scene, clip.take, movables) as sampler:
            yield from scale_progress(check_playback(sampler, movables, options), *[number / len(job.clips)] * 2)
            found.append((yield from as_part(_fit_take(sampler, file, clip.tethers, own), number, len(job.clips))))
    return found


class _File:
    """The nodes of the file that carry or follow one clip's tethers, and the file's own axes."""

    def __init__(self, job: GltfJob, clip: FileClip, player: TreePlayer, editor: GltfEditor) -> None:
        self._job, self._clip, self._player, self._tree = job, clip, player, player.tree
        names = [item.name for item in self._tree.clips]
        self._number = names.index(name) if (name := job.name_of(clip, names)) in names else None
        self._to_file = player.space.T @ affine(np.eye(3), -np.array(job.centre))
        wanted = {link for placement in subjects_in(clip.tethers) for link in placement.parent_chain()}
        self.nodes = {node: item for node, item in job.nodes.items() if item in wanted and not editor.is_skinned(node)}
        self.posed = posed_by_all(clip.tethers)
        self.lines = {node: self._tree.parent_chain(node)[::-1] for node in self.nodes}
        """Each node with its ancestors, nearest first."""

    def basis(self, node: int) -> Floats:
        as_bone = len(self._tree.parents) // 2 if self.nodes[node].movable.bone else 0  # A bone has a second number.
        return self._player.basis(node + as_bone)

    def converted(self, node: int, world: Floats) -> Floats:
        """The exporter folds a collection's offset into the node that instances it."""
        return self._to_file @ world @ instance_shift(self.nodes[node].movable) @ self.basis(node).T

    def carrier(self, node: int) -> int | None:
        """Return the nearest ancestor that is one of ours."""
        return next((above for above in self.lines[node][1:] if above in self.nodes), None)

    def parent_world(self, node: int, carried: Floats, times: Floats) -> Floats:
        """Go from the carrier's motion down through the nodes between, which keep the exporter's keys."""
        line, carrier = self.lines[node], self.carrier(node)
        for between in reversed(line[1 : None if carrier is None else line.index(carrier)]):
            carried = self._tree.pose(between, self._number, self._job.seconds(self._clip, times), carried)
        return np.broadcast_to(carried, (len(times), 4, 4))

    def motions(self, sampler: Sampler, wanted: Mapping[int, Floats]) -> Steps[dict[int, Motion]]:
        pairs = [(link, times) for node, times in wanted.items() for link in (node, self.carrier(node))]
        lookup = yield from sample_placements(sampler, [(self.nodes[n], times) for n, times in pairs if n is not None])
        motions = {}
        for node, times in wanted.items():
            world, signs = lookup(self.nodes[node], times)
            carrier = self.carrier(node)
            carried = np.eye(4) if carrier is None else self.converted(carrier, lookup(self.nodes[carrier], times)[0])
            turned_signs = signs @ np.abs(self.basis(node)[:3, :3]).T
            motions[node] = Motion.between(
                times, self.parent_world(node, carried, times), self.converted(node, world), turned_signs
            )
        return motions


def _weighted_boxes(
    sampler: Sampler, file: _File, tethers: Sequence[Tether]
) -> Steps[tuple[dict[int, Floats], dict[int, float]]]:
    """Return a box around the points that each node carries, and its share of the tolerance."""
    times = grid(sampler.take.first, sampler.take.last)
    times = times[:: math.ceil(len(times) / 250)]
    lookup = yield from sample_placements(sampler, [(placement, times) for placement in file.nodes.values()])
    worlds = {node: file.converted(node, lookup(placement, times)[0]) for node, placement in file.nodes.items()}
    inverse = cache(lambda node: np.linalg.pinv(worlds[node]))
    nodes_of: dict[Placement, list[int]] = {}
    for node, placement in file.nodes.items():
        nodes_of.setdefault(placement, []).append(node)
    points: dict[int, list[Floats]] = {}
    shares = dict.fromkeys(file.nodes, 1.0)
    for tether in tethers:
        lines = [
            (subject, [link for link in file.lines[node] if link in file.nodes])
            for subject in tether.subjects
            for node in nodes_of.get(subject.placement, ())
        ]
        ends: dict[object, set[int]] = {}  # The errors of both ends add up in the gap between them.
        last = posed_by(tether.owner)[-1]
        for subject, line in lines:
            if subject.role == "target" or subject.placement.movable == last:
                ends.setdefault(subject.placement.through, set()).update(line)
        for together in (*(line for _, line in lines), *map(list, ends.values())):
            shares |= {node: min(share, shares[node]) for node, share in _shares(file, together).items()}
        for subject, line in lines:
            own = subject.points @ file.basis(line[0])[:3, :3].T
            for link in line:
                carried = (
                    own if link == line[0] else transform_points(inverse(link) @ worlds[line[0]], own).reshape(-1, 3)
                )
                points.setdefault(link, []).extend([carried.min(axis=0), carried.max(axis=0)])
    for node in file.nodes.keys() - points.keys():  # Its subject is not in the file, or not below it there.
        points[node] = [np.zeros(3)]
    return {node: corners(np.min(found, axis=0), np.max(found, axis=0)) for node, found in points.items()}, shares


def _fit_take(sampler: Sampler, file: _File, tethers: Sequence[Tether], options: Options) -> Steps[dict[int, Channels]]:
    boxes, shares = yield from scale_progress(_weighted_boxes(sampler, file, tethers), 0.0, 0.1)
    nodes_of: dict[Movable, list[int]] = {}
    for node in boxes:
        nodes_of.setdefault(file.nodes[node].movable, []).append(node)
    groups = [[node for movable in group for node in nodes_of[movable]] for group in sampler.groups(nodes_of)]
    work = [
        (group, window) for group in groups for window in windows(sampler.take.first, sampler.take.last, len(group))
    ]
    parts: dict[int, list[Channels]] = {node: [] for node in boxes}
    for index, (group, window) in enumerate(work):
        tolerances = {node: options.tolerance and options.tolerance * shares[node] for node in group}
        start = {
            node: within(sampler.first_times(file.nodes[node].movable, subframes=options.between_frames), *window)
            for node in group
        }
        steps = as_part(
            sample_adaptively(partial(file.motions, sampler), start, boxes, tolerances, options), index, len(work)
        )
        for node, motion in (yield from scale_progress(steps, 0.1, 1.0)).items():
            parts[node].append(
                _fit_node(motion, boxes[node], tolerances[node], is_posed=file.nodes[node].movable in file.posed)
            )
    return {node: {name: _joined([part[name] for part in own]) for name in own[0]} for node, own in parts.items()}


def _fit_node(motion: Motion, box: Floats, tolerance: float | None, *, is_posed: bool) -> Channels:
    """A node that is not posed may carry more than tethers, so it loses no frame."""
    scaled: slice | Indices = slice(None)
    if tolerance:
        rows = fit(motion, box, tolerance)
        motion = motion.subset(rows if is_posed else np.union1d(rows, np.flatnonzero(motion.times % 1.0 == 0.0)))
        scaled = scale_keys(motion, box, tolerance) if is_posed else scaled
    return {
        "translation": (motion.times, motion.location),
        "rotation": (motion.times, motion.rotation),
        "scale": (motion.times[scaled], motion.scale[scaled]),
    }


def _joined(parts: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    times, rows = np.unique(np.concatenate([times for times, _ in parts]), return_index=True)
    values = np.concatenate([values for _, values in parts])[rows]
    return times, quat.continuous(values)[:, [1, 2, 3, 0]] if values.shape[1] == 4 else values


def _shares(file: _File, line: Sequence[int]) -> dict[int, float]:
    """Share the tolerance among nodes whose errors add up. Posed ones get the most, since they need the most keys."""
    posed = [node for node in line if file.nodes[node].movable in file.posed]
    others = [node for node in line if node not in posed and moves(file.nodes[node].movable)]
    of_posed = _POSED_SHARE if posed and others else float(bool(posed))
    return {node: of_posed / len(posed) for node in posed} | {node: (1.0 - of_posed) / len(others) for node in others}
