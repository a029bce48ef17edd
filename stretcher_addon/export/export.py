"""Exporting the scene with its tethers right, and verifying what was written."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from bpy.types import FloatProperty, Scene

from ..bake.bake import write_plan
from ..bake.planning import Plan, fit_keys
from ..bake.preflight import check_job, warnings_over
from ..blender.clips import Take, takes_of
from ..blender.compat import current
from ..blender.evaluation import play_simulations, time_scale
from ..blender.playing import playing
from ..blender.rollback import Rollback
from ..core.arrays import Floats, Indices
from ..core.errors import StretcherError
from ..core.files import Draft, check_writable
from ..core.results import Options, Result, Row
from ..core.steps import Steps, as_part, scale_progress
from ..core.timing import FINEST
from ..graph.owners import owners_in
from ..kinds.lookup import posed_by
from ..model.state import is_baked, is_live
from ..motion.from_curves import CurveIndex
from ..motion.sampler import Sampler
from .engines.godot import GODOT_FORMATS, ForGodot
from .engines.godot_import import ImportFile
from .engines.godot_rate import KEY_SHARE
from .format import Format
from .formats.lookup import format_of
from .live_scene import job_scene, live_stretchers
from .measurement import Measurement, Verification
from .meshes import is_skinned, skins_of
from .notices import left_out_actions, owner_warnings
from .passes import ExportPass, set_range
from .placements import movables_in, placements_in
from .playback.damage import DamagedFile
from .shape_keys import ShapeCurves, trace_shape_keys
from .stand_ins import add_pivots, add_sockets
from .subjects import Tether, subjects_in, tethers_of
from .verify import measure

_MOST_DENSITY = 64
_MOST_SAMPLES = 2_000_000
"""The most times, multiplied by the things sampled at each, that a file is given for the motion between frames."""
_BAKE_SHARE = 0.25
"""The part of the tolerance that the bake may use, where an exporter then samples it."""
_ANIMATION_SWITCHES = ("export_animations", "bake_anim", "export_animation")
_SKIN_SWITCHES = ("export_skins", "export_armatures")


def export(
    scene: Scene,
    path: Path,
    options: Options,
    *,
    selected: bool = False,
    extra: Mapping[str, Any] | None = None,
    from_zero: bool = False,
    engine: str | None = None,
    force: bool = False,
) -> Steps[Result]:
    file_format, extra = format_of(path), dict(extra or {})
    for option in extra:
        file_format.definition(option)
    from_zero = bool(extra.pop("export_anim_slide_to_zero", False) or from_zero or engine)
    import_file, godot = _import_file(engine, file_format, path), ForGodot() if engine else None
    if options.clips and not file_format.has_clips:
        raise StretcherError(f"{file_format.name} has no clips. Export as glTF or FBX, or leave Clips off.")
    if from_zero and (missing := file_format.missing_library()):
        raise StretcherError(f"Starting {path} at zero needs {missing}")
    takes = _exportable_takes(scene, options)
    size = _global_scale(file_format, extra)
    roots = set(current().selected_objects if selected else scene.objects)
    shown = {item.movable.object for item in placements_in(scene) if item.root in roots}
    owners = [owner for owner in owners_in(scene) if owner.object in shown]
    for owner in filter(is_skinned, owners) if file_format.keeps_skins else ():
        raise StretcherError(
            f"{owner.label} has an Armature modifier, and engines ignore such a mesh's own transform. "
            "Put the stretcher on a bone or on the armature, or export as Alembic."
        )
    check_job(scene, takes, owners)
    with Draft(path) as draft:
        with job_scene(scene), ExitStack() as live:
            warnings = yield from scale_progress(owner_warnings(scene, owners, takes), 0.0, 0.0)
            live.enter_context(live_stretchers(scene))
            warnings += left_out_actions(scene, options, shown)
            warnings += yield from scale_progress(warnings_over(scene, takes, list(filter(is_live, owners))), 0.0, 0.0)
            tethers = tethers_of(scene, owners, keeps_skins=file_format.keeps_skins)
            check = Verification(scene, draft.path, tethers, options, from_zero, size, fresh=True)
            try:
                report = yield from _Export(check, draft, file_format, takes, extra, godot, selected=selected).run()
            except DamagedFile as error:
                raise draft.damaged(error.reason) from error
        if import_file and godot:
            settings = import_file.content(godot.rate, clips=bool(options.clips))
            draft.path.with_name(import_file.path.name).write_bytes(settings)
        if force or report.result(()).ok or not path.exists():
            draft.publish()
        else:
            warnings.append(
                f"{path} was not replaced, because the new file misses. To replace it all the same, use "
                "Replace Anyway (force=True, or --force)."
            )
        if size != 1.0:
            warnings.append(f"The file is {size:g} times the scene's size. It was measured as if scaled back.")
        return report.result(warnings)


def _exportable_takes(scene: Scene, options: Options) -> list[Take]:
    takes = takes_of(scene, options)
    for take in takes:
        if take.first < 0:
            what = f'The clip "{take.clip}"' if take.clip else f'The range of scene "{scene.name}"'
            raise StretcherError(f"{what} begins on frame {take.first}. A file cannot begin before frame 0: move it.")
    return takes


def _global_scale(file_format: Format, extra: Mapping[str, Any]) -> float:
    """Return how many times the scene's size the user asks the file to be."""
    if "global_scale" not in extra:
        return 1.0
    size, limits = extra["global_scale"], cast(FloatProperty, file_format.definition("global_scale"))
    if not (isinstance(size, int | float) and limits.hard_min * 0.999 <= size <= limits.hard_max):
        wanted = f"a number from {limits.hard_min:g} to {limits.hard_max:g}"
        raise StretcherError(f"The option global_scale cannot be {size!r}. Give {wanted}.")
    return float(size)


