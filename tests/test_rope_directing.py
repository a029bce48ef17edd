"""Handles, free ends, catches that arc and carry, and the presets for shots."""

import itertools
import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import stretcher
from stretcher.panels.widgets import distance
from support.panels import panel
from support.ropes import arc_length, drawn, hanging, joints, joints_at, skin, well
from support.scenes import armature, band, empty, go, key, mover, select, strip, tip, tongue, world

CLOSE = 1e-4
OPS = bpy.ops.stretcher


def place(thing):
    return np.array(world(thing).translation)


@pytest.mark.parametrize("far", [2, 4], ids=["slack", "taut"])
def test_a_handle_rides_the_rope_and_pushes_it(scene, far):
    rope = hanging((far, 0, 0), segments=20)
    before, handle = joints(rope), stretcher.add_handle(rope, 0.4, falloff=0.2)
    assert handle.location[:] == (0, 0, 0)
    assert place(handle) == pytest.approx(before[8], abs=CLOSE)
    handle.location = (0, 0.5, 0.1)
    moved = joints(rope) - before
    assert moved[8] == pytest.approx((0, 0.5, 0.1), abs=CLOSE)
    assert np.abs(np.r_[moved[:5], moved[12:]]).max() < CLOSE
    assert (np.diff(moved[4:9, 1]) > 0).all()
    assert place(handle) == pytest.approx(joints(rope)[8], abs=CLOSE)


def test_a_wide_handle_leaves_the_ends(scene):
    rope = hanging()
    stretcher.add_handle(rope, 0.125, falloff=1).location.y = 1
    assert joints(rope)[[0, 2, -1], 1] == pytest.approx([0, 1, 0], abs=CLOSE)


