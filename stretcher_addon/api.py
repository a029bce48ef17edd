"""The public functions' loose arguments, checked and handed to the workflows."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy

from . import editing
from .bake import bake as baking
from .core.findings import Finding
from .core.results import Options, Result
from .core.steps import finish
from .export import export as exporting
from .export import verify as verifying
from .model.describe import chosen_owners
from .rig import convert as rigging
from .scene.movables import as_movable
from .validate import validate as validating


def _path(path: Any) -> Path:
    """Take a leading // to mean the folder of the open file, as Blender does."""
    text = os.fspath(path)
    return Path(bpy.path.abspath(text) if bpy.data.filepath else text)


def add(owner: Any, target: Any, settings: dict[str, Any]) -> Any:
    movable = as_movable(owner)
    editing.add(movable, settings if target is None else {"target": target, **settings})
    return movable.settings


def remove(owner: Any) -> None:
    editing.remove([as_movable(owner)])


def bake(owners: Any, *options: Any) -> Result:
    return finish(baking.bake(bpy.context.scene, chosen_owners(owners), Options.checked(*options)))


def clear_bake(owners: Any) -> None:
    baking.clear_bake(chosen_owners(owners))


def export(
    path: Any, frames: Any, tolerance: Any, subframes: bool, clips: bool, selected: bool, extra: Mapping[str, Any]
) -> Result:
    options = Options.checked(frames, tolerance, subframes, clips)
    return finish(exporting.export(bpy.context.scene, _path(path), options, selected=selected, extra=extra))


def verify(path: Any, owners: Any, *options: Any) -> Result:
    return finish(verifying.verify(bpy.context.scene, _path(path), chosen_owners(owners), Options.checked(*options)))


def convert_to_rig(owners: Any) -> None:
    rigging.convert_to_rig(bpy.context.scene, chosen_owners(owners))


def convert_to_live(owners: Any) -> None:
    rigging.convert_to_live(chosen_owners(owners))


def validate() -> list[Finding]:
    return [finding for finding, _fix in validating.validate_open_file(bpy.context.scene)]
