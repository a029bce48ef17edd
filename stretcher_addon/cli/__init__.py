"""The command line: `stretcher …` from pip, and `blender -c stretcher …` from the extension."""

import argparse
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from ..core.blender import IS_EXTENSION
from ..core.errors import StretcherError
from ..core.interrupts import take_from_blender
from ..core.version import VERSION
from ..reports.wording import visible
from . import bake, check, demo, export, rules, runtime, verify
from .console import Console

_COMMANDS = {
    "demo": demo,
    "bake": bake,
    "export": export,
    "verify": verify,
    "check": check,
    "rules": rules,
    "runtime": runtime,
}
_COULD_NOT_RUN, _INTERRUPTED = 2, 130
_handles: list[Any] = []


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="stretcher",
        description="Tethers for Blender that preview, render, bake and export the same.",
        epilog="Exit status: 0 is fine, 1 is a finding, a missed tolerance or a warning under --strict, "
        "2 means that it could not run.",
    )
    top.add_argument("--version", action="version", version=f"stretcher {VERSION}")
    commands = top.add_subparsers(metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return top


def main(arguments: Sequence[str]) -> int:
    try:
        parsed = parser().parse_args(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    if IS_EXTENSION:
        take_from_blender()
    console = Console()
    try:
        return int(parsed.run(parsed, console))
    except StretcherError as error:
        print("stretcher:", *map(visible, str(error).splitlines()), file=sys.stderr)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        pass
    except Exception:
        traceback.print_exc()
    return _COULD_NOT_RUN


def run(arguments: Sequence[str] | None = None) -> NoReturn:
    status = main(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    if "bpy" in sys.modules:
        os._exit(status)  # Blender 4.2 may crash while it shuts down, which would hide the status.
    sys.exit(status)


def register() -> None:
    if IS_EXTENSION:
        import bpy

        _handles.append(bpy.utils.register_cli_command("stretcher", main))


def unregister() -> None:
    import bpy

    while _handles:
        bpy.utils.unregister_cli_command(_handles.pop())
