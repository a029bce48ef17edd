"""The sub-panels of a rope."""

from bpy.types import UILayout

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.model.settings import settings_of
from .settings import draw_figures, draw_setting, draw_switched
from .widgets import distance


def draw_rope(layout: UILayout, context: Context, owner: Movable) -> None:
    settings = settings_of(owner)
    draw_figures(layout, {"Whole Length": distance(context, settings.rope_length), "Segments": str(settings.segments)})
    layout.operator("stretcher.resize_rope", text="Resize Rope...")
    draw_setting(layout, owner, "pay_out")
    draw_switched(layout, owner, "floor")
    draw_setting(layout.column(), owner, "gravity")
    draw_setting(layout, owner, "up_target")
    draw_setting(layout, owner, "scale_with_parent")
