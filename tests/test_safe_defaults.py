"""With default options, a job is right, or says that it is not and loses nothing."""

import json
import math
import sys
import tomllib
from pathlib import Path

import bpy
import numpy as np
import pytest

import stretcher
from support import ropes
from support.faults import stretched_twice
from support.libraries import publish
from support.scenes import (
    apart,
    band,
    command,
    empty,
    go,
    import_file,
    key,
    mover,
    python,
    save,
    slingshot,
    snapshot,
    strip,
    tongue,
    world,
)

ROOT = Path(__file__).parent.parent


def shot_with_a_lost_prop(folder, lost="file", tether=True):
    strip("Crate")
    library = publish(folder / "prop.blend")
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.collections = ["Kit"]
    holder = empty("Prop")
    holder.instance_type, holder.instance_collection = "COLLECTION", wanted.collections[0]
    if tether:
        band(mover())
    assert stretcher.export(folder / "shot.glb").ok
    shot = save(folder / "shot.blend")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    library.unlink() if lost == "file" else save(library)
    bpy.ops.wm.open_mainfile(filepath=str(shot))
    return shot, folder / "shot.glb"


@pytest.mark.parametrize("tether", [True, False])
@pytest.mark.parametrize("lost", ["file", "collection"])
def test_missing_linked_data_refuses_every_job(scene, tmp_path, lost, tether):
    _, path = shot_with_a_lost_prop(tmp_path, lost, tether)
    good = path.read_bytes()
    for job in (stretcher.bake, lambda: stretcher.export(path), lambda: stretcher.verify(path)):
        with pytest.raises(stretcher.StretcherError, match=r"Kit.*prop\.blend.*Put the file back"):
            job()
    assert path.read_bytes() == good
    assert [item.rule for item in stretcher.validate() if item.severity == "error"] == ["missing-library"]


def test_a_missing_library_that_the_scene_does_not_use_is_no_fault(scene, tmp_path):
    _, path = shot_with_a_lost_prop(tmp_path)
    bpy.data.scenes.new("Other").collection.objects.link(holder := bpy.data.objects["Prop"])
    bpy.context.scene.collection.objects.unlink(holder)
    assert stretcher.export(path).ok
    assert "Prop" not in import_file(path)


@pytest.mark.slow
def test_a_missing_library_fails_the_commands(scene, tmp_path):
    shot, path = shot_with_a_lost_prop(tmp_path, tether=False)
    assert (command("export", shot, "-o", path).returncode, command("check", shot).returncode) == (2, 1)


@pytest.mark.parametrize(
    ("suffix", "miss"),
    [
        ("glb", {"tolerance": 1e-6}),
        ("gltf", {"options": {"export_animations": False}}),
        ("fbx", {"options": {"object_types": {"EMPTY"}}}),
    ],
)
def test_an_export_that_misses_leaves_the_old_file(scene, tmp_path, suffix, miss):
    slingshot()
    path = tmp_path / f"a.{suffix}"
    assert not stretcher.export(path, **miss).ok
    assert path.is_file()
    assert stretcher.export(path, tolerance=0.05).ok
    good = {file: file.read_bytes() for file in tmp_path.iterdir()}
    result = stretcher.export(path, **miss)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == good
    assert (result.ok, ["not replaced" in text and path.name in text for text in result.warnings]) == (False, [True])
    assert stretcher.export(path, force=True, **miss).warnings == []
    assert path.read_bytes() != good[path]


def test_replace_anyway(scene, tmp_path):
    slingshot()
    (path := tmp_path / "a.glb").write_text("old")
    for force in (False, True):
        bpy.ops.stretcher.export(filepath=str(path), tolerance=1e-6, force=force)
        assert (path.read_bytes() != b"old") == force


def in_centimetres():
    bpy.context.scene.unit_settings.scale_length = 0.01
    return band(mover(keys={1: (300, 100, 0), 12: (500, -200, 100), 24: (100, 400, 200)}), width_ratio=0)


