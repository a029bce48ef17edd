"""Files that were saved with a released version open whole.

`data/format-1.blend` was saved by Blender 4.2. In it, all but Sleeping stretch to Target, which is at (3, 1, 0) on
frame 1 and (1, 4, 2) on frame 24. Each owner is 2 m long. Never save over it: add a file for each new format.

`format-1-bakes.blend` and `format-2.blend`, also from 4.2, have the same Target on a track named Walk, and owners that
are baked on every frame. All but Bare have scale keys of their own, and Shared had one action with Twin.

The folders hold one file of every kind, which `support/stored_samples.py` had that release write.
"""

import json
import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest

import stretcher
from support import stored_samples
from support.actions import duplicate, edit_bone, push_down_as_blender_does, shelve
from support.artist import keys_in, played_keys
from support.panels import says_stale
from support.scenes import curves, go, key, reopen, tip, worst_gap

OBJECTS, ARMATURES = ("Plain", "Shared", "Clips", "Rigged", "Bare"), ("Bone", "Clips Bone")
BAKES = pytest.mark.parametrize("name", ["format-1-bakes", "format-2"])


def test_format_1(scene):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "data/format-1.blend"))
    objects = bpy.data.objects
    owners = {name: objects[name] for name in ("Live", "Baked", "Rigged")}
    owners |= {name: objects[name].pose.bones["Arm"] for name in ("Live Bone", "Baked Bone", "Rigged Bone")}
    assert [owner.stretcher.state for owner in owners.values()] == ["LIVE", "BAKED", "RIG"] * 2
    assert max(worst_gap(owner, objects["Target"]) for owner in owners.values()) < 0.001
    go(24)
    assert tip(objects["Sleeping"])[:] == pytest.approx((3, 1, 0), abs=1e-4)
    assert {finding.rule for finding in stretcher.validate()} == {"not-baked"}

    stretcher.convert_to_live()
    assert max(worst_gap(owner, objects["Target"]) for owner in owners.values()) < 1e-4
    keys = {(c.data_path, c.array_index): [p.co[:] for p in c.keyframe_points] for c in curves(objects["Baked"])}
    assert keys == {("scale", index): [(1, 1), (24, size)] for index, size in enumerate((1, 2, 2))}
    settings = objects["Live"].stretcher
    assert (settings.width_mode, settings.width_ratio, settings.prefab, settings.max_width) == (
        "VOLUME",
        0.5,
        "rope",
        3,
    )
    assert not [name for name in objects.keys() if "Stretcher" in name]  # noqa: SIM118


def open_bakes(name):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / f"data/{name}.blend"))
    return baked_owners()


def baked_owners():
    objects = bpy.data.objects
    return {name: objects[name] for name in OBJECTS} | {name: objects[name].pose.bones[1] for name in ARMATURES}


def last_sizes(keys):
    """Give the last value of each curve, if they are the artist's: two keys on each part of the scale."""
    assert [(path.rpartition(".")[2], len(points)) for (path, _), (*_, points) in keys.items()] == [("scale", 2)] * 3
    return sorted(points[-1][1] for *_, points in keys.values())


@BAKES
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("rebake", [False, True])
def test_bakes_play_and_clear_without_trace(scene, tmp_path, name, rebake):
    owners = open_bakes(name)
    if rebake:
        assert stretcher.bake(list(owners.values())[::2], tolerance=None).warnings == []
        reopen(tmp_path / "a.blend")
        owners = baked_owners()
    objects = bpy.data.objects
    assert {owner.stretcher.state for owner in owners.values()} == {"BAKED"}
    assert max(worst_gap(owner, objects["Target"], (1, 9, 24)) for owner in owners.values()) < 1e-4
    assert [name for name, owner in owners.items() if says_stale(owner)] == []
    objects["Target"].delta_location.z = 1
    assert says_stale(owners["Plain"])
    assert {item.object for item in stretcher.validate() if item.rule == "stale-bake"} >= owners.keys()
    objects["Target"].delta_location.z = 0

    stretcher.convert_to_live()
    assert owners.pop("Bare").animation_data is None
    for owner in owners.values():
        assert last_sizes(played_keys(owner.id_data.animation_data)) == [1, 2, 2]
        assert not owner.id_data.animation_data.nla_tracks
    assert objects["Shared"].animation_data.action == objects["Twin"].animation_data.action
    assert [action.name for action in bpy.data.actions if action.keys() or not action.users] == []


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_format_1_bake_survives_what_a_new_one_does(scene):
    owners = open_bakes("format-1-bakes")
    shelved = owners["Plain"].animation_data.action
    shelved.name = "Renamed"
    shelve(owners["Plain"])
    copy = duplicate(owners["Plain"], linked=True)
    for name in ARMATURES:
        edit_bone(bpy.data.objects[name], "Arm.L", bpy.ops.armature.symmetrize)
    key(owners["Clips"], "location", {40: (0, 0, 0), 50: (1, 0, 0)})
    owners["Clips"].animation_data.action.use_frame_range = True
    owners["Clips"].animation_data.action.frame_range = 40, 50
    pushed = push_down_as_blender_does(owners["Clips"]).action
    stretcher.clear_bake([copy, *(bpy.data.objects[name].pose.bones["Arm.R"] for name in ARMATURES)])
    assert len(keys_in(shelved)) == 7
    stretcher.clear_bake()
    assert last_sizes(keys_in(shelved)) == [1, 2, 2]
    for name in ARMATURES:
        keys = played_keys(bpy.data.objects[name].animation_data)
        assert (last_sizes(keys), {path for path, _ in keys}) == ([1, 2, 2], {'pose.bones["Arm.L"].scale'})
    assert [strip.action for strip in owners["Clips"].animation_data.nla_tracks[0].strips] == [pushed]
    assert {path for path, _ in keys_in(pushed)} == {"location", "scale"}


