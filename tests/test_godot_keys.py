"""`engine="godot"`: its import settings, and its verdict against the real editor's import and AnimationPlayer."""

import re

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.demo.godot_project import write_godot_project
from stretcher.stretcher_addon.demo.stage import build
from support.engines import SCRIPTS, Y_UP, Godot, Run
from support.scenes import band, command, go, mover, save, world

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


def errors_in_godot(godot, paths, owners, frames):
    """Give each file's worst distance from Blender, over each owner's points, and its keys."""
    scene = bpy.context.scene
    seconds = ((frames - scene.frame_start) / scene.render.fps).tolist()
    wanted = np.array([go(frame) or [world(owner) for owner, _ in owners.values()] for frame in frames.tolist()])
    runs = [Run(path, list(owners), [("seek", "Scene", seconds)]) for path in paths]
    for seen in godot.play(*runs):
        errors = []
        for index, (name, (owner, points)) in enumerate(owners.items()):
            own = np.eye(4) if isinstance(owner, bpy.types.PoseBone) else Y_UP
            apart = (Y_UP.T @ seen.worlds[name] @ own - wanted[:, index]) @ np.array(
                [(*point, 1) for point in points]
            ).T
            errors.append(np.linalg.norm(apart, axis=1).max())
        yield max(errors), seen.keys


@pytest.mark.slow
def test_the_demo_keeps_its_tolerance_as_keys_and_can_be_dragged_live(scene, tmp_path, tmp_path_factory):
    godot, scene = Godot(tmp_path, settings=""), build()
    paths = [tmp_path / "ours.glb", tmp_path / "default.glb"]
    result = stretcher.export(paths[0], engine="godot")
    assert result.ok
    paths[1].write_bytes(paths[0].read_bytes())
    owners = {"Frog/Tongue": (scene.objects["Frog"].pose.bones["Tongue"], [(0, 0, 0), (0, 0.5, 0)])}
    for thing in scene.objects:
        if thing.type == "MESH" and thing.stretcher.enabled:
            owners[thing.name] = thing, [corner[:] for corner in thing.bound_box]
        elif thing.type == "ARMATURE" and thing.stretcher.enabled:
            owners |= {f"{thing.name}/{bone.name}": (bone, [(0, 0, 0)]) for bone in thing.pose.bones}
    frames = np.concatenate([np.arange(1, 72, 0.4), np.arange(36, 42, 0.0371), [result.worst_frame]])
    (ours, keys), (default, _) = errors_in_godot(godot, paths, owners, frames)
    assert ours <= result.max_error + 1e-5 <= 0.001 + 1e-5
    assert default > 0.05
    assert 0.5 < keys / int(re.search(r"up to ([\d,]+) keys", result.warnings[-1])[1].replace(",", "")) <= 1

    write_godot_project(project := tmp_path_factory.mktemp("project"), paths[0])
    godot = Godot(project)
    godot.godot("--import")
    assert "ERROR" not in godot.log
    lines = godot.script((SCRIPTS / "drag.gd").read_text(), frames=200).splitlines()
    seen = dict(line.split(maxsplit=1) for line in lines if line)
    assert "ERROR" not in godot.log
    assert float(seen["played"]) > 0.5
    assert float(seen["pixels"]) < 0.1
    assert float(seen["gap"]) < 1e-4


@pytest.mark.slow
def test_the_rate_is_the_lowest_that_will_do_and_fbx_holds_too(scene, tmp_path):
    godot, owner = Godot(tmp_path, settings=""), band(mover())
    paths = [tmp_path / name for name in ("ours.glb", "lower.glb", "ours.fbx")]
    results = [stretcher.export(path, engine="godot") for path in paths[::2]]
    assert all(result.ok for result in results)
    settings, rate = (tmp_path / "ours.glb.import").read_text(), rate_of(paths[0])
    paths[1].write_bytes(paths[0].read_bytes())
    (tmp_path / "lower.glb.import").write_text(settings.replace(f"fps={rate:g}", f"fps={rate - 24:g}"))
    frames = np.concatenate([np.arange(1, 24, 0.0371), [result.worst_frame for result in results]])
    box = {"Band": (owner, [corner[:] for corner in owner.bound_box])}
    ours, lower = (error for error, _ in errors_in_godot(godot, paths[:2], box, frames))
    assert ours == pytest.approx(results[0].max_error, rel=0.1)
    assert ours <= 0.001 < lower
    (seen,) = godot.play(Run(paths[2], ["Band", "Target"], [("seek", "Scene", ((frames - 1) / 24).tolist())]))
    tips = seen.worlds["Band"] @ (0.02, 0, 0, 1)
    wanted = [go(frame) or Y_UP @ world(owner) @ (2, 0, 0, 1) for frame in frames.tolist()]
    assert np.linalg.norm(tips - wanted, axis=1).max() <= results[1].max_error <= 0.001


@pytest.mark.slow
def test_a_tether_that_points_straight_up_is_not_thrown_by_euler_angles(scene, tmp_path):
    godot = Godot(tmp_path, settings="")
    owner = band(mover(keys={1: (0.03, 0.02, 20), 24: (-0.03, 0.01, 20)}), axis="Y", width_ratio=0)
    assert stretcher.export(tmp_path / "up.glb", engine="godot").ok
    ((error, _),) = errors_in_godot(godot, [tmp_path / "up.glb"], {"Band": (owner, [(0, 2, 0)])}, np.arange(1, 24, 0.5))
    assert error <= 0.001


def test_the_users_own_import_settings_stay(scene, tmp_path):
    band(mover())
    path, settings = tmp_path / "a.glb", tmp_path / "a.glb.import"
    settings.write_bytes(THEIRS.replace("\n", "\r\n").encode())
    assert stretcher.export(path, engine="godot", subframes=False).warnings == []
    wanted = THEIRS.replace("fps=30", "fps=24").replace('enabled": true', 'enabled": false')
    wanted = wanted.replace('scale": 1\n', 'scale": 1,\n"compression/enabled": false\n') + "animation/import=true\n"
    assert settings.read_bytes() == wanted.replace("\n", "\r\n").encode()
    assert stretcher.verify(path, from_zero=True, subframes=False).ok


def test_a_rate_that_no_key_count_can_meet_is_not_ok(scene, tmp_path):
    band(mover(keys={1: (2, 0.02, 0), 2.37: (30, 0.02, 0), 3: (2, 0.02, 0)}, interpolation="LINEAR"))
    result = stretcher.export(tmp_path / "a.glb", engine="godot", frames=(1, 4))
    assert [row.cause for row in result.rows] == ["resampled"]
    assert "stretcher runtime godot" in result.rows[0].cure


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "engine", "settings", "words"),
    [
        ("a.glb", "unity", None, "cannot be 'unity'"),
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
    assert f"at {rate_of(tmp_path / 'a.glb'):g} frames a second" in done.stderr
    assert (tmp_path / "b.glb.import").read_text() == (tmp_path / "a.glb.import").read_text()
