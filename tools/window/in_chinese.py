"""Runs the demo where Blender translates the names of new data. The wheels of bpy have no translations."""

import subprocess
from pathlib import Path

import bpy
from driver import Steps, run, wait


def steps() -> Steps:
    view = bpy.context.preferences.view
    view.language, view.use_translate_new_dataname = "zh_HANS", True
    assert bpy.app.translations.pgettext_data("Background") != "Background", "this Blender has no Chinese"
    bpy.ops.wm.save_userpref()
    subprocess.run([bpy.app.binary_path, "-c", "stretcher", "demo", Path(bpy.app.tempdir, "demo")], check=True)
    yield from wait()


run(steps())
