"""What the public functions run, once Blender is imported."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import Object, PoseBone

from .bake import bake as baking
from .blender.compat import current
from .blender.movables import as_movable
from .core.findings import Finding
from .core.results import Clips, Options, Result
from .core.steps import finish
from .edit import catching, ropes
from .edit import settings as changes
from .edit import stretchers as editing
from .export import export as exporting
from .export import verify as verifying
from .graph.owners import Owners, chosen_owners
from .model.settings import settings_of
from .properties import StretcherSettings
from .rig import convert
from .validate.validate import validate_open_file


def _path(path: str | os.PathLike[str]) -> Path:
    """Take a leading // to mean the folder of the open file, as Blender does."""
    text = os.fspath(path)
    return Path(bpy.path.abspath(text) if bpy.data.filepath else text)


def options(frames: object, tolerance: object, subframes: bool, clips: Clips) -> Options:
    return Options.checked(frames, tolerance, subframes, clips, current().scene.unit_settings.scale_length)


def add(
    owner: Object | PoseBone, target: Object | PoseBone | None, settings: Mapping[str, object]
) -> StretcherSettings:
    movable = as_movable(owner)
    changes.add(movable, settings if target is None else {"target": target, **settings})
    return cast(StretcherSettings, settings_of(movable))


def add_rope(
    anchor: Object | PoseBone, target: Object | PoseBone, settings: Mapping[str, object], **shape: Any
) -> Object:
    return ropes.add_rope(as_movable(anchor), as_movable(target), settings, **shape).object


def attach(owner: Object | PoseBone, target: Object | PoseBone | None, frame: float, travel: float) -> None:
    catching.attach(as_movable(owner), None if target is None else as_movable(target), frame, travel)


def remove(owner: Object | PoseBone) -> None:
    editing.remove([as_movable(owner)])


def bake(owners: Owners, options: Options) -> Result:
    return finish(baking.bake(current().scene, chosen_owners(owners), options))


def clear_bake(owners: Owners) -> None:
    editing.clear_bake(chosen_owners(owners))


def export(
    path: str | os.PathLike[str],
    options: Options,
    selected: bool,
    extra: Mapping[str, object],
    from_zero: bool,
    engine: str | None,
    force: bool,
) -> Result:
    return finish(
        exporting.export(
            current().scene,
            _path(path),
            options,
            selected=selected,
            extra=extra,
            from_zero=from_zero,
            engine=engine,
            force=force,
        )
    )


def verify(path: str | os.PathLike[str], owners: Owners, options: Options, from_zero: bool) -> Result:
    return finish(verifying.verify(current().scene, _path(path), chosen_owners(owners), options, from_zero=from_zero))


def convert_to_rig(owners: Owners) -> None:
    convert.convert_to_rig(current().scene, chosen_owners(owners))


def convert_to_live(owners: Owners) -> None:
    convert.convert_to_live(chosen_owners(owners))


def validate() -> list[Finding]:
    return [finding for finding, _fix in validate_open_file(current().scene)]
