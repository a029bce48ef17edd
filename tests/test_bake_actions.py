"""Baked by actions, each action has its tether in Blender's own playback and export."""

import json

import bpy
import numpy as np
import pytest

import stretcher
from support.actions import assign, named_action, shelve, stash
from support.artist import all_curves, artists_data
from support.libraries import local, override, publish
from support.panels import says_stale
from support.scenes import armature, band, gap, go, key, mover, push_down, tip, world

BONES = {
    "Arm": ((0, 0, 1), (2, 0, 1), None),
    "Goal": ((3, 0, 1), (3, 1, 1), None),
}
LENGTHS = {"Active": 7, "Loose": 9, "Stashed": 12, "Tracked": 10}


def character():
    """Each action takes the goal to another place. One also scales the arm, for longer than anything else lasts."""
    rig = armature(bones=BONES)
    put_away = {"Loose": shelve, "Stashed": stash, "Tracked": lambda rig: push_down(rig, "Tracked", mute=True)}
    for height, name in enumerate([*put_away, "Active"], 1):
        named_action(name, rig.pose.bones["Goal"], "location", {1: (0, 0, 0), 7: (1, -height, height)})
        if LENGTHS[name] > 7:
            key(rig.pose.bones["Arm"], "scale", {1: (1, 1, 1), LENGTHS[name]: (2, 1, 2)})
        put_away.get(name, lambda _: None)(rig)
    return rig


def stale(owner):
    return says_stale(owner) or any(finding.rule == "stale-bake" for finding in stretcher.validate())


def test_a_bone_is_baked_into_each_action(scene):
    rig = character()
    arm, goal = rig.pose.bones
    before = artists_data()
    stretcher.add(arm, goal, resting_length=2)
    result = stretcher.bake(clips="actions")
    assert [(row.clip, row.cause) for row in result.rows] == [(name, None) for name in LENGTHS]
    assert sorted(bpy.data.actions.keys()) == list(LENGTHS)
    for name, last in reversed(LENGTHS.items()):
        assign(rig, bpy.data.actions[name])
        assert bpy.data.actions[name].frame_range[:] == (1, last)
        assert max(go(time) or gap(arm, goal) for time in np.arange(1, last, 0.7)) < 0.001
        assert not stale(arm)
    stretcher.bake(clips="actions", tolerance=None)
    stretcher.remove(arm)
    assert artists_data() == before


def test_without_the_add_on_an_object_is_exported_with_each_action(scene, tmp_path):
    rig = character()
    before, goal = artists_data(), rig.pose.bones["Goal"]
    owner = band(goal)
    result = stretcher.bake(clips="actions", tolerance=None)
    assert (result.ok, stale(owner)) == (True, False)
    assert max(go(frame) or gap(owner, goal) for frame in range(1, 8)) < 1e-4

    stretcher.unregister()  # It would mend the file.
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.gltf"), export_format="GLTF_SEPARATE")
    stretcher.register()
    file = json.loads((tmp_path / "a.gltf").read_text())
    moved = [
        (clip["name"], {file["nodes"][channel["target"]["node"]]["name"] for channel in clip["channels"]})
        for clip in file["animations"]
    ]
    whole = sorted(name for name, nodes in moved if {"Band", "Goal"} <= nodes)
    if bpy.app.version < (4, 4):  # It joins animations only by the names of tracks.
        assert (whole, len(result.warnings)) == (["Tracked"], 3)
    else:
        assert (whole, len(moved), result.warnings) == (list(LENGTHS), 4, [])
    stretcher.remove(owner)
    assert artists_data() == before | {"Band": None}


def move_a_loose_key(rig):
    curve = next(curve for curve in all_curves(bpy.data.actions["Loose"]) if "Goal" in curve.data_path)
    curve.keyframe_points[1].co.y += 1
    rig.update_tag()


def add_an_action(rig):
    shelve(rig)
    key(rig.pose.bones["Goal"], "location", {1: (0, 0, 0), 4: (1, 0, 0)})


