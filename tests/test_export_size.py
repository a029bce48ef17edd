"""No more keys than the tolerance needs, and the options that leave keys or clips out."""

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.export.formats.gltf.data import Document
from support import drawing, ropes
from support.actions import named_action, stash
from support.engines import Run, Three
from support.scenes import band, empty, key, mover


def keyed_nodes(path):
    document = Document(path).json
    channels = [channel for animation in document.get("animations", ()) for channel in animation["channels"]]
    return {document["nodes"][channel["target"]["node"]]["name"] for channel in channels}


def key_count(path):
    document = Document(path).json
    samplers = [sampler for animation in document["animations"] for sampler in animation["samplers"]]
    return sum(document["accessors"][sampler["input"]]["count"] for sampler in samplers)


def walked_leash():
    """24 segments over 72 frames, which go taut and slack again."""
    bpy.context.scene.frame_end = 72
    dog = mover("Dog", {1: (2, 0, 0.5), 24: (3.9, 1, 0.5), 48: (1, 2.5, 0.5), 72: (2, 0, 0.5)})
    return stretcher.add_rope(empty("Hand", (0, 0, 1.2)), dog, length=4, segments=24, use_floor=True)


@pytest.mark.slow
def test_a_leash_uses_its_tolerance_and_takes_few_keys(scene, tmp_path):
    walked_leash()
    stretcher.export(path := tmp_path / "a.glb")
    assert 0.0003 < max(drawing.misses(path, np.arange(1, 72, 0.173).tolist()).values()) <= 0.001
    assert key_count(path) <= 9000


@pytest.mark.slow
def test_a_rope_that_never_moves_gets_a_pose_and_no_keys(scene, tmp_path):
    ropes.hanging()
    mover("Bird")
    stretcher.export(path := tmp_path / "a.glb")
    assert keyed_nodes(path) == {"Bird"}
    assert max(drawing.misses(path, [12]).values()) < 1e-4


@pytest.mark.slow
def test_without_keys_only_what_a_runtime_cannot_pose_has_them(scene, tmp_path):
    target, engine = mover(), Three(tmp_path)
    band(target, "Plain")
    key(band(target, "Keyed").stretcher, "width_ratio", {1: 0, 24: 1})
    stretcher.add_rope(empty("Anchor"), target, length=7, segments=4).name = "Rope"
    result = stretcher.export(path := tmp_path / "a.glb", keys=False)
    assert keyed_nodes(path) == {"Target", "Keyed"}
    assert {row.object for row in result.rows if row.keys} == {"Keyed"}
    (seen,) = engine.play(Run(path, ["Plain", "Rope/Tip", "Target"], [("seek", "Scene", [0.2, 0.7])]))
    ends = [seen.worlds["Plain"] @ (2, 0, 0, 1), seen.worlds["Rope/Tip"][:, :, 3]]
    assert np.abs(np.array(ends) - seen.worlds["Target"][:, :, 3]).max() < 1e-4


def test_a_format_that_no_runtime_reads_needs_its_keys(scene, tmp_path):
    band(mover())
    with pytest.raises(stretcher.StretcherError, match="Export as glTF"):
        stretcher.export(tmp_path / "a.fbx", keys=False)
    assert list(tmp_path.iterdir()) == []


def three_actions():
    target = empty("Target")
    for size, name in enumerate(("Walk", "Run Fast", "Run [old]"), 2):
        named_action(name, target, "location", {1: (size, 0, 0), 8: (0, size, 1)})
        stash(target)
    return band(target)


@pytest.mark.parametrize(
    ("only", "wanted"),
    [("Walk", {"Walk"}), ("Walk, Run F*", {"Walk", "Run Fast"}), (["Run [old]"], {"Run [old]"})],
)
def test_only_chooses_clips_by_name_or_pattern(scene, tmp_path, only, wanted):
    three_actions()
    stretcher.export(path := tmp_path / "a.glb", only=only)
    assert {animation["name"] for animation in Document(path).json["animations"]} == wanted
    assert {row.clip for row in stretcher.verify(path, only=only).rows} == wanted
    assert {row.clip for row in stretcher.bake(only=only).rows} == wanted


def test_only_refuses_a_name_that_matches_nothing(scene, tmp_path):
    three_actions()
    with pytest.raises(stretcher.StretcherError, match=r"Wakl.*Walk"):
        stretcher.export(tmp_path / "a.glb", only="Wakl,Run*")
    assert list(tmp_path.iterdir()) == []


def test_a_bend_in_the_last_frame_is_seen_beside_an_inflection(scene, tmp_path):
    ropes.leash(segments=64)
    assert stretcher.export(tmp_path / "a.glb").max_error <= 0.001
