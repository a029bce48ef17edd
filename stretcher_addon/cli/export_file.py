"""Exporting one file as the command line asks: in this process, or in a worker for a folder."""

import importlib
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import StretcherError
from ..core.results import Result
from ..core.steps import Steps, finish
from . import scene_job
from .export_plan import FolderPlan
from .export_stamps import digests

if TYPE_CHECKING:
    from bpy.types import Scene


def export_scene(scene: "Scene", arguments: Namespace, run: scene_job.Runner) -> Result:
    from ..export.export import export
    from ..export.formats.lookup import format_of

    file_format, pairs = format_of(arguments.output), [option.partition("=") for option in arguments.option]
    steps = export(
        scene,
        arguments.output,
        scene_job.options_of(arguments, scene),
        extra={name: _value(file_format.definition(name), text) for name, _, text in pairs},
        from_zero=arguments.from_zero,
        engine=arguments.engine,
        force=arguments.force,
        keys=not arguments.no_keys,
    )
    return run("Exporting", steps)


def export_in_worker(path: Path, plan: FolderPlan) -> tuple[Result, dict[str, str]]:
    """Return the result, and the digests of what it was made from. They are taken first, so a later change shows."""
    importlib.import_module(__name__.rsplit(".", 3)[0]).register()
    from ..blender.blend_files import used_files

    def run(_label: str, steps: Steps[Result]) -> Result:
        return finish(steps)

    arguments, warnings, sources = plan.arguments_for(path), list[str](), digests(path, [path])
    with scene_job.scene_of(arguments, warnings.append, run) as scene:
        sources |= digests(path, used_files())
        result = export_scene(scene, arguments, run)
    return replace(result, warnings=[*warnings, *result.warnings]), sources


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


_SWITCHES = {"true": True, "1": True, "yes": True, "on": True, "false": False, "0": False, "no": False, "off": False}
