"""A miss gets a cause that is true and a cure that works, and what could not be checked gets a warning."""

import json

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.export import drafting
from stretcher.stretcher_addon.export.formats.lookup import open_players
from stretcher.stretcher_addon.export.formats.usd.player import has_pxr
from support.drawing import misses
from support.scenes import armature, band, empty, key, mover, push_down, snapshot, strip


@pytest.fixture
def target(scene):
    scene.frame_end = 12
    return mover(keys={1: (3, 1, 0), 12: (4, -3, 1)})


def test_a_target_bone_that_the_format_shears(scene, tmp_path):
    scene.frame_end = 4
    rig = armature(bones={"Body": ((0, 0, 0), (0, 0, 1), None), "Head": ((0, 0, 1), (1, 0, 2), "Body")})
    rig.data.bones["Head"].inherit_scale = "NONE"
    key(rig.pose.bones["Body"], "scale", {1: (1, 1, 1), 4: (1, 3, 1)})
    band(rig, location=(-3, 0, 0), subtarget="Head", head_tail=1)
    (row,) = stretcher.export(tmp_path / "a.glb").rows
    assert (row.cause, "option export_hierarchy_flatten_bones." in str(row)) == ("shear", True)
    assert stretcher.verify(tmp_path / "a.glb").rows[0].cause == "shear"
    assert stretcher.export(tmp_path / "a.glb", options={"export_hierarchy_flatten_bones": True}).ok


def test_clips_that_were_not_asked_for(target, tmp_path):
    band(target)
    push_down(target, "Out")
    push_down(key(target, "location", {1: (0, 2, 0), 6: (1, 3, 0)}), "Back")
    assert stretcher.export(tmp_path / "a.glb", clips=True, from_zero=True, tolerance=0.01).ok
    (row,) = stretcher.verify(tmp_path / "a.glb", tolerance=0.01).rows
    assert (row.cause, "--clips" in row.cure, "--from-zero" in row.cure) == ("in clips", True, True)


def test_a_global_scale(target, tmp_path):
    band(target)
    result = stretcher.export(tmp_path / "a.fbx", tolerance=0.01, options={"global_scale": 2.0})
    assert (result.ok, ["2 times" in text for text in result.warnings]) == (True, [True])
    (row,) = stretcher.verify(tmp_path / "a.fbx", tolerance=0.01).rows
    assert (row.cause, "2 times" in row.cure) == ("scaled", True)


@pytest.mark.parametrize("step", [0.8, 3.0])
def test_a_resampled_file(target, tmp_path, step):
    band(target)
    own_takes = dict.fromkeys(("bake_anim_use_all_actions", "bake_anim_use_nla_strips"), False)
    bpy.ops.export_scene.fbx(
        filepath=str(tmp_path / "a.fbx"), bake_anim_step=step, bake_anim_simplify_factor=0, **own_takes
    )
    assert [row.cause for row in stretcher.verify(tmp_path / "a.fbx").rows] == ["resampled"]


def test_animation_that_was_switched_off(target, tmp_path):
    band(target)
    (row,) = stretcher.export(tmp_path / "a.glb", options={"export_animations": False}).rows
    assert (row.cause, "export_animations" in row.cure) == ("frozen", True)


def test_nodes_outside_the_files_scene_do_not_count(target, tmp_path):
    band(target)
    path = tmp_path / "a.gltf"
    stretcher.export(path, tolerance=None)
    file = json.loads(path.read_text())
    file["scenes"][0]["nodes"] = [node for node in file["scenes"][0]["nodes"] if file["nodes"][node]["name"] != "Band"]
    path.write_text(json.dumps(file))
    assert [row.cause for row in stretcher.verify(path).rows] == ["missing"]


