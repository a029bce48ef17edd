"""Exported files, played by readers that are not ours; and what verify makes of bad ones."""

import math

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.export.formats.gltf.hooks import hooked
from stretcher.stretcher_addon.export.formats.lookup import open_players
from stretcher.stretcher_addon.export.formats.usd.player import has_pxr
from support import three
from support.scenes import (
    armature,
    band,
    empty,
    far_end,
    go,
    import_file,
    key,
    mover,
    push_down,
    select,
    slingshot,
    snapshot,
    strip,
    tongue,
    world,
)

FORMATS = ["glb", "gltf", "fbx", "usdc", "abc"]


def gaps_in_three(path, owner="Band", target="Target", tip=(2, 0, 0, 1), **options):
    """Give the seconds and the distance from tip to target, and check the file with Khronos's validator."""
    assert three.validate(path) == []
    seconds, worlds = three.play(path, [owner, target], **options)
    assert np.ptp(worlds[owner] @ tip, axis=0).max() > 0.1 or not np.ptp(worlds[target], axis=0).any()
    return seconds, np.linalg.norm(worlds[owner] @ tip - worlds[target][:, :, 3], axis=1)


def stock(path, **options):
    """Export as a Blender without the add-on's hooks does."""
    with hooked(object()):
        bpy.ops.export_scene.gltf(filepath=str(path), **options)
    return path


ONE_CLIP = {"export_animation_mode": "SCENE", "export_anim_scene_split_object": False}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("make", [band, tongue])
def test_every_format_verifies_and_leaves_the_scene_alone(scene, tmp_path, suffix, make):
    target = mover()
    make(target)
    go(7)
    target.location.z = 9
    before = snapshot()
    result = stretcher.export(tmp_path / f"a.{suffix}", tolerance=0.005)
    assert result.ok, result.rows
    assert 0 < result.max_error <= 0.005
    assert snapshot() == before
    assert {path.stem for path in tmp_path.iterdir()} == {"a"}


@pytest.mark.slow
def test_the_slingshot_in_three_js(scene, tmp_path):
    slingshot()
    assert stretcher.export(tmp_path / "a.glb", tolerance=0.01).ok
    assert three.clips(tmp_path / "a.glb") == {"Scene": pytest.approx(1)}
    assert gaps_in_three(tmp_path / "a.glb", fps=2400)[1].max() <= 0.01


@pytest.mark.parametrize("suffix", ["fbx", "usda", "abc"])
def test_the_slingshot_between_frames_in_sampled_formats(scene, tmp_path, suffix):
    slingshot()
    assert stretcher.export(tmp_path / f"a.{suffix}", tolerance=0.01).ok
    owner = import_file(tmp_path / f"a.{suffix}")["Band"]
    for time in np.arange(10, 14, 0.13):
        go(time)
        assert math.dist(far_end(owner), (7.5 - 3 * (time - 10), 0.4, 0)) <= 0.01


@pytest.mark.skipif(not has_pxr(), reason="this bpy has no pxr: pip install usd-core")
def test_the_slingshot_in_usd_itself(scene, tmp_path):
    from pxr import Usd, UsdGeom

    slingshot()
    stretcher.export(tmp_path / "a.usdc", tolerance=0.01)
    stage = Usd.Stage.Open(str(tmp_path / "a.usdc"))
    prims = {prim.GetName(): UsdGeom.Xformable(prim) for prim in stage.Traverse() if prim.GetTypeName() == "Xform"}
    assert stage.GetEndTimeCode() / stage.GetTimeCodesPerSecond() == pytest.approx(1)
    for code in np.linspace(stage.GetStartTimeCode(), stage.GetEndTimeCode(), 997):
        owner, target = (prims[name].ComputeLocalToWorldTransform(code) for name in ("Band", "Target"))
        assert (owner.Transform((2, 0, 0)) - target.ExtractTranslation()).GetLength() <= 0.01


@pytest.mark.slow
def test_a_skinned_bone_in_three_js(scene, tmp_path):
    tongue(mover())
    assert stretcher.export(tmp_path / "a.glb").ok
    assert gaps_in_three(tmp_path / "a.glb", "Arm", tip=(0, 2, 0, 1))[1].max() <= 0.001


def two_clips():
    rig = armature()
    for name, last, turn in (("Walk", 20, (0.9, 0.3, 0, 0)), ("Run", 33, (0.9, 0, 0.2, 0.4))):
        key(rig.pose.bones["Root"], "rotation_quaternion", {1: (1, 0, 0, 0), last: turn})
        push_down(rig, name, mute=name == "Run")
    band(rig, location=(-2, 1, 0), subtarget="Arm")


