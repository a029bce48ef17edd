"""A bone's settings under Blender's own tools."""

import bpy
import pytest

import stretcher
from stretcher.stretcher_addon.blender.compat import select_bone
from stretcher.stretcher_addon.blender.movables import as_movable
from stretcher.stretcher_addon.live.readout import known_stretchers, status_and_advice
from support.scenes import armature, curves, empty, gap, go, key, mover, reopen, select, tongue, world

CLOSE = 1e-4
LEFT = {"Arm.L": ((1, 0, 0), (3, 0, 0), None), "Goal.L": ((4, 1, 0), (4, 2, 0), None)}
RIGHT = {"Arm.R": ((-1, 0, 0), (-3, 0, 0), None), "Goal.R": ((-5, 1, 0), (-5, 2, 0), None)}


def length(bone):
    return world(bone).to_scale().y


def distance(bone, target):
    return (world(target).translation - world(bone).translation).length


def test_settings_are_keyed_from_python(scene):
    bone = tongue(target := empty("Target", (6, 0, 1)))
    key(bone.stretcher, "resting_length", {1: 2, 11: 4}, "LINEAR")
    (curve,) = [curve for curve in curves(bone.id_data) if "stretcher" in curve.data_path]
    assert (curve.data_path, curve.group.name) == ('pose.bones["Arm"].stretcher.resting_length', "Arm")
    go(6)
    assert length(bone) == pytest.approx(distance(bone, target) / 3)
    assert bone.stretcher.keyframe_delete("resting_length", frame=11)
    go(7)
    assert length(bone) == pytest.approx(distance(bone, target) / 2)


def test_settings_are_driven_from_python(scene):
    bone = tongue(target := empty("Target", (6, 0, 1)))
    bone.stretcher.driver_add("resting_length").driver.expression = "frame / 2"
    go(8)
    assert length(bone) == pytest.approx(distance(bone, target) / 4)
    assert bone.stretcher.driver_remove("resting_length")
    assert not bone.id_data.animation_data.drivers


@pytest.mark.parametrize(("name", "value"), [("resting_length", 3), ("mute", True)])
def test_the_panels_field_has_the_settings_own_path_and_value(scene, name, value):
    bone = tongue(empty("Target", (6, 0, 1)))
    root, alias = bone.parent, f"stretcher.{name}"
    setattr(bone, alias, value)
    assert getattr(bone, alias) == getattr(bone.stretcher, name) == value
    assert bone.path_from_id(alias) == bone.stretcher.path_from_id(name) == f'pose.bones["Arm"].stretcher.{name}'
    assert getattr(root, alias) != value
    assert not root.is_property_set("stretcher")


def two_arms():
    rig, post = armature(bones=LEFT | RIGHT), empty("Post", (-6, 2, 1))
    bones = rig.pose.bones
    stretcher.add(bones["Arm.L"], bones["Goal.L"], resting_length=2, width_ratio=0.25)
    stretcher.add(bones["Arm.R"], post, resting_length=4, width_ratio=0.75, up_target=empty("Up", (0, 0, 9)))
    bpy.ops.object.mode_set(mode="POSE")
    return rig


def copy_and_paste(*, flipped=False):
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.pose.copy()
    bpy.ops.pose.paste(flipped=flipped)


def assert_two_arms():
    objects = bpy.data.objects
    bones = objects["Rig"].pose.bones
    left, right = bones["Arm.L"].stretcher, bones["Arm.R"].stretcher
    assert (left.target, left.subtarget, left.width_ratio) == (objects["Rig"], "Goal.L", 0.25)
    assert (right.target, right.subtarget, right.up_target) == (objects["Post"], "", objects["Up"])
    assert gap(bones["Arm.L"], bones["Goal.L"]) < CLOSE
    assert length(bones["Arm.R"]) == pytest.approx(distance(bones["Arm.R"], objects["Post"]) / 4)


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("rigged", [False, True])
def test_paste_pose_keeps_the_settings(scene, flipped, rigged):
    rig = two_arms()
    rig.pose.bones["Goal.L"].location = (0, 1, 1)
    if rigged:
        stretcher.convert_to_rig(rig.pose.bones["Arm.L"])
    copy_and_paste(flipped=flipped)
    assert rig.pose.bones["Goal.R" if flipped else "Goal.L"].location.z == 1
    assert [rig.pose.bones[name].stretcher.state for name in ("Arm.L", "Arm.R")] == [
        "RIG" if rigged else "LIVE",
        "LIVE",
    ]
    assert_two_arms()


def test_paste_pose_keeps_a_bake_made_since_the_copy(scene):
    rig = two_arms()
    stretcher.bake()
    stretcher.clear_bake()
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.pose.copy()
    stretcher.bake()
    bpy.ops.pose.paste()
    assert rig.pose.bones["Arm.L"].stretcher.state == "BAKED"
    stretcher.clear_bake()
    assert_two_arms()


def test_paste_pose_straight_after_opening(scene, tmp_path):
    two_arms()
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.pose.copy()
    reopen(tmp_path / "a.blend")
    bpy.ops.pose.paste(flipped=True)
    assert_two_arms()


