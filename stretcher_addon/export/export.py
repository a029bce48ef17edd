"""Exporting the scene with its tethers right, and verifying what was written."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

from ..bake.bake import Plan, fit_keys, write_plan
from ..bake.keys import CHANNELS, as_live
from ..core.errors import StretcherError
from ..core.files import replacing
from ..core.results import Options, Result
from ..core.steps import Steps, span
from ..model.activity import without_handlers
from ..model.owners import owners_in
from ..sampling.sampler import Sampler
from ..scene.clips import Take, takes_of
from ..scene.compat import current
from ..scene.movables import Movable, lineage, movables_of, scene_objects
from ..scene.rollback import Rollback
from .exporters import GLTF, Exporter, ExportPass, exporter_for, set_range
from .gltf_keys import rekey
from .stand_ins import add_sockets
from .subjects import subjects_of
from .verify import verify_live

_MOST_DENSITY = 64
_BAKE_SHARE = 0.25
"""The part of the tolerance that the bake may use, where an exporter then samples it."""
_OWN_TIMING = {"export_animations": True, "export_anim_slide_to_zero": False}
"""With other values for these, the user has taken charge of a glTF file's keys."""


def export(
    scene: Scene,
    path: Path,
    options: Options,
    *,
    selected: bool = False,
    extra: Mapping[str, Any] | None = None,
    from_zero: bool = False,
) -> Steps[Result]:
    exporter, extra = exporter_for(path), dict(extra or {})
    for option in extra:
        exporter.definition(option)
    if options.clips and not exporter.has_clips:
        raise StretcherError(f"{exporter.name} has no clips. Export as glTF or FBX, or leave Clips off.")
    takes = takes_of(scene, options)
    if min(take.first for take in takes) < 0:
        raise StretcherError(f'Scene "{scene.name}": a file cannot begin before frame 0. Move the range or the strip.')
    with without_handlers(), _kept(scene), as_live(everyone := owners_in(scene)):
        present = set(current().selected_objects if selected else scene.objects)
        owners = [movable for movable in everyone if movable.object in present]
        plan = yield from span(_plan(scene, exporter, owners, everyone, takes, options), 0.0, 0.1)
        job = _Export(scene, path, exporter, owners, plan, takes, options, selected, extra)
        density, done = 1, 0.1
        while True:
            middle, end = (done + (1.0 - done) * share for share in (0.4, 0.7))
            yield from span(job.write(density), done, middle)
            result = yield from span(verify_live(scene, path, owners, options), middle, end)
            done, denser = end, _denser(density, result, options)
            if exporter is GLTF or denser == density:
                return result
            density = denser


def _plan(
    scene: Scene,
    exporter: Exporter,
    owners: Sequence[Movable],
    everyone: Sequence[Movable],
    takes: Sequence[Take],
    options: Options,
) -> Steps[Plan]:
    """Work out keys for the exporter to sample: for the owners, the stretchers that move them, and instanced ones."""
    placed = set(scene.objects)
    with Sampler(
        scene, takes[0], [*owners, *(movable for movable in everyone if movable.object not in placed)]
    ) as sampler:
        movables = [movable for movable in sampler.stretchers if movable in owners or movable not in sampler.problems]
    if exporter is GLTF:  # The tethers get their real keys afterwards. These only carry whatever else follows them.
        return fit_keys(scene, [] if options.clips else movables, takes, replace(options, tolerance=None), None)
    return fit_keys(scene, movables, takes, options, options.tolerance and options.tolerance * _BAKE_SHARE)


def _denser(density: int, result: Result, options: Options) -> int:
    """Give the samples in each frame that should meet the tolerance. The error falls with their square."""
    errors = [row.max_error or 0.0 for row in result.rows if row.cause in ("between frames", "child")]
    if not errors or options.tolerance is None or not options.subframes:
        return density
    factor = 2 ** max(1, math.ceil(math.log2(1.5 * max(errors) / options.tolerance) / 2.0))
    return int(min(density * factor, _MOST_DENSITY))


@contextmanager
def _kept(scene: Scene) -> Iterator[None]:
    """Put back what exporters leave changed: the mode, the frame, and unkeyed poses."""
    active = current().view_layer.objects.active
    with Rollback() as rollback:
        if active and active.mode != "OBJECT":
            rollback.callback(bpy.ops.object.mode_set, mode=active.mode)
            bpy.ops.object.mode_set(mode="OBJECT")
        objects = scene_objects(scene)
        for obj in objects:
            for bone in movables_of(obj)[1:]:
                rollback.keep(bone.struct, "location", *CHANNELS)
        rollback.keep_animated([scene, *objects])
        rollback.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        yield


@dataclass(frozen=True)
class _Export:
    scene: Scene
    path: Path
    exporter: Exporter
    owners: Sequence[Movable]
    plan: Plan
    takes: Sequence[Take]
    options: Options
    selected: bool
    extra: Mapping[str, Any]

    def write(self, density: int) -> Steps[None]:
        scene, takes, extra = self.scene, self.takes, self.extra
        subjects = [item for found in subjects_of(scene, self.owners).values() for item in found]
        movables = list(dict.fromkeys(item.movable for item in subjects))
        carriers = [link for item in subjects if item.role != "child" for link in lineage(item.movable)]
        with replacing(self.path, with_companions=self.path.suffix.lower() == ".gltf") as draft, Rollback() as sockets:
            add_sockets(scene, carriers, sockets)
            with Rollback() as rollback:
                write_plan(self.plan, rollback)
                if not self.options.clips:
                    set_range(scene, takes[0].first, takes[0].last, rollback)
                scene.frame_set(scene.frame_start)
                self.exporter.write(ExportPass(scene, draft, takes, movables, self.selected, density, rollback), extra)
            yield 0.5
            our_timing = all(extra.get(name, ours) == ours for name, ours in _OWN_TIMING.items())
            if self.exporter is GLTF and self.owners and our_timing:
                y_up = extra.get("export_yup", True)
                yield from span(rekey(scene, draft, self.owners, takes, self.options, y_up=y_up), 0.5, 1.0)
