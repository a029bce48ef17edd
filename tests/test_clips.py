"""Which clips a scene has, and what plays in each."""

import json

import bpy
import pytest

import stretcher
from stretcher.stretcher_addon.blender.clips import takes_of
from stretcher.stretcher_addon.blender.playing import playing
from stretcher.stretcher_addon.core.results import Options
from support.actions import named_action, shelve, stash
from support.scenes import armature, go, key, mover, push_down, snapshot, strip


def four_actions():
    """Each action takes the arm to another height."""
    rig = armature()
    for name, height, last, put_away in (
        ("Loose", 1, 9.8, shelve),
        ("Stashed", 2, 12, stash),
        ("Tracked", 3, 30, lambda rig: push_down(rig, "Track")),
        ("Active", 4, 7, lambda _: None),
    ):
        named_action(name, rig.pose.bones["Arm"], "location", {2: (0, 0, 0), last: (0, 0, height)})
        put_away(rig)
    return rig


def test_actions_are_those_that_blender_exports(scene, tmp_path):
    four_actions()
    named_action("Unused", lone := strip(), "location", {1: (0, 0, 0), 5: (1, 0, 0)})
    shelve(lone)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.gltf"), export_format="GLTF_SEPARATE")
    file = json.loads((tmp_path / "a.gltf").read_text())
    written = {
        "Tracked" if clip["name"] == "Track" else clip["name"]: (
            round(24 * min(file["accessors"][part["input"]]["min"][0] for part in clip["samplers"])),
            round(24 * max(file["accessors"][part["input"]]["max"][0] for part in clip["samplers"])),
        )
        for clip in file["animations"]
    }
    assert len(written) == 4
    assert {take.clip: (take.first, take.last) for take in takes_of(scene, Options(clips="actions"))} == written


def test_each_action_plays_alone_and_leaves_no_trace(scene):
    rig = four_actions()
    key(rig.pose.bones["Root"], "scale", {1: (1, 1, 1)})
    go(3)
    before, heights = snapshot(), {}
    for take in takes_of(scene, Options(clips="actions")):
        with playing(scene, take.clip):
            go(40)
            heights[take.clip] = rig.pose.bones["Arm"].location.z
    assert heights == {"Loose": 1, "Stashed": 2, "Tracked": 3, "Active": 4}
    assert snapshot() == before


@pytest.mark.parametrize("name", ["[Action Stash]", "[动作存放].001"])
def test_a_stashed_action_is_a_clip_of_its_name(scene, name):
    target = mover()
    target.animation_data.action.name = "Wave"
    action = target.animation_data.action
    stash(target, name)
    target.animation_data.action = action
    key(target, "location", {30: (7, 0, 0)})
    (take,) = takes_of(scene, Options(clips=True))
    assert (take.clip, take.first, take.last) == ("Wave", 1, 30)
    with playing(scene, take.clip):
        go(30)
        assert target.location.x == pytest.approx(7)
    stashed = target.animation_data.nla_tracks[0].strips[0]
    assert (stashed.frame_end, stashed.action_frame_end, stashed.scale) == (24, 24, 1)


def test_shape_keys_follow_the_clip(scene):
    thing = strip()
    thing.shape_key_add()
    shape = thing.shape_key_add()
    for name, value in (("Low", 0.25), ("High", 0.75)):
        push_down(key(shape, "value", {1: value, 5: value}).id_data, name)
    push_down(mover(), "Other")
    values = {}
    for take in takes_of(scene, Options(clips=True)):
        with playing(scene, take.clip):
            go(3)
            values[take.clip] = shape.value
    assert values == {"Low": 0.25, "High": 0.75, "Other": 0}


def test_a_scene_without_clips_is_offered_actions_only_if_it_has_some(scene):
    with pytest.raises(stretcher.StretcherError, match="Use a frame range"):
        takes_of(scene, Options(clips=True))
    mover()
    with pytest.raises(stretcher.StretcherError, match='clips="actions"'):
        takes_of(scene, Options(clips=True))
