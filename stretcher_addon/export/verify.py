"""Playing an exported file against the scene's live stretchers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from bpy.types import Scene

from ..bake.keys import as_live
from ..core import quaternions as quat
from ..core.arrays import Floats
from ..core.results import Options, Result, Row
from ..core.steps import Steps, part, span
from ..core.timing import FINEST, finer, grid, halfway, worst
from ..model.activity import without_handlers
from ..model.owners import owners_in
from ..players import Player, open_players
from ..sampling.refine import worlds_together
from ..sampling.sampler import Sampler
from ..scene.clips import Take, playing, takes_of
from ..scene.movables import Movable
from ..scene.playback import seconds_per_frame
from .diagnose import Comparison
from .subjects import Subject, subjects_of

_ROUGH_MATCH = 0.01
"""With no tolerance, or when choosing a file's axes, this share of the owner's size counts as the same place."""
_GLANCES = 9


def verify(
    scene: Scene, path: Path, owners: Sequence[Movable], options: Options, *, from_zero: bool = False
) -> Steps[Result]:
    with without_handlers(), as_live(owners_in(scene)):
        return (yield from verify_live(scene, path, owners, options))


def verify_live(scene: Scene, path: Path, movables: Sequence[Movable], options: Options) -> Steps[Result]:
    """Verify. The caller has made every stretcher live, and paused the handlers."""
    rows: dict[tuple[Movable, Take], Row] = {}
    takes = takes_of(scene, options)
    with open_players(path, scene.unit_settings.scale_length) as players:
        subjects = {
            owner: [item for item in found if _has(players[0], item.movable)]
            for owner, found in subjects_of(scene, movables).items()
            if _has(players[0], owner)
        }
        for number, take in enumerate(takes):
            clips = _clips_for(players[0], take)
            everyone = [item.movable for found in subjects.values() for item in found]
            if clips and everyone:
                with playing(scene, take.clip), Sampler(scene, take, everyone) as sampler:
                    sampler.check_posable()
                    found = yield from part(
                        _verify_take(sampler, players, clips, subjects, options), number, len(takes)
                    )
                rows |= {(movable, take): row for movable, row in found.items()}
    return Result(tuple(rows.get((movable, take)) or _missing(movable, take) for movable in movables for take in takes))


def _has(player: Player, movable: Movable) -> bool:
    return player.find(movable.object.name, movable.bone) is not None


def _missing(movable: Movable, take: Take) -> Row:
    return Row(movable.object.name, movable.bone or None, take.clip, 0, math.inf, float(take.first), "missing")


def _clips_for(player: Player, take: Take) -> Sequence[int | None]:
    """Give the file's clips that may be this take. FBX puts the object's name before an action's."""
    if take.clip is None:
        return range(len(player.clips)) or [None]
    names = list(enumerate(clip.name for clip in player.clips))
    exact = [index for index, name in names if name == take.clip]
    return exact or [index for index, name in names if name.endswith(f"|{take.clip}")]


def _verify_take(
    sampler: Sampler,
    players: Sequence[Player],
    clips: Sequence[int | None],
    subjects: Mapping[Movable, Sequence[Subject]],
    options: Options,
) -> Steps[dict[Movable, Row]]:
    take, rate = sampler.take, seconds_per_frame(sampler.scene)
    times = np.unique(np.rint(np.linspace(take.first, take.last, _GLANCES)))
    requests = [(item.movable, times) for found in subjects.values() for item in found]
    lookup = yield from span(worlds_together(sampler, requests), 0.0, 0.1)
    glances = {
        owner: Comparison(players[0], None, rate, found, times, [lookup(item.movable, times)[0] for item in found])
        for owner, found in subjects.items()
    }
    glances = _best_reading(glances, players, clips)
    # Owners that need the scene evaluated share each evaluation. The others go alone, which keeps memory small.
    slow = [owner for owner, found in subjects.items() if not all(sampler.is_quick(item.movable) for item in found)]
    groups = [*([owner] for owner in subjects if owner not in slow), slow]
    rows = {}
    for index, group in enumerate(groups):
        steps = _look_closer(sampler, {owner: glances[owner] for owner in group}, options)
        for owner, comparison in (yield from span(part(steps, index, len(groups)), 0.1, 1.0)).items():
            rows[owner] = _row(owner, take, comparison, options.tolerance)
    return rows


