"""The add-on's menus, and its entries in Blender's own."""

import bpy

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.model.settings import scene_settings
from .widgets import Menu, Panel, button

COMMANDS: tuple[dict[str, str | None], ...] = (
    {"add": None, "copy_to_selected": None, "remove": None},
    {
        "rest_from_distance": "Resting Length from Distance",
        "rest_from_mesh": "Resting Length from Mesh or Bone",
        "scale_to_rest": None,
        "origin_to_end": None,
        "resize_rope": "Resize Rope...",
        "fit_length": None,
    },
    {"attach": None, "retract": None, "select_handle": None, "put_on_end": None, "use_deforming_bones": None},
    dict.fromkeys(("pass_through", "add_handle", "keys_to_handles", "let_go", "hang_from_end", "hold_back")),
    {"simulate": None, "simulate_range": "Simulate Range...", "clear_simulation": None, "collide_with": None},
    {"sleep": None, "wake": None},
    {"bake": "Bake Stretchers...", "rebake": None, "clear_bake": None},
    {"convert_to_rig": None, "convert_to_live": None, "convert_from_stretch_to": None},
    {"validate": None, "export": "Export and Verify...", "verify": "Verify File...", "copy_runtime": "Copy Runtime..."},
    {"import_prefab": "Import Prefab...", "copy_as_lua": None},
)
"""The Stretcher menu, group by group: each operator, with its text if that is not its label."""


class STRETCHER_MT_tether(Menu):
    bl_label = "Tether"

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.operator_context = "INVOKE_REGION_WIN"
        layout.operator_enum("stretcher.add_rope", "kind")
        layout.separator()
        layout.operator_enum("stretcher.add_tether", "shape")


class STRETCHER_MT_commands(Menu):
    """F3 searches menus only, so this one holds every operator."""

    bl_label = "Stretcher"

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.operator_context = "INVOKE_REGION_WIN"
        layout.menu("STRETCHER_MT_tether", text="Add Tether")
        for index, group in enumerate(COMMANDS):
            if index:
                layout.separator()
            for name, text in group.items():
                button(layout, f"stretcher.{name}", {}, **({"text": text} if text else {}))


def _commands(menu: Panel, _context: Context) -> None:
    menu.layout.separator()
    menu.layout.menu("STRETCHER_MT_commands")


def _add(menu: Panel, _context: Context) -> None:
    menu.layout.menu("STRETCHER_MT_tether", icon="CON_STRETCHTO")


def _export(menu: Panel, _context: Context) -> None:
    menu.layout.operator("stretcher.export", text="Verified Tethers (.glb/.fbx/.usd/.abc)")


def _overlays(panel: Panel, context: Context) -> None:
    panel.layout.prop(scene_settings(context.scene), "show_overlay", text="Stretchers")


CLASSES = (STRETCHER_MT_tether, STRETCHER_MT_commands)
_ENTRIES = {
    "VIEW3D_MT_add": _add,
    "VIEW3D_MT_object": _commands,
    "VIEW3D_MT_pose": _commands,
    "TOPBAR_MT_file_export": _export,
    "VIEW3D_PT_overlay_object": _overlays,
}


def register() -> None:
    for name, draw in _ENTRIES.items():
        getattr(bpy.types, name).append(draw)


def unregister() -> None:
    for name, draw in _ENTRIES.items():
        getattr(bpy.types, name).remove(draw)