@pytest.mark.parametrize("event", ["hidden", "resized", "rebaked", "deleted"])
def test_a_keyed_handle_survives(scene, event):
    rope = hanging()
    handle = key(stretcher.add_handle(rope), "location", {1: (0, 0, 0), 10: (0, 0.5, 0)})
    select(rope)
    if event == "hidden":
        handle.hide_viewport = True
    elif event == "resized":
        OPS.resize_rope(length=4, segments=30)
    elif event == "rebaked":
        stretcher.bake()
        OPS.rebake()
    else:
        select(handle)
        bpy.ops.object.delete()
    middles = joints_at(rope, [10, 1])[:, len(rope.pose.bones) // 2]
    assert middles[:, 1] == pytest.approx([0.5 * (event != "deleted"), 0], abs=1e-3)
    if event in ("resized", "rebaked"):
        assert place(handle) == pytest.approx(middles[1], abs=1e-3)


def test_a_key_on_a_joint_does_not_stop_the_rope_and_becomes_a_handle(scene):
    rope = hanging()
    key(rope.stretcher.target, "location", {1: (2, 0, 0), 24: (1, 0, 1)})
    plain = joints_at(rope, [1, 24, 12])
    assert all(bone.hide_select for bone in rope.data.bones)
    rope.pose.bones[8].location.z += 0.3
    rope.pose.bones[8].keyframe_insert("location", frame=12)
    assert joints_at(rope, [1, 24, 12]) == pytest.approx(plain, abs=CLOSE)
    assert "stretcher.keys_to_handles" in panel(rope, "rope")
    select(rope)
    OPS.keys_to_handles()
    moved = joints_at(rope, [1, 24, 12]) - plain
    assert np.abs(moved[:2]).max() < CLOSE
    assert moved[2, 8] == pytest.approx((0, 0, 0.3), abs=CLOSE)
    assert "stretcher.keys_to_handles" not in panel(rope, "rope")


@pytest.mark.parametrize(("start", "ends"), [(False, [(0, 0, 0), (0, 0, -3)]), (True, [(2, 0, -3), (2, 0, 0)])])
def test_an_end_that_is_let_go_hangs_from_the_other(scene, start, ends):
    rope = hanging()
    stretcher.let_go(rope, 10, start=start)
    found = joints_at(rope, [10, 9.9, 24, 1])[:, [0, -1]]
    assert found == pytest.approx(np.array([ends, [(0, 0, 0), (2, 0, 0)]] * 2), abs=CLOSE)
    assert stretcher.bake().ok
    assert joints_at(rope, [10, 9.9, 24, 1])[:, [0, -1]] == pytest.approx(found, abs=1e-3)


def test_with_both_ends_free_it_stays(scene):
    rope = hanging()
    before = joints(rope)
    stretcher.add(rope, hold_start=False, hold_end=False)
    assert joints(rope) == pytest.approx(before, abs=CLOSE)


def test_a_free_rope_hangs_along_gravity_lies_on_the_floor_and_can_catch(scene):
    rope = stretcher.add_rope(empty("Anchor"), None, length=2, gravity=(3, 0, -4))
    assert joints(rope)[-1] == pytest.approx((1.2, 0, -1.6), abs=CLOSE)
    assert [finding.rule for finding in stretcher.validate()] == ["not-baked"]
    stretcher.add(rope, gravity=(0, 0, -1), use_floor=True, floor=-1)
    assert (joints(rope)[:, 2].min(), arc_length(joints(rope))) == pytest.approx((-1, 2), rel=0.02)
    stretcher.attach(rope, empty("Hook", (1, 0, 0)), 10)
    assert joints_at(rope, [5, 10])[:, -1, 2] == pytest.approx([-1, 0], abs=CLOSE)


def test_a_bucket_hangs_upright_from_the_end(scene):
    (rope, hand), bucket = well(), empty("Bucket", (1, 1, 1))
    stretcher.add(rope, bucket, hold_end=True)
    select(bucket, rope)
    OPS.hang_from_end()
    hand.location.z -= 0.5
    assert np.array(world(bucket)) == pytest.approx(np.array(Matrix.Translation((0.2, 0, 1.12832))), abs=1e-3)


@pytest.mark.parametrize("is_rope", [False, True])
def test_a_catch_flies_along_a_parabola(scene, is_rope):
    first, second = empty("First", (4, 0, 0)), empty("Second", (4, 3, 0))
    owner = hanging() if is_rope else band(first)
    owner.stretcher.target = None
    for target, frame in ((first, 5), (second, 13), (None, 21)):
        stretcher.attach(owner, target, frame, arc=0.25)
    wanted = {2: (1, 0, 0.75), 3: (2, 0, 1), 5: (4, 0, 0), 7: (4, 0, 0), 10: (4, 0.75, 0.5625), 11: (4, 1.5, 0.75)}
    for frame, point in (wanted | {15: (4, 3, 0), 19: (2, 1.5, 1.25)}).items():
        go(frame)
        assert (joints(owner)[-1] if is_rope else tip(owner)[:]) == pytest.approx(point, abs=1e-3), frame
    stretcher.attach(owner, second, 13)
    go(11)
    assert (joints(owner)[-1] if is_rope else tip(owner)[:]) == pytest.approx((4, 1.5, 0), abs=1e-3)


@pytest.mark.parametrize("arc", [0, 0.2])
def test_a_tongue_carries_the_fly_home(scene, tmp_path, arc):
    fly = mover("Fly")
    free = [go(frame) or place(fly) for frame in (3, 12)]
    owner = tongue(None)
    stretcher.attach(owner, fly, 8)
    stretcher.attach(owner, None, 16, carry=True, arc=arc)
    assert np.array([go(frame) or place(fly) for frame in (3, 12)]) == pytest.approx(np.array(free), abs=CLOSE)
    for frame in (14, 10, 12.5, 15.5):
        go(frame)
        assert place(fly) == pytest.approx(tip(owner)[:], abs=1e-3)
    go(24)
    assert place(fly) == pytest.approx(place(owner), abs=CLOSE)
    assert stretcher.export(tmp_path / "frog.glb").ok
    stretcher.remove(owner)
    assert (len(fly.constraints), set(bpy.data.objects.keys())) == (0, {"Fly", "Rig", "Skin"})


def test_retracting_again_picks_up_a_catch_that_was_moved(scene):
    fly, owner = empty("Fly", (2, 1, 1)), tongue(None)
    stretcher.attach(owner, fly, 8)
    stretcher.attach(owner, None, 16, carry=True)
    fly.location = 1, 3, 2
    stretcher.attach(owner, None, 16, carry=True)
    go(12)
    assert np.array([place(fly), tip(owner)]) == pytest.approx(np.array([(1, 3, 2)] * 2), abs=1e-3)
    assert len(fly.constraints) == 2


def test_there_must_be_something_to_carry(scene):
    owner = tongue(None)
    with pytest.raises(stretcher.StretcherError, match="nothing to carry"):
        stretcher.attach(owner, None, 16, carry=True)


def test_a_holstered_hook_points_the_way_of_the_gun(scene):
    gun = empty("Gun")
    select(empty("Beam", (0, 4, 3)), gun)
    go(12)
    OPS.add_rope(kind="GRAPPLE")
    rope = bpy.context.object
    key(gun, "rotation_euler", {1: (0, 0, 0.5), 6: (0.6, 0, 0)})
    turns = [go(frame) or world(rope.pose.bones["Tip"]).to_quaternion() for frame in np.arange(1, 12, 0.05)]
    for frame in (1, 7):
        go(frame)
        assert (
            world(rope.pose.bones["Tip"]).to_quaternion().rotation_difference(world(gun).to_quaternion()).angle < 0.01
        )
    assert min(abs(before.dot(after)) for before, after in itertools.pairwise(turns)) > math.cos(0.05)


def test_a_winch_is_always_taut(scene):
    select(mover(keys={1: (3, 0, 0), 12: (0.3, 0, 0.2), 24: (5, 0, 1)}), empty("Drum"))
    go(1)
    OPS.add_rope(kind="WINCH", repeat=True)
    points = joints_at(bpy.context.object, [1, 12, 24])
    assert arc_length(points) == pytest.approx(np.linalg.norm(points[:, -1], axis=1), abs=CLOSE)
    assert "stretched-links" not in [finding.rule for finding in stretcher.validate()]


def test_puppet_strings_hang_from_above_their_limbs(scene):
    limbs = [empty("Limb", (x, 0, z)) for x, z in ((0.2, 0), (1.8, 0.5))]
    select(*limbs, strip("Bar", (0, 0, 2)))
    OPS.add_rope(kind="STRINGS")
    starts = sorted(joints(string)[0].tolist() for string in bpy.context.selected_objects)
    assert starts == pytest.approx(np.array([(0.2, 0, 1.9), (1.8, 0, 1.9)]), abs=CLOSE)


def test_fit_length_ends_the_stretch_of_a_chain(scene):
    chain = stretcher.add_rope(empty("Anchor"), mover(keys={1: (2, 0, 0), 12: (4, 0, 3)}), length=3, repeat=True)
    go(12)
    assert "stretcher.fit_length" in panel(chain)
    select(chain)
    OPS.fit_length()
    assert (chain.stretcher.resting_length, chain.stretcher.segments) == pytest.approx((5.1, 28))
    assert [finding.rule for finding in stretcher.validate()] == ["not-baked"]


@pytest.mark.parametrize("level", [True, False])
def test_a_leash_stops_the_dog(scene, level):
    dog = mover("Dog", {1: (1, 0, 0), 24: (9, 0, 0)})
    hand = mover("Hand", {1: (0, 0, 1.5), 24: (1, 0, 1.5)})
    rope = stretcher.add_rope(hand, empty("Collar", (0.2, 0, 0.3), dog) if level else dog, length=2)
    select(rope)
    OPS.hold_back(level=level)
    points = joints_at(rope, range(1, 25))
    assert np.linalg.norm(points[:, -1] - points[:, 0], axis=1).max() == pytest.approx(2, abs=1e-3)
    assert (place(dog)[2] < CLOSE) == level
    assert {finding.rule for finding in stretcher.validate()} <= {"not-baked"}


def test_planks_lie_level_and_side_by_side(scene):
    plank = strip("Plank", axis="Y")
    plank.scale = (1.5, 0.5, 0.2)
    select(empty("Far", (4, 0, 0)), empty("Near"))
    OPS.add_rope(kind="MESH", mesh="Plank", repeat=True, mesh_axis="X", length=4)
    bridge = bpy.context.object
    for count in (13, 12):
        planks = drawn(bridge).reshape(count, 8, 3)
        assert np.ptp(planks, axis=1) == pytest.approx(np.tile((0.3, 1, 0.04), (count, 1)), abs=1e-3)
        assert (planks[1:, :, 0].min(axis=1) >= planks[:-1, :, 0].max(axis=1)).all()
        OPS.resize_rope(segments=12)


def test_roll_turns_the_mesh_about_the_rope(scene):
    ribbon = strip("Ribbon", axis="Y")
    ribbon.scale.z = 0.1
    rope = hanging(mesh=ribbon, roll=math.pi / 2)
    assert np.ptp([vertex.co[:] for vertex in skin(rope).data.vertices], axis=0) == pytest.approx(
        (0.02, 3, 0.2), abs=CLOSE
    )


def test_adjust_last_operation_shows_the_real_sizes_and_chooses_again(scene, monkeypatch):
    from stretcher.operators.ropes import STRETCHER_OT_add_rope

    shown, run = [], STRETCHER_OT_add_rope.run
    names = ("length", "thickness", "segments")

    def watched(self, context):
        run(self, context)
        shown.append({name: getattr(self, name) for name in names} | {"proposed": self.proposed[:]})

    monkeypatch.setattr(STRETCHER_OT_add_rope, "run", watched)
    ends = empty("Target", (5, 0, 0)), empty("Anchor")
    select(*ends)
    OPS.add_rope()
    assert [shown[0][name] for name in names] == pytest.approx([6, 0.05, 24], rel=0.001)
    select(*ends)
    OPS.add_rope(**shown[0] | {"kind": "CHAIN", "length": 12})
    assert [shown[1][name] for name in ("length", "segments")] == [12, 64]


def test_one_selected_thing_gets_a_free_rope(scene):
    select(empty("Beam", (0, 0, 3)))
    OPS.add_rope()
    assert joints(bpy.context.object)[-1] == pytest.approx((0, 0, 1), abs=CLOSE)


def test_a_leash_on_a_control_goes_to_the_deforming_bone(scene):
    rig = armature(bones={"hand_ik.L": ((1, 0, 1), (1, 1, 1), None), "DEF-hand.L": ((1, 0, 1), (1.2, 0, 1), None)})
    rope = stretcher.add_rope(rig.pose.bones["hand_ik.L"], empty("Dog", (3, 0, 0)))
    assert "stretcher.use_deforming_bones" in panel(rope)
    select(rope)
    OPS.use_deforming_bones()
    rig.pose.bones["DEF-hand.L"].location.z = 0.5
    assert joints(rope)[0] == pytest.approx((1, 0, 1.5), abs=CLOSE)


def test_small_distances_are_shown_in_millimetres(scene):
    assert [distance(bpy.context, value) for value in (3.6e-5, 0.0, 0.002)] == ["0.036 mm", "0 mm", "2 mm"]