def test_nothing_to_check_is_a_warning(scene, tmp_path):
    strip("Rock")
    for result in (stretcher.export(tmp_path / "a.glb"), stretcher.verify(tmp_path / "a.glb")):
        assert (result.ok, ["no stretcher" in text for text in result.warnings]) == (True, [True])
    band(None)
    for result in (stretcher.export(tmp_path / "a.glb"), stretcher.verify(tmp_path / "a.glb")):
        assert (result.ok, result.warnings) == (True, ['"Band" has no target, so it holds one pose.'])


def test_a_follower_that_is_left_out_is_named(target, tmp_path):
    owner = band(target)
    strip("Tassel", (2, 0, 0), owner)
    owner.select_set(True)
    result = stretcher.export(tmp_path / "a.glb", selected=True, tolerance=None)
    assert (result.ok, result.warnings) == (True, ['The file lacks "Tassel", which "Band" moves.'])


@pytest.mark.parametrize(
    "option",
    ["export_gpu_instances", "export_meshopt_compression_enable", "export_use_gltfpack", "at_collection_center"],
)
def test_an_option_that_cannot_work_is_refused_by_name(target, tmp_path, option):
    if option not in bpy.ops.export_scene.gltf.get_rna_type().properties:
        pytest.skip("this Blender's exporter lacks the option")
    band(target)
    pile, pebble = empty("Pile"), strip("Pebble").data
    for number in range(3):
        empty("Pebble", (number, 0, 0), pile, pebble)
    before = snapshot()
    with pytest.raises(stretcher.StretcherError, match=option):
        stretcher.export(tmp_path / "a.glb", options={option: True})
    assert (list(tmp_path.iterdir()), snapshot()) == ([], before)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"export_hierarchy_flatten_objs": True, "export_frame_step": 5},
        {"export_hierarchy_full_collections": True, "export_current_frame": True},
        {"export_animation_mode": "ACTIONS", "export_force_sampling": False},
    ],
)
def test_options_that_change_the_hierarchy_or_the_keys(target, tmp_path, options):
    strip("Tassel", (2, 0, 0), band(target, parent=empty("Post", (0, 0, 1))))
    result = stretcher.export(tmp_path / "a.glb", options=options, tolerance=0.01)
    if "export_hierarchy_flatten_objs" in options:
        assert result.ok
    assert result.ok == (max(misses(tmp_path / "a.glb", [1, 4.5, 11]).values()) <= 0.01)


def fast_move_beside_a_crowd(scene):
    scene.frame_end = 40
    band(mover(keys={1: (3, 1, 0), 20: (3, 1, 0), 22: (-3, 1, 0)}))
    bone = armature("Crowd").pose.bones["Root"]
    key(bone, "location", {1: (0, 0, 0), 40: (1, 2, 3)})


def test_fbx_samples_closely_only_what_needs_it_and_when(scene, tmp_path):
    fast_move_beside_a_crowd(scene)
    assert stretcher.export(tmp_path / "a.fbx", tolerance=0.005).ok
    with open_players(tmp_path / "a.fbx") as (player, *_):
        crowd, tether = (player.key_times(player.find(*name), 0) * 24 for name in (("Crowd", "Root"), ("Band",)))
    between = tether[np.abs(tether - np.rint(tether)) > 1e-3]
    assert (len(crowd), len(between) > 16, between.min() > 20, between.max() < 22) == (40, True, True, True)


@pytest.mark.skipif(not has_pxr(), reason="this bpy has no pxr: pip install usd-core")
@pytest.mark.parametrize(("suffix", "most"), [("usdc", 16), ("abc", 2)])
def test_a_format_that_samples_everything_is_bounded(scene, tmp_path, monkeypatch, suffix, most):
    fast_move_beside_a_crowd(scene)
    monkeypatch.setattr(drafting, "_MOST_SAMPLES", 500)
    result = stretcher.export(tmp_path / f"a.{suffix}")
    assert [row.cause for row in result.rows] == ["between frames"]
    assert [f"at most {most} times a frame" in text and "Shorten the range" in text for text in result.warnings] == [
        True
    ]
