"""`stretcher export FOLDER`."""

import json
import re
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import bpy
import jsonschema
import psutil
import pytest
from referencing import Registry, Resource

import stretcher
from stretcher.stretcher_addon.export.formats.gltf.data import Document
from support import ropes, three
from support.actions import named_action, stash
from support.disk import contents, size_limit
from support.engines import ROOT
from support.libraries import link, publish
from support.scenes import band, command, empty, mover, save, tongue

pytestmark = [pytest.mark.slow, pytest.mark.any_blender]
WAYS = ("linked", "instanced", "locked override", "editable override")


@pytest.fixture
def art(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "art"


def write(path, make=lambda: band(mover())):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.preferences.filepaths.save_version = 0
    bpy.context.scene.frame_end = 8
    make()
    path.parent.mkdir(parents=True, exist_ok=True)
    return publish(path) if path.parent.name == "kits" else save(path)


def textured(path):
    image = bpy.data.images.new("Paint", 2, 2)
    image.filepath_raw = str(path)
    image.save()
    material = bpy.data.materials.new("Paint")
    material.use_nodes = True
    tree = material.node_tree
    (node := tree.nodes.new("ShaderNodeTexImage")).image = image
    tree.links.new(node.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    band(mover()).data.materials.append(material)


def with_actions():
    target = empty("Target")
    for name in ("Walk", "Run"):
        named_action(name, target, "location", {1: (2, 0, 0), 8: (0, len(name), 1)})
        stash(target)
    band(target)


def write_fifteen(art):
    kits = [write(art / "kits/band.blend"), write(art / "kits/leash.blend", lambda: ropes.leash(segments=4))]
    for way in WAYS:
        write(art / f"shots/{way}.blend", lambda way=way: link(kits[0], way))
    write(art / "shots/walkies.blend", lambda: link(kits[1], "editable override"))
    write(art / "props/baked.blend", lambda: stretcher.bake(band(mover())))
    write(art / "props/rig.blend", lambda: stretcher.convert_to_rig(band(mover())))
    write(art / "props/swing.blend", lambda: stretcher.simulate(ropes.leash(segments=4)))
    write(art / "props/well.blend", lambda: ropes.well(8))
    write(art / "props/painted.blend", lambda: textured(art / "paint.png"))
    write(art / "props/no tether é.blend", mover)
    write(art / "cast/frog.blend", lambda: tongue(mover()))
    write(art / "cast/fox.blend", with_actions)
    (art / "stretcher.toml").write_text('[[overrides]]\npaths = ["cast/fox.blend"]\nexport = { actions = true }\n')


def export(*flags, status=0):
    """Return each file's status by its name."""
    done = command("export", "art", "-o", "build", "--format", "json", *flags)
    assert done.returncode == status, done.stderr
    schemas = {path.name: json.loads(path.read_text()) for path in ROOT.glob("stretcher_addon/reports/*.json")}
    registry = Registry().with_resources((name, Resource.from_contents(item)) for name, item in schemas.items())
    jsonschema.validate(report := json.loads(done.stdout), schemas["export.schema.json"], registry=registry)
    assert len(re.findall(r"^\[\d+/\d+\] ", done.stderr, re.M)) == len(report["files"])
    return {Path(file["path"]).stem: file["status"] for file in report["files"]}


def exported(*flags):
    return {name for name, status in export(*flags).items() if status == "exported"}


def test_fifteen_files_and_then_only_those_whose_sources_changed(art):
    write_fifteen(art)
    assert len(exported()) == 15
    build = art.with_name("build")
    assert {path.relative_to(build).with_suffix("") for path in build.rglob("*.glb")} == {
        path.relative_to(art).with_suffix("") for path in art.rglob("*.blend")
    }
    assert set(three.clips(build / "cast/fox.glb")) == {"Walk", "Run"}
    for path in art.rglob("*.blend"):
        path.touch()
    assert exported() == set()

    write(art / "kits/band.blend", lambda: band(mover(keys={1: (6, 0, 0), 8: (0, 6, 0)})))
    assert exported() == {"band", *WAYS}
    for way in WAYS:
        _, worlds = three.play(build / f"shots/{way}.glb", ["Band"])
        assert worlds["Band"][-1] @ (2, 0, 0, 1) == pytest.approx((0, 0, -6, 1), abs=1e-3)

    with (art / "paint.png").open("ab") as texture:
        texture.write(b"\0")
    (build / "props/rig.glb").unlink()
    (art / "stretcher.toml").write_text('[[overrides]]\npaths = ["cast/fox.blend"]\nexport = { only = ["Run"] }\n')
    (art / "props/well.blend").unlink()
    assert exported() == {"painted", "rig", "fox"}
    assert (build / "props/well.glb").is_file()


def test_flags_come_before_the_configuration_and_all_skips_none(art):
    write(art / "a.blend")
    (art / "stretcher.toml").write_text('[export]\nto = "gltf"\nfrom-zero = true\ntolerance = "5mm"\n')
    assert [exported(*flags) for flags in ((), (), ("--all",), ("--tolerance", "2mm"))] == [{"a"}, set(), {"a"}, {"a"}]
    document = Document(Path("build/a.gltf")).json
    assert document["accessors"][document["animations"][0]["samplers"][0]["input"]]["min"] == [0]
    assert exported("--to", "fbx") == {"a"}
    assert {path.name for path in Path("build").glob("a.*")} == {"a.gltf", "a.bin", "a.fbx"}


def test_a_damaged_file_or_a_full_disk_leaves_the_old_outputs_whole(art):
    for name in "ab":
        write(art / f"{name}.blend")
    export()
    before = contents(Path("build"))
    (art / "a.blend").write_bytes((art / "a.blend").read_bytes()[:3000])
    write(art / "b.blend", lambda: ropes.leash(segments=32))
    with size_limit(20_000):
        assert export(status=1) == {"a": "failed", "b": "failed"}
    assert contents(Path("build")) == before
    assert export(status=1) == {"a": "failed", "b": "exported"}
    assert Path("build/a.glb").read_bytes() == before["a.glb"]
    suite = ElementTree.fromstring(command("export", "art", "-o", "build", "--format", "junit").stdout)
    assert ["a.blend" in failure.get("message") for failure in suite.iter("failure")] == [True]


@pytest.mark.parametrize("victim", ["command", "worker"])
def test_after_an_interruption_the_next_run_does_what_is_left(art, victim):
    write(art / "a.blend")
    write(art / "b.blend")
    export()
    old = Path("build/b.glb").read_bytes()
    write(art / "a.blend", lambda: band(mover(), "Other"))
    write(art / "b.blend", lambda: (ropes.leash(segments=64), setattr(bpy.context.scene, "frame_end", 24)))
    line = [sys.executable, "-m", "stretcher", "export", "art", "-o", "build", "--jobs", "1"]
    default = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, preexec_fn=default) as running:
        assert "a.blend" in next(text for text in running.stderr if text.startswith("[1/2]"))
        while running.poll() is None and not list(Path("build").glob(".stretcher-*")):
            time.sleep(0.005)
        if victim == "command":
            running.send_signal(signal.SIGINT)
        else:
            psutil.Process(running.pid).children()[-1].kill()
        running.communicate()
    now = Path("build/b.glb").read_bytes()
    assert now == old or three.validate("build/b.glb") == []
    assert running.returncode == 130 if victim == "command" else running.returncode == (now == old)
    assert export() == {"a": "skipped", "b": "exported" if now == old else "skipped"}


def test_two_sources_with_one_output_are_refused_by_name(art):
    for name in ("Fox", "fox"):
        write(art / f"{name}.blend")
    done = command("export", "art", "-o", "build")
    assert (done.returncode, "Fox.blend" in done.stderr, "fox.blend" in done.stderr) == (2, True, True)
    assert not Path("build").exists()


def test_the_ci_recipe(art):
    write(art / "a.blend")
    (recipe,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/folders.md").read_text(), re.DOTALL)
    lines = re.findall(r"^ *- run: (stretcher .*)$", recipe, re.M)
    for line in lines:
        subprocess.run(f"{sys.executable} -m {line}", shell=True, check=True)
    assert len(lines) == 2
    assert Path("build/a.glb").is_file()
    assert [ElementTree.parse(path).getroot().get("failures") for path in Path().glob("*.xml")] == ["0", "0"]
