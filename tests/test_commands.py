"""`stretcher demo`, `bake`, `export` and `verify`."""

import json
import os
import re
import subprocess
import sys

import bpy
import numpy as np
import pytest

from support import three
from support.scenes import band, command, key, mover, save, slingshot

pytestmark = pytest.mark.slow


def test_the_demo(demo):
    folder, printed = demo[0] / "stretcher-demo", demo[1]
    assert {path.name for path in folder.iterdir()} == {
        "demo.blend",
        "demo-baked.blend",
        "demo.glb",
        "godot",
        "report.html",
    }
    gaps = [float(gap) for gap in re.findall(r"worst gap ([\d.]+)", printed)]
    assert len(gaps) == 7
    assert max(gaps) < 1e-4
    checked = command("check", folder, "--fail-on", "warning", "--format", "json")
    assert (checked.returncode, len(json.loads(checked.stdout)["files"])) == (0, 2)

    assert three.validate(folder / "demo.glb") == []
    ends = {
        "Left Band": "Pouch",
        "Right Band": "Pouch",
        "Shadow Arm": "Shadow Hand",
        "Tongue": "Fly",
    }
    seconds, worlds = three.play(folder / "demo.glb", sorted({*ends, *ends.values()}))
    bpy.ops.wm.open_mainfile(filepath=str(folder / "demo.blend"))
    for name, target in ends.items():
        tip = (0, 0.5, 0, 1) if name == "Tongue" else (max(v.co.x for v in bpy.data.meshes[name].vertices), 0, 0, 1)
        holds = seconds >= (30 / 24 if name == "Tongue" else 0)  # It is drawn in until its catch.
        assert np.linalg.norm(worlds[name] @ tip - worlds[target][:, :, 3], axis=1)[holds].max() <= 0.001


def test_bake_export_and_verify(scene, tmp_path):
    _, target = slingshot()
    source = save(tmp_path / "in.blend")
    content = source.read_bytes()
    baked = command("bake", source, "-o", tmp_path / "out.blend", "--tolerance", "0.01")
    assert (baked.returncode, len(baked.stdout.splitlines())) == (0, 1)
    assert command("bake", source, "-o", tmp_path / "out.blend", "--tolerance", "0.00001").returncode == 1
    flags = ("--whole-frames", "--frames", "2", "20")
    exported = command(
        "export",
        source,
        "-o",
        tmp_path / "a.fbx",
        *flags,
        "--option",
        "axis_up=Z",
        "--option",
        "axis_forward=Y",
        "--option",
        "add_leaf_bones=false",
    )
    assert (exported.returncode, exported.stdout[:5]) == (0, "Band:"), exported.stderr
    assert command("verify", source, tmp_path / "a.fbx", *flags).returncode == 0
    assert source.read_bytes() == content
    key(target, "location", {5: (1, 5, 1)})
    stale = command("verify", save(source), tmp_path / "a.fbx", *flags)
    assert (stale.returncode, "out of date" in stale.stdout) == (1, True)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert bpy.data.objects["Band"].stretcher.state == "BAKED"


@pytest.mark.parametrize("suffix", ["glb", "fbx", "usdc", "abc"])
def test_another_scene(scene, tmp_path, suffix):
    other = bpy.data.scenes.new("Other")
    other.frame_end = 9
    for thing in (band(mover()), bpy.data.objects["Target"]):
        other.collection.objects.link(thing)
        scene.collection.objects.unlink(thing)
    done = command("export", save(tmp_path / "in.blend"), "-o", tmp_path / f"a.{suffix}", "--scene", "Other")
    assert (done.returncode, done.stdout[:5]) == (0, "Band:"), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("bake in.blend -o in.blend", "never written"),
        ("bake gone.blend -o out.blend", "gone.blend"),
        ("bake in.blend -o out.blend --scene Nope", "'Scene'"),
        ("bake in.blend -o in.blend/out.blend", "Cannot write"),
        ("export in.blend -o a.glb --option export_yup=maybe", "true or false"),
        ("verify in.blend a.glb", "no file"),
        ("check nowhere", "nowhere"),
        ("check in.blend --prefabs nowhere", "nowhere"),
        ("check in.blend -o in.blend", "never written"),
        ("fly", "invalid choice"),
    ],
)
def test_a_command_that_cannot_run_says_why(scene, tmp_path, line, words):
    band(mover())
    save(tmp_path / "in.blend")
    done = command(*line.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, words in done.stderr, "Traceback" in done.stderr) == (2, "", True, False)
    assert [path.name for path in tmp_path.iterdir()] == ["in.blend"]


def test_progress_shows_on_a_terminal(scene, tmp_path):
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    band(mover())
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    line = [sys.executable, "-m", "stretcher", "bake", save(tmp_path / "a.blend"), "-o", tmp_path / "b.blend"]
    done = subprocess.run(line, stdout=subprocess.PIPE, stderr=terminal, check=True)
    assert b"Baking" in os.read(screen, 10_000)
    assert b"Baking" not in done.stdout


def test_without_blender_it_says_what_to_install(tmp_path):
    code = "import sys; sys.modules['bpy'] = None; from stretcher.__main__ import run; run(['demo'])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, "pip install bpy" in done.stderr) == (2, True)
