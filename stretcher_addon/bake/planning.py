"""Working out the keys of live stretchers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take
from ..blender.evaluation import time_scale
from ..blender.movables import Movable
from ..blender.playing import playing
from ..core.arrays import Floats
from ..core.fitting import fit, scale_keys
from ..core.motion import Motion
from ..core.results import Options
from ..core.steps import Steps, as_part, scale_progress
from ..core.timing import KEY_SPACING, halfway, near_jumps
from ..core.transforms import transform_points
from ..graph.followers import drawn_boxes
from ..kinds.lookup import posed_by
from ..motion.playback_check import check_playback
from ..motion.refine import sample_adaptively
from ..motion.sampler import Sampler
from .writing import Keys


@dataclass(frozen=True)
class Fitted:
    """One owner's keys for one take, and what the live stretcher does at the times where they are checked."""

    keys: Keys
    times: Floats
    live: Floats


Plan = dict[Movable, dict[Take, Fitted]]
"""By joint."""


def fit_keys(scene: Scene, owners: Sequence[Movable], takes: Sequence[Take], options: Options) -> Steps[Plan]:
    """Errors are measured around what each joint draws."""
    posed = [movable for owner in owners for movable in posed_by(owner)]
    boxes, plan = drawn_boxes(scene, posed), Plan()
    for number, take in enumerate(takes):
        with playing(scene, take.clip), Sampler(scene, take, posed) as sampler:
            sampler.check_posable()
            yield from scale_progress(check_playback(sampler, posed, options), number / len(takes), number / len(takes))
            for movable, fitted in (yield from as_part(fit_take(sampler, boxes, options), number, len(takes))).items():
                plan.setdefault(movable, {})[take] = fitted
    return plan


def _fit_group(
    sampler: Sampler, owners: Sequence[Movable], boxes: Mapping[Movable, Floats], options: Options
) -> Steps[list[tuple[Movable, Fitted]]]:
    tolerance = options.tolerance
    start = {owner: sampler.first_times(owner, subframes=options.between_frames) for owner in owners}
    motions = yield from scale_progress(
        sample_adaptively(sampler.motions, start, boxes, dict.fromkeys(owners, tolerance), options), 0.0, 0.6
    )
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
    others = yield from scale_progress(
        sampler.worlds({owner: checks[owner] for owner in checks if owner not in live}), 0.6, 1.0
    )
    live |= {owner: world for owner, (world, _) in others.items()}
    yield 1.0
    unchecked = np.empty(0)
    return [(owner, Fitted(keys[owner], checks.get(owner, unchecked), live.get(owner, unchecked))) for owner in owners]


def _unseen(times: Floats, keys: Floats) -> Floats:
    """Return a time between samples in the middle of each span between keys, where errors peak."""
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
        jumps = near_jumps(motion.times, transform_points(motion.world(), box), tolerance, margin=spacing / 2.0)
        steps &= jumps[np.minimum(rows + 1, len(motion) - 1)]
    motion = motion.subset(rows)
    scale_rows = scale_keys(motion, box, tolerance) if tolerance and moves and not steps.any() else None
    return Keys(times * scale, motion.rotation, motion.scale, steps, motion.location if moves else None, scale_rows)


def fit_take(sampler: Sampler, boxes: Mapping[Movable, Floats], options: Options) -> Steps[dict[Movable, Fitted]]:
    """Fit the joints that have a box."""
    groups, found = sampler.groups(boxes), dict[Movable, Fitted]()
    for index, group in enumerate(groups):
        found |= yield from as_part(_fit_group(sampler, group, boxes, options), index, len(groups))
    return found
