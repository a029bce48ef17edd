"""A generated Rigify human with keyed controls. It is built once in each process, and opened from a file after that."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import addon_utils
import bpy

HANDS_AND_FEET = ("hand_ik.L", "hand_ik.R", "foot_ik.L", "foot_ik.R")
"""Controls that can be moved. Each carries the deform bone of the same limb, such as "DEF-hand.L"."""


def human(*, full=False):
    """Replace the open file with one that holds the human, on frame 1 of 24. Return its armature, "rig".

    Every control has keys on frames 1, 12 and 24. The file also holds "metarig" and the widgets, but no skin.
    The basic human has 222 bones. The `full` one has 706, with face and fingers, and takes ten seconds to build.
    """
    bpy.ops.wm.open_mainfile(filepath=str(human_file(full=full)))
    return bpy.data.objects["rig"]


def human_file(*, full=False):
    """Return the path of the human's file, to link from. The first call replaces the open file."""
    return _built(full)


@cache
def _built(full):
    folder = Path(tempfile.mkdtemp(prefix="stretcher-human-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    on_load = list(bpy.app.handlers.load_post)
    addon_utils.enable("rigify", default_set=True)
    try:
        (bpy.ops.object.armature_human_metarig_add if full else bpy.ops.object.armature_basic_human_metarig_add)()
        bpy.ops.pose.rigify_generate()
        bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        addon_utils.disable("rigify", default_set=True)
        bpy.app.handlers.load_post[:] = on_load  # Rigify leaves one behind, which fails without it.
    for script in list(bpy.data.texts):
        bpy.data.texts.remove(script)
    _key_controls(bpy.data.objects["rig"])
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 1, 24
    scene.frame_set(1)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "human.blend"), copy=True, compress=False)
    return folder / "human.blend"


def controls(rig):
    return [bone for bone in rig.pose.bones if not bone.name.startswith(("ORG-", "MCH-", "DEF-", "VIS"))]


def _key_controls(rig):
    for bone in controls(rig):
        reach = 0.1 if bone.name in (*HANDS_AND_FEET, "torso") else 0.0
        rotation = "rotation_quaternion" if bone.rotation_mode == "QUATERNION" else "rotation_euler"
        for frame, place in ((1, (0, 0, 0)), (12, (0.5, -1, 1)), (24, (-0.5, -0.5, 0.5))):
            bone.location = [reach * share for share in place]
            getattr(bone, rotation)[-1] = 2 * reach * place[0]
            for channel in ("location", rotation, "scale"):
                bone.keyframe_insert(channel, frame=frame, group=bone.name)
