"""The script that a worker starts from, in plain Python or in the Blender program.

    python boot.py PACKAGE TASK
    blender -b --python boot.py -- PACKAGE TASK

It loads the package that it lies in under the name that the parent knows it by, so that pickles match.
"""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
import traceback
from pathlib import Path


def _load_package(name: str) -> None:
    parts = name.split(".")
    for count in range(1, len(parts)):
        # A Blender with factory settings has not heard of the user's extension repositories.
        parent = ".".join(parts[:count])
        if parent not in sys.modules:
            empty = importlib.machinery.ModuleSpec(parent, None, is_package=True)
            sys.modules[parent] = importlib.util.module_from_spec(empty)
    spec = importlib.util.spec_from_file_location(name, Path(__file__).parents[2] / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _run(package: str, task: str) -> int:
    try:
        importlib.import_module("bpy")
    except ImportError as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        if isinstance(error, ModuleNotFoundError) and error.name == "bpy":
            print("Install Blender's Python module with: pip install 'stretcher[bpy]'", file=sys.stderr)
        return 1
    _load_package(package)
    importlib.import_module(f"{package}.stretcher_addon.workers.serve").serve(task)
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
