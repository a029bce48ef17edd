"""Validation, in Blender and over folders."""

import json
import xml.etree.ElementTree as ET
from pathlib import Path

import bpy
import jsonschema
import pytest

import stretcher
from stretcher.stretcher_addon.rules.catalogue import RULES, reference
from support.faults import FAULTS, blamed, reaching, write_file, write_library
from support.scenes import band, command, empty, go, key, mover, push_down, save, snapshot, tongue

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    planted = write_library(folder, 2 * (len(FAULTS) + 1))
    done = command("check", folder, "--format", "json")
    assert done.returncode == 1, done.stderr
    return planted, json.loads(done.stdout)


@pytest.mark.slow
def test_every_rule_fires_once_and_no_near_miss_does(library):
    planted, report = library
    assert blamed(report) == planted
    assert {item["rule"] for file in report["files"] for item in file["findings"]} == set(RULES)
    jsonschema.validate(report, json.loads((ROOT / "stretcher_addon/reports/report.schema.json").read_text()))


def faults():
    return [item for item in stretcher.validate() if item.severity != "info"]


def test_a_finding_names_the_worst_frame_and_value_and_changes_nothing(scene):
    reaching((8.2, 0, 0), width_ratio=-0.4)
    go(3)
    before = snapshot()
    (found,) = faults()
    assert (found.rule, found.scene, found.object, found.frame) == ("collapsed-width", "Scene", "Band", 21)
    assert found.value == pytest.approx(1 - 0.4 * 3.1)
    assert snapshot() == before


def test_only_a_live_stretcher_is_not_baked(scene):
    band(mover())
    assert [item.rule for item in stretcher.validate()] == ["not-baked"]
    stretcher.bake()
    assert stretcher.validate() == []


def test_bones_and_clips_are_named(scene):
    target = mover(keys={1: (3, 0, 1), 50: (9, 0, 1)})
    push_down(target, "Reach", mute=True)
    target.location = (3, 0, 1)
    tongue(target, width_ratio=-0.4)
    assert [(item.rule, item.object, item.bone, item.clip) for item in faults()] == [
        ("collapsed-width", "Rig", "Arm", "Reach")
    ]


@pytest.mark.parametrize("settings", [{"influence": 0.5}, {"use_max_stretch": True, "max_stretch": 1.1}])
def test_a_tether_that_is_held_back_is_no_finding(scene, settings):
    band(mover(), **settings)
    assert faults() == []


def test_a_constraint_that_overrides_the_pose(scene):
    band(mover()).constraints.new("COPY_ROTATION").target = empty("Still")
    (found,) = faults()
    assert (found.rule, "constraint" in found.message) == ("tip-misses-target", True)


def test_clicking_a_finding_and_fixing_it(scene):
    owner = reaching((4, 1, 0), resting_length=3)
    (found,) = faults()
    bpy.ops.stretcher.validate()
    bpy.ops.stretcher.select(object=found.object, use_frame=True, frame=found.frame)
    assert (bpy.context.object, scene.frame_current) == (owner, 21)
    bpy.ops.stretcher.fix(object=found.object, repair="FIT_MESH")
    assert faults() == []


@pytest.mark.slow
def test_every_scene_is_checked_and_names_stay_text(scene, tmp_path):
    owner = band(None, "<u>&\x1b[2J")
    other = bpy.data.scenes.new("Other")
    other.collection.objects.link(owner)
    scene.collection.objects.unlink(owner)
    save(tmp_path / "a.blend")
    (tmp_path / "a.blend1").write_text("a backup")
    text = command("check", tmp_path)
    assert (text.returncode, "no-target" in text.stdout, "\x1b" in text.stdout) == (0, True, False)
    junit = command("check", tmp_path, "--format", "junit", "--fail-on", "warning")
    assert (junit.returncode, len(list(ET.fromstring(junit.stdout).iter("failure")))) == (1, 1)
    assert command("check", tmp_path, "--format", "html", "-o", tmp_path / "out/a.html").stdout == text.stdout
    assert "<u>" not in (tmp_path / "out/a.html").read_text()


@pytest.mark.slow
def test_scripts_run_only_when_trusted(scene, tmp_path):
    FAULTS["blocked-script"](True, tmp_path)
    text = bpy.data.texts.new("mark.py")
    text.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    text.use_module = True
    path = save(tmp_path / "a.blend")
    assert command("check", path).returncode == 1
    refused = command("bake", path, "-o", tmp_path / "b.blend")
    assert (refused.returncode, "--trust-scripts" in refused.stderr) == (2, True)
    assert not (tmp_path / "ran").exists()
    assert command("check", path, "--trust-scripts").returncode == 0
    assert (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_file_from_a_newer_blender(scene, tmp_path):
    band(mover())
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True, compress=False)
    content = (tmp_path / "a.blend").read_bytes()
    version = b"%d%02d" % bpy.app.version[:2]
    (tmp_path / "a.blend").write_bytes(content[:20].replace(version, b"909") + content[20:])
    done = command("check", tmp_path)
    assert (done.returncode, "unreadable-file" in done.stdout, "newer" in done.stdout) == (1, True, True)


@pytest.mark.slow
def test_the_configuration_sets_severities(scene, tmp_path):
    write_file(tmp_path / "a.blend", "collapsed-width", True)
    (tmp_path / "stretcher.toml").write_text('[rules]\ncollapsed-width = "warning"\n')
    assert command("check", tmp_path).returncode == 0
    (tmp_path / "stretcher.toml").write_text('[rules]\ncollapsed-widht = "off"\n')
    done = command("check", tmp_path)
    assert (done.returncode, "'collapsed-width'" in done.stderr) == (2, True)


def test_too_many_frames_are_refused(scene):
    scene.frame_end = 1_000_000
    target = key(empty("Target"), "location", {1: (1, 0, 0)})
    for _ in range(6):
        band(target)
    with pytest.raises(stretcher.StretcherError, match="over the limit"):
        stretcher.validate()


@pytest.mark.slow
def test_the_rule_reference_is_made_from_the_rules():
    assert (ROOT / "docs/rules.md").read_text(encoding="utf-8") == reference() == command("rules").stdout
