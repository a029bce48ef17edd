"""Simulating any ropes over one range: in batches, and starting afresh wherever an end jumps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Floats
from ....core.inputs import Inputs
from ....core.steps import Steps, as_part
from ..gravity import Gravity
from .contacts import Collider
from .forcing import Shot
from .roll import swings_of
from .run import Run

_SAMPLE_RATE = 72.0
"""The least number of samples that are kept of each second. With one a frame, a whip is 125 mm off between them."""
_JUMP_LENGTH, _JUMP_RATIO = 0.5, 4.0
"""An end jumps if it moves by this share of the rope, and this many times as far as just before or after."""
_MOST_JOINTS = 4000
"""In one batch."""
_ROLL_ROWS = 100_000


class Case(NamedTuple):
    shot: Shot
    colliders: tuple[Collider, ...]


@dataclass
class Outcome:
    """One rope's motion. Frames count from its first."""

    points: Floats
    swings: Floats = field(default_factory=lambda: np.empty(0))
    jumps: list[int] = field(default_factory=list)
    stretch: tuple[float, float] = 0.0, 0.0
    """The most, as a share of the length that its ends call for, and its frame."""
    depth: tuple[float, float] = 0.0, 0.0
    """The most by which its surface is inside a collider, and the frame."""
    buried: dict[str, int] = field(default_factory=dict)
    """By collider, the first frame on which a held end is inside it."""


def samples_per_frame(frame_seconds: float) -> int:
    return math.ceil(_SAMPLE_RATE * frame_seconds - 1e-6)


def simulate_ropes(cases: Sequence[Case], frame_seconds: float, *, loop: bool = False) -> Steps[list[Outcome]]:
    per_frame, outcomes = samples_per_frame(frame_seconds), []
    groups: dict[tuple[int, int, int, tuple[Collider, ...]], list[int]] = {}
    for index, (shot, colliders) in enumerate(cases):
        frames, joints = len(shot.inputs), int(shot.inputs.number("segments")[0]) + 1
        outcomes.append(Outcome(np.empty(((frames - 1) * per_frame + 1, joints, 3)), jumps=_jumps(shot)))
        for first, stop in pairwise([0, *outcomes[-1].jumps, frames]):
            groups.setdefault((first, stop - 1, joints, colliders), []).append(index)
    batches = [
        (first, last, colliders, members[start : start + _MOST_JOINTS // joints])
        for (first, last, joints, colliders), members in sorted(groups.items(), key=lambda item: item[0][0])
        for start in range(0, len(members), _MOST_JOINTS // joints)
    ]
    for number, (first, last, colliders, members) in enumerate(batches):
        run = Run([cases[index].shot.part(first, last) for index in members], colliders, frame_seconds, first)
        is_whole = last - first + 1 == len(cases[members[0]].shot.inputs)
        samples = yield from as_part(run.samples(per_frame, loop=loop and is_whole), number, len(batches))
        for row, index in enumerate(members):
            outcome = outcomes[index]
            outcome.points[first * per_frame : last * per_frame + 1] = samples[:, row]
            outcome.points[last * per_frame : (last + 1) * per_frame] = samples[-1, row]  # It waits for the jump.
            outcome.stretch = max(outcome.stretch, (run.stretch.values[row], first + run.stretch.frames[row]))
            outcome.depth = max(outcome.depth, (run.depth.values[row], first + run.depth.frames[row]))
            for collider, depths in zip(colliders, run.end_depths, strict=True):
                for frame in np.flatnonzero(depths[:, row].max(axis=1) > 2.0 * cases[index].shot.radius)[:1].tolist():
                    outcome.buried.setdefault(collider.name, first + frame)
    for members in _alike([outcome.points for outcome in outcomes]):
        axes = np.concatenate([Gravity.of(Inputs(cases[index].shot.inputs.table[:1])).axes for index in members])
        points = np.stack([outcomes[index].points for index in members], axis=1)
        swings = swings_of(points, axes, frame_seconds / per_frame, loop=loop)
        for row, index in enumerate(members):
            outcomes[index].swings = swings[:, row]
        yield 1.0
    return outcomes


def _alike(motions: Sequence[Floats]) -> Iterator[list[int]]:
    """Return the indices of motions of one shape, a few at a time."""
    for shape in dict.fromkeys(motion.shape for motion in motions):
        members, size = (
            [index for index, motion in enumerate(motions) if motion.shape == shape],
            _ROLL_ROWS // (shape[0] * shape[1]) + 1,
        )
        yield from (members[start : start + size] for start in range(0, len(members), size))


def _jumps(shot: Shot) -> list[int]:
    """Return the frames on which a held end is suddenly somewhere else, as at a cut."""
    forcing = shot.forcing(np.arange(float(len(shot.inputs))))
    moves = (quat.norm(np.diff(forcing.ends, axis=0)) * forcing.held[1:] * forcing.held[:-1]).max(axis=1)
    beside = np.pad(moves, 1)
    sudden = (moves > _JUMP_LENGTH * shot.length) & (
        moves > _JUMP_RATIO * np.minimum(np.maximum(beside[:-2], beside[2:]), shot.length)
    )
    return (np.flatnonzero(sudden) + 1).tolist()
