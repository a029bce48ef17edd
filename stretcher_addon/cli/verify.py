"""Play an exported file as an engine would, and compare it with the scene."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import scene_job
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    scene_job.add_arguments(parser)
    scene_job.add_file_arguments(parser)
    parser.add_argument("exported", type=Path, metavar="EXPORTED")


def run(arguments: Namespace, console: Console) -> int:
    scene_job.options_of(arguments)
    with scene_job.opened(arguments, console) as scene:
        from ..export.verify import verify
        from ..graph.owners import owners_in

        steps = verify(
            scene,
            arguments.exported,
            owners_in(scene),
            scene_job.options_of(arguments, scene),
            from_zero=arguments.from_zero,
            engine=arguments.engine,
        )
        result = console.finish("Verifying", steps)
    return scene_job.report(result, arguments, console)
