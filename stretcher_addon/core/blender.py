"""Importing Blender, with a useful error where that fails."""

import importlib
import sys
from typing import Any

from .errors import StretcherError

SYSTEM_LIBRARIES = (
    "libx11-6 libxext6 libxfixes3 libxi6 libxrender1 libxkbcommon0 libsm6 libice6 libgl1 libxxf86vm1 libgomp1"
)


def import_bpy() -> Any:
    try:
        return importlib.import_module("bpy")
    except ModuleNotFoundError as error:
        raise StretcherError(
            "Blender's Python module is not installed. Run: pip install bpy (it needs Python 3.11 for Blender 4.2 "
            f"to 5.0, or 3.13 from 5.1 on; this is {sys.version_info.major}.{sys.version_info.minor})."
        ) from error
    except ImportError as error:
        raise StretcherError(
            f"Blender's Python module cannot load: {error}. On Debian or Ubuntu, run: "
            f"sudo apt-get install {SYSTEM_LIBRARIES}"
        ) from error
