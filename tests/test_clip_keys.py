"""Catches, retractions and keyed settings belong to the action in which they were made."""

import bpy
import numpy as np
import pytest

import stretcher
from support import ropes
from support.actions import assign, named_action, push_down_as_blender_does, shelve, stash
from support.artist import artists_data
from support.scenes import armature, band, empty, go, key, mover, push_down, reopen, select, tip, world

REST, FLY = np.array([3, 0, 1]), np.array([1, 3, 2])


def frog(kind="bone"):
    """A character with the actions Idle and Catch, and a tongue. Catch is active."""
    rig = armature("Frog")
    root = rig.pose.bones["Root"]
    named_action("Idle", root, "location", {1: (0, 0, 0), 20: (0, 0, 0)})
    shelve(rig)
    named_action("Catch", root, "location", {1: (0, 0, 0), 20: (0, 0.2, 0)})
    rest = empty("Rest", REST)
    empty("Fly", FLY)
    if kind == "bone":
        stretcher.add(rig.pose.bones["Arm"], rest, resting_length=2)
    elif kind == "band":
        band(rest, parent=rig)
    else:
        stretcher.add_rope(root, rest, length=5, segments=4)
    return rig


def tongue():
    objects = bpy.data.objects
    return objects.get("Band") or objects.get("Rope") or objects["Frog"].pose.bones["Arm"]


def end_at(frame):
    go(frame)
    owner = tongue()
    return ropes.joints(owner)[-1] if owner.name == "Rope" else np.array(tip(owner))


def near(place):
    return pytest.approx(place, abs=0.002)


def catch():
    stretcher.attach(tongue(), bpy.data.objects["Fly"], 10)
    stretcher.attach(tongue(), None, 18)


def play(name):
    assign(bpy.data.objects["Frog"], bpy.data.actions[name])


KINDS = pytest.mark.parametrize("kind", ["bone", "band", "rope"])


@KINDS
def test_a_catch_plays_with_its_own_action_only(scene, tmp_path, kind):
    rig = frog(kind)
    catch()
    rig.animation_data.action.use_fake_user = True
    for name in ("Catch", "Snap"):
        assert end_at(12) == near(FLY)
        play("Idle")
        assert end_at(12) == near(REST)
        reopen(tmp_path / "a.blend")
        bpy.data.actions[name].name = "Snap"
        play("Snap")
        assert (end_at(3), end_at(12), end_at(19)) == (near(REST), near(FLY), near(world(tongue()).translation[:]))


@KINDS
@pytest.mark.parametrize("active", ["Catch", "Idle"])
def test_a_catch_is_baked_and_exported_in_its_clip(scene, tmp_path, kind, active):
    rig = frog(kind)
    catch()
    stash(rig)
    play(active)
    exported = stretcher.export(tmp_path / "a.glb", clips="actions", subframes=False)
    baked = stretcher.bake(clips="actions", tolerance=None)
    assert [[(row.clip, row.cause) for row in result.rows] for result in (exported, baked)] == [
        [("Catch", None), ("Idle", None)]
    ] * 2
    assert stretcher.verify(tmp_path / "a.glb", clips="actions", subframes=False).ok
    for state in ("BAKED", "LIVE"):
        for name, place in (("Idle", REST), ("Catch", FLY)):
            play(name)
            assert (end_at(12), tongue().stretcher.state) == (near(place), state)
        assert [item for item in stretcher.validate() if item.severity == "error"] == []
        stretcher.clear_bake()


@pytest.mark.slow
@pytest.mark.parametrize("clips", [True, "actions"])
def test_three_js_plays_the_catch_in_its_clip(scene, tmp_path, clips):
    from support import three

    rig = frog()
    catch()
    push_down(rig, "Catch")
    play("Idle")
    push_down(rig, "Idle", mute=True)
    assert stretcher.export(tmp_path / "a.glb", clips=clips).ok
    assert set(three.clips(tmp_path / "a.glb")) == {"Catch", "Idle"}
    for name, (x, y, z) in (("Catch", FLY), ("Idle", REST)):
        _, worlds = three.play(tmp_path / "a.glb", ["Arm"], clip=name, fps=24)
        assert (worlds["Arm"][12] @ (0, 2, 0, 1))[:3] == near((x, z, -y))


