"""Entries in Blender's own menus."""

from typing import Any

import bpy


class STRETCHER_MT_tether(bpy.types.Menu):
    bl_label = "Tether"

    def draw(self, _context: Any) -> None:
        layout: Any = self.layout
        layout.operator_enum("stretcher.add_tether", "shape")


def _add(menu: Any, _context: Any) -> None:
    menu.layout.menu("STRETCHER_MT_tether", icon="CON_STRETCHTO")


def _export(menu: Any, _context: Any) -> None:
    menu.layout.operator("stretcher.export", text="Verified Tethers (.glb/.fbx/.usd/.abc)")


def _overlays(panel: Any, context: Any) -> None:
    panel.layout.prop(context.scene.stretcher, "show_overlay", text="Stretchers")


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
