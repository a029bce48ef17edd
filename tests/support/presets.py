"""Applying a preset as its menu does."""

import bpy


def use_preset(name):
    (path,) = filter(None, [bpy.utils.preset_find(name, "stretcher", display_name=True)])
    bpy.ops.script.execute_preset(filepath=path, menu_idname="STRETCHER_PT_presets")
