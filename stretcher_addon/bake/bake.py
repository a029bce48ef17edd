"""Baking stretchers to keys, and clearing bakes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Scene

from ..core.arrays import Floats
from ..core.fitting import fit
from ..core.motion import Motion, apart
from ..core.results import Options, Result, Row
from ..core.steps import Steps, part, span
from ..core.timing import KEY_SPACING, halfway, near_jumps, worst
from ..core.transforms import place
from ..model.activity import without_handlers
from ..model.shape import owner_box
from ..model.state import is_baked
from ..sampling.from_scene import time_scale
from ..sampling.refine import trace
from ..sampling.sampler import Sampler, Times
from ..scene.clips import Take, playing, takes_of
from ..scene.movables import Movable
from ..scene.rollback import Rollback
from .keys import Keys, as_live, check_editable, remove_bake, write_bake
from .record import record_of
from .staleness import inputs_digest

_ATTEMPTS = 4


@dataclass(frozen=True)
class Fitted:
    """One owner's keys for one take, and what the live stretcher does at the times where they are checked."""

    keys: Keys
    box: Floats
    times: Floats
    live: Floats
    carried: bool
    """Other stretchers move the owner, so their errors add to its own."""


Plan = dict[Movable, dict[Take, Fitted]]


def bake(scene: Scene, owners: Sequence[Movable], options: Options) -> Steps[Result]:
    """Nothing lasting is changed until the last step, so stopping early leaves the scene as it was."""
    for owner in owners:
        check_editable(owner)
    if not owners:
        return Result(())
    takes = takes_of(scene, options)
    with without_handlers():
        tolerance = options.tolerance
        for attempt in range(_ATTEMPTS):
            with as_live(owners):
                plan = yield from span(fit_keys(scene, owners, takes, options, tolerance), 0.0, 0.7)
            with Rollback(scratch=False) as rollback:
                write_plan(plan, rollback)
                rows = yield from span(_check(scene, plan, takes, options), 0.7, 1.0)
                missed = any(row.cause and plan[owner][take].carried for (owner, take), row in rows.items())
                if tolerance is None or not missed or attempt + 1 == _ATTEMPTS:
                    rollback.commit()
                    break
            tolerance /= 3.0
        for owner in owners:
            own = Result(tuple(rows[owner, take] for take in takes))
            keys, digest = sum(row.keys for row in own.rows), inputs_digest(owner, options)
            replace(record_of(owner), options=options, keys=keys, max_error=own.max_error, digest=digest).store(owner)
    return Result(tuple(rows[owner, take] for owner in owners for take in takes))


def remove_bakes(owners: Sequence[Movable]) -> None:
    baked = [owner for owner in owners if is_baked(owner)]
    for owner in baked:
        check_editable(owner)
    with without_handlers(), Rollback(scratch=False) as rollback:
        for owner in baked:
            remove_bake(owner, rollback)
        rollback.commit()


def write_plan(plan: Plan, rollback: Rollback) -> None:
    for owner, takes in plan.items():
        if is_baked(owner):
            remove_bake(owner, rollback)
        write_bake(owner, {take: fitted.keys for take, fitted in takes.items()}, rollback)


def fit_keys(
    scene: Scene, owners: Sequence[Movable], takes: Sequence[Take], options: Options, tolerance: float | None
) -> Steps[Plan]:
    """Work out the keys of live stretchers."""
    plan: Plan = {owner: {} for owner in owners}
    for number, take in enumerate(takes):
        with playing(scene, take.clip), Sampler(scene, take, owners) as sampler:
            sampler.check_posable()
            groups = sampler.groups(owners)
            for index, group in enumerate(groups):
                place_in_job = number * len(groups) + index, len(takes) * len(groups)
                for owner, fitted in (yield from part(_fit_group(sampler, group, options, tolerance), *place_in_job)):
                    plan[owner][take] = fitted
    return plan


