"""Baking stretchers to keys, and clearing bakes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take, takes_of
from ..blender.evaluation import time_scale
from ..blender.lookup_cache import indexed
from ..blender.movables import Movable
from ..blender.playing import playing
from ..blender.rollback import Rollback
from ..core.arrays import Floats
from ..core.fitting import fit
from ..core.motion import Motion
from ..core.results import Options, Result, Row
from ..core.steps import Steps, part, span
from ..core.timing import KEY_SPACING, halfway, near_jumps
from ..core.transforms import place
from ..graph.followers import drawn_boxes, followers_of
from ..graph.scene_problems import check_libraries
from ..kinds.rope.joints import posed_by, rope_of
from ..model.activity import without_handlers
from ..model.settings import settings_of
from ..model.state import is_baked
from ..motion.recording import Recording
from ..motion.refine import trace
from ..motion.sampler import Sampler
from . import notices
from .check import Measured, Preview, measure_bake, record_preview
from .keys import as_live, check_editable, remove_bake, write_bake
from .orphans import remove_orphans
from .preflight import check_joints, pose_warnings, whole_frames
from .record import record_of
from .workspace import Workspace
from .writing import Keys

_ATTEMPTS = 4
_LEAST_SHARE = 0.02


@dataclass(frozen=True)
class Fitted:
    """One owner's keys for one take, and what the live stretcher does at the times where they are checked."""

    keys: Keys
    times: Floats
    live: Floats


Plan = dict[Movable, dict[Take, Fitted]]
"""By what is posed: a straight stretcher's owner, or a rope's joint."""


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
        job = _Bake(scene, owners, takes, options)
        for attempt in range(1, _ATTEMPTS + 1):
            with as_live(owners):
                plan, previews = yield from span(job.sample(), 0.0, 0.7)
            with Rollback() as rollback:
                warnings = write_plan(plan, rollback)
                measured = yield from span(job.measure(previews), 0.7, 1.0)
                if attempt == _ATTEMPTS or not job.try_harder(measured):
                    rows = job.rows(plan, measured)
                    for owner, own in rows.items():
                        job.record(owner, Result(own))
                    rollback.commit()
                    break
        unkeyed.commit()
    idle = [owner for owner in owners if settings_of(owner).target is None]
    warnings += [f"{owner.label} has no target, so its bake holds one pose." for owner in idle]
    return Result(tuple(row for own in rows.values() for row in own), [*warnings, *job.warnings.values()])


