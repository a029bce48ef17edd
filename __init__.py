"""Tethers for Blender that preview, render, bake and export the same.

The names in `__all__` are the whole public surface. Blender is imported on first use, so `read_prefabs` works
without it.
"""

import atexit
import importlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from .stretcher_addon.core.errors import StretcherError
from .stretcher_addon.core.results import DEFAULT_TOLERANCE, Clips, Only, Result

if TYPE_CHECKING:
    from bpy.types import Object, PoseBone

    from .stretcher_addon import api as _api
    from .stretcher_addon.core.findings import Finding
    from .stretcher_addon.graph.owners import Owners
    from .stretcher_addon.lua.prefabs import Prefab
    from .stretcher_addon.model.settings import Guide
    from .stretcher_addon.properties import StretcherSettings

__all__ = [
    "StretcherError",
    "add",
    "add_guide",
    "add_handle",
    "add_rope",
    "attach",
    "bake",
    "clear_bake",
    "clear_simulation",
    "convert_to_live",
    "convert_to_rig",
    "export",
    "let_go",
    "read_prefabs",
    "register",
    "remove",
    "simulate",
    "unregister",
    "validate",
    "verify",
]

if not TYPE_CHECKING:

    class _Api:
        """Stands for the `api` module, and switches the add-on on at first use."""

        def __getattr__(self, name: str) -> object:
            register()
            return getattr(importlib.import_module(".stretcher_addon.api", __package__), name)

    _api = _Api()

_registered: list[ModuleType] = []


def register() -> None:
    """Switch the add-on on. Does nothing if this or another copy of it is on already."""
    from .stretcher_addon.core.blender import import_bpy

    if "stretcher" in import_bpy().types.Object.bl_rna.properties:
        return
    from . import operators, panels
    from .stretcher_addon import cli, properties
    from .stretcher_addon.bake import recovery
    from .stretcher_addon.blender.workarounds import window_thread, write_access
    from .stretcher_addon.export.formats.gltf import hooks
    from .stretcher_addon.live import handlers

    try:
        for module in (properties, recovery, window_thread, write_access, handlers, hooks, operators, panels, cli):
            module.register()
            _registered.append(module)
    except BaseException:
        unregister()
        raise
    atexit.register(unregister)  # Blender 4.2 as a module crashes on exit while anything is registered.


def unregister() -> None:
    """Switch off whatever this copy switched on."""
    atexit.unregister(unregister)
    while _registered:
        _registered.pop().unregister()


def glTF2ExportUserExtension() -> object:
    """Blender's glTF exporter looks for this name in every enabled add-on."""
    from .stretcher_addon.export.formats.gltf import hooks

    return hooks.glTF2ExportUserExtension()


def add(
    owner: "Object | PoseBone", target: "Object | PoseBone | None" = None, **settings: object
) -> "StretcherSettings":
    """Add a stretcher to an object or pose bone, or change the one it has. Poses it, and returns its settings."""
    return _api.add(owner, target, settings)


def add_rope(
    anchor: "Object | PoseBone",
    target: "Object | PoseBone | None",
    *,
    length: float | None = None,
    segments: int = 16,
    thickness: float | None = None,
    mesh: "Object | None" = None,
    mesh_axis: str | None = None,
    roll: float = 0.0,
    repeat: bool = False,
    alternate: bool = True,
    **settings: object,
) -> "Object":
    """Hang a rope from the anchor to the target, or with a free end. Returns its armature, which has its settings."""
    size = {"length": length, "segments": segments, "thickness": thickness}
    return _api.add_rope(anchor, target, settings, (mesh, mesh_axis, roll), repeat=repeat, alternate=alternate, **size)


def add_guide(rope: "Object", through: "Object | PoseBone", *, radius: float = 0.0, flip: bool = False) -> "Guide":
    """Run a rope through an eye, or with a radius round a wheel. Returns the new last of `rope.stretcher.guides`."""
    return _api.add_guide(rope, through, radius, flip)


def add_handle(rope: "Object", position: float = 0.5, *, falloff: float = 0.3) -> "Object":
    """Add an empty that rides the rope, at a share of its length. The empty's location pushes the rope there."""
    return _api.add_handle(rope, position, falloff)


