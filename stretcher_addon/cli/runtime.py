"""Copy the Godot plugin or the three.js module, which keep tethers live, into a project."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..export.engines.runtimes import RUNTIMES, copy_runtime, misplacement
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("engine", choices=RUNTIMES)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the Godot project, or the folder for stretcher.js")
    parser.add_argument("--force", action="store_true", help="overwrite files that you have changed")


def run(arguments: Namespace, console: Console) -> int:
    runtime = RUNTIMES[arguments.engine]
    folder = copy_runtime(arguments.engine, arguments.folder, overwrite=arguments.force)
    console.line(f"{folder}: has the {runtime.label} runtime. {runtime.next_step}")
    if warning := misplacement(arguments.engine, arguments.folder):
        console.warn(warning)
    return 0