@KINDS
@pytest.mark.parametrize("tip_too", [False, True])
def test_a_catch_goes_down_with_its_action_and_follows_the_strip(scene, kind, tip_too):
    rig = frog(kind)
    catch()
    strip = push_down_as_blender_does(rig)
    if tip_too:
        push_down_as_blender_does(tongue().stretcher.target)
    assert (end_at(3), end_at(12)) == (near(REST), near(FLY))
    strip.frame_start_ui, strip.scale = 31, 2
    assert (end_at(12), end_at(53)) == (near(REST), near(FLY))
    strip.use_reverse = True
    assert (end_at(47), end_at(66)) == (near(FLY), near(REST))
    strip.use_reverse = False
    rig.animation_data.nla_tracks[0].strips.new("Idle", 80, bpy.data.actions["Idle"])
    assert (end_at(53), end_at(90)) == (near(FLY), near(REST))
    assert [row.clip for row in stretcher.bake(clips=True, tolerance=None).rows] == ["Catch"]
    assert end_at(53) == near(FLY)


def rope_out(frame):
    go(frame)
    return np.linalg.norm(np.diff(ropes.joints(tongue()), axis=0), axis=1).sum()


def test_each_action_has_its_own_reel(scene, tmp_path):
    """A script keys and switches actions with no update in between."""
    rig = frog("rope")
    select(rope := tongue())
    bpy.ops.stretcher.resize_rope(segments=32)
    key(rope.stretcher, "resting_length", {1: 5, 20: 3.5})
    stash(rig)
    play("Idle")
    key(rope.stretcher, "resting_length", {1: 5, 20: 4.5})
    for step in (lambda: None, lambda: stretcher.bake(clips="actions", tolerance=None)):
        step()
        for name, length in (("Catch", 3.5), ("Idle", 4.5)):
            play(name)
            assert rope_out(20) == pytest.approx(length, rel=0.01)
    assert [row.clip for row in stretcher.export(tmp_path / "a.glb", clips="actions", tolerance=None).rows] == [
        "Catch",
        "Idle",
    ]


def test_outside_its_strip_a_reel_keeps_its_first_length(scene):
    rig = frog("rope")
    key(tongue().stretcher, "resting_length", {1: 5, 20: 3.5})
    push_down_as_blender_does(rig).extrapolation = "NOTHING"
    go(30)
    assert tongue().stretcher.resting_length == 5


def test_a_duplicated_action_has_the_catch_too(scene):
    rig = frog()
    catch()
    copy = rig.animation_data.action.copy()
    shelve(rig)
    assign(rig, copy)
    assert end_at(12) == near(FLY)
    stretcher.attach(tongue(), empty("Moth", (2, 2, 0)), 10)
    assert end_at(12) == near((2, 2, 0))
    play("Catch")
    assert end_at(12) == near(FLY)


@KINDS
def test_keys_made_over_strips_play_in_their_clip(scene, kind):
    push_down(frog(kind), "Catch")
    catch()
    stretcher.bake(clips=True, tolerance=None)
    assert end_at(12) == near(FLY)


def test_keys_outlive_a_target_whose_action_is_deleted(scene):
    owner = key(band(target := mover()).stretcher, "width_ratio", {1: 0, 24: 1})
    go(1)
    target.animation_data_clear()
    go(24)
    assert owner.width_ratio == 1


@KINDS
@pytest.mark.parametrize("pushed", ["character", "tether", "both"])
def test_after_retract_and_push_down_it_comes_out_again(scene, kind, pushed):
    rig = frog(kind)
    stretcher.attach(tongue(), None, 6)
    for thing in {"character": {rig}, "tether": {tongue().id_data}, "both": {rig, tongue().id_data}}[pushed]:
        push_down_as_blender_does(thing)
    stretcher.attach(tongue(), bpy.data.objects["Fly"], 22)
    assert (end_at(1), end_at(23), end_at(10)) == (near(REST), near(FLY), near(world(tongue()).translation[:]))


@KINDS
def test_remove_takes_all_of_it_away(scene, kind):
    rig = frog(kind)
    before = artists_data()["actions"]
    catch()
    push_down(rig, "Catch")
    go(2)
    stretcher.remove(tongue())
    assert artists_data()["actions"] == before
    assert [thing.name for thing in bpy.data.objects if thing.animation_data] == ["Frog"]


@pytest.mark.parametrize("exporter", ["gltf", "fbx"])
def test_blenders_own_exporters_leave_it_whole(scene, tmp_path, exporter):
    rig = frog("band")
    catch()
    push_down(rig, "Catch")
    go(2)
    before = artists_data()
    getattr(bpy.ops.export_scene, exporter)(filepath=str(tmp_path / "a"))
    assert (end_at(12), artists_data()) == (near(FLY), before)
