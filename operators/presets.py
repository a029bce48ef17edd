"""Saving presets. Blender's own operator applies them."""

from bl_operators.presets import AddPresetBase

from ..stretcher_addon.core.settings import SETTINGS
from .base import Operator


class STRETCHER_OT_preset_add(AddPresetBase, Operator):
    """Save or remove a stretcher preset"""

    bl_idname, bl_label = "stretcher.preset_add", "Add Stretcher Preset"
    preset_menu = "STRETCHER_PT_presets"
    preset_subdir = "stretcher"
    preset_defines = [
        'owner = getattr(bpy.context, "stretcher_owner", None) or bpy.context.active_pose_bone or bpy.context.object',
        "settings = owner.stretcher",
    ]
    preset_values = [f"settings.{name}" for name, setting in SETTINGS.items() if setting.preset]


CLASSES = (STRETCHER_OT_preset_add,)
