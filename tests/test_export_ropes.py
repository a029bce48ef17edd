"""Ropes, chains and grapples in exported files."""

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.export.formats.lookup import open_players
from stretcher.stretcher_addon.export.formats.usd.player import has_pxr
from support import three
from support.drawing import misses
from support.ropes import played
from support.scenes import band, empty, go, key, mover, push_down, snapshot, strip

USD = pytest.param("usdc", marks=pytest.mark.skipif(not has_pxr(), reason="this bpy has no pxr: pip install usd-core"))


@pytest.fixture
def target(scene):
    scene.frame_end = 5
    return mover(keys={1: (2, 0, 1), 5: (3.5, 1, 2)})


def rope(target, **options):
    return stretcher.add_rope(empty("Post", (0, 0, 2)), target, length=3.5, segments=3, **options)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["glb", "fbx", USD, "abc"])
def test_a_chain_goes_from_slack_to_taut(target, tmp_path, suffix):
    link, path = strip("Link"), tmp_path / f"a.{suffix}"
    rope(target, mesh=link, repeat=True)
    bpy.data.objects.remove(link)
    before = snapshot()
    result = stretcher.export(path, tolerance=0.01)
    assert (result.ok, result.warnings, snapshot()) == (True, [], before), result.rows
    if suffix == "glb":
        assert (max(misses(path, [1, 2.3, 4.6]).values()) <= 0.01, three.validate(path)) == (True, [])
    if suffix != "abc":
        key(target, "location", {1: (1, 0, 1)})
        assert [row.cause for row in stretcher.verify(path, tolerance=0.01, subframes=False).rows] == ["out of date"]


def drawn_in_file(path, frames):
    with open_players(path) as (player, *_):
        node = player.find("Rope Mesh")
        parts = [node, *(child for child, parent in enumerate(player.parents) if parent == node)]
        return [np.vstack([player.drawn(part, 0, frame / 24) for part in parts]) for frame in frames]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["fbx", USD, "abc"])
@pytest.mark.parametrize("from_zero", [False, True])
def test_the_instant_of_going_taut_holds_1_mm(scene, tmp_path, suffix, from_zero):
    scene.frame_start, scene.frame_end = 3, 6
    target = mover(keys={3: (3.7, 0, 0), 6: (5.2, 0, 0)}, interpolation="LINEAR")
    owner = stretcher.add_rope(empty("Post"), target, length=4.9, segments=6)
    frames = 5.4 + np.array([-0.02, -0.004, 0, 0.002, 0.02])
    live = played(owner, frames)
    assert stretcher.export(tmp_path / f"a.{suffix}", from_zero=from_zero).ok
    for wanted, found in zip(live, drawn_in_file(tmp_path / f"a.{suffix}", frames - 3 * from_zero), strict=True):
        assert np.linalg.norm(wanted[:, None] - found, axis=2).min(axis=1).max() <= 0.001


@pytest.mark.slow
def test_alembic_keeps_the_sampling_that_the_user_asks_for(scene, tmp_path):
    scene.frame_start, scene.frame_end = 3, 6
    target = mover(keys={3: (3.7, 0, 0), 6: (5.2, 0, 0)}, interpolation="LINEAR")
    live = played(stretcher.add_rope(empty("Post"), target, length=4.9, segments=2), [4, 6])
    stretcher.export(tmp_path / "a.abc", options={"xsamples": 2, "gsamples": 2})
    for wanted, found in zip(live, drawn_in_file(tmp_path / "a.abc", [4, 6]), strict=True):
        assert np.linalg.norm(wanted[:, None] - found, axis=2).min(axis=1).max() <= 0.001


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Rope Tip", "Rope_Tip", "Rope.Tip"])
def test_alembic_tells_a_bone_from_an_object_of_the_same_name(target, tmp_path, name):
    owner = rope(target)
    target.name = name
    stretcher.attach(owner, None, 4, travel=2)
    assert stretcher.export(tmp_path / "a.abc", subframes=False, tolerance=0.02).ok
    assert np.ptp(drawn_in_file(tmp_path / "a.abc", [5])[0], axis=0).max() < 0.002


@pytest.mark.slow
def test_a_rope_in_clips(target, tmp_path):
    rope(target)
    push_down(target, "Pull")
    assert stretcher.export(tmp_path / "a.glb", clips=True, from_zero=True, tolerance=0.01).ok
    assert misses(tmp_path / "a.glb", [1, 2.3, 4.6], clip="Pull", zero=1)["Rope Mesh"] <= 0.01


@pytest.mark.parametrize("suffix", ["glb", "fbx", USD])
@pytest.mark.parametrize(("make", "mesh"), [(rope, "Rope Mesh"), (band, "Band")])
def test_a_grapple_that_is_drawn_in_is_unseen(target, tmp_path, suffix, make, mesh):
    stretcher.attach(make(target), None, 4, travel=2)
    assert stretcher.export(tmp_path / f"a.{suffix}", subframes=False, tolerance=0.02).ok
    with open_players(tmp_path / f"a.{suffix}") as (player, *_):
        node = player.find(mesh)
        parts = [node, *(child for child, parent in enumerate(player.parents) if parent == node)]
        out, home = (
            np.ptp(np.vstack([player.drawn(part, 0, at / 24) for part in parts]), axis=0).max() for at in (1, 5)
        )
    assert (out > 1, home < 0.002) == (True, True)


@pytest.mark.slow
def test_a_rope_slingshot_holds_its_ends_to_1_mm_in_three_js(scene, tmp_path):
    scene.frame_start, scene.frame_end = 11, 14
    target = mover(keys={10: (7.5, 0.4, 0), 14: (-4.5, 0.4, 0)}, interpolation="LINEAR")
    bones = stretcher.add_rope(empty("Anchor"), target, length=2, segments=4).pose.bones
    go(11)
    stretcher.export(tmp_path / "a.glb", from_zero=True)  # Its middle snaps taut too fast for keys to hold to 1 mm.
    _, worlds = three.play(tmp_path / "a.glb", [bones[0].name, bones[-1].name, "Target"], fps=4801)
    first, last, held = (world[:, :3, 3] for world in worlds.values())
    assert np.ptp(held[:, 0]) == pytest.approx(9, abs=0.02)
    assert max(np.linalg.norm(first, axis=1).max(), np.linalg.norm(last - held, axis=1).max()) <= 0.001