def test_paste_pose_gives_no_stretcher_to_the_other_side(scene):
    bones = armature(bones=LEFT | RIGHT).pose.bones
    stretcher.add(bones["Arm.L"], bones["Goal.L"], resting_length=2)
    bpy.ops.object.mode_set(mode="POSE")
    for bone in bones:
        select_bone(bone, bone.name == "Arm.L")
    bpy.ops.pose.copy()
    bpy.ops.pose.paste(flipped=True)
    assert not bones["Arm.R"].is_property_set("stretcher")
    assert not bones["Arm.R"].constraints


def test_a_cleared_or_deleted_target_stays_away(scene):
    bones = two_arms().pose.bones
    bones["Arm.L"].stretcher.target = None
    bpy.data.objects.remove(bpy.data.objects["Post"])
    copy_and_paste()
    assert [bones[name].stretcher.target for name in ("Arm.L", "Arm.R")] == [None, None]


def test_undoing_to_a_paste_keeps_the_settings(scene):
    rig = two_arms()
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.pose.copy()
    bpy.ops.ed.undo_push()
    bpy.ops.pose.paste("EXEC_DEFAULT", True, flipped=True)
    rig.pose.bones["Arm.L"].stretcher.width_ratio = 2
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert_two_arms()


def test_symmetrize_mirrors_the_stretcher(scene):
    rig = armature(bones=LEFT)
    stretcher.add(rig.pose.bones["Arm.L"], rig.pose.bones["Goal.L"], resting_length=2, width_ratio=0.25)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.armature.select_all(action="SELECT")
    bpy.ops.armature.symmetrize(direction="POSITIVE_X")
    rig.pose.bones["Arm.L"].stretcher.width_ratio = 0.25
    assert [owner.bone for owner in known_stretchers()[0]] == ["Arm.L"]
    bpy.ops.object.mode_set(mode="POSE")
    bones = rig.pose.bones
    assert (bones["Arm.R"].stretcher.subtarget, bones["Arm.R"].stretcher.width_ratio) == ("Goal.R", 0.25)
    assert max(gap(bones[f"Arm.{side}"], bones[f"Goal.{side}"]) for side in "LR") < CLOSE


@pytest.mark.parametrize("edit", ["apply", "lengthen"])
def test_one_click_follows_a_new_rest_length(scene, edit):
    bone = tongue(target := mover())
    rig = bone.id_data
    assert status_and_advice(bpy.context.evaluated_depsgraph_get(), as_movable(bone))[1] is None
    bpy.ops.object.mode_set(mode="POSE" if edit == "apply" else "EDIT")
    if edit == "apply":
        bpy.ops.pose.armature_apply()
    else:
        rig.data.edit_bones["Arm"].length = 3
    bpy.ops.object.mode_set(mode="OBJECT")
    bone = rig.pose.bones["Arm"]
    _, advice = status_and_advice(bpy.context.evaluated_depsgraph_get(), as_movable(bone))
    assert "bone" in advice.message
    assert advice.rule in [finding.rule for finding in stretcher.validate()]
    bpy.ops.stretcher.fix(object="Rig", bone="Arm", repair=advice.fix)
    go(17)
    assert (bone.tail - world(target).translation).length < CLOSE


def test_stretchers_come_back_when_rigify_generates_again(scene):
    on_load = list(bpy.app.handlers.load_post)
    bpy.ops.preferences.addon_enable(module="rigify")
    try:
        metarig = armature("metarig", LEFT | RIGHT)
        layer = metarig.data.collections.new("Main")
        layer.rigify_ui_row = 1
        for bone in metarig.pose.bones:
            layer.assign(bone)
            bone.rigify_type = "basic.super_copy"
        bpy.ops.pose.rigify_generate()
        rig, post = metarig.data.rigify_target_rig, empty("Post", (-6, 2, 1))
        stretcher.add(rig.pose.bones["Arm.L"], rig.pose.bones["Goal.L"], resting_length=2, width_ratio=0.25)
        stretcher.add(rig.pose.bones["Arm.R"], post, resting_length=2)
        stretcher.convert_to_rig(rig.pose.bones["Arm.R"])
        select(metarig)
        bpy.ops.ed.undo_push()
        bpy.ops.pose.rigify_generate("EXEC_DEFAULT", True)
        for _ in ("generated", "undone to there"):
            objects = bpy.data.objects
            bones = objects["rig"].pose.bones
            assert bones["Arm.L"].stretcher.width_ratio == 0.25
            assert gap(bones["DEF-Arm.L"], bones["Goal.L"]) < CLOSE
            assert gap(bones["DEF-Arm.R"], objects["Post"]) < CLOSE
            assert "stretcher_generated" not in objects["rig"]
            assert not [thing for thing in objects if "stretcher_helper" in thing]
            bpy.ops.ed.undo_push()
            bpy.ops.ed.undo()
    finally:
        bpy.ops.preferences.addon_disable(module="rigify")
        bpy.app.handlers.load_post[:] = on_load
