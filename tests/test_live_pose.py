"""The live pose is right on the same frame."""

import json
import math
from pathlib import Path

import bpy
import numpy as np
import pytest
from mathutils import Vector

import stretcher
from support.scenes import armature, band, empty, gap, go, key, mover, strip, tip, world, worst_gap

LIVES = json.loads((Path(__file__).parent / "data" / "game-traces.json").read_text())
CLOSE = 1e-4


@pytest.mark.parametrize("life", LIVES, ids=range(len(LIVES)))
def test_the_games_traces(scene, life):
    owner = empty("owner")
    settings = stretcher.add(owner, axis="X", facing="GROUND", flat=True)
    for frame, step in enumerate(life, 2):
        action, *arguments = step["do"]
        if action == "place":
            (bpy.data.objects.get(arguments[0]) or empty(arguments[0])).location = arguments[1]
        elif action == "destroy":
            bpy.data.objects.remove(bpy.data.objects[arguments[0]])
        else:
            getattr(settings, action)(*(bpy.data.objects[a] if isinstance(a, str) else a for a in arguments))
        scene.frame_set(frame)
        then = step["then"]
        cos, sin, length, width = math.cos(then["yaw"]), math.sin(then["yaw"]), then["length"], then["width"]
        expected = [[cos * length, -sin * width, 0], [sin * length, cos * width, 0], [0, 0, 1]]
        assert (settings.target and settings.target.name) == then["target"], step
        assert np.allclose(world(owner).to_3x3(), expected, atol=2e-4, rtol=1e-5), step


def test_length_and_width(scene):
    owner = band(empty("Target", (0, 6, 0)))
    assert world(owner).to_scale()[:] == pytest.approx((3, 2, 2))
    assert (owner.scale[:], owner.rotation_euler[:]) == ((1, 1, 1), (0, 0, 0))


def test_dragging_needs_no_change_of_frame(scene):
    target = empty("Target", (3, 0, 0))
    owner = band(target)
    target.location = (-2, 5, 4)
    assert gap(owner, target) < CLOSE


def test_an_unkeyed_move_of_an_animated_owner_stays(scene):
    target = mover()
    owner = key(band(target), "location", {1: (0, 0, 0), 24: (0, 0, 1)})
    go(5)
    owner.location = (-3, 0, 0)
    assert gap(owner, target) < CLOSE
    assert world(owner).translation[:] == (-3, 0, 0)


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "QUATERNION"])
@pytest.mark.parametrize("axis", ["X", "Y", "Z", "-X", "-Y", "-Z"])
def test_every_axis_and_rotation_mode(scene, axis, mode):
    target = mover()
    owner = strip(axis=axis)
    owner.rotation_euler, owner.delta_rotation_euler = (0.3, 0.2, -1), (0.1, 0, 0.4)
    owner.rotation_mode = mode
    stretcher.add(owner, target, resting_length=2, axis=axis)
    assert worst_gap(owner, target, axis=axis) < CLOSE


@pytest.mark.parametrize("scale", [(1, 1, 1), (1, 2, 0.5), (-1, 1, 1)])
def test_a_turning_and_scaled_parent(scene, scale):
    target, parent = mover(), key(empty("Parent"), "rotation_euler", {1: (0, 0, 0), 24: (1, 0.5, 2)})
    parent.scale = scale
    assert worst_gap(band(target, location=(0.5, 0, 0), parent=parent), target) < CLOSE


def test_scale_with_parent(scene):
    target, parent = mover(), key(empty("Parent"), "scale", {1: (1, 1, 1), 24: (3, 2, 3)})
    assert worst_gap(band(target, parent=parent, scale_with_parent=True), target) < CLOSE


@pytest.mark.parametrize("how", ["BONE", "CHILD_OF", "VERTEX"])
def test_other_parents(scene, how):
    target, rig = mover(), armature()
    key(rig.pose.bones["Root"], "rotation_quaternion", {1: (1, 0, 0, 0), 24: (0.7, 0.7, 0, 0)})
    owner = band(target)
    if how == "BONE":
        owner.parent, owner.parent_type, owner.parent_bone = rig, "BONE", "Arm"
    elif how == "VERTEX":
        owner.parent, owner.parent_type = key(strip("Post"), "rotation_euler", {1: (0, 0, 0), 24: (1, 1, 0)}), "VERTEX"
    else:
        link = owner.constraints.new("CHILD_OF")
        link.target, link.subtarget = rig, "Arm"
    assert worst_gap(owner, target) < CLOSE


@pytest.mark.parametrize("how", ["hide_viewport", "hide_render", "excluded"])
def test_a_hidden_target(scene, how):
    target = mover(keys={1: (3, 0, 0), 11: (3, 10, 0)}, interpolation="LINEAR")
    if how == "excluded":
        away = bpy.data.collections.new("Away")
        scene.collection.children.link(away)
        away.objects.link(target)
        scene.collection.objects.unlink(target)
        bpy.context.view_layer.layer_collection.children["Away"].exclude = True
    else:
        setattr(target, how, True)
    owner = band(target)
    go(9)
    assert tip(owner)[:] == pytest.approx((3, 8, 0), abs=CLOSE)