@pytest.mark.parametrize(
    ("tolerance", "units"),
    [
        ({}, 0.1),
        ({"tolerance": "5mm"}, 0.5),
        ({"tolerance": " 0.1 IN"}, 0.254),
        ({"tolerance": 0.03}, 0.03),
        ({"tolerance": "2"}, 2),
    ],
)
def test_the_tolerance_is_in_the_scenes_units(scene, tolerance, units):
    in_centimetres()
    assert units / 2 < stretcher.bake(**tolerance).max_error <= units


@pytest.mark.parametrize("text", ["", "mm", "-1mm", "0mm", "2 parsecs", "1e999m", "__import__('os')"])
def test_a_tolerance_that_is_no_length_is_refused(scene, text):
    band(mover())
    with pytest.raises(stretcher.StretcherError, match=r"tolerance cannot be.*2mm"):
        stretcher.bake(tolerance=text)


@pytest.mark.slow
def test_the_command_line_takes_units_and_force(scene, tmp_path):
    in_centimetres()
    line = ("export", save(tmp_path / "a.blend"), "-o", tmp_path / "a.glb", "--format", "json")
    done = command(*line)
    assert (done.returncode, 0.02 < json.loads(done.stdout)["max_error"] <= 0.1) == (0, True)
    good = (tmp_path / "a.glb").read_bytes()
    for flags in ((), ("--force",)):
        assert command(*line, "--tolerance", "0.1um", *flags).returncode == 1
        assert ((tmp_path / "a.glb").read_bytes() != good) == bool(flags)


@pytest.mark.slow
def test_the_version_is_the_packages():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert command("--version").stdout == f"stretcher {version}\n"
    assert f"## {version}" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("job", ["bake", "export"])
@pytest.mark.parametrize("fault", ["stretched twice", "stopped", "stopped for a while"])
def test_a_job_warns_of_a_stretcher_that_is_wrong(scene, tmp_path, fault, job):
    if fault == "stretched twice":
        stretched_twice(True, None)
    else:
        key(
            band(mover(), "Owner").stretcher,
            "resting_length",
            {1: -1} if fault == "stopped" else {1: 2, 9: 0, 12: 2},
            "CONSTANT",
        )
    result = stretcher.bake(tolerance=None) if job == "bake" else stretcher.export(tmp_path / "a.glb", tolerance=None)
    words = "stretched twice" if fault == "stretched twice" else "Resting Length"
    assert [text.startswith('"Owner"') and words in text for text in result.warnings] == [True]


