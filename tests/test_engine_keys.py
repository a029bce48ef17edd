"""Files for an engine: their ends against Godot's real import and AnimationPlayer, and its import settings."""

import re
import shutil

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.export.formats.gltf.data import Document
from support import three
from support.engines import SCRIPTS, Godot, Run
from support.scenes import band, command, empty, key, mover, save, slingshot, strip, tongue

THEIRS = """[remap]

importer="scene"
importer_version=1
uid="uid://b4x"

[deps]

dest_files=["res://.godot/imported/a.scn"]

[params]

; Ask "Kim (art
nodes/root_name="animation/fps=1 [x] {"
animation/fps=30
_subresources={
"nodes": {
"PATH:AnimationPlayer": {
"optimizer/enabled": true,
"import_tracks/scale": 1
},
"PATH:Band, \\"old\\"": {
"primitive/size": Vector3(2, 2, 2)
}
}
}
gltf/naming_version=2
"""


def rate_of(path):
    return float(re.search(r"^animation/fps=(.*)$", path.with_name(f"{path.name}.import").read_text(), re.M)[1])


DEMO_ENDS = {"Left Band Tip": "Pouch", "Right Band Tip": "Pouch", "Shadow Arm Tip": "Shadow Hand"}
DEMO_ENDS |= {"Leash/Tip": "Dog/Neck", "Frog/Tongue Tip": "Frog Tongue Tip"}


@pytest.mark.slow
def test_the_demo_holds_as_keys_and_can_be_dragged_live(demo, tmp_path):
    project = shutil.copytree(demo[0] / "stretcher-demo" / "godot", tmp_path / "live")
    (tmp_path / "keys").mkdir()
    for name in ("demo.glb", "demo.glb.import"):
        shutil.copy(project / name, tmp_path / "keys")
    assert rate_of(project / "demo.glb") <= 120
    watch, seconds = sorted({*DEMO_ENDS, *DEMO_ENDS.values()}), np.arange(0, 71 / 24, 0.0037)
    keys = Godot(tmp_path / "keys", settings="")
    (seen,) = keys.play(Run(tmp_path / "keys" / "demo.glb", watch, [("seek", "Scene", seconds.tolist())]))
    is_out = (seconds > 29 / 24) & (seconds < 33 / 24)
    for end, target in DEMO_ENDS.items():
        gaps = np.linalg.norm(seen.worlds[end][:, :, 3] - seen.worlds[target][:, :, 3], axis=1)
        assert gaps[is_out if "Tongue" in end else slice(None)].max() <= 0.005, end

    godot = Godot(project)
    godot.godot("--import")
    assert "ERROR" not in godot.log
    lines = godot.script((SCRIPTS / "drag.gd").read_text(), frames=200).splitlines()
    seen = dict(line.split(maxsplit=1) for line in lines if line)
    assert "ERROR" not in godot.log
    assert float(seen["played"]) > 0.5
    assert float(seen["pixels"]) < 0.1
    assert float(seen["gap"]) < 1e-4
    assert seen["leash"] == "live"


def drawn_gap(godot, path, mesh, frames):
    """Return how far the middle of a strip's far end is ever drawn from the mesh named End."""
    drawn = godot.draw(path, frames, ("play", "Scene"))
    target = drawn["End"].mean(axis=1)
    far = np.linalg.norm(drawn[mesh][0] - target[0], axis=1) < 0.5
    assert np.ptp(target, axis=0).max() > 0.05
    return np.linalg.norm(drawn[mesh][:, far].mean(axis=1) - target, axis=1).max()


def mark(target):
    marker = strip("End", parent=target)
    marker.scale = (1e-5,) * 3
    return target


@pytest.mark.slow
def test_a_slingshots_end_holds_under_the_default_import_with_no_import_file(scene, tmp_path):
    godot = Godot(tmp_path, settings="")
    mark(slingshot()[1])
    stretcher.export(tmp_path / "plain.glb", engine="none", from_zero=True)
    result = stretcher.export(tmp_path / "ours.glb")
    assert (result.ok, rate_of(tmp_path / "ours.glb"), three.validate(tmp_path / "ours.glb")) == (True, 24, [])
    assert drawn_gap(godot, tmp_path / "ours.glb", "Band Mesh", 55) < 0.001
    assert drawn_gap(godot, tmp_path / "plain.glb", "Band", 55) > 0.1
    (row,) = stretcher.verify(tmp_path / "plain.glb").rows
    assert (row.cause, row.end_gap > 0.1) == ("resampled", True)


