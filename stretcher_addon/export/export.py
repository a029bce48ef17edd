"""Exporting the scene with its tethers right, and verifying what was written."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from bpy.types import FloatProperty, Mesh, Scene

from ..bake.bake import Plan, fit_keys, write_plan
from ..bake.preflight import check_job, warnings_over
from ..blender.clips import Take, takes_of
from ..blender.compat import current
from ..blender.evaluation import play_simulations, time_scale
from ..blender.movables import movables_of
from ..blender.playing import playing
from ..blender.rollback import Rollback
from ..core.arrays import Floats, Indices
from ..core.errors import StretcherError
from ..core.files import Draft, check_writable
from ..core.results import Options, Result, Row
from ..core.steps import Steps, part, span
from ..core.timing import FINEST
from ..graph.owners import owners_in
from ..kinds.rope.joints import posed_by
from ..model.state import is_baked, is_live
from ..motion.from_curves import CurveIndex
from ..motion.sampler import Sampler
from .engines.godot import ForGodot
from .engines.godot_import import ImportFile
from .engines.godot_rate import KEY_SHARE
from .format import FBX, GLTF, USD, Exporter, exporter_for
from .formats.gltf.extras import add_extras
from .formats.gltf.keys import finish_gltf
from .formats.lookup import keeps_skins
from .formats.usd.player import has_pxr
from .live_scene import job_scene, live_stretchers
from .meshes import is_skinned, other_modifiers, skins_of
from .notices import left_out_actions, owner_warnings
from .passes import ExportPass, set_range
from .placements import movables_in, placements_in
from .playback.damage import DamagedFile
from .shape_keys import ShapeCurves, trace_shape_keys
from .stand_ins import add_pivots, add_sockets
from .subjects import Tether, subjects_in, tethers_of
from .verify import Check, Report, measure

_MOST_DENSITY = 64
_MOST_SAMPLES = 2_000_000
"""The most times, multiplied by the things sampled at each, that a file is given for the motion between frames."""
_VERTICES_A_SAMPLE = 4
_BAKE_SHARE = 0.25
"""The part of the tolerance that the bake may use, where an exporter then samples it."""
_ANIMATION_SWITCHES = ("export_animations", "bake_anim", "export_animation")
_SKIN_SWITCHES = ("export_skins", "export_armatures")
_NO_PXR = "USD's Python modules, which this Blender lacks. With bpy from pip, run: pip install usd-core"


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
    exporter, extra = exporter_for(path), dict(extra or {})
    for option in extra:
        exporter.definition(option)
    from_zero = bool(extra.pop("export_anim_slide_to_zero", False) or from_zero or engine)
    import_file, godot = _import_file(engine, exporter, path), ForGodot() if engine else None
    if options.clips and not exporter.has_clips:
        raise StretcherError(f"{exporter.name} has no clips. Export as glTF or FBX, or leave Clips off.")
    if from_zero and exporter is USD and not has_pxr():
        raise StretcherError(f"Starting {path} at zero needs {_NO_PXR}")
    takes = takes_of(scene, options)
    for take in takes:
        if take.first < 0:
            what = f'The clip "{take.clip}"' if take.clip else f'The range of scene "{scene.name}"'
            raise StretcherError(f"{what} begins on frame {take.first}. A file cannot begin before frame 0: move it.")
    size = _global_scale(exporter, extra)
    roots = set(current().selected_objects if selected else scene.objects)
    shown = {item.movable.object for item in placements_in(scene) if item.root in roots}
    owners = [owner for owner in owners_in(scene) if owner.object in shown]
    for owner in filter(is_skinned, owners) if keeps_skins(path) else ():
        raise StretcherError(
            f"{owner.label} has an Armature modifier, and engines ignore such a mesh's own transform. "
            "Put the stretcher on a bone or on the armature, or export as Alembic."
        )
    check_job(scene, takes, owners)
    with Draft(path) as draft:
        with job_scene(scene), ExitStack() as live:
            warnings = yield from span(owner_warnings(scene, owners, takes), 0.0, 0.0)
            live.enter_context(live_stretchers(scene))
            warnings += left_out_actions(scene, options, shown)
            warnings += yield from span(warnings_over(scene, takes, list(filter(is_live, owners))), 0.0, 0.0)
            tethers = tethers_of(scene, owners, keeps_skins=keeps_skins(path))
            check = Check(scene, draft.path, tethers, options, from_zero, size, fresh=True)
            try:
                report = yield from _Export(check, draft, exporter, takes, extra, godot, selected=selected).run()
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


def _global_scale(exporter: Exporter, extra: Mapping[str, Any]) -> float:
    """Give how many times the scene's size the user asks the file to be."""
    if "global_scale" not in extra:
        return 1.0
    size, limits = extra["global_scale"], cast(FloatProperty, exporter.definition("global_scale"))
    if not (isinstance(size, int | float) and limits.hard_min * 0.999 <= size <= limits.hard_max):
        wanted = f"a number from {limits.hard_min:g} to {limits.hard_max:g}"
        raise StretcherError(f"The option global_scale cannot be {size!r}. Give {wanted}.")
    return float(size)


