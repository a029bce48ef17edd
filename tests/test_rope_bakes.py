"""A baked rope plays as it was previewed, and clears without trace."""

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.core.timing import crossings
from support.human import human
from support.libraries import local, override, publish
from support.panels import says_stale
from support.ropes import TIMES, drawn, joints, leash, played
from support.scenes import (
    apart,
    curves,
    empty,
    go,
    key,
    mover,
    push_down,
    python,
    save,
    snapshot,
    world,
)


@pytest.mark.parametrize("constrained", [False, True])
def test_the_bake_equals_the_preview_and_clears_without_trace(scene, constrained):
    rope = leash(use_floor=True, floor=-1)
    key(rope, "rotation_euler", {1: (0, 0, 0), 24: (0.3, 0, 1)})
    if constrained:
        rope.stretcher.target.constraints.new("LIMIT_DISTANCE").target = rope.parent
    live = played(rope)
    go(3)
    before = snapshot()
    result = stretcher.bake(tolerance=0.01)
    assert (result.ok, len(result.rows), rope.stretcher.state) == (True, 1, "BAKED")
    assert apart(played(rope), live) <= 0.01
    assert (stretcher.validate(), says_stale(rope)) == ([], False)
    assert {curve.data_path for curve in curves(rope)} > {"rotation_euler", 'pose.bones["Tip"].location'}
    go(3)
    stretcher.clear_bake()
    assert snapshot() == before


def test_a_stale_bake(scene):
    rope = leash()
    stretcher.bake(tolerance=None)
    stretcher.add(rope, gravity=(0, 1, -1))
    assert says_stale(rope)
    assert [finding.rule for finding in stretcher.validate()] == ["stale-bake"]
    stretcher.bake(tolerance=None)
    assert joints(rope)[-1] == pytest.approx((3, 1, 0), abs=1e-4)
    assert stretcher.validate() == []


@pytest.mark.parametrize("clips", [True, "actions"])
def test_clips(scene, clips):
    rope = leash()
    target = rope.stretcher.target
    target.animation_data.action.name = "Walk"
    push_down(target, "Walk")
    push_down(key(target, "location", {1: (2, 2, 0), 12: (4, 1, 1)}), "Run", mute=True)
    live = played(rope, TIMES[::5])
    assert [row.cause for row in stretcher.bake(clips=clips, tolerance=0.01).rows] == [None, None]
    assert apart(played(rope, TIMES[::5]), live) <= 0.01
    stretcher.clear_bake()
    assert rope.animation_data is None


@pytest.mark.slow
def test_a_baked_rope_plays_without_the_add_on(scene, tmp_path):
    rope = leash()
    go(12)
    middle = joints(rope)[8]
    go(1)
    stretcher.bake(tolerance=None)
    code = """bpy.ops.wm.open_mainfile(filepath=sys.argv[1]); bpy.context.scene.frame_set(12)
rope = bpy.data.objects["Rope"]; print(*(rope.matrix_world @ rope.pose.bones[8].head))"""
    assert np.array(python(code, save(tmp_path / "a.blend")).split(), float) == pytest.approx(middle, abs=1e-4)


def slingshot():
    target = mover(
        keys={1: (2, 0.4, 0), 10: (7.5, 0.4, 0), 14: (-4.5, 0.4, 0), 24: (-2, 0.4, 0)}, interpolation="LINEAR"
    )
    return stretcher.add_rope(empty("Anchor"), target, length=2), target


def test_a_slingshot_holds_its_ends_to_1_mm_at_every_instant(scene):
    rope, target = slingshot()
    stretcher.bake()
    for time in np.arange(9.5, 15, 0.007):
        go(time)
        assert (
            apart(drawn(rope).reshape(17, -1, 3).mean(axis=1)[[0, -1]], np.array([(0, 0, 0), target.location])) <= 0.001
        )


def test_keys_go_exactly_where_a_rope_goes_taut_and_where_links_leave_the_reel(scene):
    scene.frame_end = 8
    target = mover(keys={1: (0.5, 0, 0), 8: (6.3, 1, 0)}, interpolation="LINEAR")
    rope = stretcher.add_rope(empty("Anchor"), target, length=5, segments=6, resting_length=2, pay_out=True)
    times = np.arange(1, 8, 0.0113)
    live = played(rope, times)
    assert stretcher.bake(tolerance=0.0015).ok
    assert apart(played(rope, times), live) <= 0.0015


def test_a_corner_is_found_where_its_signal_was_flat_just_before():
    def signals(times):
        return np.stack([np.maximum(times, 0.7) - 0.72, 0.25 - times**2], axis=1)

    columns, times = crossings(signals, np.array([0.0, 1.0]))
    assert (columns.tolist(), times.tolist()) == ([0, 1], pytest.approx([0.72, 0.5], abs=1e-4))


def test_a_leash_in_the_hand_of_an_overridden_rigify_human(scene, tmp_path):
    rig = human()
    stretcher.add_rope(
        rig.pose.bones["DEF-hand.L"], mover("Dog", {1: (1, 0, 0), 24: (2.5, 1, 0)}), length=2, segments=4
    )
    override(publish(tmp_path / "walker.blend"))
    times = TIMES[::9]

    def reopened():
        bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "shot.blend")))
        go(7)
        hand = world(local("rig").pose.bones["DEF-hand.L"]).translation
        assert np.allclose(joints(local("Rope"))[[0, -1]], [hand, world(local("Dog")).translation], atol=0.002)
        return played(local("Rope"), times)

    live = reopened()
    assert stretcher.bake(tolerance=0.002).ok
    assert apart(reopened(), live) <= 0.002
    stretcher.clear_bake()
    assert apart(reopened(), live) <= 1e-5
