"""Opening and saving .blend files without a window."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import cast

import bpy
from bpy.types import Scene

from ..core.errors import StretcherError
from ..core.files import replacing
from .compat import current


def open_blend(path: Path, *, trust_scripts: bool) -> None:
    if not path.is_file():
        raise StretcherError(f"There is no file at {path}. Check the path.")
    current().preferences.filepaths.use_scripts_auto_execute = trust_scripts
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), load_ui=False, use_scripts=trust_scripts)
    except RuntimeError as error:
        reason = str(error).strip().removeprefix("Error: ").rstrip(".")
        raise StretcherError(f"Blender cannot open {path}: {reason}. Restore it, or use a newer Blender.") from error
    major, minor, _ = cast(Sequence[int], current().blend_data.version)
    if (major, minor) > bpy.app.version[:2]:
        raise StretcherError(
            f"{path} is from Blender {major}.{minor}, which is newer than {bpy.app.version_string}. Use that Blender."
        )


def save_copy(path: Path) -> None:
    with replacing(path) as draft:
        try:
            with redirect_stdout(io.StringIO()):  # Blender would announce the draft's name.
                bpy.ops.wm.save_as_mainfile(filepath=str(draft), copy=True)
        except RuntimeError as error:
            raise StretcherError(f"Cannot write {path}: {str(error).strip()}. Choose another place.") from error


@contextmanager
def in_scene(scene: Scene) -> Iterator[None]:
    """Make a scene the current one."""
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