class _Bake:
    """What one attempt hands on to the next."""

    def __init__(self, scene: Scene, owners: Sequence[Movable], takes: Sequence[Take], options: Options) -> None:
        self._scene, self._owners, self._takes, self._options = scene, owners, takes, options
        self._posed = [movable for owner in owners for movable in posed_by(owner)]
        self._shortcuts = True
        self._shares = dict.fromkeys(self._posed, 1.0)
        """How much of the tolerance each owner's own keys may use."""
        self._followers: dict[Movable, set[Movable]] = {}
        self._boxes: dict[Movable, Floats] = {}
        self._inputs: dict[Movable, dict[str, tuple[int, Floats]]] = {owner: {} for owner in owners}
        self.warnings: dict[tuple[Movable, str], str] = {}

    def sample(self) -> Steps[tuple[Plan, list[Preview]]]:
        scene, posed, options = self._scene, self._posed, self._options
        if not self._followers:
            self._followers = followers_of(scene, posed)
            self._boxes = drawn_boxes(scene, set(posed).union(*self._followers.values()))
        # A larger box shows each error larger, which is the same as a smaller tolerance.
        boxes = {movable: self._boxes[movable] / self._shares[movable] for movable in posed}
        steps = fit_keys(
            scene, self._owners, self._takes, options, options.tolerance, shortcuts=self._shortcuts, boxes=boxes
        )
        plan = yield from span(steps, 0.0, 0.8)
        previews = []
        for number, take in enumerate(self._takes):
            yield from span(self._note_inputs(take), 0.8, 0.8)
            traces = {movable: (plan[movable][take].times, plan[movable][take].live) for movable in posed}
            recording = record_preview(scene, take, traces, self._followers, options, shortcuts=self._shortcuts)
            previews.append((yield from span(part(recording, number, len(self._takes)), 0.8, 1.0)))
        return plan, previews

    def _note_inputs(self, take: Take) -> Steps[None]:
        scene, owners = self._scene, self._owners
        with playing(scene, take.clip), Sampler(scene, take, owners, shortcuts=self._shortcuts) as sampler:
            for group in sampler.groups(owners):
                samples = yield from whole_frames(sampler, group)
                self.warnings = pose_warnings(sampler, samples) | self.warnings
                for owner, own in samples.items():
                    self._inputs[owner][take.clip or ""] = take.first, own.inputs.table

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
            steps = measure_bake(self._scene, preview, self._boxes, self._options.tolerance, shortcuts=self._shortcuts)
            measured[preview.take] = yield from part(steps, number, len(previews))
        return measured

    def try_harder(self, measured: Mapping[Take, Mapping[Movable, Measured]]) -> bool:
        """Change what might cure a miss. Tell whether there was anything."""
        misses = [(movable, item) for found in measured.values() for movable, item in found.items() if item.missed]
        if self._shortcuts and any(item.unforeseen for _, item in misses):
            self._shortcuts = False
            return True
        tolerance, before = self._options.tolerance, dict(self._shares)
        for movable, item in misses if tolerance else ():
            # An owner's error grows on its way to what it moves, and adds to that of the stretchers that it carries.
            leaders = [owner for owner in self._posed if movable in self._followers[owner]]
            if leaders and tolerance and not item.unforeseen:
                for owner in [*leaders, movable] if movable in before else leaders:
                    share = before[owner] * max(0.8 * tolerance / item.error, _LEAST_SHARE)
                    self._shares[owner] = min(self._shares[owner], share)
        return self._shares != before

    def rows(self, plan: Plan, measured: Mapping[Take, Mapping[Movable, Measured]]) -> dict[Movable, tuple[Row, ...]]:
        def row(owner: Movable, take: Take) -> Row:
            posed = posed_by(owner)
            moved = set().union(*map(self._followers.__getitem__, posed)) - plan.keys()
            own = [measured[take][movable] for movable in (*posed, *moved)]
            keys = sum(plan[movable][take].keys.count for movable in posed)
            item = max(own, key=lambda item: (item.missed, item.error))
            cause = None if not item.missed else "not repeatable" if item.unforeseen else "key spacing"
            error, frame = (item.error, item.frame) if self._options.tolerance or cause else (None, None)
            return Row(owner.object.name, owner.bone or None, take.clip, keys, error, frame, cause)

        return {owner: tuple(row(owner, take) for take in self._takes) for owner in self._owners}


def remove_bakes(owners: Sequence[Movable]) -> None:
    """Take these bakes off, and what is left of those whose owners were deleted."""
    baked = [owner for owner in owners if is_baked(owner)]
    for owner in baked:
        check_editable(owner)
    with without_handlers(), Rollback() as rollback:
        remove_orphans(Workspace.of(rollback))
        with indexed():
            notices.warn([text for owner in baked for text in remove_bake(owner, rollback)])
        rollback.commit()


@indexed()
def write_plan(plan: Plan, rollback: Rollback) -> list[str]:
    """Give what the artist should be told."""
    warnings = []
    for owner in dict.fromkeys(rope_of(movable) or movable for movable in plan):
        if is_baked(owner):
            warnings += remove_bake(owner, rollback)
        keys = {movable: {take: fitted.keys for take, fitted in plan[movable].items()} for movable in posed_by(owner)}
        warnings += write_bake(owner, keys, rollback)
    return list(dict.fromkeys(warnings))


