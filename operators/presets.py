"""Saving presets. Blender's own operator applies them."""

from bl_operators.presets import AddPresetBase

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
    preset_values = [
        f"settings.{name}"
        for name in (
            *("resting_length", "width_ratio", "width_mode", "axis", "facing", "flat"),
            *(f"{use}{end}_{what}" for use in ("use_", "") for end in ("min", "max") for what in ("stretch", "width")),
        )
    ]


CLASSES = (STRETCHER_OT_preset_add,)
