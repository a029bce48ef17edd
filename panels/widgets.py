"""Pieces that several panels draw."""

import textwrap
from typing import TYPE_CHECKING, Any

import bpy

from ..stretcher_addon.validate.repairs import REPAIRS

if TYPE_CHECKING:

    class Panel:
        layout: Any

else:
    Panel = bpy.types.Panel

SIDEBAR = {"bl_space_type": "VIEW_3D", "bl_region_type": "UI", "bl_category": "Stretcher"}
_LETTER_WIDTH, _MARGINS = 6.2, 75


def paragraph(layout: Any, context: Any, text: str, icon: str = "BLANK1") -> None:
    """Draw text over as many lines as it needs. Blender's labels do not wrap."""
    scale = context.preferences.system.ui_scale or 1.0
    column = layout.column(align=True)
    column.scale_y = 0.8
    for index, line in enumerate(
        textwrap.wrap(text, max(16, int((context.region.width / scale - _MARGINS) / _LETTER_WIDTH)))
    ):
        column.label(text=line, icon="BLANK1" if index else icon, translate=False)


def distance(context: Any, value: float) -> str:
    units = context.scene.unit_settings
    if units.system == "NONE":
        return f"{value:.4g}"
    return str(bpy.utils.units.to_string(units.system, "LENGTH", value * units.scale_length, precision=3))


def select_button(layout: Any, name: str, bone: str | None, frame: float | None = None, **look: Any) -> None:
    text = f"{name}: {bone}" if bone else name
    button = layout.operator("stretcher.select", text=text, translate=False, **look)
    button.object, button.bone, button.use_frame, button.frame = name, bone or "", frame is not None, frame or 0.0


def fix_button(layout: Any, name: str, bone: str | None, repair: str) -> None:
    if repair:
        button = layout.operator("stretcher.fix", text=f"Fix: {REPAIRS[repair].label}")
        button.object, button.bone, button.repair = name, bone or "", repair
