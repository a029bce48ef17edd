"""Playing an exported file against the scene's live stretchers."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from bpy.types import Scene

from ..bake.preflight import check_job
from ..blender.clips import Take, found_takes, takes_of
from ..blender.evaluation import seconds_per_frame
from ..blender.movables import Movable, scene_objects
from ..blender.playing import playing
from ..core import quaternions as quat
from ..core.arrays import Floats
from ..core.results import Clips, Options, Result, Row
from ..core.steps import Steps, part, span
from ..core.timing import FINEST, finer, grid, halfway, worst
from ..core.transforms import place
from ..motion.playback import witness_times
from ..motion.sampler import Sampler
from .comparison import Comparison, Reading
from .diagnose import Miss, Verdict, diagnose
from .drawn import Case, witness
from .formats.lookup import GLTF_SUFFIXES, keeps_skins, open_players
from .live_scene import job_scene, live_stretchers
from .matching import Matcher
from .notices import listed, owner_warnings, tether_warnings
from .placements import movables_in, sample_placements
from .subjects import Subject, Tether, tethers_of

_ROUGH_MATCH = 0.01
"""With no tolerance, or when choosing a file's axes, this share of the owner's size counts as the same place."""
_GLANCES = 9
_CLIP_FLAGS: dict[Clips, str] = {
    True: "Clips (clips=True, or --clips)",
    "actions": 'Actions (clips="actions", or --actions)',
}


@dataclass(frozen=True)
class Check:
    """What to measure. The caller is inside `job_scene` and `live_stretchers`."""

    scene: Scene
    path: Path
    tethers: Sequence[Tether]
    options: Options
    from_zero: bool
    size: float = 1.0
    """How many times the scene's size the file was asked to be."""
    fresh: bool = False
    """The file has just been exported from this scene."""
    shortcuts: bool = True
    godot_rate: float | None = None
    """The file is played as Godot does when it has imported it at this rate."""


@dataclass
class Report:
    rows: dict[tuple[Movable, Take], Row] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    strayed: bool = False
    """The sampler's motion is not that of plain playback, so the rows cannot be trusted."""
    coarse: dict[Take, Floats] = field(default_factory=dict)
    """For each frame of a take that missed, the error after it that closer samples would cure."""
    clips: Sequence[str] = ()
    """The names of the file's clips."""

    def result(self, warnings: Sequence[str]) -> Result:
        return Result(tuple(self.rows.values()), list(dict.fromkeys([*warnings, *self.warnings])))


def verify(
    scene: Scene, path: Path, owners: Sequence[Movable], options: Options, *, from_zero: bool = False
) -> Steps[Result]:
    takes = takes_of(scene, options)
    check_job(scene, takes, owners)
    with job_scene(scene), ExitStack() as live:
        warnings = yield from span(owner_warnings(scene, owners, takes), 0.0, 0.0)
        live.enter_context(live_stretchers(scene))
        check = Check(scene, path, tethers_of(scene, owners, keeps_skins=keeps_skins(path)), options, from_zero)
        report = yield from span(measure(check), 0.0, 0.7)
        if report.strayed:
            check = replace(check, shortcuts=False)
            report = yield from span(measure(check), 0.7, 0.9)
        yield from span(_try_other_clips(check, report), 0.9, 1.0)
    return report.result(warnings)


def _try_other_clips(check: Check, report: Report) -> Steps[None]:
    """Say so where a file that misses is right for clips that were not asked for."""
    missed = {owner for (owner, _), row in report.rows.items() if row.cause}
    for clips, flag in _CLIP_FLAGS.items():
        options = replace(check.options, clips=clips, subframes=False)
        takes = found_takes(check.scene, options) if missed and clips != check.options.clips else []
        if not takes or not all(_clips_for(report.clips, take) for take in takes):
            continue
        for from_zero in (check.from_zero, not check.from_zero):
            other = yield from span(measure(replace(check, options=options, from_zero=from_zero)), 0.5, 0.5)
            if not any(row.cause for (owner, _), row in other.rows.items() if owner in missed):
                start = " and Start at Zero (from_zero, or --from-zero)" if from_zero else ""
                advice = f"The file holds the scene's clips, and is right for those. Verify it with {flag}{start}."
                for key, row in report.rows.items():
                    report.rows[key] = replace(row, cause="in clips", advice=advice) if row.cause else row
                return


