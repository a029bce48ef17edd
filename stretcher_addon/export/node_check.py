"""Comparing a file's nodes with the sampler's motion."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..blender.movables import Movable
from ..core import quaternions as quat
from ..core.arrays import Floats
from ..core.results import Row
from ..core.steps import Steps, as_part, scale_progress
from ..core.timing import FINEST, finer, grid, halfway, windows, within, worst
from ..core.transforms import transform_points
from ..motion.playback import playback_times
from ..motion.sampler import Sampler
from .between_samples import engine_frames
from .comparison import Comparison, FilePlayback
from .diagnose import Mismatch, Verdict, diagnose
from .drawn import Case
from .matching import Matcher
from .measurement import Measurement, Verification
from .placements import movables_in, sample_placements
from .subjects import Subject, Tether

_ROUGH_MATCH = 0.01
"""With no tolerance, or when choosing a file's axes, this share of the owner's size counts as the same place."""
_COARSE_SAMPLES = 9
_CHECK_COST = 3
"""Checking a node takes about this many times the memory of fitting its keys."""


class _Survey(NamedTuple):
    comparison: Comparison
    error: float
    frame: float


class NodeCheck:
    """Checks one take, at times that grow denser wherever the file and the scene differ."""

    def __init__(self, check: Verification, sampler: Sampler, matcher: Matcher, report: Measurement) -> None:
        self._check, self._options, self._sampler = check, check.options, sampler
        self._matcher, self._report = matcher, report
        self._take = take = sampler.take
        self._coarse_times = np.unique(np.rint(np.linspace(take.first, take.last, _COARSE_SAMPLES)))
        self._mesh_times = playback_times(check.scene, take, subframes=check.options.between_frames and not check.rate)

    def compare(
        self, present: Mapping[Tether, Sequence[Subject]], playbacks: Sequence[Sequence[FilePlayback]]
    ) -> Steps[dict[Tether, Case]]:
        """Fill in the report's rows, and return the times at which to compare meshes."""
        times = self._coarse_times
        requests = [(item.placement, times) for found in present.values() for item in found]
        lookup = yield from scale_progress(sample_placements(self._sampler, requests), 0.0, 0.1)
        live = {tether: [lookup(item.placement, times)[0] for item in found] for tether, found in present.items()}
        coarse = self._best_playback(
            {tether: Comparison(playbacks[0][0], found, (), times, live[tether]) for tether, found in present.items()},
            playbacks,
        )
        # Tethers that need the scene evaluated share each evaluation. The others go alone, which keeps memory small.
        slow = [
            tether
            for tether, found in present.items()
            if not all(map(self._sampler.is_quick, movables_in(item.placement for item in found)))
        ]
        groups = [*([tether] for tether in present if tether not in slow), slow]
        cases: dict[Tether, Case] = {}
        for index, group in enumerate(groups):
            steps = self._judge({tether: coarse[tether] for tether in group})
            cases |= yield from scale_progress(as_part(steps, index, len(groups)), 0.1, 1.0)
        return cases

    def _best_playback(
        self, coarse: Mapping[Tether, Comparison], playbacks: Sequence[Sequence[FilePlayback]]
    ) -> dict[Tether, Comparison]:
        """Choose the axes under which most stretchers are right, and for each the clip and nodes that fit it best."""
        best: dict[Tether, Comparison] = {}
        most = -1
        for clips in playbacks:
            chosen, matches = {}, 0
            for tether, sample in coarse.items():
                tried = [self._with_nodes(sample, playback) for playback in clips]
                errors = [item.errors() for item in tried]
                index = int(np.argmin([error.max() for error in errors]))
                chosen[tether] = tried[index]
                matches += int((errors[index] <= _ROUGH_MATCH * sample.size()).sum())
            if matches > most:
                best, most = chosen, matches
            if most == sum(len(sample.times) * len(sample.subjects) for sample in coarse.values()):
                break
        return best

    def _with_nodes(self, sample: Comparison, playback: FilePlayback) -> Comparison:
        nodes = []
        for subject, live in zip(sample.subjects, sample.live, strict=True):
            found = self._matcher.nodes(subject.placement)
            apart = (transform_points(playback.world(node, sample.times) - live, subject.points) for node in found)
            nodes.append(found[int(np.argmin([np.abs(item).max() for item in apart])) if found[1:] else 0])
        return replace(sample, playback=playback, nodes=nodes)

    def _judge(self, coarse: dict[Tether, Comparison]) -> Steps[dict[Tether, Case]]:
        tolerances = {tether: self._options.tolerance or _ROUGH_MATCH * item.size() for tether, item in coarse.items()}
        cases = {}
        for tether, (comparison, error, frame) in (
            yield from scale_progress(self._survey(coarse, tolerances), 0.0, 0.9)
        ).items():
            tolerance, verdict = tolerances[tether], None
            if error > tolerance:
                verdict = yield from scale_progress(self._diagnose(comparison, tolerance, frame), 0.9, 0.9)
            owner, keys = tether.owner, len(comparison.key_frames())
            most, when = (error, frame) if self._options.tolerance or verdict else (None, None)
            cause, advice = verdict or (None, "")
            row = Row(owner.object.name, owner.bone or None, self._take.clip, keys, most, when, cause, advice)
            self._report.rows[owner, self._take] = row
            rows = np.searchsorted(comparison.times, self._mesh_times)
            times = self._mesh_times[~comparison.jumps(tolerance)[rows]]
            cases[tether] = Case(comparison.subset(rows), tolerance, times, 4.0 * error if verdict else tolerance)
        return cases

    def _survey(
        self, coarse: dict[Tether, Comparison], tolerances: Mapping[Tether, float]
    ) -> Steps[dict[Tether, _Survey]]:
        """Work through the take in pieces. Of each, keep a few samples, and all of those in the worst piece."""
        starts = {tether: np.union1d(self._first_times(item), self._mesh_times) for tether, item in coarse.items()}
        pieces = windows(
            self._take.first, self._take.last, _CHECK_COST * sum(len(item.subjects) for item in coarse.values())
        )
        kept, worst_of = dict(coarse), {tether: _Survey(item, -1.0, 0.0) for tether, item in coarse.items()}
        for number, (first, last) in enumerate(pieces):
            # With a frame more on each side, a jump at the edge is seen as one.
            wanted = {tether: within(times, first - 1, last + 1) for tether, times in starts.items()}
            empty = {tether: item.subset(np.empty(0, np.intp)) for tether, item in coarse.items()}
            for tether, piece in (yield from as_part(self._look_closer(empty, wanted), number, len(pieces))).items():
                times, errors = piece.times, piece.errors().max(axis=1)
                ignored = piece.jumps(tolerances[tether]) | (times < first) | (times > last)
                worst_of[tether] = max(
                    worst_of[tether], _Survey(piece, *worst(times, errors, ignored)), key=attrgetter("error")
                )
                if errors.max() > tolerances[tether]:
                    self._note_coarse(times, np.where(ignored, 0.0, errors))
                near_meshes = np.abs(times[:, None] - self._mesh_times).min(axis=1) < 0.25
                few = piece.subset(np.flatnonzero(near_meshes | (times % (1 + len(pieces) // 8) == 0.0)))
                kept[tether] = kept[tether].merged(few.times, few.live)
        return {
            tether: item._replace(comparison=kept[tether].merged(item.comparison.times, item.comparison.live))
            for tether, item in worst_of.items()
        }

    def _diagnose(self, comparison: Comparison, tolerance: float, frame: float) -> Steps[Verdict]:
        times = np.union1d(self._coarse_times, [frame])
        links = {link for item in comparison.subjects for link in item.placement.parent_chain()}
        lookup = yield from sample_placements(self._sampler, [(link, times) for link in links])
        worlds = {link: lookup(link, times)[0] for link in links}
        counted = ~comparison.jumps(tolerance)
        return diagnose(
            Mismatch(
                comparison, tolerance, counted, frame, worlds, self._matcher, self._check.format, self._check.fresh
            )
        )

    def _note_coarse(self, times: Floats, errors: Floats) -> None:
        take, whole = self._take, times % 1.0 == 0.0
        inner, on_frames = np.zeros(take.last - take.first), np.zeros(take.last - take.first + 1)
        np.maximum.at(inner, (times[~whole] - take.first).astype(int), errors[~whole])
        on_frames[(times[whole] - take.first).astype(int)] = errors[whole]
        ends = np.maximum(on_frames[:-1], on_frames[1:])
        # What is off on whole frames too is no better for closer samples.
        curable = np.where(ends < np.maximum(self._options.tolerance or 0.0, inner / 4.0), inner, 0.0)
        self._report.coarse[take] = np.maximum(self._report.coarse.get(take, 0.0), curable)

    def _look_closer(
        self, found: dict[Tether, Comparison], wanted: Mapping[Tether, Floats]
    ) -> Steps[dict[Tether, Comparison]]:
        """Add times until the difference between file and scene is smooth from each to the next."""
        done, tolerance = 0.0, self._options.tolerance
        while wanted:
            requests = [(item.placement, times) for tether, times in wanted.items() for item in found[tether].subjects]
            lookup = yield from scale_progress(
                sample_placements(self._sampler, requests), done, done := (1.0 + done) / 2.0
            )
            for tether, times in wanted.items():
                live = [lookup(item.placement, times)[0] for item in found[tether].subjects]
                found[tether] = found[tether].merged(times, live)
            if tolerance is None or not self._options.subframes or self._check.rate:
                break
            wanted = {tether: times for tether in wanted if len(times := _rough_times(found[tether], tolerance))}
        yield 1.0
        return found

    def _first_times(self, comparison: Comparison) -> Floats:
        take = self._take
        if not self._options.between_frames:
            return grid(take.first, take.last)
        if self._check.rate:
            samples = engine_frames(comparison.playback, self._check.rate, take)
            return np.union1d(grid(take.first, take.last), samples.astype(np.float32))
        keys = np.concatenate([comparison.playback.key_frames(node) for node in comparison.nodes])
        keys = np.rint(keys[(keys > take.first) & (keys < take.last)] / FINEST) * FINEST
        movables = {
            each
            for item in comparison.subjects
            for each in (item.placement.movable, *map(Movable, item.placement.through))
        }
        times = np.unique(
            np.concatenate([keys, *(self._sampler.first_times(each, subframes=True) for each in movables)])
        )
        return np.union1d(times, halfway(times))


def _rough_times(comparison: Comparison, tolerance: float) -> Floats:
    times, wanted = comparison.times, comparison.wanted()
    if len(times) < 3:
        return times[:0]
    offsets = comparison.played() - wanted
    share = ((times[1:-1] - times[:-2]) / (times[2:] - times[:-2]))[:, None, None]
    bends = quat.norm(offsets[:-2] * (1.0 - share) + offsets[2:] * share - offsets[1:-1]).max(axis=1)
    errors = quat.norm(offsets[1:-1]).max(axis=1)
    noise = 1e-6 * np.abs(wanted).max()
    # A bend matters if it might hide a miss, or much of one that is already there.
    threshold = np.maximum(max(0.25 * tolerance, noise), np.maximum(0.05 * errors, 2.0 * (tolerance - errors)))
    return finer(times, bends / threshold, 1.0)
