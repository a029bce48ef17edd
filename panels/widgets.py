"""Pieces that several panels draw."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import blf
import bpy
from bpy.types import UILayout

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.evaluation import millimetre
from ..stretcher_addon.validate.repairs import REPAIRS

if TYPE_CHECKING:

    class Panel:
        layout: UILayout

    Menu = Panel
    UIList = Panel
else:
    Panel, Menu, UIList = bpy.types.Panel, bpy.types.Menu, bpy.types.UIList

SIDEBAR = {"bl_space_type": "VIEW_3D", "bl_region_type": "UI", "bl_category": "Stretcher"}
Icon = Any
"""An icon's name. The list differs between Blender versions."""
_MARGINS, _ICON, _PADDING = 62, 38, 24
"""Pixels, at a scale of 1: around a box in the sidebar, for an icon with its gaps, and around a button's text."""
_WIDE = 330
"""From this width on, every label fits beside its field."""


def _room(context: Context) -> float:
    return context.region.width / (context.preferences.system.ui_scale or 1.0) - _MARGINS


def _text_width(context: Context, text: str) -> float:
    scale = context.preferences.system.ui_scale or 1.0
    blf.size(0, context.preferences.ui_styles[0].widget.points * scale)
    return float(blf.dimensions(0, text)[0] / scale)


def is_wide(context: Context) -> bool:
    return _room(context) >= _WIDE


def row_for(layout: UILayout, context: Context, widest: str, count: int = 2, *, icons: bool = False) -> UILayout:
    """Return a row for some buttons, or a column if the widest text would be cut short."""
    needed = count * (_text_width(context, widest) + _PADDING + _ICON / 2 * icons)
    return layout.row(align=True) if needed <= _room(context) + _PADDING else layout.column(align=True)


def _wrapped(context: Context, text: str) -> list[str]:
    room, space = _room(context) - _ICON, _text_width(context, "a a") - _text_width(context, "aa")
    lines: list[str] = []
    left = 0.0
    for word in text.split():
        width = _text_width(context, word)
        if lines and space + width <= left:
            lines[-1], left = f"{lines[-1]} {word}", left - space - width
            continue
        size = max(1, int(len(word) * min(1.0, room / (width or 1.0))))  # A path may be longer than a line.
        lines += [word[start : start + size] for start in range(0, len(word), size)]
        left = room - _text_width(context, lines[-1])
    return lines


def paragraph(layout: UILayout, context: Context, text: str, icon: Icon = "BLANK1") -> None:
    """Draw text over as many lines as it needs. Blender's labels do not wrap."""
    column = layout.column(align=True)
    column.scale_y = 0.8
    for index, line in enumerate(_wrapped(context, text)):
        column.label(text=line, icon="BLANK1" if index else icon, translate=False)


def distance(context: Context, value: float) -> str:
    units = context.scene.unit_settings
    if units.system == "NONE":
        return f"{value:.4g}"
    if abs(millimetres := value / millimetre(context.scene)) < 1.0:  # Blender would use micrometres.
        return f"{millimetres:.3f}".rstrip("0").rstrip(".") + " mm"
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
