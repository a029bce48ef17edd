"""What the interface shows about stretchers. Nothing here changes the file."""

from collections.abc import Callable, Hashable
from typing import Any, Generic, NamedTuple, TypeVar, cast

import bpy
import numpy as np
from bpy.types import Depsgraph, Scene

from ..blender.compat import Context
from ..blender.movables import Movable, find_movable
from ..core import problems
from ..core.arrays import Flags, Floats, Indices
from ..core.findings import Finding
from ..core.inputs import Inputs
from ..core.problems import Problem
from ..core.results import Result
from ..graph.describe import Stretcher, arrange, describe
from ..graph.reader import InputReader
from ..kinds.rope.joints import joint_bones
from ..kinds.straight.solver import Pose, RopeSizes, allowed, solve
from ..model.activity import activity
from ..model.settings import configured, has_settings, settings_of
from ..model.shape import own_length
from ..model.state import is_baked, is_scene_asleep
from ..model.visual_keys import sampled_scale
from .registry import registry

T = TypeVar("T")
_SAME_LENGTH = 0.02


class UntilEdited(Generic[T]):
    """Keeps one answer for each question until the file changes. An answer must hold none of Blender's data."""

    def __init__(self) -> None:
        self._when: Hashable = None
        self._answers: dict[Hashable, T] = {}

    def get(self, question: Hashable, answer: Callable[[], T], frame: float | None = None) -> T:
        """With a frame, the answer lasts for that frame only."""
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
        """With the heading to show above it. None once a bake that it tells of is undone, cleared or replaced."""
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


def known() -> tuple[dict[Movable, Stretcher], dict[Movable, Problem]]:
    """Give the file's stretchers, and why some cannot be posed."""
    if not (activity.everything or activity.touched or activity.pauses):
        return registry.stretchers, registry.problems
    found = {
        owner: describe(owner) for obj in bpy.data.objects for owner in configured(obj) if settings_of(owner).enabled
    }
    return found, arrange(found.values())[1]


def _solve(depsgraph: Depsgraph, stretchers: list[Stretcher]) -> tuple[Inputs, Pose]:
    inputs = InputReader(depsgraph).inputs(stretchers)
    return inputs, solve(inputs)


def status(depsgraph: Depsgraph, owner: Movable) -> Problem | Pose:
    """Give the reason why a stretcher cannot be posed on this frame, or else its pose."""
    return status_and_advice(depsgraph, owner)[0]


def status_and_advice(depsgraph: Depsgraph, owner: Movable) -> tuple[Problem | Pose, Problem | None]:
    """Give `status`, and the reason why a stretcher that is posed still looks wrong."""
    stretchers, stopped = known()
    stretcher = stretchers.get(owner) or describe(owner)
    if problem := stopped.get(owner) or stretcher.problem:
        return problem, None
    inputs, pose = _solve(depsgraph, [stretcher])
    if not pose.valid[0]:
        return problems.NO_POSE if allowed(inputs)[0] else problems.BAD_SETTING, None
    if stretcher.segments:
        return pose, None
    length = own_length(owner.evaluated(depsgraph), int(inputs.axis[0]), inputs.frame[0])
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
    """The two ends of each straight piece: one for a straight tether, and one for each segment of a rope."""
    piece_rows: Indices


def lines_of(depsgraph: Depsgraph, is_shown: Callable[[Movable], bool]) -> Lines | None:
    stretchers, stopped = known()
    shown = [item for owner, item in stretchers.items() if owner not in stopped and is_shown(owner)]
    if not shown:
        return None
    inputs, pose = _solve(depsgraph, shown)
    live = np.array([item.live for item in shown])  # Keys and rigs play on, whatever Sleep says.
    asleep = live & (inputs.flag("mute") | is_scene_asleep(cast(Scene, depsgraph.scene)))
    start, extended, ropes = inputs.origin, inputs.number("extended"), inputs.flag("segments")
    with np.errstate(all="ignore"):
        end = start + (inputs.target - start) * extended[:, None]
        rest = np.where(ropes[:, None], np.nan, start + (inputs.target - start) / pose.reach[:, None])
    rows, middle = np.flatnonzero(pose.valid & (extended > 0.0)), (start + end) / 2.0
    straight = np.flatnonzero(~ropes[rows])
    pieces, piece_rows = [np.stack([start, end], axis=1)[rows[straight]]], [straight]
    for place in np.flatnonzero(ropes[rows]):
        joints = _joints(shown[rows[place]].owner.evaluated(depsgraph))
        middle[rows[place]] = joints[len(joints) // 2]
        pieces.append(np.stack([joints[:-1], joints[1:]], axis=1))
        piece_rows.append(np.full(len(joints) - 1, place))
    columns = (start, end, rest, middle, pose.length, _slack(inputs, pose), asleep)
    return Lines._make([*(column[rows] for column in columns), np.concatenate(pieces), np.concatenate(piece_rows)])


def _joints(rope: Movable) -> Floats:
    bones: Any = cast(Any, rope.object.pose).bones
    world = np.array(rope.world())
    joints: Floats = np.array([bones[name].head[:] for name in joint_bones(rope)]) @ world[:3, :3].T + world[:3, 3]
    return joints


def _slack(inputs: Inputs, pose: Pose) -> Floats:
    """Give how much more of each rope is out than the distance needs. A straight stretcher has none."""
    with np.errstate(all="ignore"):
        spare = np.maximum(RopeSizes(inputs).out(pose.distance) - pose.distance, 0.0) * inputs.number("extended")
    return np.where(inputs.flag("segments"), spare, 0.0)


def slack_of(depsgraph: Depsgraph, rope: Movable) -> float:
    return float(_slack(*_solve(depsgraph, [known()[0].get(rope) or describe(rope)]))[0])


def shown_depsgraph(context: Context) -> Depsgraph:
    """Give the depsgraph as it is. Drawing code must not have it evaluated."""
    return cast(Depsgraph, context.view_layer.depsgraph)
