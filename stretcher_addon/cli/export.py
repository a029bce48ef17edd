"""Export a scene, or a folder of them, as glTF, FBX, USD or Alembic, and verify each file."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from ..core.files import check_apart, check_writable
from ..core.results import ExportedFile
from ..rules.config_export import EXPORT_FORMATS
from . import scene_job
from .console import Console
from .export_file import export_scene
from .export_folder import export_folder, report_files
from .export_plan import DEFAULTS, configuration_for, with_configuration


def add_arguments(parser: ArgumentParser) -> None:
    scene_job.add_arguments(parser, writes="OUT", formats=("text", "json", "junit"))
    scene_job.add_file_arguments(parser)
    parser.add_argument("--force", action="store_true", help="replace an existing file even with one that misses")
    parser.add_argument("--no-keys", action="store_true", help="leave the tethers that a runtime can pose to that")
    parser.add_argument("--option", action="append", metavar="KEY=VALUE", help="an option for Blender's exporter")
    parser.add_argument("--config", type=Path, metavar="FILE", help="use this in place of the nearest stretcher.toml")
    folders = parser.add_argument_group("for a folder")
    folders.add_argument("--to", choices=EXPORT_FORMATS, help="the format (glb)")
    folders.add_argument("--all", action="store_true", help="export the files that have not changed too")
    folders.add_argument("--jobs", type=int, metavar="N", help="files to export at once (one for each core)")
    folders.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    folders.add_argument("--timeout", type=float, default=1800.0, metavar="SECONDS", help="the limit for a file (1800)")
    parser.set_defaults(**dict.fromkeys(DEFAULTS))  # What is not given may stand in stretcher.toml.


def run(arguments: Namespace, console: Console) -> int:
    if arguments.blend.is_dir():
        return export_folder(arguments, console)
    arguments = with_configuration(arguments, configuration_for(arguments.blend, arguments.config, {}), arguments.blend)
    scene_job.options_of(arguments)
    check_apart(arguments.blend, arguments.output)
    check_writable(arguments.output)
    with scene_job.opened(arguments, console) as scene:
        result = export_scene(scene, arguments, console.finish)
    if arguments.format != "junit":
        return scene_job.report(result, arguments, console)
    file = ExportedFile(
        str(arguments.blend), str(arguments.output), replace(result, warnings=[*console.warnings, *result.warnings])
    )
    return report_files([file], arguments, console)
