"""What `bake`, `export` and `verify` share: their flags, and opening the scene."""

import importlib
import os
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.blender import import_bpy
from ..core.errors import StretcherError
from ..core.results import Options

if TYPE_CHECKING:
    from bpy.types import Scene


def add_arguments(parser: ArgumentParser, *, writes: str = "") -> None:
    parser.add_argument("blend", type=Path, metavar="IN.blend")
    accuracy = parser.add_mutually_exclusive_group()
    if writes:
        parser.add_argument("-o", "--output", type=Path, required=True, metavar=writes, help="the file to write")
        accuracy.add_argument("--every-frame", action="store_true", help="put one key on every frame")
    accuracy.add_argument(
        "--tolerance", type=float, default=0.001, metavar="X", help="the largest error, in Blender units (0.001)"
    )
    parser.add_argument("--whole-frames", action="store_true", help="key and measure whole frames only")
    parser.add_argument("--frames", type=int, nargs=2, metavar=("A", "B"), help="the range (the scene's)")
    parser.add_argument("--clips", action="store_true", help="treat each NLA track name as a clip of its own")
    parser.add_argument("--scene", metavar="NAME", help="the scene (the one that was open)")
    add_trust_argument(parser)


def add_trust_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--trust-scripts", action="store_true", help="run Python that is embedded in the .blend")


def options_of(arguments: Namespace) -> Options:
    tolerance = None if getattr(arguments, "every_frame", False) else arguments.tolerance
    return Options.checked(arguments.frames, tolerance, not arguments.whole_frames, arguments.clips)


@contextmanager
def blender() -> Iterator[Any]:
    """Start Blender with the add-on. As a module, it keeps out of the user's profile."""
    with tempfile.TemporaryDirectory(prefix="stretcher-") as profile:
        if not __name__.startswith("bl_ext."):
            os.environ["BLENDER_USER_RESOURCES"] = profile
        bpy = import_bpy()
        importlib.import_module(__name__.rsplit(".", 3)[0]).register()
        yield bpy


@contextmanager
def opened(arguments: Namespace) -> "Iterator[Scene]":
    """Give the scene to work on."""
    with blender() as bpy:
        from ..scene.blend_files import in_scene, open_blend
        from ..validate.validate import check_trusted

        open_blend(arguments.blend, trust_scripts=arguments.trust_scripts)
        scene = bpy.context.scene if arguments.scene is None else bpy.data.scenes.get(arguments.scene)
        if scene is None:
            names = ", ".join(map(repr, bpy.data.scenes.keys()))
            raise StretcherError(f"{arguments.blend} has no scene {arguments.scene!r}. Choose one of {names}.")
        with in_scene(scene):
            check_trusted(scene)
            yield scene
