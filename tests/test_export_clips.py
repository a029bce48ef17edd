"""Stashes and actions as clips, starting at zero, and what else an export must carry."""

import json

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.export.formats.lookup import open_players
from stretcher.stretcher_addon.export.formats.usd.player import has_pxr
from support import three
from support.drawing import duration, misses
from support.scenes import armature, band, empty, key, mover, push_down, snapshot, strip

ENDS = {"Idle": 4, "Run": 6, "Walk": 5}


def three_actions():
    """Each has a fake user, and none is on a track. The last is active."""
    rig = armature()
    for number, (name, last) in enumerate(ENDS.items()):
        rig.animation_data_create().action = None
        key(rig.pose.bones["Root"], "location", {1: (0, 0, 0), last: (number + 1, 0.5, 0)})
        rig.animation_data.action.name, rig.animation_data.action.use_fake_user = name, True
    band(rig, location=(-2, 1, 0), subtarget="Arm")
    return rig


def assign(rig, name):
    rig.animation_data.action = action = bpy.data.actions[name]
    if bpy.app.version >= (4, 4):
        rig.animation_data.action_slot = action.slots[0]


@pytest.mark.slow
def test_each_action_is_a_clip_as_long_as_blenders_own(scene, tmp_path):
    rig = three_actions()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "own.glb"), export_anim_slide_to_zero=True)
    before = snapshot()
    result = stretcher.export(tmp_path / "a.glb", clips="actions", from_zero=True)
    assert (result.ok, result.warnings, snapshot()) == (True, [], before)
    assert three.validate(tmp_path / "a.glb") == []
    for name, last in ENDS.items():
        assert duration(tmp_path / "a.glb", name) == pytest.approx(duration(tmp_path / "own.glb", name))
        assign(rig, name)
        assert misses(tmp_path / "a.glb", [1, 2.4, last], clip=name, zero=1)["Band"] <= 0.001
    assert stretcher.verify(tmp_path / "a.glb", clips="actions", from_zero=True).ok


def test_actions_are_takes_in_fbx(scene, tmp_path):
    three_actions()
    assert stretcher.export(tmp_path / "a.fbx", clips="actions", from_zero=True, tolerance=0.01).ok
    with open_players(tmp_path / "a.fbx") as (player, *_):
        found = {clip.name: (clip.start, round(clip.end * 24)) for clip in player.clips}
    assert found == {name: (0, last - 1) for name, last in ENDS.items()}


def test_actions_that_are_left_out_are_named(scene, tmp_path):
    three_actions()
    scene.frame_end = 5
    (warning,) = stretcher.export(tmp_path / "a.glb").warnings
    assert ('"Idle", "Run".' in warning, "Walk" in warning, "--actions" in warning) == (True, False, True)


@pytest.mark.slow
@pytest.mark.parametrize("start", [{"from_zero": True}, {"options": {"export_anim_slide_to_zero": True}}])
def test_stashes_are_clips_that_can_start_at_zero(scene, tmp_path, start):
    rig = three_actions()
    for name in ENDS:
        assign(rig, name)
        push_down(rig, "[Action Stash]", mute=True)
    assert stretcher.export(tmp_path / "a.glb", clips=True, **start).ok
    for name, last in ENDS.items():
        assert duration(tmp_path / "a.glb", name) == pytest.approx((last - 1) / 24)
        assign(rig, name)
        assert misses(tmp_path / "a.glb", [1, 2.4, last], clip=name, zero=1)["Band"] <= 0.001


@pytest.mark.slow
def test_a_clip_holds_a_still_pose_and_leaves_other_objects_free(scene, tmp_path):
    target, door = mover(keys={1: (3, 0, 0), 4: (3, 1, 0)}), strip("Door")
    band(target)
    push_down(target, "Pull")
    for name, height in (("Open", 2), ("Shut", 1)):
        push_down(key(door, "location", {1: (0, 0, height), 4: (0, 0, height)}), name)
    armature()
    assert stretcher.export(tmp_path / "a.gltf", clips=True).ok
    file = json.loads((tmp_path / "a.gltf").read_text())
    keyed = {
        clip["name"]: {file["nodes"][channel["target"]["node"]]["name"] for channel in clip["channels"]} - {"Band"}
        for clip in file["animations"]
    }
    assert (keyed["Open"] - {"Target"}, keyed["Pull"]) == ({"Door"}, {"Target"})
    for name, height in (("Open", 2), ("Shut", 1)):
        ((_, (meshes,)),) = three.draw(tmp_path / "a.gltf", [(name, [0.1])])
        assert dict(meshes)["Door"][:, 2].mean() == pytest.approx(height)


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_each_clip_has_its_own_shape_keys(scene, tmp_path, suffix):
    target, face = empty("Target"), strip("Face")
    band(target, location=(0, 3, 0))
    face.shape_key_add()
    smile = face.shape_key_add(name="Smile")
    smile.data[0].co.z += 1
    for name, value in (("Grin", 1.0), ("Smirk", 0.25)):
        push_down(key(target, "location", {1: (2, 0, 0), 4: (2, value, 0)}), name)
        push_down(key(smile, "value", {1: 0.0, 4: value}).id_data, name)
    assert stretcher.export(tmp_path / f"a.{suffix}", clips=True, tolerance=0.01).ok
    with open_players(tmp_path / f"a.{suffix}") as (player, *_):
        heights = {
            clip.name: player.drawn(player.find("Face"), number, 4 / 24)[:, 2]
            for number, clip in enumerate(player.clips)
        }
    assert np.isclose(heights["Grin"], 0.9, atol=1e-4).any()
    assert np.isclose(heights["Smirk"], 0.15, atol=1e-4).any()


@pytest.mark.parametrize(
    "suffix", ["glb", "fbx", pytest.param("usda", marks=pytest.mark.skipif(not has_pxr(), reason="no pxr"))]
)
def test_a_range_can_start_at_zero(scene, tmp_path, suffix):
    band(mover())
    path, options = tmp_path / f"a.{suffix}", {"frames": (9, 15), "tolerance": 0.01}
    assert stretcher.export(path, from_zero=True, **options).ok
    with open_players(path) as (player, *_):
        assert (player.clips[0].start, player.clips[0].end) == pytest.approx((0, 6 / 24))
        assert player.world(player.find("Target"), 0, np.array([3 / 24]))[0, :3, 3] == pytest.approx(
            (5, -2, 1), abs=1e-3
        )
    (row,) = stretcher.verify(path, **options).rows
    assert (row.cause, "with Start at Zero" in row.cure) == ("shifted in time", True)


@pytest.mark.slow
def test_the_operators_start_at_zero(scene, tmp_path):
    three_actions()
    arguments = {"filepath": str(tmp_path / "a.glb"), "frames": "ACTIONS", "every_frame": True}
    bpy.ops.stretcher.export(from_zero=True, **arguments)
    assert duration(tmp_path / "a.glb", "Run") == pytest.approx(5 / 24)
    bpy.ops.stretcher.export(from_zero=False, **arguments)
    assert duration(tmp_path / "a.glb", "Run") == pytest.approx(6 / 24)


@pytest.mark.parametrize("convert", [stretcher.bake, stretcher.convert_to_rig])
def test_extras_hold_the_users_properties_and_none_of_ours(scene, tmp_path, convert):
    scene.frame_end = 3
    band(mover())["material"] = "rubber"
    scene.stretcher.show_overlay = False
    convert()
    assert stretcher.export(tmp_path / "a.gltf", options={"export_extras": True}).ok
    text = (tmp_path / "a.gltf").read_text()
    assert ('"material": "rubber"' in text, '"stretcher' in text) == (True, False)
