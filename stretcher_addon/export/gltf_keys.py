"""Giving the tethers in a glTF file, and all that carries them, keys that hold between frames.

Blender's exporter either samples whole frames or ignores constraints. So it writes the file, and the channels that
move a tether are then replaced with keys fitted to the live scene, in the file's own hierarchy.
"""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from bpy.types import Scene

from ..core import quaternions as quat
from ..core.arrays import Floats
from ..core.fitting import fit
from ..core.motion import Motion
from ..core.results import Options
from ..core.steps import Steps, part, span
from ..core.timing import grid
from ..core.transforms import place
from ..model.describe import moves
from ..model.shape import corners
from ..model.state import is_stretcher
from ..players import gltf
from ..players.gltf_edit import GltfEditor
from ..sampling.refine import trace, worlds_together
from ..sampling.sampler import Sampler, Times
from ..scene.clips import Take, playing
from ..scene.movables import Movable, lineage
from ..scene.playback import seconds_per_frame
from .subjects import Subject, subjects_of

_STILL = 1e-6


def rekey(
    scene: Scene, path: Path, owners: Sequence[Movable], takes: Sequence[Take], options: Options, *, y_up: bool
) -> Steps[None]:
    file = _File(path, scene, list(subjects_of(scene, owners).values()), y_up=y_up)
    editor = GltfEditor(path)
    for number, take in enumerate(takes):
        name = take.clip or next((animation["name"] for animation in editor.animations), scene.name)
        with playing(scene, take.clip), Sampler(scene, take, file.numbers) as sampler:
            keys = yield from part(_fit_take(sampler, file, file.clip(name), options), number, len(takes))
        for movable, motion in keys.items():
            sets_rest = number == 0 and not movable.bone
            _write(editor, editor.animation(name), file.numbers[movable], motion, scene, sets_rest, movable in owners)
    editor.save()


class _File:
    """The nodes of the file that carry or follow a tether, and the file's own axes."""

    def __init__(self, path: Path, scene: Scene, tethers: Sequence[Sequence[Subject]], *, y_up: bool) -> None:
        subjects = [item for tether in tethers for item in tether]
        self._player = gltf.players(path)[0 if y_up else 1]
        self._tree, self._rate = self._player.tree, seconds_per_frame(scene)
        found = {
            movable: self._player.find(movable.object.name, movable.bone)
            for s in subjects
            for movable in lineage(s.movable)
        }
        self._found = {movable: number for movable, number in found.items() if number is not None}
        count = len(self._tree.parents) // 2  # A bone may have a second number.
        self.numbers = {movable: number % count for movable, number in self._found.items()}
        self.tethers = [[item for item in tether if item.movable in self.numbers] for tether in tethers]
        movables: dict[int | None, Movable] = {number: movable for movable, number in self.numbers.items()}
        self.parents = {movable: movables.get(self._tree.parents[number]) for movable, number in self.numbers.items()}

    def clip(self, name: str) -> int | None:
        return next((index for index, clip in enumerate(self._tree.clips) if clip.name == name), None)

    def basis(self, movable: Movable) -> Floats:
        return self._player.basis(self._found[movable])

    def converted(self, movable: Movable, world: Floats) -> Floats:
        return self._player.space.T @ world @ self.basis(movable).T

    def foreign_parent(self, movable: Movable, clip: int | None, times: Floats) -> Floats:
        """Give the motion of a parent that is not one of ours."""
        above = self._tree.parents[self.numbers[movable]]
        world = np.eye(4) if above is None else self._tree.world(above, clip, times * self._rate)
        return np.broadcast_to(world, (len(times), 4, 4))


