"""What the public functions run, once Blender is imported."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import Object, PoseBone

from .bake import bake as baking
from .blender.compat import current
from .blender.movables import Movable, as_movable
from .core.findings import Finding
from .core.results import Clips, Options, Result
from .core.steps import finish
from .edit import catching
from .edit import settings as changes
from .edit import stretchers as editing
from .edit.rope import adding, ends, guides, handles
from .export import export as exporting
from .export import verify as verifying
from .graph.owners import Owners, chosen_owners
from .kinds.rope.meshes import MeshSource
from .model.settings import Guide, settings_of
from .properties import StretcherSettings
from .rig import convert
from .simulate import job as simulating
from .validate.validate import validate_open_file


def _path(path: str | os.PathLike[str]) -> Path:
    """Take a leading // to mean the folder of the open file, as Blender does."""
    text = os.fspath(path)
    return Path(bpy.path.abspath(text) if bpy.data.filepath else text)


def options(frames: object, tolerance: object, subframes: bool, clips: Clips, only: object) -> Options:
    return Options.checked(frames, tolerance, subframes, clips, current().scene.unit_settings.scale_length, only)


def add(
    owner: Object | PoseBone, target: Object | PoseBone | None, settings: Mapping[str, object]
) -> StretcherSettings:
    movable = as_movable(owner)
    changes.add(movable, settings if target is None else {"target": target, **settings})
    return cast(StretcherSettings, settings_of(movable))


def add_rope(
    anchor: Object | PoseBone,
    target: Object | PoseBone | None,
    settings: Mapping[str, object],
    mesh: tuple[Object | None, str | None, float],
    **shape: Any,
) -> Object:
    source = None if mesh[0] is None else MeshSource(mesh[0], *mesh[1:])
    return adding.add_rope(as_movable(anchor), _optional(target), settings, mesh=source, **shape).object


def attach(
    owner: Object | PoseBone, target: Object | PoseBone | None, frame: float, travel: float, arc: float, carry: bool
) -> None:
    catching.attach(as_movable(owner), _optional(target), frame, travel, arc=arc, carry=carry)


def remove(owner: Object | PoseBone) -> None:
    editing.remove([as_movable(owner)])


def bake(owners: Owners, options: Options) -> Result:
    return finish(baking.bake(current().scene, chosen_owners(owners), options))


def clear_bake(owners: Owners) -> None:
    editing.clear_bake(chosen_owners(owners))


def export(path: str | os.PathLike[str], options: Options, **choices: Any) -> Result:
    return finish(exporting.export(current().scene, _path(path), options, **choices))


def verify(path: str | os.PathLike[str], owners: Owners, options: Options, **choices: Any) -> Result:
    return finish(verifying.verify(current().scene, _path(path), chosen_owners(owners), options, **choices))


def convert_to_rig(owners: Owners) -> None:
    convert.convert_to_rig(current().scene, chosen_owners(owners))


def convert_to_live(owners: Owners) -> None:
    convert.convert_to_live(chosen_owners(owners))


def validate() -> list[Finding]:
    return [finding for finding, _fix in validate_open_file(current().scene)]


def _optional(thing: Object | PoseBone | None) -> Movable | None:
    return None if thing is None else as_movable(thing)


def add_guide(rope: Object, through: Object | PoseBone, radius: float, flip: bool) -> Guide:
    return guides.add_guide(as_movable(rope), as_movable(through), radius=radius, flip=flip)


def add_handle(rope: Object, position: float, falloff: float) -> Object:
    return handles.add_handle(as_movable(rope), position, falloff=falloff)


def let_go(rope: Object, frame: float, start: bool) -> None:
    ends.let_go(as_movable(rope), frame, start=start)


def _ropes(owners: Owners) -> list[Movable]:
    """With None, linked ropes are left as their libraries made them."""
    chosen = chosen_owners(owners)
    return list(filter(simulating.is_editable, simulating.ropes_among(chosen))) if owners is None else chosen


def simulate(owners: Owners, options: Options, loop: bool) -> Result:
    return finish(simulating.simulate(current().scene, _ropes(owners), options, loop=bool(loop)))


def clear_simulation(owners: Owners) -> None:
    simulating.clear_simulation(_ropes(owners))