def _corners(scene: Scene, plan: Plan, take: Take, tethers: Sequence[Tether]) -> Floats:
    """Return the keys that lie off the usual places, as where a rope goes taut.

    Even samples would cut those corners.
    """
    keys = [np.empty(0), *(takes[take].keys.times for takes in plan.values())]
    if edited := [movable for tether in tethers if is_baked(tether.owner) for movable in posed_by(tether.owner)]:
        with playing(scene, take.clip):
            keys += [times for times, _ in map(CurveIndex().key_times, edited)]
    times: Floats = np.unique(np.concatenate(keys)) / time_scale(scene)
    return times[(np.abs(times - np.rint(times / FINEST) * FINEST) > 1e-6) & (times > take.first) & (times < take.last)]


def _worst(report: Measurement) -> float:
    return max((row.max_error or 0.0 for row in report.rows.values() if row.cause != "missing"), default=0.0)


def _import_file(engine: str | None, file_format: Format, path: Path) -> ImportFile | None:
    if engine is None:
        return None
    if engine != "godot":
        raise StretcherError(f'The engine cannot be {engine!r}. Give "godot", or leave it out.')
    if file_format.name not in GODOT_FORMATS:
        raise StretcherError(f"Godot cannot import {path}. Export as glTF or FBX.")
    import_file = ImportFile(path)
    check_writable(import_file.path)
    return import_file