def _fit_take(sampler: Sampler, file: _File, clip: int | None, options: Options) -> Steps[dict[Movable, Motion]]:
    def sample(wanted: Times) -> Steps[dict[Movable, Motion]]:
        pairs = [
            (link, times) for movable, times in wanted.items() for link in (movable, file.parents[movable]) if link
        ]
        lookup = yield from worlds_together(sampler, pairs)
        motions = {}
        for movable, times in wanted.items():
            world, signs = lookup(movable, times)
            if parent := file.parents[movable]:
                above = file.converted(parent, lookup(parent, times)[0])
            else:
                above = file.foreign_parent(movable, clip, times)
            turned_signs = signs @ np.abs(file.basis(movable)[:3, :3]).T
            motions[movable] = Motion.between(times, above, file.converted(movable, world), turned_signs)
        return motions

    boxes = yield from span(_weighted_boxes(sampler, file), 0.0, 0.1)
    groups = sampler.groups(file.numbers)
    keys = {}
    for index, group in enumerate(groups):
        start = {movable: sampler.first_times(movable, subframes=options.between_frames) for movable in group}
        steps = part(
            trace(
                sample, start, {movable: boxes[movable][0] for movable in group}, _least(options, boxes, group), options
            ),
            index,
            len(groups),
        )
        for movable, motion in (yield from span(steps, 0.1, 1.0)).items():
            tolerance = _least(options, boxes, [movable])
            keys[movable] = motion if tolerance is None else motion.subset(fit(motion, boxes[movable][0], tolerance))
        yield 0.1 + 0.9 * (index + 1) / len(groups)
    return keys


def _least(options: Options, boxes: Mapping[Movable, tuple[Floats, int]], movables: Sequence[Movable]) -> float | None:
    return options.tolerance and options.tolerance / max(boxes[movable][1] for movable in movables)


def _weighted_boxes(sampler: Sampler, file: _File) -> Steps[dict[Movable, tuple[Floats, int]]]:
    """Give each node a box around all the points that it carries, and how many moving nodes share their error."""
    times = grid(sampler.take.first, sampler.take.last)
    times = times[:: math.ceil(len(times) / 250)]
    worlds = yield from sampler.worlds(dict.fromkeys(file.numbers, times))
    points: dict[Movable, list[Floats]] = {movable: [] for movable in file.numbers}
    shares = dict.fromkeys(file.numbers, 1)
    for tether in file.tethers:
        lines = [[movable for movable in lineage(item.movable) if movable in file.numbers] for item in tether]
        # The errors of both ends add up in the gap between them.
        moving = sum(is_stretcher(movable) or moves(movable) for movable in set().union(*lines))
        for subject, line in zip(tether, lines, strict=True):
            for movable in line:
                carried = subject.points
                if movable != subject.movable:
                    carried = place(np.linalg.pinv(worlds[movable][0]) @ worlds[subject.movable][0], carried).reshape(
                        -1, 3
                    )
                points[movable] += [carried.min(axis=0), carried.max(axis=0)]
                shares[movable] = max(shares[movable], moving)
    return {
        movable: (corners(np.min(ends, axis=0), np.max(ends, axis=0)) @ file.basis(movable)[:3, :3].T, shares[movable])
        for movable, ends in points.items()
    }


def _write(
    editor: GltfEditor, animation: Any, number: int, motion: Motion, scene: Scene, sets_rest: bool, is_owner: bool
) -> None:
    rotation = quat.continuous(motion.rotation)[:, [1, 2, 3, 0]]
    for channel, values in (("translation", motion.location), ("rotation", rotation), ("scale", motion.scale)):
        was_keyed = editor.drop(animation, number, channel)
        if sets_rest:
            editor.set_rest(number, channel, values[0])
        noise = _STILL * max(1.0, np.abs(values).max())
        rows = slice(None) if np.ptp(values, axis=0).max() > noise else [0, -1]
        at_rest = np.abs(values - editor.rest(number, channel)).max() <= noise
        # An owner's scale is always keyed, so that the clip exists and has its full length.
        if was_keyed or not at_rest or (is_owner and channel == "scale"):
            editor.key(animation, number, channel, motion.times[rows] * seconds_per_frame(scene), values[rows])
