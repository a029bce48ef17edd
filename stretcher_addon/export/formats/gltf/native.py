"""Mending the file of an export that Blender's own glTF exporter makes, with the user's options and clips."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ....bake.edits import edited_bakes
from ....bake.preflight import check_job
from ....blender.animation import fixed_actions
from ....blender.compat import current
from ....blender.evaluation import millimetre
from ....blender.workarounds.after_gltf import call_after_writing
from ....core.results import Options, Result
from ....core.steps import finish
from ....graph.owners import owners_in
from ....live.readout import last_results
from ....model.state import is_stretcher
from ....simulate.staleness import simulation_warnings
from ...engines.engine import engine_at
from ...live_scene import job_scene, live_stretchers
from ...subjects import tethers_of
from .job import GltfJob
from .mending import mend
from .native_clips import drop_helper_animations, file_clips
from .recorder import NodeRecorder

_log = logging.getLogger(__name__)


class BlendersExport(NodeRecorder):
    def __init__(self) -> None:
        super().__init__(current().scene, {})
        self._is_due = False

    def gather_gltf_extensions_hook(self, gltf: Any, settings: dict[str, Any]) -> None:
        super().gather_gltf_extensions_hook(gltf, settings)
        self._is_due = any(is_stretcher(placement.movable) for placement in self.nodes.values())
        if self._is_due:
            call_after_writing(settings, partial(self.post_export_hook, settings))

    def post_export_hook(self, settings: dict[str, Any]) -> None:
        """Whatever goes wrong, the exporter's own file stands."""
        if not self._is_due:
            return
        self._is_due, path = False, Path(settings["gltf_filepath"])
        try:
            warnings = self._mend(path, settings)
        except Exception as error:
            _log.debug("Mending failed", exc_info=True)
            warnings = [f"The tethers in {path.name} may be wrong. {error}"]
        for warning in warnings:
            _log.warning("Stretcher: %s", warning)
        if warnings:
            last_results.result = f"Export of {path.name}", Result((), warnings)

    def _mend(self, path: Path, settings: dict[str, Any]) -> list[str]:
        scene, shown = self.scene, {placement.movable for placement in self.nodes.values()}
        owners = [owner for owner in owners_in(scene) if owner in shown]
        warnings = [f"gltfpack ran before the tethers in {path.name} were put right."] * settings["gltf_use_gltfpack"]
        with job_scene(scene), ExitStack() as live:
            # The exporter multiplies where it should divide.
            seconds = 1.0 / (scene.render.fps * scene.render.fps_base)
            centre = tuple(settings.get("gltf_collection_center", (0.0, 0.0, 0.0)))
            job = GltfJob(
                scene, path, (), self.nodes, seconds, settings["gltf_yup"], settings["gltf_animations"], centre
            )
            edited = edited_bakes(owners)
            takes = drop_helper_animations(job, settings, edited.keys()) if job.keys else {}
            check_job(scene, [take for take, _ in takes.values()], owners)
            warnings += finish(simulation_warnings(scene, owners, [take for take, _ in takes.values()]))
            live.enter_context(live_stretchers(scene))
            live.enter_context(fixed_actions())
            tethers = tethers_of(scene, [owner for owner in owners if owner not in edited], keeps_skins=True)
            warnings += [
                f"The bake of {owner.label} holds your edits, so it is an animation of its own." for owner in edited
            ]
            if tethers:
                job = replace(job, clips=file_clips(job, settings, takes, tethers))
                check_job(scene, [clip.take for clip in job.clips], owners)
                finish(mend(job, Options(tolerance=millimetre(scene)), engine_at(path)))
        return warnings
