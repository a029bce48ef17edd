"""Opening and saving .blend files without a window."""

import glob
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import cast

import bpy
from bpy.app.handlers import persistent
from bpy.types import Scene

from ..core.errors import StretcherError
from ..core.files import Draft
from .blend_header import too_new, why_unreadable
from .compat import current
from .workarounds.stale_context import renew_context


def open_blend(path: Path, *, trust_scripts: bool) -> str:
    """Open a file. Return what Blender has to say about it, if anything."""
    if not path.is_file():
        raise StretcherError(f"There is no file at {path}. Check the path.")
    current().preferences.filepaths.use_scripts_auto_execute = trust_scripts
    loaded: list[object] = []

    def on_load(*arguments: object) -> None:
        loaded.append(arguments)

    notice = ""
    bpy.app.handlers.load_post.append(persistent(on_load))
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), load_ui=False, use_scripts=trust_scripts)
    except RuntimeError as error:  # Blender raises what it reports, even if the file did open.
        notice = _reason(error)
        if not loaded:
            raise StretcherError(why_unreadable(path, notice, bpy.app.version[:2])) from error
    finally:
        bpy.app.handlers.load_post.remove(on_load)
    major, minor, _ = cast(Sequence[int], current().blend_data.version)
    if (major, minor) > bpy.app.version[:2]:
        raise StretcherError(too_new(path, (major, minor), bpy.app.version[:2]))
    return notice


def save_copy(path: Path) -> None:
    with Draft(path, beside=True) as draft:
        try:
            with redirect_stdout(io.StringIO()):  # Blender would announce the draft's name.
                bpy.ops.wm.save_as_mainfile(filepath=str(draft.path), copy=True)
        except RuntimeError as error:
            raise StretcherError(
                f"Cannot write {draft.final}: {_reason(error)}. Free some space, or choose another place."
            ) from error
        draft.publish()


def _reason(error: RuntimeError) -> str:
    return ". ".join(line.removeprefix("Error: ").rstrip(".!") for line in str(error).splitlines() if line.strip())


@contextmanager
def in_scene(scene: Scene) -> Iterator[None]:
    """Make a scene the current one."""
    renew_context()
    window = current().window or next(iter(current().window_manager.windows), None)
    if window is None:
        with current().temp_override(scene=scene, view_layer=scene.view_layers[0]):
            yield
        return
    before, window.scene = window.scene, scene
    try:
        with current().temp_override(window=window):
            yield
    finally:
        window.scene = before


def used_files() -> list[Path]:
    """Return the libraries, textures and caches that the open file reads. A tiled texture gives each of its tiles."""
    found = []
    for path in (Path(os.path.normpath(name)) for name in bpy.utils.blend_paths(absolute=True, packed=False)):
        pattern = re.sub("<UDIM>|<UVTILE>", "*", glob.escape(path.name))
        found += sorted(path.parent.glob(pattern)) if "<" in path.name else [path]
    return found
