"""The operators. Each polls, makes one call and reports."""

import bpy

from . import (
    bake,
    convert,
    directing,
    edit,
    ends,
    files,
    game,
    keying,
    presets,
    ropes,
    running,
    runtime,
    simulate,
    tethers,
    validate,
)

_MODULES = (
    *(edit, tethers, ropes, directing, simulate, ends, presets, bake),
    *(files, validate, game, convert, running, runtime, keying),
)
_CLASSES = [item for module in _MODULES for item in module.CLASSES]


def register() -> None:
    for item in _CLASSES:
        bpy.utils.register_class(item)


def unregister() -> None:
    for item in reversed(_CLASSES):
        bpy.utils.unregister_class(item)