@pytest.mark.slow
def test_clips_in_three_js(scene, tmp_path):
    two_clips()
    before = snapshot()
    assert stretcher.export(tmp_path / "a.glb", clips=True).ok
    assert snapshot() == before
    assert three.clips(tmp_path / "a.glb") == {"Walk": pytest.approx(20 / 24), "Run": pytest.approx(33 / 24)}
    for clip in ("Walk", "Run"):
        assert gaps_in_three(tmp_path / "a.glb", target="Arm", clip=clip)[1].max() <= 0.001


def test_clips_are_takes_in_fbx(scene, tmp_path):
    two_clips()
    result = stretcher.export(tmp_path / "a.fbx", clips=True)
    assert result.ok, result.rows
    with open_players(tmp_path / "a.fbx") as players:
        assert {clip.name: round(clip.end * 24) for clip in players[0].clips} == {"Walk": 20, "Run": 33}
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "a.fbx"))
    assert {action.name.rpartition("|")[2] for action in bpy.data.actions} == {"Walk", "Run"}


@pytest.mark.slow
def test_a_constraint_holds_the_target(scene, tmp_path):
    target = mover(keys={1: (2, 0, 0), 24: (5, 0, 0)})
    limit = target.constraints.new("LIMIT_LOCATION")
    limit.use_max_x, limit.max_x = True, 3
    band(target)
    assert stretcher.export(tmp_path / "a.glb").ok
    assert gaps_in_three(tmp_path / "a.glb")[1].max() <= 0.001
    assert three.play(tmp_path / "a.glb", ["Target"])[1]["Target"][-1, 0, 3] == pytest.approx(3)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_a_stepped_target(scene, tmp_path, suffix):
    band(mover(keys={1: (2, 0, 0), 9: (0, 6, 0)}, interpolation="CONSTANT"))
    result = stretcher.export(tmp_path / f"a.{suffix}")
    assert result.ok, result.rows
    if suffix == "glb":
        assert gaps_in_three(tmp_path / "a.glb")[1].max() <= 0.001


@pytest.mark.slow
def test_a_hook_on_the_tip_when_the_length_is_0(scene, tmp_path):
    empty("Hook", (2, 0, 0), band(mover(keys={1: (0, 0, 0), 24: (5, 1, 0)})))
    go(1)
    stretcher.export(tmp_path / "a.glb")
    assert gaps_in_three(tmp_path / "a.glb", "Hook", tip=(0, 0, 0, 1))[1].max() <= 0.001


@pytest.mark.parametrize("suffix", ["glb", "fbx", "usdc"])
def test_a_parent_inverse_that_is_scaled_unevenly(scene, tmp_path, suffix):
    parent = key(empty("Parent"), "location", {1: (0, 0, 0), 24: (0, 0, 1)})
    parent.scale, parent.rotation_euler = (1, 2, 0.5), (0.3, 0, 0.5)
    band(mover(), parent=parent).matrix_parent_inverse = world(parent).inverted()
    before = snapshot()
    result = stretcher.export(tmp_path / f"a.{suffix}", tolerance=0.005)
    assert result.ok, result.rows
    assert snapshot() == before


@pytest.mark.parametrize("suffix", ["glb", "fbx", "usdc"])
def test_a_target_that_only_ik_moves(scene, tmp_path, suffix):
    rig = armature()
    rig.pose.bones["Arm"].constraints.new("IK").target = mover(keys={1: (1.5, 0, 1.5), 24: (0, 1.5, 1)})
    band(rig, location=(-3, 0, 0), subtarget="Arm", head_tail=1)
    before = snapshot()
    assert stretcher.export(tmp_path / f"a.{suffix}", tolerance=0.005).ok
    assert snapshot() == before


def test_a_path_relative_to_the_blend_file(scene, tmp_path):
    band(mover())
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    stretcher.export("//out/a.glb")
    owner = import_file(tmp_path / "out/a.glb")["Band"]
    assert go(12) or math.dist(far_end(owner), (5, -2, 1)) <= 0.001


@pytest.mark.slow
def test_a_rig_ignores_sleep_in_a_file_as_it_does_in_the_preview(scene, tmp_path):
    owner = band(mover())
    stretcher.convert_to_rig()
    owner.stretcher.mute = scene.stretcher.mute = True
    stretcher.export(tmp_path / "a.glb")
    assert gaps_in_three(tmp_path / "a.glb")[1].max() <= 0.001


@pytest.mark.slow
def test_a_fractional_frame_rate(scene, tmp_path):
    scene.render.fps, scene.render.fps_base = 30, 1.001
    band(mover())
    key(strip("Other"), "location", {1: (0, 0, 0), 24: (1, 0, 0)}, "LINEAR")
    assert stretcher.export(tmp_path / "a.glb").ok
    assert three.clips(tmp_path / "a.glb") == {"Scene": pytest.approx(0.8008)}
    # The tether alone could give the clip that length, so look at something that only Blender's exporter keyed.
    seconds, worlds = three.play(tmp_path / "a.glb", ["Other"])
    assert np.allclose(worlds["Other"][:, 0, 3], np.clip((seconds * 30 / 1.001 - 1) / 23, 0, 1), atol=1e-4)


