"""Saving presets. Blender's own operator applies them."""

from pathlib import Path

from bl_operators.presets import AddPresetBase

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.core.settings import SETTINGS
from ..stretcher_addon.graph.owners import active_owner
from ..stretcher_addon.model.rig_values import values_of
from ..stretcher_addon.model.settings import has_settings
from .base import Operator, straight_only

_HEAD = """import bpy

owner = getattr(bpy.context, "stretcher_owner", None) or bpy.context.active_pose_bone or bpy.context.object
settings = owner.stretcher

"""


class STRETCHER_OT_preset_add(AddPresetBase, Operator):
    """Save or remove a stretcher preset"""

    bl_idname, bl_label = "stretcher.preset_add", "Add Stretcher Preset"
    preset_menu = "STRETCHER_PT_presets"
    preset_subdir = "stretcher"

    def add(self, context: Context, filepath: str) -> None:
        """Write the values that the panel shows. A rig keeps its own."""
        owner = active_owner(context)
        assert owner is not None
        values = values_of(owner)
        names = [name for name, setting in SETTINGS.items() if setting.preset]
        lines = [f"settings.{name} = {getattr(values, name)!r}\n" for name in names]
        Path(filepath).write_text(_HEAD + "".join(lines), encoding="utf-8")

    @classmethod
    def poll(cls, context: Context) -> bool:
        owner = active_owner(context)
        return owner is not None and has_settings(owner) and not straight_only(owner)


CLASSES = (STRETCHER_OT_preset_add,)
