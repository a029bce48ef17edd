"""Baking stretchers to keys, and clearing bakes."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..core import problems
from ..core.arrays import Floats
from ..core.fitting import fit
from ..core.motion import Motion, apart
from ..core.results import Options, Result, Row
from ..core.steps import Steps, part, span
from ..core.timing import KEY_SPACING, halfway, near_jumps, worst
from ..core.transforms import place
from ..model.reading import settings_row
from ..model.shape import error_box
from ..rig.build import rebuild_rig
from ..sampling.from_scene import time_scale
from ..sampling.refine import trace
from ..sampling.sampler import Sampler, Times
from ..scene.clips import Take, playing, takes_of
from ..scene.movables import Node
from ..scene.rollback import Journal, working
from .keys import Keys, as_live, check_editable, put_bake, record_of, take_bake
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


Plan = dict[Node, dict[Take, Fitted]]


def bake(scene: Any, nodes: Sequence[Node], options: Options) -> Steps[Result]:
    """Nothing lasting is changed until the last step, so stopping early leaves the scene as it was."""
    for node in nodes:
        check_editable(node)
    if not nodes:
        return Result(())
    takes = takes_of(scene, options)
    with working():
        tolerance = options.tolerance
        for attempt in range(_ATTEMPTS):
            with as_live(nodes):
                plan = yield from span(fit_keys(scene, nodes, takes, options, tolerance), 0.0, 0.7)
            with Journal(scratch=False) as journal:
                put_plan(plan, journal)
                rows = yield from span(_check(scene, plan, takes, options), 0.7, 1.0)
                missed = any(row.cause and plan[node][take].carried for (node, take), row in rows.items())
                if tolerance is None or not missed or attempt + 1 == _ATTEMPTS:
                    journal.commit()
                    break
            tolerance /= 3.0
        for node in nodes:
            own = Result(tuple(rows[node, take] for take in takes))
            details = {
                "options": asdict(options),
                "keys": sum(row.keys for row in own.rows),
                "max_error": own.max_error,
            }
            details["digest"] = inputs_digest(node, options)
            node.settings.bake = json.dumps(record_of(node) | details)
    return Result(tuple(rows[node, take] for node in nodes for take in takes))


def clear_bake(nodes: Sequence[Node]) -> None:
    baked = [node for node in nodes if node.settings.bake]
    for node in baked:
        check_editable(node)
    with working(), Journal(scratch=False) as journal:
        for node in baked:
            take_bake(node, journal)
        journal.commit()
    for node in baked:
        rebuild_rig(node)


def put_plan(plan: Plan, journal: Journal) -> None:
    for node, takes in plan.items():
        if node.settings.bake:
            take_bake(node, journal)
        put_bake(node, {take: fitted.keys for take, fitted in takes.items()}, journal)


def check_posable(sampler: Sampler) -> None:
    """Refuse stretchers that are broken. One with no target just holds its pose, as in the preview."""
    for node, problem in sampler.problems.items():
        if problem is not problems.NO_TARGET:
            raise problem.error(node.label)


def box_of(node: Node) -> Floats:
    settings = settings_row(node)
    return error_box(node, settings.axis, settings.resting_length if 0 < settings.resting_length < math.inf else 1.0)


def fit_keys(
    scene: Any, nodes: Sequence[Node], takes: Sequence[Take], options: Options, tolerance: float | None
) -> Steps[Plan]:
    """Work out the keys of live stretchers."""
    plan: Plan = {node: {} for node in nodes}
    for number, take in enumerate(takes):
        with playing(scene, take.clip), Sampler(scene, take, nodes) as sampler:
            check_posable(sampler)
            groups = sampler.groups(nodes)
            for index, group in enumerate(groups):
                place_in_job = number * len(groups) + index, len(takes) * len(groups)
                for node, fitted in (yield from part(_fit_group(sampler, group, options, tolerance), *place_in_job)):
                    plan[node][take] = fitted
    return plan


def _fit_group(
    sampler: Sampler, nodes: Sequence[Node], options: Options, tolerance: float | None
) -> Steps[list[tuple[Node, Fitted]]]:
    def sample(times: Times) -> Steps[dict[Node, Motion]]:
        return {node: samples.motion() for node, samples in (yield from sampler.samples(times)).items()}

    boxes = {node: box_of(node) for node in nodes}
    start = {node: sampler.first_times(node, subframes=options.between_frames) for node in nodes}
    motions = yield from span(trace(sample, start, boxes, tolerance, options), 0.0, 0.6)
    scale = time_scale(sampler.scene)
    spacing = KEY_SPACING * 2 ** max(0, math.ceil(-math.log2(scale)))
    keys = {node: choose_keys(motions[node], boxes[node], tolerance, spacing, scale) for node in nodes}
    checks = {node: motion.times for node, motion in motions.items() if tolerance}
    # Times that the fit never saw keep the reported error honest.
    unseen = {node: _unseen(checks[node], keys[node].times / scale) for node in checks if options.between_frames}
    checks |= {node: np.union1d(checks[node], times) for node, times in unseen.items()}
    plain = [node for node in checks if sampler.is_quick(node)]  # Nothing acts on these after their pose.
    more = yield from sample({node: unseen[node] for node in plain if len(unseen.get(node, ()))})
    live = {node: (motions[node].merged(more[node]) if node in more else motions[node]).world() for node in plain}
    others = yield from span(sampler.worlds({node: checks[node] for node in checks if node not in live}), 0.6, 1.0)
    live |= {node: world for node, (world, _) in others.items()}
    yield 1.0
    unchecked = np.empty(0)
    return [
        (node, Fitted(keys[node], boxes[node], checks.get(node, unchecked), live.get(node, unchecked), carried))
        for node in nodes
        for carried in [sampler.stretchers[node].carried]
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


def _check(scene: Any, plan: Plan, takes: Sequence[Take], options: Options) -> Steps[Mapping[tuple[Node, Take], Row]]:
    """Measure what Blender makes of the written keys against the live stretchers."""
    rows = {}
    for number, take in enumerate(takes):
        shown: dict[Node, tuple[Floats, Floats]] = {}
        if options.tolerance is not None:
            with playing(scene, take.clip), Sampler(scene, take, plan) as sampler:
                times = {node: plan[node][take].times for node in plan}
                shown = yield from part(sampler.worlds(times), number, len(takes))
        for node in plan:
            fitted = plan[node][take]
            error = frame = cause = None
            if options.tolerance is not None:
                error, frame = measure(fitted.times, fitted.live, shown[node][0], fitted.box, options.tolerance)
                cause = "key spacing" if error > options.tolerance else None
            rows[node, take] = Row(
                node.object.name, node.bone or None, take.clip, fitted.keys.count, error, frame, cause
            )
    return rows


def measure(times: Floats, live: Floats, shown: Floats, box: Floats, tolerance: float) -> tuple[float, float]:
    """Give the worst error between two stacks of world matrices, away from jumps, and its frame."""
    errors = apart(live, shown, box)
    return worst(times, errors, near_jumps(times, place(live, box), tolerance) if errors.max() > tolerance else None)
