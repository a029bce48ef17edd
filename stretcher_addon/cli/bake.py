"""Bake every stretcher in a scene, and save the result as a new file."""

from argparse import ArgumentParser, Namespace

from ..core.errors import StretcherError
from ..core.files import check_apart, check_writable
from . import scene_job
from .console import Console


def add_arguments(parser: ArgumentParser) -> None:
    scene_job.add_arguments(parser, writes="OUT.blend")


def run(arguments: Namespace, console: Console) -> int:
    scene_job.options_of(arguments)
    check_apart(arguments.blend, arguments.output)
    if arguments.output.suffix.lower() != ".blend":
        raise StretcherError(f"Cannot save a bake as {arguments.output}. Give a .blend file, or use export.")
    check_writable(arguments.output)
    with scene_job.opened(arguments, console) as scene:
        from ..bake.bake import bake
        from ..blender.blend_files import save_copy
        from ..graph.owners import owners_in

        result = console.finish("Baking", bake(scene, owners_in(scene), scene_job.options_of(arguments, scene)))
        save_copy(arguments.output)
    return scene_job.report(result, arguments, console)
