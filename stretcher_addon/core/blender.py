"""Importing Blender, with a useful error where that fails."""

import importlib
import sys
from typing import Any

from .errors import StretcherError

IS_EXTENSION = __name__.startswith("bl_ext.")
"""This copy was installed in Blender from the zip, and not by pip."""
SYSTEM_LIBRARIES = (
    "libx11-6 libxext6 libxfixes3 libxi6 libxrender1 libxkbcommon0 libsm6 libice6 libgl1 libxxf86vm1 libgomp1"
)


def import_bpy() -> Any:
    try:
        return importlib.import_module("bpy")
    except ModuleNotFoundError as error:
        raise StretcherError(
            "Blender's Python module is not installed. It needs Python 3.11 for Blender 4.2 to 5.0, or 3.13 from 5.1 "
            f"on, and this is {sys.version_info.major}.{sys.version_info.minor}. Run: pip install bpy"
        ) from error
    except ImportError as error:
        if sys.platform == "linux":
            cure = f"On Debian or Ubuntu, run: sudo apt-get install {SYSTEM_LIBRARIES}"
        else:
            cure = "Run: pip install --force-reinstall bpy"
        raise StretcherError(f"Blender's Python module cannot load: {error}. {cure}") from error