def let_go(rope: "Object", frame: float, *, start: bool = False) -> None:
    """Key a rope's end, or its start, to hang free from a frame on."""
    _api.let_go(rope, frame, start)


def attach(
    owner: "Object | PoseBone",
    target: "Object | PoseBone | None",
    frame: float,
    *,
    travel: float = 4,
    arc: float = 0.0,
    carry: bool = False,
) -> None:
    """Key a stretcher's tip onto a target from a frame on. With None, retract it, and with `carry` its catch too."""
    _api.attach(owner, target, frame, travel, arc, carry)


def remove(owner: "Object | PoseBone") -> None:
    """Remove a stretcher, with its bake or rig, and restore the owner."""
    _api.remove(owner)


def simulate(
    owners: "Owners" = None,
    *,
    frames: tuple[int, int] | None = None,
    clips: Clips = False,
    loop: bool = False,
    only: Only = None,
) -> Result:
    """Give ropes weight and collisions. The motion is stored in the file, and they stay live."""
    return _api.simulate(owners, _api.options(frames, None, True, clips, only), loop)


def clear_simulation(owners: "Owners" = None) -> None:
    """Forget the simulated motion, so that ropes have their still shape again."""
    _api.clear_simulation(owners)


def bake(
    owners: "Owners" = None,
    *,
    frames: tuple[int, int] | None = None,
    tolerance: float | str | None = DEFAULT_TOLERANCE,
    subframes: bool = True,
    clips: Clips = False,
    only: Only = None,
) -> Result:
    """Write ordinary rotation and scale keys, as few as keep each stretcher within the tolerance."""
    return _api.bake(owners, _api.options(frames, tolerance, subframes, clips, only))


def clear_bake(owners: "Owners" = None) -> None:
    """Remove baked keys, and restore the artist's own."""
    _api.clear_bake(owners)


def export(
    path: str | PathLike[str],
    *,
    frames: tuple[int, int] | None = None,
    tolerance: float | str | None = DEFAULT_TOLERANCE,
    subframes: bool = True,
    clips: Clips = False,
    selected: bool = False,
    options: Mapping[str, object] | None = None,
    from_zero: bool = False,
    engine: str | None = None,
    force: bool = False,
    keys: bool = True,
    only: Only = None,
) -> Result:
    """Write the scene as glTF, FBX, USD or Alembic, then verify the file. The open scene stays as it is.

    For an engine, which by default is that of the project that the file goes into, ends hold under its resampling.
    A file that is not `ok` replaces an existing one only with `force`.
    """
    checked = _api.options(frames, tolerance, subframes, clips, only)
    return _api.export(
        path, checked, selected=selected, extra=options, from_zero=from_zero, engine=engine, force=force, keys=keys
    )


def verify(
    path: str | PathLike[str],
    owners: "Owners" = None,
    *,
    frames: tuple[int, int] | None = None,
    tolerance: float | str | None = DEFAULT_TOLERANCE,
    subframes: bool = True,
    clips: Clips = False,
    from_zero: bool = False,
    engine: str | None = None,
    only: Only = None,
) -> Result:
    """Play an exported file as an engine would, and compare it with the scene's live stretchers."""
    return _api.verify(
        path, owners, _api.options(frames, tolerance, subframes, clips, only), from_zero=from_zero, engine=engine
    )


def convert_to_rig(owners: "Owners" = None) -> None:
    """Replace the add-on's handler with constraints and drivers that work without it."""
    _api.convert_to_rig(owners)


def convert_to_live(owners: "Owners" = None) -> None:
    """Remove a rig or a bake, so that the add-on poses the owner again."""
    _api.convert_to_live(owners)


def validate() -> "list[Finding]":
    """Check every stretcher in the scene over its whole frame range."""
    return _api.validate()


def read_prefabs(path: str | PathLike[str]) -> "dict[str, Prefab]":
    """Read the stretcher numbers of each prefab in a Lua file, or in a folder of them. The Lua is never run."""
    from .stretcher_addon.lua import prefabs

    return prefabs.read_prefabs(Path(path))
