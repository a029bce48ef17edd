"""The script that a worker starts from, in plain Python or in the Blender program.

    python boot.py PACKAGE TASK
    blender -b --python boot.py -- PACKAGE TASK

It imports the package under the name that the parent knows it by, so that pickles match.
"""

import importlib
import os
import sys
import traceback
from pathlib import Path
from typing import Any


def _add_repository(bpy: Any, module: str) -> None:
    """A Blender with factory settings has not heard of the user's extension repositories."""
    repositories = bpy.context.preferences.extensions.repos
    for repository in [item for item in repositories if item.module == module]:
        repositories.remove(repository)
    repositories.new(name=module, module=module, custom_directory=str(Path(__file__).absolute().parents[3]))


def _run(package: str, task: str) -> int:
    try:
        bpy = importlib.import_module("bpy")
    except ImportError as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        if isinstance(error, ModuleNotFoundError) and error.name == "bpy":
            print("Install Blender's Python module with: pip install bpy", file=sys.stderr)
        return 1
    if package.startswith("bl_ext."):
        _add_repository(bpy, package.split(".")[1])
    importlib.import_module(f"{package}.stretcher_addon.batch.serve").serve(task)
    return 0


if __name__ == "__main__":
    status = 1
    try:
        status = _run(*sys.argv[-2:])
    except BaseException:
        traceback.print_exc()
    finally:
        # Blender 4.2 crashes on a normal exit.
        os._exit(status)
