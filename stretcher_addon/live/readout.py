"""What the interface shows about stretchers. Nothing here changes the file."""

from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar, cast

import bpy
import numpy as np
from bpy.types import Depsgraph, Scene

from ..blender.compat import Context
from ..blender.movables import Movable, find_movable
from ..core import problems
from ..core.arrays import Flags, Floats, Indices
from ..core.findings import Finding
from ..core.inputs import Inputs
from ..core.pose import Pose
from ..core.problems import Problem
from ..core.results import Result
from ..core.stretch import allowed
from ..graph.describe import Stretcher, describe, solve_order
from ..graph.reader import InputReader
from ..model.activity import activity
from ..model.settings import configured, has_settings, settings_of
from ..model.state import is_baked, is_scene_asleep
from ..model.visual_keys import sampled_scale
from .batch import split_into_batches
from .registry import registry

T = TypeVar("T")
_SAME_LENGTH = 0.02


class UntilEdited(Generic[T]):
    """A cache that is emptied when the file changes. Values must hold no references to Blender's data."""

    def __init__(self) -> None:
        self._when: Hashable = None
        self._answers: dict[Hashable, T] = {}

    def get(self, question: Hashable, answer: Callable[[], T], frame: float | None = None) -> T:
        """With a frame, the value is cached for that frame only."""
        if self._when != (activity.edits, frame):
            self._when, self._answers = (activity.edits, frame), {}
        if question not in self._answers:
            self._answers[question] = answer()
        return self._answers[question]


def _bake_mark(name: str, bone: str | None) -> int | None:
    obj = bpy.data.objects.get(name)
    owner = find_movable(obj, bone or "") if obj else None
    return hash(settings_of(owner).bake) if owner and has_settings(owner) and is_baked(owner) else None


class LastResults:
    """The latest results, which last until another file is opened."""

    def __init__(self) -> None:
        self.findings: list[tuple[Finding, str]] | None = None
        """Each with the name of its repair."""
        self._result: tuple[str, Result] | None = None
        self._bakes: dict[tuple[str, str | None], int] = {}

    @property
    def result(self) -> tuple[str, Result] | None:
        """With the heading to show above it. None once a bake that it reports is undone, cleared or replaced."""
        return self._result if all(_bake_mark(*owner) == mark for owner, mark in self._bakes.items()) else None

    @result.setter
    def result(self, result: tuple[str, Result] | None) -> None:
        owners = {(row.object, row.bone) for row in result[1].rows} if result else set()
        self._result = result
        self._bakes = {owner: mark for owner in owners if (mark := _bake_mark(*owner)) is not None}

    def clear(self) -> None:
        self.findings = self.result = None


last_results = LastResults()


def is_job_running() -> bool:
    """While a job has the scene, it is half changed, and there is nothing true to show."""
    return activity.pauses > 0


def known_stretchers() -> tuple[dict[Movable, Stretcher], dict[Movable, Problem]]:
    """Return the file's stretchers, and why some cannot be posed."""
    if not (activity.everything or activity.touched or activity.pauses):
        return registry.stretchers, registry.problems
    found = {
        owner: describe(owner) for obj in bpy.data.objects for owner in configured(obj) if settings_of(owner).enabled
    }
    return found, solve_order(found.values())[1]


def _solve(depsgraph: Depsgraph, stretchers: list[Stretcher]) -> tuple[Inputs, Pose]:
    inputs = InputReader(depsgraph).inputs(stretchers)
    return inputs, stretchers[0].kind.solve(inputs)


def status_and_advice(depsgraph: Depsgraph, owner: Movable) -> tuple[Problem | Pose, Problem | None]:
    """Return the pose on this frame or the reason why there is none, and why a posed stretcher still looks wrong."""
    stretchers, stopped = known_stretchers()
    stretcher = stretchers.get(owner) or describe(owner)
    if problem := stopped.get(owner) or stretcher.problem:
        return problem, None
    inputs, pose = _solve(depsgraph, [stretcher])
    if not pose.valid[0]:
        return problems.NO_POSE if allowed(inputs)[0] else problems.BAD_SETTING, None
    if not stretcher.kind.poses_owner:
        return pose, None
    length = stretcher.kind.own_length(owner.evaluated(depsgraph), inputs)
    share = length / inputs.number("resting_length")[0] if length else 1.0
    misses = abs(share - 1.0) > _SAME_LENGTH
    keys = None if is_baked(owner) else sampled_scale(owner, owner.object.animation_data)
    if keys is not None and (
        np.ptp(keys[:, 1]) > _SAME_LENGTH * np.abs(keys[:, 1]).max()
        or (misses and abs(share - pose.length[0]) < _SAME_LENGTH * share)
    ):
        return pose, problems.STRETCHED_TWICE
    meant = stretcher.settings_move or abs(pose.length[0] - pose.reach[0]) > 1e-9
    if misses and not (meant or is_baked(owner)):
        return pose, problems.tip_misses("bone" if owner.bone else "mesh", too_long=share > 1.0)
    return pose, None


class Lines(NamedTuple):
    """What the overlay draws. Up to `pieces`, each has a row for each tether."""

    start: Floats
    end: Floats
    rest: Floats
    """Where a straight tether's target would be at the resting length. NaN for a rope."""
    middle: Floats
    length: Floats
    slack: Floats
    asleep: Flags
    pieces: Floats
    """The two ends of each straight piece: all of the first tether's, then the second's, and so on."""
    piece_counts: Indices
    sketch: Floats
    """See `Kind.sketch`."""


def lines_of(depsgraph: Depsgraph, is_shown: Callable[[Movable], bool]) -> Lines | None:
    stretchers, stopped = known_stretchers()
    shown = [item for owner, item in stretchers.items() if owner not in stopped and is_shown(owner)]
    batches = [_batch_lines(depsgraph, batch) for batch in split_into_batches(shown)]
    return Lines._make(map(np.concatenate, zip(*batches, strict=True))) if batches else None


def shown_depsgraph(context: Context) -> Depsgraph:
    """Return the depsgraph as it is. Drawing code must not have it evaluated."""
    return cast(Depsgraph, context.view_layer.depsgraph)


@np.errstate(all="ignore")
def _batch_lines(depsgraph: Depsgraph, stretchers: list[Stretcher]) -> Lines:
    inputs, pose = _solve(depsgraph, stretchers)
    live = np.array([item.live for item in stretchers])  # Keys and rigs play on, whatever Sleep says.
    asleep = live & (inputs.flag("mute") | is_scene_asleep(cast(Scene, depsgraph.scene)))
    start, extended, kind = inputs.origin, inputs.number("extended"), stretchers[0].kind
    if kind.poses_owner:
        rest = start + (inputs.target - start) / pose.reach[:, None]
        path = start[:, None] + ((inputs.target - start) * extended[:, None])[:, None] * np.array([[0.0], [0.5], [1.0]])
    else:
        rest = np.full_like(start, np.nan)
        joints = [kind.posed(item.owner.evaluated(depsgraph)) for item in stretchers]
        path = np.array([[joint.world().translation[:] for joint in own] for own in joints])
    columns = path[:, 0], path[:, -1], rest, path[:, path.shape[1] // 2], pose.length, pose.slack, asleep
    rows, pieces = pose.valid & (extended > 0.0), np.stack([path[:, :-1], path[:, 1:]], axis=2)
    return Lines._make(
        [
            *(column[rows] for column in columns),
            pieces[rows].reshape(-1, 2, 3),
            np.full(rows.sum(), pieces.shape[1]),
            kind.sketch(Inputs(inputs.table[rows])) if rows.any() else np.empty((0, 2, 3)),
        ]
    )