TOO_MUCH = """
import resource, stretcher
resource.setrlimit(resource.RLIMIT_AS, (5 << 30, 5 << 30))
objects = bpy.data.objects
stretcher.add_rope(objects["Cube"], objects["Light"])
refusals = []
for _ in range(2):
    bpy.context.scene.frame_end = 1_000_000
    for job in (stretcher.bake, stretcher.validate, stretcher.export, stretcher.verify):
        try:
            job(*sys.argv[1:] if job in (stretcher.export, stretcher.verify) else ())
        except stretcher.StretcherError as error:
            refusals.append("17 joints" in str(error))
    bpy.context.scene.frame_end = 2
    stretcher.bake()
print(sum(refusals))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_a_rope_over_a_million_frames_is_refused_live_or_baked(tmp_path):
    assert python(TOO_MUCH, tmp_path / "a.glb") == "8"


def test_the_limit_counts_joints(scene):
    ropes.leash(segments=99)
    before = snapshot()
    with pytest.raises(stretcher.StretcherError, match="50,001 frames times 100 joints"):
        stretcher.bake(frames=(0, 50_000))
    assert snapshot() == before


@pytest.mark.parametrize(("reach", "tolerance"), [(2.7, 0.001), (3, 0.001), (3, 0.0015), (3, 0.002), (3, 0.004)])
def test_usd_says_when_16_bits_are_too_few_for_a_bone(scene, tmp_path, reach, tolerance):
    usd, skel = pytest.importorskip("pxr.Usd"), pytest.importorskip("pxr.UsdSkel")
    scene.frame_end = 6
    bone = tongue(mover(keys={1: (2.4, 0, 1), 6: (0.2 + reach, 0.5, 1)}), width_ratio=0)
    result = stretcher.export(tmp_path / "a.usdc", tolerance=tolerance)
    stage = usd.Stage.Open(str(tmp_path / "a.usdc"))
    scales = next(skel.Animation(prim) for prim in stage.Traverse() if prim.IsA(skel.Animation)).GetScalesAttr()
    worst = max(
        go(time) or 2 * abs(scales.Get(time)[1][1] - world(bone).to_scale().y) for time in np.arange(1, 6, 0.013)
    )
    assert result.rows[0].cause == (None if worst <= tolerance else "rounding")


@pytest.mark.parametrize("suffix", ["fbx", "abc", "usda", "gltf"])
def test_a_file_holds_no_path_of_the_artists_machine(scene, tmp_path, suffix):
    (home := tmp_path / "private-folder").mkdir()
    image = bpy.data.images.new("Hemp", 2, 2)
    image.filepath_raw, image.file_format = str(home / "hemp.png"), "PNG"
    image.save()
    material = bpy.data.materials.new("Hemp")
    if material.node_tree is None:
        material.use_nodes = True
    tree = material.node_tree
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(home / "hemp.png"))
    tree.links.new(texture.outputs[0], next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED").inputs[0])
    band(mover()).data.materials.append(material)
    bpy.ops.wm.save_as_mainfile(filepath=str(home / "shot.blend"))
    assert stretcher.export(home / f"a.{suffix}").ok
    content = (home / f"a.{suffix}").read_bytes()
    assert b"private-folder" not in content
    assert suffix == "abc" or b"hemp" in content
    if suffix == "abc":
        bpy.ops.wm.alembic_import(filepath=str(home / "a.abc"), as_background_job=False)
        assert "Band.001" in bpy.data.objects


def test_centring_a_collection_is_refused_under_each_name(scene, tmp_path):
    band(mover())
    known = bpy.ops.export_scene.gltf.get_rna_type().properties
    if "collection_center_mode" not in known:
        pytest.skip("this Blender's exporter lacks the option")
    for mode in known["collection_center_mode"].enum_items.keys():  # noqa: SIM118
        if mode == "WORLD_ORIGIN":
            assert stretcher.export(tmp_path / "a.glb", options={"collection_center_mode": mode}).ok
            continue
        with pytest.raises(stretcher.StretcherError, match="collection_center_mode"):
            stretcher.export(tmp_path / "a.glb", options={"collection_center_mode": mode})


def test_a_roll_there_and_back_is_a_sudden_flip(scene):
    places = dict.fromkeys(range(1, 25), (-3, 0.02, 0))
    turn = math.radians(35)
    places[9] = (-3, 0.02 * math.cos(turn), 0.02 * math.sin(turn))
    band(mover(keys=places))
    (found,) = (item for item in stretcher.validate() if item.severity != "info")
    assert (found.rule, found.value) == ("sudden-flip", pytest.approx(140, abs=1))


@pytest.mark.parametrize("job", ["bake", "export"])
@pytest.mark.parametrize(("length", "asleep"), [(3, 9), (4, 10)])
def test_a_whole_frame_counts_beside_a_jump(scene, tmp_path, job, length, asleep):
    """As the chain falls asleep, the rope that hangs from it jumps between slack and taut."""
    chain = ropes.leash(segments=6, repeat=True)
    key(chain.stretcher.target, "location", {8: (1, 3, 0), 10: (4, -1, 1)})
    rope = stretcher.add_rope(chain.pose.bones["Joint 004"], empty("Post", (0, 4, 0)), length=length, segments=4)
    key(chain.stretcher, "mute", {1: False, asleep: True, 15: False})
    frames = range(1, 25)
    live = ropes.played(rope, frames)
    if job == "bake":
        result = stretcher.bake(tolerance=0.05)
        assert apart(ropes.played(rope, frames), live) <= 0.05
    else:
        result = stretcher.export(tmp_path / "a.glb", tolerance=0.05)
        assert stretcher.verify(tmp_path / "a.glb", tolerance=0.05, subframes=False).ok
    assert result.ok, [str(row) for row in result.rows]