def measure(check: Check) -> Steps[Report]:
    scene = check.scene
    takes = takes_of(scene, check.options)
    with open_players(
        check.path, scene.unit_settings.scale_length, fresh=check.fresh, godot_rate=check.godot_rate
    ) as players:
        report = Report(clips=[clip.name for clip in players[0].clips])
        report.warnings += [f"The file has {doubt}. Export it with its animation baked." for doubt in players[0].doubts]
        matcher = Matcher(players[0], scene_objects(scene))
        present = {tether: found for tether in check.tethers if (found := _present(tether, matcher, report))}
        for tether in check.tethers:
            for take in takes:
                report.rows[tether.owner, take] = _missing(tether.owner, take, report.clips, in_file=tether in present)
        everyone = movables_in(item.placement for found in present.values() for item in found)
        for number, take in enumerate(takes):
            if not (present and (clips := _clips_for(report.clips, take))):
                continue
            rate, zero = seconds_per_frame(scene), take.first * check.from_zero
            readings = [[Reading(player, clip, rate, zero, check.size) for clip in clips] for player in players]
            with playing(scene, take.clip):
                report.warnings += tether_warnings(present)
                with Sampler(scene, take, everyone, shortcuts=check.shortcuts) as sampler:
                    sampler.check_posable()
                    steps = _TakeCheck(check, sampler, matcher, report).compare(present, readings)
                    cases = yield from part(steps, 2 * number, 2 * len(takes))
                yield from part(_witness(check, take, cases, matcher, report), 2 * number + 1, 2 * len(takes))
    return report


def _present(tether: Tether, matcher: Matcher, report: Report) -> list[Subject]:
    """Give the subjects that the file has, or none if it lacks the tether. A bone may be left out for its followers."""
    found = [item for item in tether.subjects if matcher.nodes(item.placement)]
    meshes = [mesh.placement for mesh in tether.meshes]
    drawn = [item for item in meshes if matcher.nodes(item)]
    own = [item for item in meshes if item.movable == tether.owner]
    if not (drawn or any(item.role != "target" for item in found)) or (own and set(own).isdisjoint(drawn)):
        return []
    if absent := [item.label for item in meshes if item not in drawn and item.root.visible_get()]:
        report.warnings.append(f"The file lacks {listed(absent)}, which {tether.owner.label} moves.")
    return found


def _missing(owner: Movable, take: Take, clips: Sequence[str], *, in_file: bool) -> Row:
    names = listed(f'"{name}"' for name in clips) or "none"
    advice = f'The file has no clip "{take.clip}". It has {names}. Export and verify with the same choice of clips.'
    first = float(take.first)
    return Row(owner.object.name, owner.bone or None, take.clip, 0, math.inf, first, "missing", advice * in_file)


def _clips_for(names: Sequence[str], take: Take) -> Sequence[int | None]:
    """Give the file's clips that may be this take. FBX puts the object's name before an action's."""
    if take.clip is None:
        return range(len(names)) or [None]
    exact = [index for index, name in enumerate(names) if name == take.clip]
    return exact or [index for index, name in enumerate(names) if name.endswith(f"|{take.clip}")]


def _witness(check: Check, take: Take, cases: Mapping[Tether, Case], matcher: Matcher, report: Report) -> Steps[None]:
    sightings = yield from witness(check.scene, take, cases, matcher, check.path, fresh=check.fresh)
    for tether, seen in sightings.items():
        row = report.rows[tether.owner, take]
        report.strayed |= seen.strayed
        report.warnings += seen.warnings
        if seen.verdict or (check.options.tolerance and not row.cause and seen.error > (row.max_error or 0.0)):
            cause, advice = seen.verdict or (None, "")
            changes = replace(row, max_error=seen.error, worst_frame=seen.frame, cause=cause, advice=advice)
            report.rows[tether.owner, take] = changes
            if cause == "between frames":
                coarse = np.full(take.last - take.first, seen.error)
                report.coarse[take] = np.maximum(report.coarse.get(take, 0.0), coarse)


