"""Export a scene as glTF, FBX, USD or Alembic, and verify the file."""

from argparse import ArgumentParser, Namespace
from typing import Any

from ..core.errors import StretcherError
from ..core.files import check_apart, check_writable
from . import scene_job
from .console import Console

_SWITCHES = {"true": True, "1": True, "yes": True, "on": True, "false": False, "0": False, "no": False, "off": False}


def add_arguments(parser: ArgumentParser) -> None:
    scene_job.add_arguments(parser, writes="OUT.glb")
    scene_job.add_from_zero_argument(parser)
    parser.add_argument(
        "--engine", choices=["godot"], help="write this engine's import settings, and measure what it will play"
    )
    parser.add_argument("--force", action="store_true", help="replace an existing file even with one that misses")
    parser.add_argument(
        "--option", action="append", default=[], metavar="KEY=VALUE", help="an option for Blender's exporter"
    )


def run(arguments: Namespace, console: Console) -> int:
    scene_job.options_of(arguments)
    check_apart(arguments.blend, arguments.output)
    check_writable(arguments.output)
    with scene_job.opened(arguments, console) as scene:
        from ..export.export import export
        from ..export.formats.lookup import format_of

        file_format = format_of(arguments.output)
        pairs = [option.partition("=") for option in arguments.option]
        extra = {name: _value(file_format.definition(name), text) for name, _, text in pairs}
        steps = export(
            scene,
            arguments.output,
            scene_job.options_of(arguments, scene),
            extra=extra,
            from_zero=arguments.from_zero,
            engine=arguments.engine,
            force=arguments.force,
        )
        result = console.finish("Exporting", steps)
    return scene_job.report(result, arguments, console)


def _value(definition: Any, text: str) -> Any:
    """Read an option as the type that the exporter gives it."""
    try:
        match definition.type:
            case "BOOLEAN":
                return _SWITCHES[text.lower()]
            case "INT":
                return int(text)
            case "FLOAT":
                return float(text)
    except (KeyError, ValueError):
        wanted = "true or false" if definition.type == "BOOLEAN" else "a number"
        raise StretcherError(f"The option {definition.identifier} cannot be {text!r}. Give {wanted}.") from None
    return set(text.split(",")) if definition.is_enum_flag else text