def _best_reading(
    glances: Mapping[Movable, Comparison], players: Sequence[Player], clips: Sequence[int | None]
) -> dict[Movable, Comparison]:
    """Choose the axes under which most stretchers are right, and for each the clip that fits it best."""
    best: dict[Movable, Comparison] = {}
    most = -1
    for player in players:
        reading, matches = {}, 0
        for owner, glance in glances.items():
            tried = [replace(glance, player=player, clip=clip) for clip in clips]
            errors = [item.errors()[0] for item in tried]
            chosen = int(np.argmin([error.max() for error in errors]))
            reading[owner] = tried[chosen]
            matches += int((errors[chosen] <= _ROUGH_MATCH * glance.size()).sum())
        if matches > most:
            best, most = reading, matches
        if most == sum(len(glance.times) for glance in glances.values()):
            break
    return best


def _look_closer(
    sampler: Sampler, found: dict[Movable, Comparison], options: Options
) -> Steps[dict[Movable, Comparison]]:
    """Add times until the difference between file and scene is smooth from each to the next."""
    wanted = {owner: _first_times(sampler, item, options) for owner, item in found.items()}
    done = 0.0
    while wanted:
        requests = [(item.movable, times) for owner, times in wanted.items() for item in found[owner].subjects]
        lookup = yield from span(worlds_together(sampler, requests), done, done := (1.0 + done) / 2.0)
        for owner, times in wanted.items():
            found[owner] = found[owner].merged(
                times, [lookup(item.movable, times)[0] for item in found[owner].subjects]
            )
        if options.tolerance is None or not options.subframes:
            break
        wanted = {owner: times for owner in wanted if len(times := _rough_times(found[owner], options.tolerance))}
    yield 1.0
    return found


def _first_times(sampler: Sampler, comparison: Comparison, options: Options) -> Floats:
    take = sampler.take
    if not options.between_frames:
        return grid(take.first, take.last)
    keys = np.concatenate([comparison.key_frames(item) for item in comparison.subjects])
    keys = np.rint(keys[(keys > take.first) & (keys < take.last)] / FINEST) * FINEST
    times = np.unique(
        np.concatenate([keys, *(sampler.first_times(s.movable, subframes=True) for s in comparison.subjects)])
    )
    return np.union1d(times, halfway(times))


def _rough_times(comparison: Comparison, tolerance: float) -> Floats:
    times, offsets = comparison.times, comparison.offsets()
    if len(times) < 3:
        return times[:0]
    share = ((times[1:-1] - times[:-2]) / (times[2:] - times[:-2]))[:, None, None]
    bends = quat.norm(offsets[:-2] * (1.0 - share) + offsets[2:] * share - offsets[1:-1]).max(axis=1)
    errors = quat.norm(offsets[1:-1]).max(axis=1)
    noise = 1e-6 * np.abs(comparison.wanted()).max()
    # A bend matters if it might hide a miss, or much of one that is already there.
    threshold = np.maximum(max(0.25 * tolerance, noise), np.maximum(0.05 * errors, 2.0 * (tolerance - errors)))
    return finer(times, bends / threshold, 1.0)


def _row(owner: Movable, take: Take, comparison: Comparison, tolerance: float | None) -> Row:
    allowed = tolerance or _ROUGH_MATCH * comparison.size()
    jumps = comparison.jumps(allowed)
    own, children = (worst(comparison.times, errors, jumps) for errors in comparison.errors())
    cause = comparison.cause(allowed) if own[0] > allowed else "child" if children[0] > allowed else None
    error, frame = (children if cause == "child" else own) if tolerance or cause else (None, None)
    keys = len(comparison.key_frames(comparison.subjects[0]))
    return Row(owner.object.name, owner.bone or None, take.clip, keys, error, frame, cause)