def fit_keys(
    scene: Scene,
    owners: Sequence[Movable],
    takes: Sequence[Take],
    options: Options,
    tolerance: float | None,
    *,
    shortcuts: bool = True,
    boxes: Mapping[Movable, Floats] | None = None,
) -> Steps[Plan]:
    """Work out the keys of live stretchers. Errors are measured at `boxes`, by default around what each draws."""
    posed = [movable for owner in owners for movable in posed_by(owner)]
    boxes = boxes or drawn_boxes(scene, posed)
    plan: Plan = {movable: {} for movable in posed}
    for number, take in enumerate(takes):
        with playing(scene, take.clip), Sampler(scene, take, posed, shortcuts=shortcuts) as sampler:
            sampler.check_posable()
            groups = sampler.groups(posed)
            for index, group in enumerate(groups):
                place_in_job = number * len(groups) + index, len(takes) * len(groups)
                for owner, fitted in (
                    yield from part(_fit_group(sampler, group, boxes, options, tolerance), *place_in_job)
                ):
                    plan[owner][take] = fitted
    return plan


def _fit_group(
    sampler: Sampler,
    owners: Sequence[Movable],
    boxes: Mapping[Movable, Floats],
    options: Options,
    tolerance: float | None,
) -> Steps[list[tuple[Movable, Fitted]]]:
    start = {owner: sampler.first_times(owner, subframes=options.between_frames) for owner in owners}
    motions = yield from span(trace(sampler.motions, start, boxes, tolerance, options), 0.0, 0.6)
    scale = time_scale(sampler.scene)
    spacing = KEY_SPACING * 2 ** max(0, math.ceil(-math.log2(scale)))
    keys = {
        owner: choose_keys(
            motions[owner], boxes[owner], tolerance, spacing, scale, moves=owner not in sampler.stretchers
        )
        for owner in owners
    }
    checks = {owner: motion.times for owner, motion in motions.items() if tolerance}
    # The error is also measured at times that the fit did not use.
    unseen = {owner: _unseen(checks[owner], keys[owner].times / scale) for owner in checks if options.between_frames}
    checks |= {owner: np.union1d(checks[owner], times) for owner, times in unseen.items()}
    plain = [owner for owner in checks if sampler.shows_its_pose(owner)]
    more = yield from sampler.motions({owner: unseen[owner] for owner in plain if len(unseen.get(owner, ()))})
    live = {owner: (motions[owner].merged(more[owner]) if owner in more else motions[owner]).world() for owner in plain}
    others = yield from span(sampler.worlds({owner: checks[owner] for owner in checks if owner not in live}), 0.6, 1.0)
    live |= {owner: world for owner, (world, _) in others.items()}
    yield 1.0
    unchecked = np.empty(0)
    return [(owner, Fitted(keys[owner], checks.get(owner, unchecked), live.get(owner, unchecked))) for owner in owners]


def _unseen(times: Floats, keys: Floats) -> Floats:
    """Give a time between samples in the middle of each span between keys, where errors peak."""
    split = np.zeros(len(times) - 1, dtype=bool)
    split[np.searchsorted(times, (keys[:-1] + keys[1:]) / 2.0, side="right") - 1] = True
    return halfway(times, split)


def choose_keys(
    motion: Motion, box: Floats, tolerance: float | None, spacing: float, scale: float, *, moves: bool
) -> Keys:
    """With `moves`, the location is keyed too."""
    rows = np.arange(len(motion)) if tolerance is None else fit(motion, box, tolerance, spacing)
    times = motion.times[rows]
    steps = np.diff(times, append=np.inf) < 2.0 * spacing
    if tolerance and steps.any():
        jumps = near_jumps(motion.times, place(motion.world(), box), tolerance, margin=spacing / 2.0)
        steps &= jumps[np.minimum(rows + 1, len(motion) - 1)]
    return Keys(
        times * scale, motion.rotation[rows], motion.scale[rows], steps, motion.location[rows] if moves else None
    )
