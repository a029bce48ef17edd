"""Playing an exported file against the scene's live stretchers."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from bpy.types import Scene

from ..bake.preflight import check_job
from ..blender.animation import fixed_actions
from ..blender.clips import Take, found_takes, takes_of
from ..blender.evaluation import seconds_per_frame
from ..blender.movables import Movable, scene_objects
from ..blender.playing import playing
from ..core.results import Clips, Options, Result, Row
from ..core.steps import Steps, as_part, scale_progress
from ..motion.playback_check import Deviation, check_playback
from ..motion.sampler import Sampler
from .between_samples import with_engine_gaps
from .comparison import FilePlayback
from .drawn import Case, check_meshes
from .engines.engine import choose_engine
from .formats.lookup import format_of, open_players
from .live_scene import job_scene, live_stretchers
from .matching import Matcher
from .measurement import Measurement, Verification
from .node_check import NodeCheck
from .notices import listed, owner_warnings, tether_warnings
from .placements import movables_in
from .subjects import Subject, Tether, tethers_of

_CLIP_FLAGS: dict[Clips, str] = {
    True: "Clips (clips=True, or --clips)",
    "actions": 'Actions (clips="actions", or --actions)',
}


def verify(
    scene: Scene,
    path: Path,
    owners: Sequence[Movable],
    options: Options,
    *,
    from_zero: bool = False,
    engine: str | None = None,
) -> Steps[Result]:
    """An engine implies `from_zero`, as it does in an export."""
    chosen = choose_engine(engine, path, in_engines=format_of(path, "play").in_engines)
    takes = takes_of(scene, options)
    check_job(scene, takes, owners)
    with job_scene(scene), ExitStack() as live:
        warnings = yield from scale_progress(owner_warnings(scene, owners, takes), 0.0, 0.0)
        live.enter_context(live_stretchers(scene))
        tethers = tethers_of(scene, owners, keeps_skins=format_of(path, "play").keeps_skins)
        rate = chosen.import_rate(path, 1.0 / seconds_per_frame(scene)) if chosen else None
        check = Verification(scene, path, tethers, options, from_zero or bool(chosen), engine=chosen, rate=rate)
        report = yield from scale_progress(measure(check), 0.0, 0.9)
        yield from scale_progress(_try_other_clips(check, report), 0.9, 1.0)
    return report.result(warnings)


def _try_other_clips(check: Verification, report: Measurement) -> Steps[None]:
    """Say so where a file that misses is right for clips that were not asked for."""
    missed = {owner for (owner, _), row in report.rows.items() if row.cause}
    for clips, flag in _CLIP_FLAGS.items():
        options = replace(check.options, clips=clips, subframes=False)
        takes = found_takes(check.scene, options) if missed and clips != check.options.clips else []
        if not takes or not all(_clips_for(report.clips, take) for take in takes):
            continue
        for from_zero in (check.from_zero, not check.from_zero):
            other = yield from scale_progress(measure(replace(check, options=options, from_zero=from_zero)), 0.5, 0.5)
            if not any(row.cause for (owner, _), row in other.rows.items() if owner in missed):
                start = " and Start at Zero (from_zero, or --from-zero)" if from_zero else ""
                advice = f"The file holds the scene's clips, and is right for those. Verify it with {flag}{start}."
                for key, row in report.rows.items():
                    report.rows[key] = replace(row, cause="in clips", advice=advice) if row.cause else row
                return


def measure(check: Verification) -> Steps[Measurement]:
    scene = check.scene
    takes = takes_of(scene, check.options)
    unit, short_turns = scene.unit_settings.scale_length, check.engine is not None
    with open_players(check.path, unit, fresh=check.fresh, short_turns=short_turns) as players, fixed_actions():
        report = Measurement(clips=[clip.name for clip in players[0].clips])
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
            playbacks = [[FilePlayback(player, clip, rate, zero, check.size) for clip in clips] for player in players]
            with playing(scene, take.clip):
                report.warnings += tether_warnings(present)
                with Sampler(scene, take, everyone) as sampler:
                    sampler.check_posable()
                    checking = check_playback(sampler, everyone, check.options)
                    unrepeatable = yield from scale_progress(checking, *[number / len(takes)] * 2)
                    steps = NodeCheck(check, sampler, matcher, report).compare(present, playbacks)
                    cases = yield from as_part(steps, 2 * number, 2 * len(takes))
                yield from as_part(
                    _add_mesh_errors(check, take, cases, matcher, report), 2 * number + 1, 2 * len(takes)
                )
            for tether, case in cases.items() if check.rate and check.options.between_frames else ():
                report.rows[tether.owner, take] = with_engine_gaps(
                    report.rows[tether.owner, take], check, take, tether, case.comparison
                )
            _blame_playback(take, present, unrepeatable, report)
    return report


def _blame_playback(
    take: Take,
    present: Mapping[Tether, Sequence[Subject]],
    unrepeatable: Mapping[Movable, Deviation],
    report: Measurement,
) -> None:
    for tether, subjects in present.items():
        if found := [
            unrepeatable[item.placement.movable] for item in subjects if item.placement.movable in unrepeatable
        ]:
            row, (error, frame) = report.rows[tether.owner, take], max(found)
            report.rows[tether.owner, take] = replace(
                row, max_error=error, worst_frame=frame, cause="not repeatable", advice=""
            )


def _present(tether: Tether, matcher: Matcher, report: Measurement) -> list[Subject]:
    """Return the subjects that the file has, or none if it lacks the tether.

    A bone may be left out for its followers.
    """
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
    """Return the file's clips that may be this take. FBX puts the object's name before an action's."""
    if take.clip is None:
        return range(len(names)) or [None]
    exact = [index for index, name in enumerate(names) if name == take.clip]
    return exact or [index for index, name in enumerate(names) if name.endswith(f"|{take.clip}")]


def _add_mesh_errors(
    check: Verification, take: Take, cases: Mapping[Tether, Case], matcher: Matcher, report: Measurement
) -> Steps[None]:
    observed = yield from check_meshes(check.scene, take, cases, matcher, check.format, fresh=check.fresh)
    for tether, seen in observed.items():
        row = report.rows[tether.owner, take]
        report.warnings += seen.warnings
        if seen.verdict or (check.options.tolerance and not row.cause and seen.error > (row.max_error or 0.0)):
            cause, advice = seen.verdict or (None, "")
            changes = replace(row, max_error=seen.error, worst_frame=seen.frame, cause=cause, advice=advice)
            report.rows[tether.owner, take] = changes
            if cause == "between frames":
                coarse = np.full(take.last - take.first, seen.error)
                report.coarse[take] = np.maximum(report.coarse.get(take, 0.0), coarse)