def _corners(scene: Scene, plan: Plan, take: Take, tethers: Sequence[Tether]) -> Floats:
    """Give the keys that lie off the usual places, as where a rope goes taut. Even samples would cut those corners."""
    keys = [np.empty(0), *(takes[take].keys.times for takes in plan.values())]
    if edited := [movable for tether in tethers if is_baked(tether.owner) for movable in posed_by(tether.owner)]:
        with playing(scene, take.clip):
            keys += [times for times, _ in map(CurveIndex().key_times, edited)]
    times: Floats = np.unique(np.concatenate(keys)) / time_scale(scene)
    return times[(np.abs(times - np.rint(times / FINEST) * FINEST) > 1e-6) & (times > take.first) & (times < take.last)]


def _worst(report: Report) -> float:
    return max((row.max_error or 0.0 for row in report.rows.values() if row.cause != "missing"), default=0.0)


def _import_file(engine: str | None, exporter: Exporter, path: Path) -> ImportFile | None:
    if engine is None:
        return None
    if engine != "godot":
        raise StretcherError(f'The engine cannot be {engine!r}. Give "godot", or leave it out.')
    if exporter not in (GLTF, FBX):
        raise StretcherError(f"Godot cannot import {path}. Export as glTF or FBX.")
    import_file = ImportFile(path)
    check_writable(import_file.path)
    return import_file


