"""What `bake`, `export` and `verify` share: their flags, opening the scene, and printing the result."""

import importlib
import os
import shutil
import signal
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.blender import IS_EXTENSION, import_bpy
from ..core.errors import StretcherError
from ..core.files import discard_drafts
from ..core.interrupts import postponed
from ..core.results import DEFAULT_TOLERANCE, Clips, Options, Result
from ..core.steps import Steps
from ..reports.json_report import render_result
from .console import Console

if TYPE_CHECKING:
    from bpy.types import Scene

Runner = Callable[[str, Steps[Result]], Result]
"""Runs a job to its end, under a label."""


def add_arguments(parser: ArgumentParser, *, writes: str = "", formats: Sequence[str] = ("text", "json")) -> None:
    parser.add_argument("blend", type=Path, metavar="IN.blend")
    accuracy = parser.add_mutually_exclusive_group()
    if writes:
        parser.add_argument("-o", "--output", type=Path, required=True, metavar=writes, help="the file to write")
        parser.add_argument(
            "--simulate", action="store_true", help="first simulate the ropes whose motion is stale or missing"
        )
        accuracy.add_argument("--every-frame", action="store_true", help="put one key on every frame")
    accuracy.add_argument(
        "--tolerance",
        default=DEFAULT_TOLERANCE,
        metavar="X",
        help="the largest error: 2mm, or a number of Blender units (1mm)",
    )
    parser.add_argument("--whole-frames", action="store_true", help="key and measure whole frames only")
    parser.add_argument("--frames", type=int, nargs=2, metavar=("A", "B"), help="the range (the scene's)")
    clips = parser.add_mutually_exclusive_group()
    clips.add_argument("--clips", action="store_true", help="treat each NLA track name as a clip of its own")
    clips.add_argument("--actions", action="store_true", help="treat each action as a clip of its own")
    parser.add_argument("--only", metavar="NAMES", help='take only these clips, such as "Walk,Run*"')
    parser.add_argument("--scene", metavar="NAME", help="the scene (the one that was open)")
    parser.add_argument("--format", choices=formats, default="text", help="how to print the result (text)")
    parser.add_argument("--strict", action="store_true", help="exit with 1 if there is any warning")
    add_trust_argument(parser)


def add_trust_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--trust-scripts", action="store_true", help="run Python that is embedded in the .blend")


def options_of(arguments: Namespace, scene: "Scene | None" = None) -> Options:
    """With no scene, this only checks them, which is worth doing before a large file is opened."""
    tolerance = None if getattr(arguments, "every_frame", False) else arguments.tolerance
    clips: Clips = "actions" if arguments.actions else arguments.clips
    return Options.checked(
        arguments.frames,
        tolerance,
        not arguments.whole_frames,
        clips,
        scene.unit_settings.scale_length if scene else 1.0,
        arguments.only,
    )


def report(result: Result, arguments: Namespace, console: Console) -> int:
    """Print the result and its warnings, and return the exit status."""
    for warning in result.warnings:
        console.warn(warning)
    if arguments.format == "json":
        console.write(render_result(replace(result, warnings=console.warnings)))
    else:
        for line in [str(row) for row in result.rows] or ["The scene has no stretchers."]:
            console.line(line)
    return int(not result.ok or (arguments.strict and bool(console.warnings)))


@contextmanager
def blender() -> Iterator[Any]:
    """Start Blender with the add-on. As a module, it keeps out of the user's profile."""
    with tempfile.TemporaryDirectory(prefix="stretcher-", ignore_cleanup_errors=True) as profile:

        def leave(number: int) -> None:
            """End the process, even from inside an exporter. The scene is a copy in memory, so it needs no rollback."""
            if discard_drafts():
                shutil.rmtree(profile, ignore_errors=True)
                os._exit(128 + number)

        if not IS_EXTENSION:
            os.environ["BLENDER_USER_RESOURCES"] = profile
        with postponed(signal.SIGTERM, first=leave):
            bpy = import_bpy()
            importlib.import_module(__name__.rsplit(".", 3)[0]).register()
            yield bpy


@contextmanager
def opened(arguments: Namespace, console: Console) -> "Iterator[Scene]":
    """Start Blender, and return the scene to work on."""
    with blender(), scene_of(arguments, console.warn, console.finish) as scene:
        yield scene


def add_file_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--from-zero", action="store_true", help="each clip, or the range, starts at time 0 in the file"
    )
    parser.add_argument(
        "--engine",
        choices=("godot", "unity", "unreal", "none"),
        help="the engine under whose import the ends must hold (that of the project which the file lies in)",
    )


@contextmanager
def scene_of(arguments: Namespace, warn: Callable[[str], object], run: Runner) -> "Iterator[Scene]":
    """Open the file in a Blender that is running."""
    import bpy

    from ..blender.blend_files import in_scene, open_blend
    from ..graph.owners import owners_in
    from ..simulate.again import simulate_stale
    from ..validate.validate import check_trusted

    if notice := open_blend(arguments.blend, trust_scripts=arguments.trust_scripts):
        warn(f"Blender says of {arguments.blend}: {notice}.")
    scene = bpy.context.scene if arguments.scene is None else bpy.data.scenes.get(arguments.scene)
    if scene is None:
        names = ", ".join(map(repr, bpy.data.scenes.keys()))
        raise StretcherError(f"{arguments.blend} has no scene {arguments.scene!r}. Choose one of {names}.")
    with in_scene(scene):
        check_trusted(scene)
        if getattr(arguments, "simulate", False):
            result = run("Simulating", simulate_stale(scene, owners_in(scene), options_of(arguments, scene)))
            for warning in (*result.warnings, *(str(row) for row in result.rows if row.cause)):
                warn(warning)
        yield scene