@pytest.mark.parametrize("change", [move_a_loose_key, add_an_action])
def test_it_goes_stale_with_any_action(scene, change):
    rig = character()
    stretcher.add(*rig.pose.bones, resting_length=2)
    stretcher.bake(clips="actions", tolerance=None)
    assert not stale(rig.pose.bones["Arm"])
    change(rig)
    assert stale(rig.pose.bones["Arm"])


def test_baked_keys_do_not_keep_an_action_long(scene):
    target = mover(keys={1: (3, 0, 0), 20: (3, 2, 0)})
    owner = band(target)
    stretcher.bake(tolerance=None)
    assert [row.clip for row in stretcher.bake(clips="actions", tolerance=None).rows] == ["TargetAction"]
    for curve in all_curves(target.animation_data.action)[:3]:
        curve.keyframe_points[1].co.x = 10
    target.update_tag()
    assert stale(owner)
    stretcher.bake(clips="actions", tolerance=None)
    assert owner.animation_data.action.frame_range[:] == (1, 10)


def test_another_armature_with_the_same_action_is_left_alone(scene):
    rig = character()
    other = armature("Other", BONES)
    assign(other, rig.animation_data.action)
    before = artists_data()
    arm, goal = rig.pose.bones
    stretcher.add(arm, goal, resting_length=2)
    assert [(row.clip, row.cause) for row in stretcher.bake(clips="actions").rows] == [(name, None) for name in LENGTHS]
    go(7)
    assert gap(arm, goal) < 0.001
    assert tip(other.pose.bones["Arm"])[:] == pytest.approx((2, 0, 1), abs=1e-5)
    stretcher.remove(arm)
    assert artists_data() == before


def test_a_stash_is_baked_as_a_clip(scene):
    rig = character()
    arm, goal = rig.pose.bones
    stretcher.add(arm, goal, resting_length=2)
    result = stretcher.bake(clips=True)
    assert [(row.clip, row.cause) for row in result.rows] == [("Stashed", None), ("Tracked", None)]
    rig.animation_data.action = None
    for track in rig.animation_data.nla_tracks:
        track.mute = track.name == "Tracked"
    assign(rig, bpy.data.actions.new("Empty"))  # Unmuting alone does not make Blender play a track.
    go(7)
    assert world(goal).translation.z == pytest.approx(3)
    assert gap(arm, goal) < 0.001


def test_a_bake_of_the_range_after_one_by_actions_leaves_the_targets_action_alone(scene):
    target = mover(keys={1: (3, 0, 0), 9: (3, 2, 0)})
    before = artists_data()["actions"]["TargetAction"]
    owner = band(target)
    stretcher.bake(clips="actions", tolerance=None)
    stretcher.bake(tolerance=None)
    assert artists_data()["actions"]["TargetAction"] == before
    assert (owner.animation_data.action.name, len(owner.animation_data.nla_tracks)) == ("BandAction", 0)


def test_an_override_with_linked_actions(scene, tmp_path):
    stretcher.add(*character().pose.bones, resting_length=2)
    override(path := publish(tmp_path / "library.blend"))
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.actions = ["Loose"]
    for _ in range(2):
        result = stretcher.bake(clips="actions", tolerance=None)
        assert [(row.clip, row.cause) for row in result.rows] == [(name, None) for name in LENGTHS]
    rig = local("Rig")
    arm, goal = rig.pose.bones
    assert not stale(arm)
    active = rig.animation_data.action
    copies = [action for action in bpy.data.actions if not action.library]
    assert len(copies) == 4
    for action in copies:
        assign(rig, action)
        assert max(go(frame) or gap(arm, goal) for frame in (1, 4, 7)) < 1e-4
    assign(rig, active)
    stretcher.clear_bake()
    assert [action.name for action in bpy.data.actions if not action.library] == []
    assert len(rig.animation_data.nla_tracks) == 2
