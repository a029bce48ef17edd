"""Entries in Blender's own menus."""

import bpy

from ..stretcher_addon.model.settings import scene_settings
from ..stretcher_addon.scene.compat import Context
from .widgets import Menu, Panel


class STRETCHER_MT_tether(Menu):
    bl_label = "Tether"

    def draw(self, _context: Context) -> None:
        self.layout.operator_enum("stretcher.add_tether", "shape")


def _add(menu: Panel, _context: Context) -> None:
    menu.layout.menu("STRETCHER_MT_tether", icon="CON_STRETCHTO")


def _export(menu: Panel, _context: Context) -> None:
    menu.layout.operator("stretcher.export", text="Verified Tethers (.glb/.fbx/.usd/.abc)")


def _overlays(panel: Panel, context: Context) -> None:
    panel.layout.prop(scene_settings(context.scene), "show_overlay", text="Stretchers")


CLASSES = (STRETCHER_MT_tether,)
_ENTRIES = {
    "VIEW3D_MT_add": _add,
    "VIEW3D_MT_pose": _add,
    "TOPBAR_MT_file_export": _export,
    "VIEW3D_PT_overlay_object": _overlays,
}


def register() -> None:
    for name, draw in _ENTRIES.items():
        getattr(bpy.types, name).append(draw)


def unregister() -> None:
    for name, draw in _ENTRIES.items():
        getattr(bpy.types, name).remove(draw)
