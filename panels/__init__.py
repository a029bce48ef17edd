"""The panels, menus and overlay. They only draw, and name operators by id."""

from pathlib import Path

import bpy

from . import menus, overlay, owner, scene

_CLASSES = [*owner.CLASSES, *scene.CLASSES, *menus.CLASSES]
_PRESETS = str(Path(__file__).parent.parent)


def register() -> None:
    for item in _CLASSES:
        bpy.utils.register_class(item)
    bpy.utils.register_preset_path(_PRESETS)
    menus.register()
    overlay.register()


def unregister() -> None:
    overlay.unregister()
    menus.unregister()
    bpy.utils.unregister_preset_path(_PRESETS)
    for item in reversed(_CLASSES):
        bpy.utils.unregister_class(item)