def _fit_group(
    sampler: Sampler, owners: Sequence[Movable], options: Options, tolerance: float | None
) -> Steps[list[tuple[Movable, Fitted]]]:
    def sample(times: Times) -> Steps[dict[Movable, Motion]]:
        return {owner: samples.motion() for owner, samples in (yield from sampler.samples(times)).items()}

    boxes = {owner: owner_box(owner) for owner in owners}
    start = {owner: sampler.first_times(owner, subframes=options.between_frames) for owner in owners}
    motions = yield from span(trace(sample, start, boxes, tolerance, options), 0.0, 0.6)
    scale = time_scale(sampler.scene)
    spacing = KEY_SPACING * 2 ** max(0, math.ceil(-math.log2(scale)))
    keys = {owner: choose_keys(motions[owner], boxes[owner], tolerance, spacing, scale) for owner in owners}
    checks = {owner: motion.times for owner, motion in motions.items() if tolerance}
    # The error is also measured at times that the fit did not use.
    unseen = {owner: _unseen(checks[owner], keys[owner].times / scale) for owner in checks if options.between_frames}
    checks |= {owner: np.union1d(checks[owner], times) for owner, times in unseen.items()}
    plain = [owner for owner in checks if sampler.is_quick(owner)]  # Nothing acts on these after their pose.
    more = yield from sample({owner: unseen[owner] for owner in plain if len(unseen.get(owner, ()))})
    live = {owner: (motions[owner].merged(more[owner]) if owner in more else motions[owner]).world() for owner in plain}
    others = yield from span(sampler.worlds({owner: checks[owner] for owner in checks if owner not in live}), 0.6, 1.0)
    live |= {owner: world for owner, (world, _) in others.items()}
    yield 1.0
    unchecked = np.empty(0)
    return [
        (owner, Fitted(keys[owner], boxes[owner], checks.get(owner, unchecked), live.get(owner, unchecked), carried))
        for owner in owners
        for carried in [sampler.stretchers[owner].carried]
    ]


def _unseen(times: Floats, keys: Floats) -> Floats:
    """Give a time between samples in the middle of each span between keys, where errors peak."""
    split = np.zeros(len(times) - 1, dtype=bool)
    split[np.searchsorted(times, (keys[:-1] + keys[1:]) / 2.0, side="right") - 1] = True
    return halfway(times, split)


def choose_keys(motion: Motion, box: Floats, tolerance: float | None, spacing: float, scale: float) -> Keys:
    if tolerance is None:
        return Keys(motion.times * scale, motion.rotation, motion.scale, np.zeros(len(motion), dtype=bool))
    rows = fit(motion, box, tolerance, spacing)
    times = motion.times[rows]
    steps = np.diff(times, append=np.inf) < 2.0 * spacing
    if steps.any():
        jumps = near_jumps(motion.times, place(motion.world(), box), tolerance, margin=spacing / 2.0)
        steps &= jumps[np.minimum(rows + 1, len(motion) - 1)]
    return Keys(times * scale, motion.rotation[rows], motion.scale[rows], steps)


def _check(
    scene: Scene, plan: Plan, takes: Sequence[Take], options: Options
) -> Steps[Mapping[tuple[Movable, Take], Row]]:
    """Measure what Blender makes of the written keys against the live stretchers."""
    rows = {}
    for number, take in enumerate(takes):
        shown: dict[Movable, tuple[Floats, Floats]] = {}
        if options.tolerance is not None:
            with playing(scene, take.clip), Sampler(scene, take, plan) as sampler:
                times = {owner: plan[owner][take].times for owner in plan}
                shown = yield from part(sampler.worlds(times), number, len(takes))
        for owner in plan:
            fitted = plan[owner][take]
            error = frame = cause = None
            if options.tolerance is not None:
                error, frame = worst_error(fitted.times, fitted.live, shown[owner][0], fitted.box, options.tolerance)
                cause = "key spacing" if error > options.tolerance else None
            rows[owner, take] = Row(
                owner.object.name, owner.bone or None, take.clip, fitted.keys.count, error, frame, cause
            )
    return rows


def worst_error(times: Floats, live: Floats, shown: Floats, box: Floats, tolerance: float) -> tuple[float, float]:
    """Give the worst error between two stacks of world matrices, away from jumps, and its frame."""
    errors = apart(live, shown, box)
    return worst(times, errors, near_jumps(times, place(live, box), tolerance) if errors.max() > tolerance else None)
