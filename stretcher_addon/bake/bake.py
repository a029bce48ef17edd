"""Baking stretchers to keys, and clearing bakes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take, takes_of
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable
from ..blender.playing import playing
from ..blender.rollback import Rollback
from ..core.arrays import Floats
from ..core.results import Options, Result, Row
from ..core.steps import Steps, as_part, scale_progress
from ..graph.describe import lacks_target
from ..graph.followers import drawn_boxes, followers_of
from ..graph.scene_problems import check_libraries
from ..kinds.lookup import as_owner, posed_by
from ..model.activity import without_handlers
from ..model.settings import settings_of
from ..model.state import check_editable, is_baked
from ..motion.playback_check import check_playback
from ..motion.recording import Recording
from ..motion.sampler import Sampler
from ..simulate.staleness import simulation_warnings
from . import notices
from .check import Measured, Preview, measure_bake, trace_all
from .keys import as_live, remove_bake, write_bake
from .orphans import remove_orphans
from .planning import Plan, fit_take
from .preflight import check_joints, pose_warnings, whole_frames
from .record import record_of
from .workspace import Workspace

_ATTEMPTS = 4
_LEAST_SHARE = 0.02


def bake(scene: Scene, owners: Sequence[Movable], options: Options) -> Steps[Result]:
    """Nothing lasting is changed until the last step, so stopping early leaves the scene as it was."""
    check_libraries(scene)
    for owner in owners:
        check_editable(owner)
    if not owners:
        return Result((), [f'Scene "{scene.name}" has no stretcher to bake.'])
    takes = takes_of(scene, options)
    check_joints(scene, takes, owners)
    with without_handlers(), Rollback() as unkeyed:
        unkeyed.keep_scene(scene, rekeyed=[movable for owner in owners for movable in posed_by(owner)])
        stale = yield from scale_progress(simulation_warnings(scene, owners, takes), 0.0, 0.0)
        job = _Bake(scene, owners, takes, options)
        for attempt in range(1, _ATTEMPTS + 1):
            with as_live(owners):
                plan, previews = yield from scale_progress(job.sample(), 0.0, 0.7)
            with Rollback() as rollback:
                warnings = write_plan(plan, rollback)
                measured = yield from scale_progress(job.measure(previews), 0.7, 1.0)
                if attempt == _ATTEMPTS or not job.try_harder(measured):
                    rows = job.rows(plan, measured)
                    for owner, own in rows.items():
                        job.record(owner, Result(own))
                    rollback.commit()
                    break
        unkeyed.commit()
    idle = [owner for owner in owners if lacks_target(owner)]
    warnings += [f"{owner.label} has no target, so its bake holds one pose." for owner in idle]
    return Result(tuple(row for own in rows.values() for row in own), [*stale, *warnings, *job.warnings.values()])


class _Bake:
    """A bake job's state, which carries over from one attempt to the next."""

    def __init__(self, scene: Scene, owners: Sequence[Movable], takes: Sequence[Take], options: Options) -> None:
        self._scene, self._owners, self._takes, self._options = scene, owners, takes, options
        self._posed = [movable for owner in owners for movable in posed_by(owner)]
        self._shares = dict.fromkeys(self._posed, 1.0)
        """The share of the tolerance that each joint's own keys may use."""
        self._followers: dict[Movable, set[Movable]] = {}
        self._boxes: dict[Movable, Floats] = {}
        self._inputs: dict[Movable, dict[str, tuple[int, Floats]]] = {owner: {} for owner in owners}
        self.warnings: dict[tuple[Movable, str], str] = {}

    def sample(self) -> Steps[tuple[Plan, list[Preview]]]:
        if not self._followers:
            self._followers = followers_of(self._scene, self._posed)
            self._boxes = drawn_boxes(self._scene, set(self._posed).union(*self._followers.values()))
        plan, previews = Plan(), []
        for number, take in enumerate(self._takes):
            with playing(self._scene, take.clip), Sampler(self._scene, take, [*self._owners, *self._boxes]) as sampler:
                previews.append((yield from as_part(self._sample_take(sampler, plan), number, len(self._takes))))
        return plan, previews

    def record(self, owner: Movable, result: Result) -> None:
        """Store on a baked owner how it was baked, and from what."""
        keys = sum(row.keys for row in result.rows)
        record = replace(record_of(owner), options=self._options, keys=keys, max_error=result.max_error)
        record.store(owner)
        boxes = np.array([self._boxes[movable] for movable in posed_by(owner)])
        settings_of(owner).recording = Recording(record.token, boxes, self._inputs[owner]).dumps()

    def measure(self, previews: Sequence[Preview]) -> Steps[dict[Take, dict[Movable, Measured]]]:
        measured = {}
        for number, preview in enumerate(previews):
            steps = measure_bake(self._scene, preview, self._boxes, self._options)
            measured[preview.take] = yield from as_part(steps, number, len(previews))
        return measured

    def try_harder(self, measured: Mapping[Take, Mapping[Movable, Measured]]) -> bool:
        """Tighten the tolerance of the joints that move something too far. Return whether there were any."""
        misses = [entry for found in measured.values() for entry in found.items() if entry[1].cause == "key spacing"]
        tolerance, before = self._options.tolerance or 0.0, dict(self._shares)
        for movable, item in misses:
            # A joint's error grows on its way to what it moves, and adds to that of the stretchers that it carries.
            leaders = [owner for owner in self._posed if movable in self._followers[owner]]
            for owner in [*leaders, movable] if leaders and movable in before else leaders:
                share = before[owner] * max(0.8 * tolerance / item.error, _LEAST_SHARE)
                self._shares[owner] = min(self._shares[owner], share)
        return self._shares != before

    def rows(self, plan: Plan, measured: Mapping[Take, Mapping[Movable, Measured]]) -> dict[Movable, tuple[Row, ...]]:
        def row(owner: Movable, take: Take) -> Row:
            posed = posed_by(owner)
            moved = set().union(*map(self._followers.__getitem__, posed)) - plan.keys()
            own = [measured[take][movable] for movable in (*posed, *moved)]
            keys = sum(plan[movable][take].keys.count for movable in posed)
            item = max(own, key=lambda item: (bool(item.cause), item.error))
            cause = item.cause
            error, frame = (item.error, item.frame) if self._options.tolerance or cause else (None, None)
            return Row(owner.object.name, owner.bone or None, take.clip, keys, error, frame, cause)

        return {owner: tuple(row(owner, take) for take in self._takes) for owner in self._owners}

    def _sample_take(self, sampler: Sampler, plan: Plan) -> Steps[Preview]:
        take, options = sampler.take, self._options
        sampler.check_posable(self._owners)
        unrepeatable = yield from scale_progress(check_playback(sampler, self._boxes, options), 0.0, 0.05)
        for group in sampler.groups(self._owners):
            samples = yield from scale_progress(whole_frames(sampler, group), 0.05, 0.05)
            self.warnings = pose_warnings(sampler, samples) | self.warnings
            for owner, own in samples.items():
                self._inputs[owner][take.clip or ""] = take.first, own.inputs.table
                sampler.recorded[owner] = own.inputs.table
        # A larger box shows each error larger, which is the same as a smaller tolerance.
        boxes = {movable: self._boxes[movable] / share for movable, share in self._shares.items()}
        fitted = yield from scale_progress(fit_take(sampler, boxes, options), 0.05, 0.8)
        for movable, item in fitted.items():
            plan.setdefault(movable, {})[take] = item
        traces = yield from scale_progress(trace_all(sampler, fitted, self._followers, options), 0.8, 1.0)
        return Preview(take, traces, unrepeatable)


def remove_bakes(owners: Sequence[Movable]) -> None:
    """Clear these bakes, and any whose owners were deleted."""
    baked = [owner for owner in owners if is_baked(owner)]
    for owner in baked:
        check_editable(owner)
    with without_handlers(), Rollback() as rollback:
        remove_orphans(Workspace.of(rollback))
        with lookup_cache():
            notices.warn([text for owner in baked for text in remove_bake(owner, rollback)])
        rollback.commit()


@lookup_cache()
def write_plan(plan: Plan, rollback: Rollback) -> list[str]:
    """Return any warnings."""
    warnings = []
    for owner in dict.fromkeys(map(as_owner, plan)):
        if is_baked(owner):
            warnings += remove_bake(owner, rollback)
        keys = {movable: {take: fitted.keys for take, fitted in plan[movable].items()} for movable in posed_by(owner)}
        warnings += write_bake(owner, keys, rollback)
    return list(dict.fromkeys(warnings))