class _Export:
    """Writes and measures a draft, again and again while there is something that might cure a miss."""

    def __init__(
        self,
        check: Check,
        draft: Draft,
        exporter: Exporter,
        takes: Sequence[Take],
        extra: Mapping[str, Any],
        godot: ForGodot | None,
        *,
        selected: bool,
    ) -> None:
        self._check, self._draft, self._exporter, self._takes = check, draft, exporter, takes
        self._extra, self._godot, self._selected = extra, godot, selected
        self._densities = {take: np.ones(take.last - take.first, dtype=np.intp) for take in takes}
        self._shape_curves: dict[Take, ShapeCurves] = {}
        self._earlier: dict[Take, Any] = {}

    def run(self) -> Steps[Report]:
        check, options, done = self._check, self._check.options, 0.1
        if self._exporter.has_clips and options.tolerance and options.subframes:
            for number, take in enumerate(self._takes):
                steps = part(
                    trace_shape_keys(check.scene, take, check.tethers, options.tolerance), number, len(self._takes)
                )
                self._shape_curves[take] = yield from span(steps, 0.0, 0.05)
        plan = yield from span(self._plan(), 0.05, done)
        coarser: tuple[dict[Take, Indices], float] | None = None
        may_refine = True
        while True:
            start, middle, done = (done + (1.0 - done) * share for share in (0.0, 0.4, 0.7))
            job = yield from span(self._write(plan), start, middle)
            if self._exporter is USD and not has_pxr():
                return self._unverified()
            if self._godot and self._godot.needs_pivots(self._check):
                self._earlier.clear()
                continue
            measuring = self._godot.measure(self._check, job) if self._godot else measure(self._check)
            report = yield from span(measuring, middle, done)
            if report.strayed and self._check.shortcuts:
                self._check = replace(self._check, shortcuts=False)
                self._earlier.clear()
                coarser = None
                plan = yield from span(self._plan(), done, done)
            elif coarser and _worst(report) > 2.0 * coarser[1]:
                # USD's closer samples lengthen the scene's range, which a driver or a simulation may read.
                self._densities, coarser, may_refine = coarser[0], None, False
            else:
                coarser = (self._densities, _worst(report)) if may_refine else None
                if not (may_refine and self._sample_closer(report)):
                    self._blame_switches(report)
                    return report

    def _plan(self) -> Steps[Plan]:
        """Work out keys for the exporter to sample, for the owners and the stretchers that move them."""
        scene, options, shortcuts = self._check.scene, self._check.options, self._check.shortcuts
        owners = [tether.owner for tether in self._check.tethers]
        everyone = [*owners, *movables_in(subjects_in(self._check.tethers))]
        with playing(scene, self._takes[0].clip), Sampler(scene, self._takes[0], everyone) as sampler:
            sampler.check_posable()
            movables = [item for item in sampler.stretchers if item in owners or item not in sampler.problems]
        if self._exporter is GLTF:  # Its keys are put in afterwards.
            return {}
        tolerance = options.tolerance and options.tolerance * _BAKE_SHARE
        return (yield from fit_keys(scene, movables, self._takes, options, tolerance, shortcuts=shortcuts))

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
                )
                play_simulations(scene, max(take.last for take in takes))
                scene.frame_set(scene.frame_start)
                self._exporter.write(job)
            yield 0.5
            if self._exporter is GLTF:
                tolerance, share = check.options.tolerance, KEY_SHARE if self._godot else 1.0
                options = replace(check.options, tolerance=tolerance and tolerance * share)
                yield from span(finish_gltf(job, options, shortcuts=check.shortcuts), 0.5, 1.0)
                add_extras(job, tolerance)
        return job

    def _sample_closer(self, report: Report) -> bool:
        """Ask for the samples that should meet the tolerance, and tell whether they are more than before."""
        tolerance = self._check.options.tolerance
        if self._exporter is GLTF or tolerance is None:
            return False
        wanted = dict(self._densities)
        for take, errors in report.coarse.items():
            if errors.max(initial=0.0) > tolerance:
                # The error falls with the square of their number.
                doublings = np.ceil(np.log2(np.maximum(1.5 * errors / tolerance, 1.0)) / 2.0).clip(max=6).astype(int)
                wanted[take] = np.minimum(wanted[take] * 2**doublings, _MOST_DENSITY)
        most = _MOST_DENSITY
        while most > 1 and self._sample_count(wanted, most) > _MOST_SAMPLES:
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

    def _sample_count(self, densities: Mapping[Take, Indices], most: int) -> int:
        """FBX samples tethers closely where they need it. USD samples all there, and Alembic may on every frame."""
        capped = [np.minimum(frames, most) for frames in densities.values()]
        if self._exporter is FBX:
            return sum(int(frames.sum()) for frames in capped) * len(movables_in(subjects_in(self._check.tethers)))
        things = 0
        for placement in placements_in(self._check.scene):
            obj = placement.movable.object
            if self._selected and not placement.root.select_get():
                continue
            bends = other_modifiers(obj) or (skins_of(obj) and not keeps_skins(self._draft.path))
            vertices = len(obj.data.vertices) if bends and isinstance(obj.data, Mesh) else 0
            moving = obj.animation_data or obj.constraints or obj.pose
            things += len(movables_of(obj)) * bool(moving) + math.ceil(vertices / _VERTICES_A_SAMPLE)
        times = [frames.sum() if self._exporter is USD else len(frames) * frames.max(initial=1) for frames in capped]
        return int(sum(times)) * max(things, 2)

    def _blame_switches(self, report: Report) -> None:
        """Name the option where the user has switched off what a tether needs."""
        skinned = {one.owner for one in self._check.tethers if any(skins_of(mesh.object) for mesh in one.meshes)}
        for (owner, take), row in report.rows.items():
            needed = (*_ANIMATION_SWITCHES, *(_SKIN_SWITCHES if owner in skinned else ()))
            if row.cause and (off := [switch for switch in needed if not self._extra.get(switch, True)]):
                advice = f"The option {off[0]} leaves its motion out of the file. Leave that option out."
                report.rows[owner, take] = replace(row, cause="frozen", advice=advice)

    def _unverified(self) -> Report:
        owners = [tether.owner for tether in self._check.tethers]
        rows = {
            (owner, self._takes[0]): Row(owner.object.name, owner.bone or None, None, 0, None, None, None)
            for owner in owners
        }
        return Report(rows, [f"The file was not verified. That needs {_NO_PXR}"])
