"""Blender's own glTF exporter, with the add-on on: from the menu, from a collection, and from Godot."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import bpy
import pytest

import stretcher
from stretcher.stretcher_addon.export.formats.gltf.data import Document
from support import drawing, three
from support.actions import assign, named_action, stash
from support.engines import ROOT, Godot, Run, Three
from support.libraries import publish
from support.scenes import band, empty, far_end, go, import_file, key, mover, push_down, snapshot, tongue, world

WALK, RUN = {1: (3, 1, 0), 12: (5, -2, 1), 24: (1, 4, 2)}, {1: (-4, 1, 3), 16: (-2, -5, 0)}


def export(path, **options):
    assert bpy.ops.export_scene.gltf(filepath=str(path), **options) == {"FINISHED"}
    return path


def off_by(path, clip, frames, zero=0):
    return max(drawing.misses(path, frames, clip=clip, zero=zero).values())


def test_a_live_tether_reaches_its_target_in_blenders_own_importer(scene, tmp_path):
    band(mover())
    go(1)
    before = snapshot()
    path = export(tmp_path / "a.glb")
    assert snapshot() == before
    (extras,) = [node["extras"]["tether"] for node in Document(path).json["nodes"] if node["name"] == "Band"]
    assert (extras["resting_length"], "keyed" in extras) == (2, False)
    objects = import_file(path)
    gaps = [go(at) or (far_end(objects["Band"]) - world(objects["Target"]).translation).length for at in (1, 7, 12, 20)]
    assert max(gaps) < 0.002


@pytest.mark.slow
@pytest.mark.parametrize("change", ["live", "bake", "convert_to_rig", "simulate"])
@pytest.mark.parametrize("mode", ["ACTIONS", "ACTIVE_ACTIONS", "SCENE"])
def test_every_state_in_every_mode_is_one_right_animation(scene, tmp_path, change, mode):
    target = mover()
    band(target)
    if change != "convert_to_rig":
        stretcher.add_rope(empty("Anchor", (0, 0, 2)), target, length=7, segments=6)
    getattr(stretcher, change, lambda: None)()
    path = export(tmp_path / "a.glb", export_animation_mode=mode, export_anim_scene_split_object=False)
    assert len(three.clips(path)) == 1
    assert off_by(path, None, [1, 4.5, 12, 17.25, 24]) <= 0.0011
    assert three.validate(path) == []


@pytest.mark.slow
@pytest.mark.parametrize("slides", [False, True])
def test_each_action_keeps_its_name_and_gets_the_tethers_that_it_moves(scene, tmp_path, slides):
    target, actions = empty("Target"), {}
    band(target)
    for name, keys in (("Walk", WALK), ("Run", RUN)):
        actions[name] = named_action(name, target, "location", keys)
        stash(target)
    path = export(tmp_path / "a.glb", export_anim_slide_to_zero=slides)
    assert three.clips(path) == pytest.approx({"Walk": (24 - slides) / 24, "Run": (16 - slides) / 24})
    for name, action in actions.items():
        assign(target, action)
        assert off_by(path, name, [1, 3.5, 9, 16], zero=slides) <= 0.0011


@pytest.mark.slow
def test_tracks_of_one_name_are_one_clip(scene, tmp_path):
    target = mover()
    rig = tongue(target).id_data
    for thing in (target, rig):
        push_down(thing, "Lick")
    path = export(tmp_path / "a.glb", export_animation_mode="NLA_TRACKS")
    assert list(three.clips(path)) == ["Lick"]
    assert off_by(path, "Lick", [1, 6.5, 12, 24]) <= 0.0011


@pytest.mark.slow
def test_the_users_options_stay(scene, tmp_path):
    owner = band(mover())
    owner["note"] = "mine"
    go(12)
    path = export(tmp_path / "a.gltf", export_format="GLTF_SEPARATE", export_extras=True, export_copyright="Mine")
    document = Document(path).json
    (extras,) = [node["extras"] for node in document["nodes"] if node["name"] == "Band"]
    assert (document["asset"]["copyright"], extras["note"], "stretcher" in extras) == ("Mine", "mine", False)
    still = export(tmp_path / "b.glb", export_animations=False, export_current_frame=True)
    assert "animations" not in Document(still).json
    (seen,) = Three(tmp_path).play(Run(still, ["Band", "Target"], [("to_keys", "Band"), ("frames", 1)]))
    assert seen.worlds["Band"][0] @ (2, 0, 0, 1) == pytest.approx((5, 1, 2, 1), abs=1e-4)
    assert scene.frame_current == 12


@pytest.mark.slow
@pytest.mark.parametrize("handler", ["IO_FH_gltf2", "STRETCHER_FH_export"])
def test_a_collection_exporter(scene, tmp_path, handler):
    band(mover())
    bpy.ops.wm.open_mainfile(filepath=str(publish(tmp_path / "kit.blend")))
    layer = bpy.context.view_layer
    layer.active_layer_collection = layer.layer_collection.children["Kit"]
    bpy.ops.collection.exporter_add(name=handler)
    bpy.data.collections["Kit"].exporters[0].export_properties.filepath = str(path := tmp_path / "kit.glb")
    outsider = bpy.data.objects.new("Outsider", None)
    bpy.context.scene.collection.objects.link(outsider)
    bpy.ops.collection.export_all()
    assert "Outsider" not in [node["name"] for node in Document(path).json["nodes"]]
    assert off_by(path, None, [1, 4.5, 12, 24]) <= 0.0011


def test_a_scene_with_no_tether_gives_the_same_bytes(scene, tmp_path):
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    key(bpy.data.objects["Cube"], "location", WALK)
    ours = export(tmp_path / "a.glb", export_extras=True).read_bytes()
    stretcher.unregister()
    try:
        assert export(tmp_path / "b.glb", export_extras=True).read_bytes() == ours
    finally:
        stretcher.register()


def test_a_job_past_the_limit_leaves_a_file_and_a_warning(scene, tmp_path, caplog):
    band(mover())
    scene.frame_end = 1_000_000
    for index in range(3):
        stretcher.add_rope(empty(f"Anchor {index}"), empty(f"Post {index}", (2, 0, 0)), segments=64)
    path = export(tmp_path / "a.glb")
    assert "Band" in [node["name"] for node in Document(path).json["nodes"]]
    assert "over the limit" in caplog.text
    caplog.clear()


CACHE = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
# bpy sets OCIO, to a file that an older Blender cannot read.
WRAPPER = """#!/bin/sh
unset OCIO PYTHONPATH
XDG_CACHE_HOME="{cache}" exec "{blender}" "$@"
"""
EDITOR_SETTINGS = """[gd_resource type="EditorSettings" format=3]
[resource]
filesystem/import/blender/blender_path = "{}"
filesystem/import/blender/rpc_port = 0
"""


@pytest.mark.slow
@pytest.mark.any_blender
def test_godot_imports_a_blend_file_through_a_blender_with_the_zip_installed(tmp_path, monkeypatch):
    (game := tmp_path / "game").mkdir()
    godot = Godot(game)
    monkeypatch.setenv("BLENDER_USER_RESOURCES", str(tmp_path / "profile"))
    subprocess.run([sys.executable, ROOT / "tools" / "build_extension.py", tmp_path], check=True)
    (wrapper := tmp_path / "blender").write_text(WRAPPER.format(cache=CACHE, blender=ROOT / "tools" / "blender-gui"))
    wrapper.chmod(0o755)
    install = ["--command", "extension", "install-file", "--repo", "user_default", "--enable"]
    subprocess.run([wrapper, *install, *tmp_path.glob("*.zip")], check=True)
    shutil.copy(ROOT / "tests" / "data" / "format-1.blend", game / "shot.blend")
    (tmp_path / "godot").mkdir()
    (tmp_path / "godot" / "editor_settings-4.tres").write_text(EDITOR_SETTINGS.format(wrapper))
    monkeypatch.setenv("GODOT_CONFIG", str(tmp_path))
    steps = [("place", "Target", [1, 2, -3]), ("frames", 2)]
    (seen,) = godot.play(Run(game / "shot.blend", ["Live", "Target"], steps))
    assert (seen.worlds["Live"] @ (2, 0, 0, 1))[-1] == pytest.approx((1, 2, -3, 1), abs=1e-4)
