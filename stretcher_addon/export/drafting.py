"""Writing and measuring a draft, again and again while that brings it nearer to the tolerance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Scene

from ..bake.bake import write_plan
from ..bake.planning import Plan, fit_keys
from ..blender.animation import fixed_actions
from ..blender.clips import Take
from ..blender.evaluation import play_simulations, seconds_per_frame, time_scale
from ..blender.playing import playing
from ..blender.rollback import Rollback
from ..core.arrays import Floats, Indices
from ..core.files import Draft
from ..core.results import Row
from ..core.steps import Steps, as_part, scale_progress
from ..core.timing import FINEST
from ..kinds.lookup import posed_by
from ..model.state import is_baked
from ..motion.from_curves import CurveIndex
from ..motion.sampler import Sampler
from .between_samples import END_TOLERANCES
from .engines.engine import MOST_RATE, Engine
from .format import Format
from .measurement import Measurement, Verification
from .meshes import skins_of
from .passes import ExportPass, set_range
from .placements import movables_in
from .shape_keys import ShapeCurves, trace_shape_keys
from .stand_ins import add_sockets
from .subjects import Tether, subjects_in
from .verify import measure


class Drafting:
    """Writes and measures a draft, and repeats with denser samples while that might meet the tolerance."""

    def __init__(
        self,
        check: Verification,
        draft: Draft,
        file_format: Format,
        takes: Sequence[Take],
        extra: Mapping[str, Any],
        *,
        selected: bool,
    ) -> None:
        self._check, self._draft, self._format, self._takes = check, draft, file_format, takes
        self._extra, self._selected = extra, selected
        self.rate = 1.0 / seconds_per_frame(check.scene)
        """The samples a second at which Godot is to import the file."""
        self._densities = {take: np.ones(take.last - take.first, dtype=np.intp) for take in takes}
        self._shape_curves: dict[Take, ShapeCurves] = {}
        self._earlier: dict[Take, Any] = {}

    def run(self) -> Steps[Measurement]:
        check, options, done = self._check, self._check.options, 0.1
        with fixed_actions():
            for number, take in enumerate(self._takes if self._format.has_clips and options.between_frames else ()):
                steps = as_part(
                    trace_shape_keys(check.scene, take, check.tethers, options.tolerance or 0.0),
                    number,
                    len(self._takes),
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
            report = yield from scale_progress(self._measure(), middle, done)
            if coarser and _worst(report) > 2.0 * coarser[1]:
                # USD's closer samples lengthen the scene's range, which a driver or a simulation may read.
                self._densities, coarser, may_refine = coarser[0], None, False
            else:
                coarser = (self._densities, _worst(report)) if may_refine else None
                if not (may_refine and self._sample_closer(job, report)):
                    self._blame_switches(report)
                    return report

    def _measure(self) -> Steps[Measurement]:
        """Godot can be told its rate. Where ends part between its samples, that is raised by whole multiples."""
        check, scene_rate = self._check, 1.0 / seconds_per_frame(self._check.scene)
        if not (check.engine is Engine.GODOT and self._format.fits_keys):
            rate = check.engine.import_rate(check.path, scene_rate) if check.engine else None
            return (yield from measure(replace(check, rate=rate)))
        multiple, most, done = 1, max(int(MOST_RATE / scene_rate + 1e-6), 1), 0.0
        while True:
            self.rate = multiple * scene_rate
            report = yield from scale_progress(
                measure(replace(check, rate=self.rate)), done, done := (1.0 + done) / 2.0
            )
            gap = max((row.end_gap or 0.0 for row in report.rows.values()), default=0.0)
            excess = gap / (END_TOLERANCES * (check.options.tolerance or 1.0))
            if excess <= 1.0 or multiple == most:
                return report
            multiple = min(math.ceil(multiple * math.sqrt(excess)), most)  # The gap falls with the square of the rate.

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
            with Rollback() as rollback:
                write_plan(plan, rollback)
                rollback.enter_context(fixed_actions())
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
                    check.engine,
                )
                play_simulations(scene, max(take.last for take in takes))
                scene.frame_set(scene.frame_start)
                self._format.write(job)
            yield 0.5
            with fixed_actions():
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


_MOST_DENSITY = 64
_MOST_SAMPLES = 2_000_000
"""The most times, multiplied by the things sampled at each, that a file is given for the motion between frames."""
_BAKE_SHARE = 0.25
"""The part of the tolerance that the bake may use, where an exporter then samples it."""
_ANIMATION_SWITCHES = ("export_animations", "bake_anim", "export_animation")
_SKIN_SWITCHES = ("export_skins", "export_armatures")
