"""Pieces that several panels draw."""

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import UILayout

from ..stretcher_addon.scene.compat import Context
from ..stretcher_addon.validate.repairs import REPAIRS

if TYPE_CHECKING:

    class Panel:
        layout: UILayout

    Menu = Panel
else:
    Panel, Menu = bpy.types.Panel, bpy.types.Menu

SIDEBAR = {"bl_space_type": "VIEW_3D", "bl_region_type": "UI", "bl_category": "Stretcher"}
Icon = Any
"""An icon's name. The list differs between Blender versions."""
_LETTER_WIDTH, _MARGINS = 6.2, 75


def paragraph(layout: UILayout, context: Context, text: str, icon: Icon = "BLANK1") -> None:
    """Draw text over as many lines as it needs. Blender's labels do not wrap."""
    scale = context.preferences.system.ui_scale or 1.0
    column = layout.column(align=True)
    column.scale_y = 0.8
    for index, line in enumerate(
        textwrap.wrap(text, max(16, int((context.region.width / scale - _MARGINS) / _LETTER_WIDTH)))
    ):
        column.label(text=line, icon="BLANK1" if index else icon, translate=False)


def distance(context: Context, value: float) -> str:
    units = context.scene.unit_settings
    if units.system == "NONE":
        return f"{value:.4g}"
    return str(bpy.utils.units.to_string(units.system, "LENGTH", value * units.scale_length, precision=3))


def button(layout: UILayout, operator: str, values: Mapping[str, object], **look: Any) -> None:
    properties = layout.operator(operator, **look)
    for name, value in values.items():
        setattr(properties, name, value)


def select_button(layout: UILayout, name: str, bone: str | None, frame: float | None = None, **look: Any) -> None:
    values = {"object": name, "bone": bone or "", "use_frame": frame is not None, "frame": frame or 0.0}
    button(layout, "stretcher.select", values, text=f"{name}: {bone}" if bone else name, translate=False, **look)


def fix_button(layout: UILayout, name: str, bone: str | None, repair: str) -> None:
    if repair:
        values = {"object": name, "bone": bone or "", "repair": repair}
        button(layout, "stretcher.fix", values, text=f"Fix: {REPAIRS[repair].label}")