@pytest.mark.slow
def test_a_bones_end_holds_and_a_tether_that_points_straight_up_too(scene, tmp_path):
    godot, target = Godot(tmp_path, settings=""), mark(mover(keys={1: (0.03, 0.02, 20), 24: (-0.03, 0.01, 20)}))
    band(target, axis="Y", width_ratio=0)
    tongue(target, width_ratio=0)
    path = tmp_path / "up.glb"
    assert stretcher.export(path).ok
    assert max(drawn_gap(godot, path, mesh, 58) for mesh in ("Band Mesh", "Skin")) <= 0.005


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["godot", "unity", "unreal"])
def test_fbx_imports_with_no_scale_and_no_leaf_bones_and_its_ends_hold(scene, tmp_path, engine):
    """Godot reads FBX with ufbx."""
    godot, target = Godot(tmp_path, settings=""), mover(keys={1: (3, 1, 0), 24: (3.5, 0.5, 0.5)})
    band(target)
    stretcher.add_rope(empty("Anchor"), target, length=5, segments=4).name = "Rope"
    path = tmp_path / "a.fbx"
    assert stretcher.export(path, engine=engine).ok
    assert b"Tip_end" not in path.read_bytes()
    seconds = np.arange(0, 23 / 24, 0.0137).tolist()
    (seen,) = godot.play(Run(path, ["Band", "Rope/Tip", "Target"], [("seek", "Scene", seconds)]))
    assert np.linalg.norm(seen.worlds["Target"][0, :3, :3], axis=0) == pytest.approx(1)
    ends = np.array([seen.worlds["Band"] @ (2, 0, 0, 1), seen.worlds["Rope/Tip"][:, :, 3]])
    assert np.linalg.norm(ends - seen.worlds["Target"][:, :, 3], axis=2).max() <= 0.005


@pytest.mark.parametrize(
    ("marker", "start"),
    [("project.godot", 0), ("ProjectSettings/ProjectVersion.txt", 0), ("Game.uproject", 0), ("notes.txt", 1 / 24)],
)
def test_the_engine_is_found_from_the_folder(scene, tmp_path, marker, start):
    (tmp_path / marker).parent.mkdir(exist_ok=True)
    (tmp_path / marker).touch()
    band(mover())
    for engine, first in ((None, start), ("none", 1 / 24)):
        stretcher.export(path := tmp_path / "Assets" / f"{engine}.glb", engine=engine)
        document = Document(path).json
        assert document["accessors"][document["animations"][0]["samplers"][0]["input"]]["min"] == pytest.approx([first])
        assert ("Band Tip" in [node["name"] for node in document["nodes"]]) == (first == 0)
    assert [path.name for path in tmp_path.rglob("*.import")] == ["None.glb.import"] * (marker == "project.godot")


def test_the_users_own_import_settings_stay(scene, tmp_path):
    band(mover())
    path, settings = tmp_path / "a.glb", tmp_path / "a.glb.import"
    settings.write_bytes(THEIRS.replace("\n", "\r\n").encode())
    assert stretcher.export(path, engine="godot", subframes=False).warnings == []
    wanted = THEIRS.replace("fps=30", "fps=24").replace('enabled": true', 'enabled": false')
    wanted = wanted.replace('scale": 1\n', 'scale": 1,\n"compression/enabled": false\n') + "animation/import=true\n"
    assert settings.read_bytes() == wanted.replace("\n", "\r\n").encode()
    assert stretcher.verify(path, from_zero=True, subframes=False).ok


def test_an_end_that_120_samples_a_second_cannot_hold_is_not_ok(scene, tmp_path):
    wheel = key(empty("Wheel"), "rotation_euler", {1: (0, 0, 0), 4: (0, 0, 3)}, "LINEAR")
    band(empty("Target", (4, 0, 0), wheel), location=(0, 0, 3))
    result = stretcher.export(path := tmp_path / "a.glb", engine="godot", frames=(1, 4))
    (row,) = result.rows
    assert (row.cause, rate_of(path)) == ("resampled", 120)
    assert row.end_gap == pytest.approx(4 * (1 - np.cos(24 / 120 / 2)), abs=0.001), "a chord, within the tolerance"
    assert "stretcher runtime godot" in row.cure


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "engine", "settings", "words"),
    [
        ("a.glb", "cryengine", None, "cannot be 'cryengine'"),
        ("a.usda", "godot", None, "glTF or FBX"),
        ("a.glb", "godot", b'[params]\n_subresources={"nodes": {\n', "a.glb.import"),
        ("a.glb", "godot", b"[params]\n_subresources=3\n", "a.glb.import"),
        ("a.glb", "godot", b"\xff\xfe", "a.glb.import"),
    ],
)
def test_refusals_write_nothing(scene, tmp_path, name, engine, settings, words):
    band(mover())
    before = {f"{name}.import": settings} if settings else {}
    for file, content in before.items():
        (tmp_path / file).write_bytes(content)
    with pytest.raises(stretcher.StretcherError, match=words):
        stretcher.export(tmp_path / name, engine=engine)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.slow
def test_the_dialog_and_the_command(scene, tmp_path):
    band(mover())
    assert bpy.ops.stretcher.export(filepath=str(tmp_path / "a.glb"), engine="GODOT") == {"FINISHED"}
    done = command("export", save(tmp_path / "a.blend"), "-o", tmp_path / "b.glb", "--engine", "godot")
    assert done.returncode == 0
    assert (tmp_path / "b.glb.import").read_text() == (tmp_path / "a.glb.import").read_text()


def test_the_stray_is_of_what_the_tether_moves_and_not_of_a_target_that_jumps(scene, tmp_path):
    target = key(empty("Target"), "location", {1: (3, 0, 0), 12: (9, 0, 0)}, "CONSTANT")
    band(target, use_max_stretch=True, max_stretch=1)
    assert stretcher.export(tmp_path / "a.glb", engine="godot").stray < 0.001
