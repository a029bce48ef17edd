"""Live stretchers under Blender's own tools, and edits that cost only what they touch."""

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.blender.animation import animated_paths
from stretcher.stretcher_addon.blender.compat import select_bone
from stretcher.stretcher_addon.blender.lookup_cache import lookup_cache
from stretcher.stretcher_addon.blender.movables import as_movable
from stretcher.stretcher_addon.live import registry
from support.human import human
from support.ropes import hanging, joints
from support.scenes import armature, band, empty, gap, go, key, mover, select, tongue, world, worst_gap

CLOSE = 1e-4


def path_of(thing):
    return np.array([point.co[:] for point in thing.motion_path.points])


def places(thing, frames=range(1, 25)):
    return np.array([go(frame) or world(thing).translation[:] for frame in frames])


def test_the_motion_path_of_a_tethers_child(scene):
    target = empty("Target", (3, 1, 0))
    hook = empty("Hook", (2, 0, 0), band(target))
    select(hook)
    bpy.ops.object.paths_calculate(range="SCENE")
    key(target, "location", {1: (3, 1, 0), 24: (1, 4, 2)})
    go(1)
    bpy.ops.object.paths_update()
    assert gap(hook.parent, target) < CLOSE
    assert path_of(hook)[:24] == pytest.approx(places(target), abs=CLOSE)


def test_a_motion_path_in_camera_space(scene):
    scene.camera = key(empty("Camera", data=bpy.data.cameras.new("Camera")), "location", {1: (0, 0, 9), 24: (3, 0, 7)})
    target = mover()
    hook = empty("Hook", (2, 0, 0), band(target))
    for thing in (hook, target):
        thing.animation_visualization.motion_path.use_camera_space_bake = True
        select(thing)
        bpy.ops.object.paths_calculate(range="SCENE")
    assert path_of(hook) == pytest.approx(path_of(target), abs=CLOSE)


def test_the_motion_path_of_a_bones_tail(scene):
    target = mover()
    bone = tongue(target)
    select(bone.id_data)
    bpy.ops.object.mode_set(mode="POSE")
    select_bone(bone, True)
    bpy.ops.pose.paths_calculate(range="SCENE", bake_location="TAILS")
    assert path_of(bone)[:24] == pytest.approx(places(target), abs=CLOSE)


def test_symmetrize_in_edit_mode(scene):
    target = mover()
    rig = armature(bones={"Arm.L": ((1, 0, 0), (3, 0, 0), None), "Hand.L": ((3, 0, 0), (5, 0, 0), "Arm.L")})
    stretcher.add(rig.pose.bones["Arm.L"], target, resting_length=2)
    stretcher.add(rig.pose.bones["Hand.L"], empty("Far", (9, 9, 0)), resting_length=2)
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.armature.select_all(action="SELECT")
    bpy.ops.armature.symmetrize()
    target.location.z = 3
    go(5)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert max(worst_gap(rig.pose.bones[name], target) for name in ("Arm.L", "Arm.R")) < CLOSE


def test_moving_a_control_describes_nothing_again(scene, monkeypatch):
    rig = human()
    hand = rig.pose.bones["DEF-hand.L"]
    owner = band(hand, location=(2, 0, 0))
    described = []
    monkeypatch.setattr(registry, "describe", described.append)
    for place in (-0.1, -0.2):
        rig.pose.bones["hand_ik.L"].location.x = place
        assert gap(owner, hand) < CLOSE
    assert worst_gap(owner, hand) < CLOSE
    assert described == []


def test_dragging_a_ropes_target_describes_nothing_again(scene, monkeypatch):
    rope = hanging()
    described = []
    monkeypatch.setattr(registry, "describe", described.append)
    for place in ((1, 1, 0), (4, 0, 1), (0, 2, 0)):
        bpy.data.objects["Target"].location = place
        assert joints(rope)[-1] == pytest.approx(place, abs=CLOSE)
    assert described == []


def follow(aim, source):
    aim.constraints.new("COPY_LOCATION").target = source
    return aim.constraints[-1]


def drive(aim, _source):
    curve = aim.driver_add("location", 1)
    curve.driver.expression = "frame"
    return curve


@pytest.mark.parametrize("tie", [follow, drive])
def test_unmuting_what_moves_the_target(scene, tie):
    aim = empty("Aim", (3, 0, 0))
    switch = tie(aim, mover())
    switch.mute = True
    owner = band(aim)
    go(2)
    switch.mute = False
    assert gap(owner, aim) < CLOSE
    assert worst_gap(owner, aim) < CLOSE


@pytest.mark.parametrize("channel", ["location", "scale"])
def test_the_first_keys_of_a_still_target(scene, channel):
    aim = empty("Aim", (3, 0, 0), key(empty("Parent"), "color", {1: (1, 1, 1, 1)}))
    owner = band(aim)
    go(2)
    key(aim.parent, channel, {1: (1, 1, 1), 24: (3, 2, 2)})
    bpy.context.view_layer.update()
    assert worst_gap(owner, aim) < CLOSE


def test_a_pose_that_was_overwritten_comes_back(scene):
    target = empty("Target", (0, 5, 0))
    owner = band(target)
    owner.delta_scale = 1, 1, 1
    assert gap(owner, target) < CLOSE


def test_renaming_objects_between_edits(scene):
    aim = empty("Aim", (3, 0, 0))
    switch = follow(aim, mover())
    switch.mute = True
    owner = band(aim)
    owner.name, aim.name, switch.mute = "Zed", "Yew", False
    assert gap(owner, aim) < CLOSE
    assert worst_gap(owner, aim) < CLOSE


def test_an_index_ends_with_its_block(scene):
    target = mover()
    with lookup_cache():
        assert animated_paths(as_movable(target)) == {"location"}
    target.keyframe_insert("scale")
    assert animated_paths(as_movable(target)) == {"location", "scale"}
