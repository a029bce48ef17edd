"""Measuring a draft as Godot will play it, and choosing the rate at which Godot is to import it."""

from collections.abc import Mapping
from dataclasses import replace

from ...blender.evaluation import seconds_per_frame
from ...blender.movables import Movable
from ...core.steps import Steps, scale_progress
from ..measurement import Measurement, Verification
from ..passes import ExportPass
from ..verify import measure
from .godot_angles import angle_errors
from .godot_rate import RateFinder

GODOT_FORMATS = ("glTF", "FBX")
_SAMPLING_CAUSES = ("between frames", "key spacing")
_ANGLE_SHARE = 0.02
"""The part of the tolerance that Godot's Euler angles may use before an object is turned away from their lock."""
_LIVE = 'The plugin from "stretcher runtime godot" keeps tethers on their targets at any rate.'


class ForGodot:
    """What an export for Godot learns from one draft to the next."""

    def __init__(self) -> None:
        self.rate = 0.0
        """The rate at which Godot is to import the last draft that was measured."""
        self.pivoted: set[Movable] = set()
        """The objects that are to hang from an oblique pivot."""
        self._angle_errors: Mapping[Movable, Mapping[Movable, float]] = {}

    def needs_pivots(self, check: Verification) -> bool:
        """Look at a draft, and return whether it should be written again with more pivots."""
        if check.options.tolerance is None:
            return False
        self._angle_errors, least = angle_errors(check), _ANGLE_SHARE * check.options.tolerance
        locked = {item for errors in self._angle_errors.values() for item, error in errors.items() if error > least}
        new = locked - self.pivoted
        self.pivoted |= new
        return bool(new)

    def measure(self, check: Verification, job: ExportPass) -> Steps[Measurement]:
        self.rate, tolerance = 1.0 / seconds_per_frame(check.scene), check.options.tolerance
        # Godot keeps the keys of an FBX file, so its rate has no bearing.
        if not check.format.fits_keys or tolerance is None or not (check.options.subframes and check.tethers):
            report = yield from measure(replace(check, godot_rate=self.rate))
        else:
            report = yield from self._raise_rate(check, job, tolerance)
        if tolerance:
            self._blame_angles(report, tolerance)
        return report

    def _raise_rate(self, check: Verification, job: ExportPass, tolerance: float) -> Steps[Measurement]:
        """Find the lowest multiple of the scene's rate that keeps the tolerance."""
        finder, scene_rate, density, bound, done = RateFinder(job), self.rate, 0, tolerance, 0.0
        while True:
            start, middle, done = (done + (1.0 - done) * share for share in (0.0, 0.1, 0.8))
            density = yield from scale_progress(finder.lowest(density + 1, bound), start, middle)
            self.rate = density * scene_rate
            report = yield from scale_progress(measure(replace(check, godot_rate=self.rate)), middle, done)
            missed = {key: row for key, row in report.rows.items() if row.cause in _SAMPLING_CAUSES}
            if not missed or density == finder.most:
                break
            bound *= tolerance / max(row.max_error or tolerance for row in missed.values())
        advice = f"Godot's samples are too far apart even at {self.rate:g} a second. Raise the tolerance. {_LIVE}"
        report.rows |= {key: replace(row, cause="resampled", advice=advice) for key, row in missed.items()}
        if density > 1:
            report.warnings.append(
                f"Godot is set to import at {self.rate:g} frames a second. That makes up to {finder.keys(density):,} "
                f"keys, where the scene's {scene_rate:g} would make {finder.keys(1):,}. {_LIVE}"
            )
        return report

    def _blame_angles(self, report: Measurement, tolerance: float) -> None:
        """A pivot cannot be put above a linked object, and may by chance not help."""
        for (owner, take), row in report.rows.items():
            for movable, error in self._angle_errors[owner].items():
                total = error + (row.max_error or 0.0)
                if not row.cause and error > _ANGLE_SHARE * tolerance and total > tolerance:
                    advice = f"Godot's Euler angles lock where {movable.label} points. Raise the tolerance. {_LIVE}"
                    report.rows[owner, take] = replace(row, max_error=total, cause="rounding", advice=advice)