def test_a_child_bone_that_inherits_no_scale_is_right_or_reported(scene, tmp_path):
    rig = armature(bones={"Arm": ((0, 0, 0), (2, 0, 0), None), "Hand": ((2, 0, 0), (3, 1, 0), "Arm")})
    rig.data.bones["Hand"].inherit_scale = "NONE"
    stretcher.add(rig.pose.bones["Arm"], mover(), resting_length=2, width_ratio=0)
    (row,) = stretcher.export(tmp_path / "a.glb").rows
    go(row.worst_frame)
    assert (row.cause, row.max_error > 0.01) == ("child", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"tolerance": None}, {"subframes": False}, {"frames": (5, 9)}, {"options": {"export_yup": False}}],
)
def test_options(scene, tmp_path, options):
    band(mover())
    result = stretcher.export(tmp_path / "a.glb", **options)
    assert result.ok
    assert (result.max_error is None) == ("tolerance" in options)
    assert three.clips(tmp_path / "a.glb") == {"Scene": pytest.approx(options.get("frames", (1, 24))[1] / 24)}


def test_selected_only(scene, tmp_path):
    target = mover()
    band(target, "Other")
    select(band(target), target)
    assert [row.object for row in stretcher.export(tmp_path / "a.glb", selected=True).rows] == ["Band"]
    assert {row.object: row.cause for row in stretcher.verify(tmp_path / "a.glb").rows} == {
        "Other": "missing",
        "Band": None,
    }


@pytest.mark.slow
@pytest.mark.parametrize("convert", [stretcher.bake, stretcher.convert_to_rig])
def test_export_works_from_the_live_stretcher(scene, tmp_path, convert):
    target = mover()
    band(target)
    convert()
    key(target, "location", {6: (7, 2, 2)})
    before = snapshot()
    assert stretcher.export(tmp_path / "a.glb").ok
    assert snapshot() == before
    assert gaps_in_three(tmp_path / "a.glb")[1].max() <= 0.001


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("a.obj", {}, "ends in"),
        ("a.glb", {"options": {"export_yupp": 1}}, "export_yup'"),
        ("a.fbx", {"options": {"axis_up": "W"}}, "refuses"),
        ("a.usd", {"clips": True}, "no clips"),
        ("a.glb", {"tolerance": -1}, "above 0"),
    ],
)
def test_a_refusal_keeps_the_old_file(scene, tmp_path, name, options, words):
    band(mover())
    (tmp_path / name).write_text("old")
    before = snapshot()
    with pytest.raises(stretcher.StretcherError, match=words):
        stretcher.export(tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    assert snapshot() == before


def cause(path):
    before = snapshot()
    (row,) = stretcher.verify(path).rows
    assert snapshot() == before
    return row.cause


def test_verify_finds_a_frozen_tether(scene, tmp_path):
    band(mover())
    assert cause(stock(tmp_path / "a.glb")) == "frozen"


def test_verify_finds_separate_clips(scene, tmp_path):
    band(mover())
    stretcher.bake()
    assert cause(stock(tmp_path / "a.glb")) == "in another clip"


def test_verify_finds_a_shift(scene, tmp_path):
    band(mover())
    assert cause(stock(tmp_path / "a.glb", export_anim_slide_to_zero=True, **ONE_CLIP)) == "shifted in time"


def test_verify_looks_between_frames(scene, tmp_path):
    slingshot()
    (row,) = stretcher.verify(stock(tmp_path / "a.glb", **ONE_CLIP)).rows
    assert row.cause == "between frames"
    assert row.max_error > 1
    assert 12 < row.worst_frame < 13
    assert stretcher.verify(tmp_path / "a.glb", subframes=False).ok


def test_verify_measures_an_old_file(scene, tmp_path):
    target = mover(keys={1: (2, 0, 0), 24: (4, 0, 0)})
    band(target, width_ratio=0)
    stretcher.export(tmp_path / "a.glb")
    key(target, "location", {24: (7, 0, 0)})
    (row,) = stretcher.verify(tmp_path / "a.glb").rows
    # The file's own keys may be off by the tolerance, and the target comes to rest on its last frame.
    assert (row.cause, row.max_error, round(row.worst_frame)) == ("out of date", pytest.approx(3, abs=0.001), 24)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_damaged_file_is_a_clear_error(scene, tmp_path, suffix):
    band(mover())
    (tmp_path / f"bad.{suffix}").write_bytes(b"not what it says")
    with pytest.raises(stretcher.StretcherError, match=f"bad.{suffix}"):
        stretcher.verify(tmp_path / f"bad.{suffix}")