def test_keys_added_to_a_format_1_bake_are_noticed(scene):
    owner = key(open_bakes("format-1-bakes")["Plain"], "scale", {4.5: (1, 1, 1)})
    with pytest.warns(UserWarning, match="edited by hand"):
        stretcher.clear_bake(owner)


SAMPLES = [path for path in sorted((Path(__file__).parent / "data").glob("format-*/*.blend")) if path.stem != "library"]
CLIPS = {"clips": True, "actions": "actions"}
EVERY_SAMPLE = pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")


def open_sample(path, folder):
    """Open a copy, so that a shot finds its library beside it."""
    if "blender-5" in path.parent.name and bpy.app.version < (5, 0):
        pytest.skip("this Blender is older than the file")
    shutil.copytree(path.parent, folder, dirs_exist_ok=True)
    bpy.ops.wm.open_mainfile(filepath=str(folder / path.name))
    assert all(library.filepath == "//library.blend" for library in bpy.data.libraries)
    return json.loads(bpy.data.texts["Expected"].as_string())


def off_by(expected):
    frames = zip(stored_samples.motion(), expected["motion"], strict=True)
    return max(np.abs(np.subtract(now[name], then[name])).max() for now, then in frames for name in then)


def findings():
    return {(item.rule, item.object) for item in stretcher.validate() if item.severity == "error"}


@EVERY_SAMPLE
def test_every_sample_opens_plays_validates_and_exports(scene, tmp_path, path):
    expected = open_sample(path, tmp_path)
    for _ in range(2):
        found = stored_samples.settings()
        assert {name: {key: found[name][key] for key in own} for name, own in expected["settings"].items()} == expected[
            "settings"
        ]
        assert off_by(expected) < 1e-4
        reopen(tmp_path / "again.blend")
    # That release left a tether's own keys out of its clips, so those bakes do differ from the preview.
    stale = {"Rope", "Grapple", "Frog"} if path.match("format-2*/clips.blend") else set()
    assert findings() == {("stale-bake", name) for name in stale}
    result = stretcher.export(tmp_path / "a.glb", subframes=False, clips=CLIPS.get(path.stem, False))
    assert (result.ok, sum("stale" in text or "edit" in text for text in result.warnings)) == (True, len(stale))
    assert off_by(expected) < 1e-4


@EVERY_SAMPLE
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("rebake", [False, True])
def test_every_sample_rebakes_and_clears(scene, tmp_path, path, rebake):
    expected = open_sample(path, tmp_path)
    if rebake:
        result = stretcher.bake(tolerance=None, clips=CLIPS.get(path.stem, False))
        assert (result.ok, result.warnings if path.stem != "actions" else []) == (True, [])
        reopen(tmp_path / "again.blend")
        assert findings() == set()
    stretcher.convert_to_live()
    reopen(tmp_path / "again.blend")
    assert {own["state"] for own in stored_samples.settings().values()} == {"LIVE"}
    keys = stored_samples.artists_keys()
    assert {name: keys[name] for name in expected["keys"]} == expected["keys"]
    assert path.stem in CLIPS or off_by(expected) < 0.03  # The samples were baked to 5 mm, at 0.2 m from the axis.
    local = [action for action in bpy.data.actions if not action.library]
    assert [action.name for action in local if {"stretcher_stamps", "stretcher_bakes"} & {*action.keys()}] == []


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_format_1_bake_that_is_appended_clears_too(scene):
    with bpy.data.libraries.load(str(SAMPLES[0].with_name("clips.blend"))) as (_, wanted):
        wanted.objects = ["Target", "Bare", "Own Keys"]
    for thing in wanted.objects:
        scene.collection.objects.link(thing)
    assert says_stale(wanted.objects[1]) is False
    stretcher.clear_bake()
    assert wanted.objects[1].animation_data is None
    assert last_sizes(played_keys(wanted.objects[2].animation_data)) == [1, 1.5, 1.5]