class _Export:
    """Writes and measures a draft, and repeats with denser samples while that might meet the tolerance."""

    def __init__(
        self,
        check: Verification,
        draft: Draft,
        file_format: Format,
        takes: Sequence[Take],
        extra: Mapping[str, Any],
        godot: ForGodot | None,
        *,
        selected: bool,
    ) -> None:
        self._check, self._draft, self._format, self._takes = check, draft, file_format, takes
        self._extra, self._godot, self._selected = extra, godot, selected
        self._densities = {take: np.ones(take.last - take.first, dtype=np.intp) for take in takes}
        self._shape_curves: dict[Take, ShapeCurves] = {}
        self._earlier: dict[Take, Any] = {}

    def run(self) -> Steps[Measurement]:
        check, options, done = self._check, self._check.options, 0.1
        if self._format.has_clips and options.tolerance and options.subframes:
            for number, take in enumerate(self._takes):
                steps = as_part(
                    trace_shape_keys(check.scene, take, check.tethers, options.tolerance), number, len(self._takes)
                )
                self._shape_curves[take] = yield from scale_progress(steps, 0.0, 0.05)
        plan = yield from scale_progress(self._plan(), 0.05, done)
        coarser: tuple[dict[Take, Indices], float] | None = None
        may_refine = True
        while True:
            start, middle, done = (done + (1.0 - done) * share for share in (0.0, 0.4, 0.7))
            job = yield from scale_progress(self._write(plan), start, middle)
            if self._format.missing_library():
                return self._unverified()
            if self._godot and self._godot.needs_pivots(self._check):
                self._earlier.clear()
                continue
            measuring = self._godot.measure(self._check, job) if self._godot else measure(self._check)
            report = yield from scale_progress(measuring, middle, done)
            if coarser and _worst(report) > 2.0 * coarser[1]:
                # USD's closer samples lengthen the scene's range, which a driver or a simulation may read.
                self._densities, coarser, may_refine = coarser[0], None, False
            else:
                coarser = (self._densities, _worst(report)) if may_refine else None
                if not (may_refine and self._sample_closer(job, report)):
                    self._blame_switches(report)
                    return report

    def _plan(self) -> Steps[Plan]:
        """Work out keys for the exporter to sample, for the owners and the stretchers that move them."""
        scene, options = self._check.scene, self._check.options
        owners = [tether.owner for tether in self._check.tethers]
        everyone = [*owners, *movables_in(subjects_in(self._check.tethers))]
        with playing(scene, self._takes[0].clip), Sampler(scene, self._takes[0], everyone) as sampler:
            sampler.check_posable()
            movables = [item for item in sampler.stretchers if item in owners or item not in sampler.problems]
        if self._format.fits_keys:
            return {}
        tolerance = options.tolerance and options.tolerance * _BAKE_SHARE
        return (yield from fit_keys(scene, movables, self._takes, replace(options, tolerance=tolerance)))

    def _write(self, plan: Plan) -> Steps[ExportPass]:
        check, scene, takes = self._check, self._check.scene, self._takes
        self._draft.clear()
        corners = {take: _corners(scene, plan, take, check.tethers) for take in takes}
        with Rollback() as sockets:
            add_sockets(scene, movables_in(subjects_in(check.tethers)), sockets)
            add_pivots(scene, self._godot.pivoted if self._godot else (), sockets)
            with Rollback() as rollback:
                write_plan(plan, rollback)
                if not check.options.clips:
                    set_range(scene, takes[0].first, takes[0].last, rollback)
                job = ExportPass(
                    scene,
                    self._draft,
                    takes,
                    check.tethers,
                    self._selected,
                    check.from_zero,
                    self._extra,
                    self._densities,
                    corners,
                    self._shape_curves,
                    rollback,
                    self._earlier,
                    KEY_SHARE if self._godot else 1.0,
                )
                play_simulations(scene, max(take.last for take in takes))
                scene.frame_set(scene.frame_start)
                self._format.write(job)
            yield 0.5
            yield from scale_progress(self._format.finish(job, check.options), 0.5, 1.0)
        return job

    def _sample_closer(self, job: ExportPass, report: Measurement) -> bool:
        """Ask for the samples that should meet the tolerance, and return whether they are more than before."""
        tolerance = self._check.options.tolerance
        if self._format.fits_keys or tolerance is None:
            return False
        wanted = dict(self._densities)
        for take, errors in report.coarse.items():
            if errors.max(initial=0.0) > tolerance:
                # The error falls with the square of their number.
                doublings = np.ceil(np.log2(np.maximum(1.5 * errors / tolerance, 1.0)) / 2.0).clip(max=6).astype(int)
                wanted[take] = np.minimum(wanted[take] * 2**doublings, _MOST_DENSITY)
        most = _MOST_DENSITY
        while (
            most > 1
            and self._format.sample_count(job, [np.minimum(each, most) for each in wanted.values()]) > _MOST_SAMPLES
        ):
            most //= 2
        limited = {take: np.maximum(np.minimum(wanted[take], most), self._densities[take]) for take in wanted}
        if any((limited[take] > self._densities[take]).any() for take in limited):
            self._densities = limited
            return True
        if any((wanted[take] > most).any() for take in wanted if take in report.coarse):
            report.warnings.append(
                f"The file was sampled at most {most} times a frame, or it would be too large. "
                "Shorten the range, export only the selection, or export as glTF."
            )
        return False

    def _blame_switches(self, report: Measurement) -> None:
        """Name the option where the user has switched off what a tether needs."""
        skinned = {one.owner for one in self._check.tethers if any(skins_of(mesh.object) for mesh in one.meshes)}
        for (owner, take), row in report.rows.items():
            needed = (*_ANIMATION_SWITCHES, *(_SKIN_SWITCHES if owner in skinned else ()))
            if row.cause and (off := [switch for switch in needed if not self._extra.get(switch, True)]):
                advice = f"The option {off[0]} leaves its motion out of the file. Leave that option out."
                report.rows[owner, take] = replace(row, cause="frozen", advice=advice)

    def _unverified(self) -> Measurement:
        owners = [tether.owner for tether in self._check.tethers]
        rows = {
            (owner, self._takes[0]): Row(owner.object.name, owner.bone or None, None, 0, None, None, None)
            for owner in owners
        }
        return Measurement(rows, [f"The file was not verified. That needs {self._format.missing_library()}"])