class _TakeCheck:
    """Compares the file's nodes with the sampler's motion, at times that grow denser wherever the two part."""

    def __init__(self, check: Check, sampler: Sampler, matcher: Matcher, report: Report) -> None:
        self._check, self._options, self._sampler = check, check.options, sampler
        self._matcher, self._report = matcher, report
        self._take = take = sampler.take
        self._glances = np.unique(np.rint(np.linspace(take.first, take.last, _GLANCES)))
        self._witnessed = witness_times(check.scene, take, subframes=check.options.between_frames)

    def compare(
        self, present: Mapping[Tether, Sequence[Subject]], readings: Sequence[Sequence[Reading]]
    ) -> Steps[dict[Tether, Case]]:
        """Fill in the report's rows, and give what the witness is to look at."""
        times = self._glances
        requests = [(item.placement, times) for found in present.values() for item in found]
        lookup = yield from span(sample_placements(self._sampler, requests), 0.0, 0.1)
        live = {tether: [lookup(item.placement, times)[0] for item in found] for tether, found in present.items()}
        glances = self._best_reading(
            {tether: Comparison(readings[0][0], found, (), times, live[tether]) for tether, found in present.items()},
            readings,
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
            steps = self._judge({tether: glances[tether] for tether in group})
            cases |= yield from span(part(steps, index, len(groups)), 0.1, 1.0)
        return cases

    def _best_reading(
        self, glances: Mapping[Tether, Comparison], readings: Sequence[Sequence[Reading]]
    ) -> dict[Tether, Comparison]:
        """Choose the axes under which most stretchers are right, and for each the clip and nodes that fit it best."""
        best: dict[Tether, Comparison] = {}
        most = -1
        for clips in readings:
            chosen, matches = {}, 0
            for tether, glance in glances.items():
                tried = [self._with_nodes(glance, reading) for reading in clips]
                errors = [item.errors() for item in tried]
                index = int(np.argmin([error.max() for error in errors]))
                chosen[tether] = tried[index]
                matches += int((errors[index] <= _ROUGH_MATCH * glance.size()).sum())
            if matches > most:
                best, most = chosen, matches
            if most == sum(len(glance.times) * len(glance.subjects) for glance in glances.values()):
                break
        return best

    def _with_nodes(self, glance: Comparison, reading: Reading) -> Comparison:
        nodes = []
        for subject, live in zip(glance.subjects, glance.live, strict=True):
            found = self._matcher.nodes(subject.placement)
            apart = (place(reading.world(node, glance.times) - live, subject.points) for node in found)
            nodes.append(found[int(np.argmin([np.abs(item).max() for item in apart])) if found[1:] else 0])
        return replace(glance, reading=reading, nodes=nodes)

    def _judge(self, glances: dict[Tether, Comparison]) -> Steps[dict[Tether, Case]]:
        cases = {}
        for tether, comparison in (yield from span(self._look_closer(glances), 0.0, 0.9)).items():
            tolerance = self._options.tolerance or _ROUGH_MATCH * comparison.size()
            times, errors, jumps = comparison.times, comparison.errors().max(axis=1), comparison.jumps(tolerance)
            error, frame = worst(times, errors, jumps)
            verdict = None
            if error > tolerance:
                verdict = yield from span(self._diagnose(comparison, tolerance, frame), 0.9, 0.9)
                self._note_coarse(times, np.where(jumps, 0.0, errors))
            owner, keys = tether.owner, len(comparison.key_frames())
            most, when = (error, frame) if self._options.tolerance or verdict else (None, None)
            cause, advice = verdict or (None, "")
            row = Row(owner.object.name, owner.bone or None, self._take.clip, keys, most, when, cause, advice)
            self._report.rows[owner, self._take] = row
            rows = np.searchsorted(times, self._witnessed)
            brief = replace(comparison, times=times[rows], live=[world[rows] for world in comparison.live])
            cases[tether] = Case(brief, tolerance, times[rows][~jumps[rows]], 4.0 * error if verdict else tolerance)
        return cases

    def _diagnose(self, comparison: Comparison, tolerance: float, frame: float) -> Steps[Verdict]:
        times = np.union1d(self._glances, [frame])
        links = {link for item in comparison.subjects for link in item.placement.lineage()}
        lookup = yield from sample_placements(self._sampler, [(link, times) for link in links])
        worlds = {link: lookup(link, times)[0] for link in links}
        is_gltf = self._check.path.suffix.lower() in GLTF_SUFFIXES
        counted = ~comparison.jumps(tolerance)
        return diagnose(Miss(comparison, tolerance, counted, frame, worlds, self._matcher, is_gltf, self._check.fresh))

    def _note_coarse(self, times: Floats, errors: Floats) -> None:
        take, whole = self._take, times % 1.0 == 0.0
        inner = np.zeros(take.last - take.first)
        np.maximum.at(inner, (times[~whole] - take.first).astype(int), errors[~whole])
        ends = np.maximum(errors[whole][:-1], errors[whole][1:])
        # What is off on whole frames too is no better for closer samples.
        curable = np.where(ends < np.maximum(self._options.tolerance or 0.0, inner / 4.0), inner, 0.0)
        self._report.coarse[take] = np.maximum(self._report.coarse.get(take, 0.0), curable)

    def _look_closer(self, found: dict[Tether, Comparison]) -> Steps[dict[Tether, Comparison]]:
        """Add times until the difference between file and scene is smooth from each to the next."""
        wanted = {tether: np.union1d(self._first_times(item), self._witnessed) for tether, item in found.items()}
        done, tolerance = 0.0, self._options.tolerance
        while wanted:
            requests = [(item.placement, times) for tether, times in wanted.items() for item in found[tether].subjects]
            lookup = yield from span(sample_placements(self._sampler, requests), done, done := (1.0 + done) / 2.0)
            for tether, times in wanted.items():
                live = [lookup(item.placement, times)[0] for item in found[tether].subjects]
                found[tether] = found[tether].merged(times, live)
            if tolerance is None or not self._options.subframes:
                break
            wanted = {tether: times for tether in wanted if len(times := _rough_times(found[tether], tolerance))}
        yield 1.0
        return found

    def _first_times(self, comparison: Comparison) -> Floats:
        take = self._take
        if not self._options.between_frames:
            return grid(take.first, take.last)
        keys = np.concatenate([comparison.reading.key_frames(node) for node in comparison.nodes])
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