def test_a_place_along_a_renamed_bone(scene):
    rig = armature()
    key(rig, "location", {1: (1, 1, 0), 24: (3, -2, 1)})
    owner = band(rig, subtarget="Arm", head_tail=0.5)
    rig.data.bones["Arm"].name = "Limb"
    go(24)
    assert tip(owner)[:] == pytest.approx((4.2, -2, 2), abs=CLOSE)
    assert owner.stretcher.subtarget == "Limb"


def test_keyed_and_driven_settings(scene):
    owner = band(empty("Target", (6, 0, 0)))
    key(owner.stretcher, "resting_length", {1: 2, 11: 3})
    owner.driver_add("stretcher.width_ratio").driver.expression = "frame / 11"
    go(11)
    assert world(owner).to_scale()[:] == pytest.approx((2, 2, 2))


@pytest.mark.parametrize("link", ["parent", "constraint"])
@pytest.mark.parametrize("second_first", [False, True])
def test_a_chain_is_right_at_once(scene, second_first, link):
    target, hook = mover(), empty("Hook", (2, 0, 0))
    aim = hook if link == "parent" else empty("Follower")
    if link == "constraint":
        aim.constraints.new("COPY_LOCATION").target = hook
    makers = [lambda: band(target, "First"), lambda: band(aim, "Second", (0, -3, 0))]
    for make in makers[::-1] if second_first else makers:
        make()
    hook.parent = bpy.data.objects["First"]
    assert worst_gap(bpy.data.objects["Second"], target) < CLOSE
    target.location = (7, 7, 7)
    assert gap(bpy.data.objects["Second"], target) < CLOSE


def test_two_bands_aim_at_each_other(scene):
    first, second = strip("First"), key(strip("Second"), "location", {1: (3, 1, 0), 24: (1, 5, 2)})
    stretcher.add(first, second, resting_length=2)
    stretcher.add(second, first, resting_length=2)
    assert max(worst_gap(first, second), worst_gap(second, first)) < CLOSE


def test_assigning_in_any_order_is_the_same_as_add(scene):
    target, owner = mover(), strip("Direct")
    owner.stretcher.width_ratio, owner.stretcher.target, owner.stretcher.enabled = 0.5, target, True
    owner.stretcher.resting_length = 2
    added = band(target)
    go(7)
    assert world(owner) == world(added)


def test_sleep_holds_the_pose_relative_to_the_parent(scene):
    target, parent = mover(), empty("Parent")
    owner = band(target, parent=parent)
    go(1)
    owner.stretcher.sleep()
    parent.location = (0, 0, 5)
    go(20)
    assert tip(owner)[:] == pytest.approx((3, 1, 5), abs=CLOSE)
    owner.stretcher.wake()
    assert gap(owner, target) < CLOSE


@pytest.mark.parametrize("whole_scene", [False, True])
def test_keyed_sleep_holds_the_last_frame_awake(scene, whole_scene):
    target = mover(keys={1: (1, 1, 0), 21: (21, 1, 0)}, interpolation="LINEAR")
    owner = band(target)
    key((scene if whole_scene else owner).stretcher, "mute", {1: False, 6: True, 10: False})
    reached = {time: go(time) or tip(owner).x for time in (1, 4, 5, 5.5, 6, 6.5, 7, 9, 10)}
    assert list(reached.values()) == pytest.approx([1, 4, 5, 5.5, 5, 5, 5, 5, 10], abs=CLOSE)


def test_scene_sleep(scene):
    target = mover()
    owner = band(target)
    go(1)
    scene.stretcher.mute = True
    go(20)
    assert (tip(owner) - Vector((3, 1, 0))).length < CLOSE
    scene.stretcher.mute = False
    assert gap(owner, target) < CLOSE


def test_unrelated_objects_get_no_settings(scene):
    target, other = mover(), empty("Other")
    worst_gap(band(target), target)
    assert not other.is_property_set("stretcher")
    assert not target.is_property_set("stretcher")


def test_the_first_stretcher_locks_the_interface_once(scene):
    scene.render.use_lock_interface = False
    band(mover())
    assert scene.render.use_lock_interface
    scene.render.use_lock_interface = False
    band(mover(), "Second")
    assert not scene.render.use_lock_interface


def test_a_target_that_another_frame_handler_moves(scene):
    target = empty("Target", (2, 0, 0))
    owner = band(target)

    def move(scene, _depsgraph):
        target.location.y = scene.frame_current

    bpy.app.handlers.frame_change_pre.append(move)
    try:
        for frame in (2, 3, 9):
            go(frame)
            assert tip(owner)[:] == pytest.approx((2, frame, 0), abs=1e-4)
    finally:
        bpy.app.handlers.frame_change_pre.remove(move)
