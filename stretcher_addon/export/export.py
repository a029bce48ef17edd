"""Exporting the scene with its tethers right, and verifying what was written."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import FloatProperty, Object, Scene

from ..bake.preflight import check_job, warnings_over
from ..blender.clips import Take, takes_of
from ..blender.compat import current
from ..blender.movables import Movable
from ..core.errors import StretcherError
from ..core.files import Draft, check_writable
from ..core.results import Options, Result
from ..core.steps import Steps, scale_progress
from ..graph.owners import owners_in
from ..model.state import is_live
from .drafting import Drafting
from .engines.engine import Engine, choose_engine
from .engines.godot_import import ImportFile
from .format import Format
from .formats.lookup import format_of
from .live_scene import job_scene, live_stretchers
from .measurement import Verification
from .meshes import is_skinned
from .notices import left_out_actions, owner_warnings
from .placements import placements_in
from .playback.damage import DamagedFile
from .subjects import tethers_of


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
    keys: bool = True,
) -> Steps[Result]:
    file_format, extra = format_of(path), dict(extra or {})
    for option in extra:
        file_format.definition(option)
    chosen = choose_engine(engine, path, in_engines=file_format.in_engines)
    from_zero = bool(extra.pop("export_anim_slide_to_zero", False) or from_zero or chosen)
    import_file = ImportFile(path) if chosen is Engine.GODOT else None
    _check_request(file_format, path, options, import_file, from_zero=from_zero, keys=keys)
    takes = _exportable_takes(scene, options)
    size = _global_scale(file_format, extra)
    shown = _shown_objects(scene, extra.get("collection"), selected=selected)
    owners = _exportable_owners(scene, shown, file_format)
    check_job(scene, takes, owners)
    with Draft(path) as draft:
        with job_scene(scene), ExitStack() as live:
            warnings = yield from scale_progress(owner_warnings(scene, owners, takes), 0.0, 0.0)
            live.enter_context(live_stretchers(scene))
            warnings += left_out_actions(scene, options, shown)
            warnings += yield from scale_progress(warnings_over(scene, takes, list(filter(is_live, owners))), 0.0, 0.0)
            tethers = tethers_of(scene, owners, keeps_skins=file_format.keeps_skins)
            check = Verification(scene, draft.path, tethers, options, from_zero, size, fresh=True, engine=chosen)
            job = Drafting(check, draft, file_format, takes, extra, selected=selected)
            try:
                report = yield from job.run()
            except DamagedFile as error:
                raise draft.damaged(error.reason) from error
        unkeyed = set() if keys else file_format.drop_live_keys(draft.path)
        report.rows |= {
            key: replace(row, keys=0) for key, row in report.rows.items() if (row.bone or row.object) in unkeyed
        }
        if import_file:
            settings = import_file.content(job.rate, clips=bool(options.clips))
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


def _check_request(
    file_format: Format, path: Path, options: Options, import_file: ImportFile | None, *, from_zero: bool, keys: bool
) -> None:
    if import_file:
        check_writable(import_file.path)
    if options.clips and not file_format.has_clips:
        raise StretcherError(f"{file_format.name} has no clips. Export as glTF or FBX, or leave Clips off.")
    if not (keys or file_format.fits_keys):
        raise StretcherError(f"No runtime reads {file_format.name}, so {path} needs its keys. Export as glTF.")
    if from_zero and (missing := file_format.missing_library()):
        raise StretcherError(f"Starting {path} at zero needs {missing}")


def _shown_objects(scene: Scene, collection: str | None, *, selected: bool) -> set[Object]:
    if collection and collection not in bpy.data.collections:
        raise StretcherError(f'There is no collection "{collection}" to export. Check its name.')
    roots = set(bpy.data.collections[collection].all_objects if collection else scene.objects)
    roots = roots.intersection(current().selected_objects) if selected else roots
    return {item.movable.object for item in placements_in(scene) if item.root in roots}


def _exportable_owners(scene: Scene, shown: set[Object], file_format: Format) -> list[Movable]:
    owners = [owner for owner in owners_in(scene) if owner.object in shown]
    for owner in filter(is_skinned, owners) if file_format.keeps_skins else ():
        raise StretcherError(
            f"{owner.label} has an Armature modifier, and engines ignore such a mesh's own transform. "
            "Put the stretcher on a bone or on the armature, or export as Alembic."
        )
    return owners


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
