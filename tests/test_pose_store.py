"""A live bone's helper constraints survive Blender's own tools."""

import bpy
import pytest

import stretcher
from stretcher.stretcher_addon.blender.compat import select_bone
from support.scenes import armature, go, key, select, tip, world, worst_gap

TIMES = (1, 17, 24)
CLOSE = 1e-4
HELPERS = ["Stretcher Rotation", "Stretcher Scale", "Stretcher Target"]


def one_sided(state="LIVE"):
    bones = {"Arm.L": ((1, 0, 0), (3, 0, 0), None), "Goal.L": ((4, 1, 1), (4, 2, 1), None)}
    rig = armature(bones=bones)
    stretcher.add(rig.pose.bones["Arm.L"], rig.pose.bones["Goal.L"], resting_length=2)
    if state == "RIG":
        stretcher.convert_to_rig()
    select(rig)
    return rig


def symmetrize():
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.armature.select_all(action="SELECT")
    bpy.ops.armature.symmetrize(direction="POSITIVE_X")
    bpy.ops.object.mode_set(mode="POSE")


def assert_both_reach(rig, names=None):
    key(rig.pose.bones["Goal.R"], "location", {1: (0, 0, 0), 24: (1, 2, -2)})
    for side in "LR":
        arm = rig.pose.bones[f"Arm.{side}"]
        assert worst_gap(arm, rig.pose.bones[f"Goal.{side}"], TIMES) < CLOSE
        assert [item.name for item in arm.constraints] == (names or HELPERS)


@pytest.mark.parametrize("state", ["LIVE", "RIG"])
def test_symmetrize_twice(scene, state):
    rig = one_sided(state)
    names = [item.name for item in rig.pose.bones["Arm.L"].constraints]
    symmetrize()
    symmetrize()
    assert_both_reach(rig, names)


@pytest.mark.parametrize("flipped", [False, True])
def test_copy_and_paste_pose(scene, flipped):
    rig = one_sided()
    symmetrize()
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.pose.copy()
    bpy.ops.pose.paste(flipped=flipped)
    bpy.context.view_layer.update()
    assert_both_reach(rig)


def test_copy_constraints_neither_doubles_them_nor_freezes_a_plain_bone(scene):
    rig = one_sided()
    symmetrize()
    go(1)
    for bone in rig.pose.bones:
        select_bone(bone, bone.name != "Goal.L")
    rig.data.bones.active = rig.data.bones["Arm.L"]
    bpy.ops.pose.constraints_copy()
    arm = rig.pose.bones["Arm.L"]
    for constraint in list(arm.constraints):
        arm.constraints.copy(constraint)
    rig.pose.bones["Arm.R"].stretcher.subtarget = "Goal.R"
    assert_both_reach(rig)
    assert not rig.pose.bones["Goal.R"].constraints


@pytest.mark.parametrize("state", ["LIVE", "RIG"])
def test_apply_pose_as_rest_pose_keeps_one_set_of_helpers(scene, state):
    rig = one_sided(state)
    names = [item.name for item in rig.pose.bones["Arm.L"].constraints]
    rig.pose.bones["Arm.L"].location = (0.5, 0, 1)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.armature_apply()
    arm = rig.pose.bones["Arm.L"]
    rig.pose.bones["Goal.L"].location = (1, 2, 0)
    stretcher.add(arm, resting_length=2)
    assert (tip(arm) - world(rig.pose.bones["Goal.L"]).translation).length < CLOSE
    assert [item.name for item in arm.constraints] == names
