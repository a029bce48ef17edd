"""How Blender's glTF exporter finds our hooks: by name, in the modules that the preferences list as add-ons.

A copy that a script has registered is not listed there, so this module stands in for it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Object

from ....blender.compat import current
from ....core.blender import IS_EXTENSION
from .native import BlendersExport

_PACKAGE = __name__.rsplit(".", 5)[0]
_own: list[object] = []
"""The hooks of an export of our own, while one runs."""


def glTF2ExportUserExtension() -> object:
    if "stretcher" not in Object.bl_rna.properties:
        return object()
    return _own[-1] if _own else BlendersExport()


@contextmanager
def hooked(hooks: object) -> Iterator[None]:
    was_listed = _list()
    _own.append(hooks)
    try:
        yield
    finally:
        _own.pop()
        if not was_listed:
            _unlist()


def _list() -> bool:
    """Have the exporter find us. Return whether it would have already."""
    add_ons: Any = current().preferences.addons
    if is_listed := _PACKAGE in add_ons or __name__ in add_ons:
        return is_listed
    was_dirty, add_ons.new().module = current().preferences.is_dirty, __name__
    current().preferences.is_dirty = was_dirty
    return False


def _unlist() -> None:
    add_ons: Any = current().preferences.addons
    if __name__ in add_ons:
        add_ons.remove(add_ons[__name__])


def _list_in_background(*_: object) -> None:
    """In a window, the entry could be saved with the preferences. Factory settings remove it."""
    if bpy.app.background and not IS_EXTENSION:
        _list()


def register() -> None:
    _list_in_background()
    bpy.app.handlers.load_post.append(persistent(_list_in_background))


def unregister() -> None:
    bpy.app.handlers.load_post.remove(_list_in_background)
    _unlist()
