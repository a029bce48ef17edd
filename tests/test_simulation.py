"""Simulating as a job: storing, playing, staleness, clips, colliders and bad input."""

import math

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.blender.movables import Movable
from stretcher.stretcher_addon.core.results import Options
from stretcher.stretcher_addon.simulate.job import simulate
from stretcher.stretcher_addon.simulate.outlines import collider_outlines
from support import libraries
from support.actions import assign, named_action
from support.dynamics import RADIUS, along, box, collide, depth_in_box, ease, motion, rope_to
from support.panels import panel
from support.ropes import arc_length, distance_to, joints, joints_at, played, well
from support.scenes import armature, command, empty, go, key, push_down, reopen, save, select, snapshot, strip

CLOSE = 1e-4
OPS = bpy.ops.stretcher
TIMES = [17, 3.5, 24, 12.25, 1]


def swinging(**settings):
    rope = rope_to((1.5, 0, 2), 12, frames=24, **settings)
    ease(rope.parent, 2, 10, (0.2, 0.6, 2))
    return rope


def rules():
    return [finding.rule for finding in stretcher.validate() if finding.severity != "info"]


def says_stale(rope):
    return "The simulation is stale" in panel(rope, "rope")


@pytest.mark.parametrize("how", ["reopened", "linked", "locked override", "editable override"])
def test_it_is_the_same_in_any_order_and_file(scene, tmp_path, how):
    rope = swinging()
    still, result = joints_at(rope, TIMES), stretcher.simulate()
    wanted = joints_at(rope, TIMES)
    assert (result.ok, result.warnings, rope.stretcher.state) == (True, [], "LIVE")
    assert np.abs(wanted - still).max() > 0.1
    assert wanted[:, [0, -1]] == pytest.approx(still[:, [0, -1]], abs=1e-5)
    if how == "reopened":
        reopen(tmp_path / "shot.blend")
    else:
        libraries.link(libraries.publish(tmp_path / "kit.blend"), how)
    rope = next(thing for thing in bpy.context.scene.objects if thing.type == "ARMATURE")
    assert joints_at(rope, TIMES[::-1])[::-1] == pytest.approx(wanted, abs=1e-6)
    assert rules() == []


def test_an_override_keeps_a_simulation_of_its_own(scene, tmp_path):
    swinging()
    libraries.override(libraries.publish(tmp_path / "kit.blend"))
    still = joints_at(libraries.local("Rope"), TIMES)
    wanted = motion(libraries.local("Rope"))
    reopen(tmp_path / "shot.blend")
    assert joints_at(libraries.local("Rope"), range(1, 25)) == pytest.approx(wanted, abs=1e-6)
    stretcher.clear_simulation()
    assert joints_at(libraries.local("Rope"), TIMES) == pytest.approx(still, abs=1e-6)


def test_dynamics_blends_and_outside_the_range_it_is_still(scene):
    rope = swinging()
    still = joints_at(rope, [12, 20, 21])
    stretcher.simulate(frames=(1, 20))
    full = joints_at(rope, [12, 20, 21])
    assert full[2] == pytest.approx(still[2], abs=1e-6)
    assert np.abs(full[1] - still[1]).max() > 0.05
    key(rope.stretcher, "dynamics", {12: 0.25, 20: 0})
    assert joints_at(rope, [12, 20]) == pytest.approx(np.array([0.75 * still[0] + 0.25 * full[0], still[1]]), abs=1e-5)
    assert rules() == []


def test_a_handle_acts_on_top(scene):
    rope = swinging()
    before = motion(rope)[-1]
    stretcher.add_handle(rope).location.z = 0.3
    assert joints(rope)[6] - before[6] == pytest.approx((0, 0, 0.3), abs=CLOSE)
    assert rules() == []


EDITS = {
    "end": lambda rope, _: setattr(rope.stretcher.target, "location", (1.2, 0.3, 2.1)),
    "setting": lambda rope, _: setattr(rope.stretcher, "damping", 2),
    "guide": lambda rope, _: stretcher.add_guide(rope, empty("Eye", (1, 0, 2))),
    "collider": lambda _, table: setattr(table, "location", (0, 0, 0.1)),
    "vertex": lambda _, table: (setattr(table.data.vertices[3], "co", (1, 1, 0.5)), table.data.update()),
    "rate": lambda *_: setattr(bpy.context.scene.render, "fps", 30),
    "resize": lambda rope, _: (select(rope), OPS.resize_rope(segments=20)),
}


@pytest.mark.parametrize("edit", EDITS)
def test_after_an_edit_it_holds_and_says_that_it_is_stale(scene, tmp_path, edit):
    rope, table = swinging(), box((0, 0, 0), (1, 1, 0.2))
    middle = motion(collide(rope, table))[-1, 6]
    assert (rules(), says_stale(rope)) == ([], False)
    EDITS[edit](rope, table)
    points = joints(rope)
    assert points[[0, -1]] == pytest.approx(np.array([(0.2, 0.6, 2), rope.stretcher.target.location]), abs=CLOSE)
    assert points[len(points) // 2] - middle == pytest.approx((points[-1] - (1.5, 0, 2)) / 2, abs=CLOSE)
    assert (rules(), says_stale(rope)) == (["stale-simulation"], True)
    if edit == "end":
        assert "is stale" in stretcher.export(tmp_path / "a.glb", tolerance=0.05).warnings[0]
        assert "is stale" in stretcher.bake(tolerance=None).warnings[0]
        stretcher.clear_bake()
    select(rope)
    OPS.simulate()
    assert (rules(), says_stale(rope)) == ([], False)


def test_it_bakes_and_exports_within_the_tolerance(scene, tmp_path):
    rope, times = swinging(), np.arange(1, 24, 0.37)
    stretcher.simulate()
    wanted = played(rope, times)
    assert stretcher.export(tmp_path / "rope.glb").ok
    assert stretcher.bake().ok
    assert np.linalg.norm(played(rope, times) - wanted, axis=2).max() < 1.1e-3
    assert rules() == []
    stretcher.add(rope, damping=5)
    assert "Rebake" in stretcher.simulate().warnings[0]
    assert rules() == ["stale-bake"]


def test_a_loop_has_no_seam(scene):
    rope = rope_to(None, 12, frames=25)
    key(rope.parent, "location", {1: (0, 0, 2), 13: (0.4, 0, 2), 25: (0, 0, 2)})
    assert stretcher.simulate(loop=True).warnings == []
    points = joints_at(rope, range(1, 26))
    assert points[-1] == pytest.approx(points[0], abs=1e-5)
    assert np.abs(points[0, :, 0]).max() > 0.1
    bends = np.abs(np.diff(np.concatenate([points[:-1], points[:2]]), 2, axis=0)).max(axis=(1, 2))
    assert bends[-1] < 1.1 * bends[:-1].max()
    assert arc_length(points) == pytest.approx([2] * 25, rel=0.002)


@pytest.mark.parametrize("clips", ["actions", True])
def test_each_clip_has_its_own_motion(scene, tmp_path, clips):
    rig = armature()
    rope, root, wanted = stretcher.add_rope(rig.pose.bones["Arm"], None, length=1, segments=8), rig.pose.bones[0], {}
    for name, end in (("Left", (-0.5, 0, 0)), ("Ahead", (0, 0, 0.5))):
        action = named_action(name, root, "location", {1: (0, 0, 0), 8: end, 16: end})
        assign(rig, action)
        stretcher.simulate(frames=(1, 16))
        wanted[name] = joints_at(rope, [6, 14])
        push_down(rig, name, mute=True)
    stretcher.simulate()
    assert "not for clips" in stretcher.export(tmp_path / "a.glb", clips=clips, tolerance=0.1).warnings[0]
    assert [row.clip for row in stretcher.simulate(clips=clips).rows] in (["Left", "Ahead"], ["Ahead", "Left"])
    result = stretcher.export(tmp_path / "a.glb", clips=clips)
    assert (result.ok, result.warnings, rules()) == (True, [], [])
    for baked in (False, True):
        for name, points in wanted.items():
            for track in (
                track for thing in (rig, rope) if thing.animation_data for track in thing.animation_data.nla_tracks
            ):
                track.mute = not track.name.startswith(name)
                assign(track.id_data, None)  # Unmuting alone does not bring a track into the depsgraph.
            assert joints_at(rope, [6, 14]) == pytest.approx(points, abs=1.1e-3 if baked else 1e-5)
        if clips is not True:
            break
        assert stretcher.bake(clips=clips).ok


def test_a_strip_plays_its_actions_motion_at_its_own_time(scene):
    rope = swinging()
    stretcher.simulate(clips="actions")
    wanted = joints_at(rope, [4, 9])
    push_down(rope.parent, "Move")
    clip = rope.parent.animation_data.nla_tracks[0].strips[0]
    clip.frame_start_ui, clip.scale = 20, 2
    assert joints_at(rope, [24, 34]) == pytest.approx(wanted, abs=1e-5)


def test_a_wells_bucket_swings_and_the_rope_stays_on_its_wheel(scene):
    rope, hand = well(64)
    ease(hand, 4, 20, (-0.2, 0, 0.5))
    stretcher.add(rope, end_weight=5)
    key(rope.stretcher, "wind", {1: (0, 0, 0), 6: (0, 12, 0), 10: (0, 0, 0)})
    points = motion(rope)
    top = points[points[..., 2] > 2.05]
    assert np.linalg.norm(top - (0, 0, 2), axis=1) == pytest.approx([0.2] * len(top), abs=2e-3)
    assert points[-1, -1, 2] == pytest.approx(1.12832, abs=0.02)
    assert np.abs(points[:, -1, 1]).max() > 0.03


def test_eyes_hold_while_the_line_trails(scene):
    rope = rope_to(None, 40, frames=24)
    eye = stretcher.add_guide(rope, empty("Eye", (0.8, 0, 2.3))).object
    ease(eye, 4, 12, (0.2, 0.8, 2.3))
    points = motion(rope)
    assert max(go(frame) or distance_to(points[frame - 1], eye.location[:]) for frame in range(1, 25)) < 1e-3
    assert points[7, -1, 1] < 0.2
    assert arc_length(points) == pytest.approx([2] * 24, rel=0.02)


def test_a_grapple_trails_and_hangs_from_the_beam_once_let_go(scene):
    scene.frame_end = 60
    select(empty("Beam", (2, 0, 3)), empty("Gun"))
    go(12)
    OPS.add_rope(kind="GRAPPLE", segments=48)
    rope = bpy.context.object
    stretcher.let_go(rope, 20, start=True)
    points = motion(rope)
    assert max(distance_to(points[9, [0, -1]], point) for point in points[9]) > 0.05
    assert arc_length(points[19:]) == pytest.approx([math.sqrt(13)] * 41, rel=0.005)
    assert points[19:, -1] == pytest.approx(np.tile((2, 0, 3), (41, 1)), abs=CLOSE)
    assert points[:, 0, 0].max() > 2.3


@pytest.mark.parametrize("how", ["plain", "hidden", "inside out", "scaled"])
def test_a_cable_lies_on_a_table_and_hangs_over_its_edge(scene, how):
    centre, half = (0, 0, 0.95), (0.6, 0.5, 0.05)
    rope, table = (
        rope_to((0.9, 0, 0.2), start=(-0.4, 0, 1.02), frames=3),
        box(centre, (1, 1, 1) if how == "scaled" else half),
    )
    if how == "inside out":
        table.data.flip_normals()
    table.scale = half if how == "scaled" else (1, 1, 1)
    select(table, rope)
    OPS.collide_with()
    table.hide_viewport = how == "hidden"
    points = motion(rope)
    assert depth_in_box(points, centre, half) < 1e-3
    assert points[-1, 3:9, 2] == pytest.approx([1 + RADIUS] * 6, abs=0.01)
    assert (table.hide_viewport, rules(), says_stale(rope)) == (how == "hidden", [], False)


@pytest.mark.parametrize("how", ["moves", "deforms"])
def test_a_rising_platform_lifts_it(scene, how):
    rope, platform = rope_to((1.2, 0, 2), frames=24), box((0.6, 0, 0.9), (0.5, 0.5, 0.1))
    if how == "moves":
        ease(platform, 2, 20, (0.6, 0, 1.6))
    else:
        platform.shape_key_add()
        for point in (raised := platform.shape_key_add()).data:
            point.co.z += 0.7
        key(raised, "value", {2: 0, 20: 1})
    assert depth_in_box(motion(collide(rope, platform))[-4:], (0.6, 0, 1.6), (0.5, 0.5, 0.1)) == pytest.approx(
        0, abs=1e-3
    )


def test_a_skinned_character_is_capsules_that_follow_its_bones(scene):
    rig = armature(bones={"Arm": ((0.6, -1, 0.9), (0.6, 1, 0.9), None)})
    skin = strip("Skin", (0.6, -1, 0.9), rig, "Y")
    skin.vertex_groups.new(name="Arm").add(range(8), 1, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    ease(rig.pose.bones["Arm"], 2, 20, (0, 0, 0.8))
    rope = collide(rope_to((1.2, 0, 2), frames=24), skin)
    points = along(motion(rope)[-1])
    assert (np.abs(points[..., [0, 2]] - (0.6, 1.7)).max(axis=-1) > 0.1).all()
    assert points[np.abs(points[..., 0] - 0.6) < 0.05][:, 2].min() > 1.8
    lines = collider_outlines(Movable(rope), bpy.context.evaluated_depsgraph_get(), {})
    assert lines[..., 2].max() == pytest.approx(1.7 + 0.1 * math.sqrt(2), abs=0.02)


def hangs_from_it(rope):
    bucket = box((0, 0, 0), (0.1, 0.1, 0.1))
    select(bucket, rope)
    OPS.hang_from_end()
    collide(rope, bucket)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda rope: collide(rope, box((1.5, 0, 2), (0.2, 0.2, 0.2))), 'is inside "Cube" on frame 1'),
        (collide, "collides with nothing"),
        (hangs_from_it, "hangs from"),
    ],
)
def test_a_doubtful_scene_gets_a_warning_and_a_sound_rope(scene, spoil, words):
    spoil(rope := swinging())
    assert words in stretcher.simulate().warnings[0]
    assert arc_length(joints_at(rope, range(1, 25))) == pytest.approx([2] * 24, rel=0.01)
    assert rules() == []


@pytest.mark.parametrize("how", ["cancelled", "too long", "no pose", "straight"])
def test_a_job_that_fails_leaves_the_old_motion(scene, how):
    rope, band = swinging(), strip()
    stretcher.add(band, rope.parent)
    stretcher.simulate()
    if how == "no pose":
        key(rope.stretcher, "resting_length", {1: 2, 9: -1}, "CONSTANT")
    go(5)
    before = snapshot(), rope.stretcher.simulation
    if how == "cancelled":
        steps = simulate(scene, [Movable(rope)], Options(frames=(1, 50)))
        assert any(done > 0.6 for done in steps)
        steps.close()
    else:
        words = {"too long": "over its limit", "no pose": "no pose on frame 9", "straight": "only a rope"}[how]
        with pytest.raises(stretcher.StretcherError, match=words):
            stretcher.simulate(band if how == "straight" else rope, frames=(1, 100_000 if how == "too long" else 24))
    assert (snapshot(), rope.stretcher.simulation) == before


def test_a_damaged_simulation_is_reported_and_can_be_made_again(scene):
    rope = swinging()
    rope.stretcher.simulation, rope.stretcher.simulation_id = '{"takes": 3', "cut short"
    assert rules() == ["cannot-drive"]
    assert (stretcher.simulate().ok, rules()) == (True, [])


def test_a_rope_that_hangs_from_another_follows_its_motion(scene):
    first = swinging()
    second = stretcher.add_rope(first.pose.bones[6], None, length=0.5, segments=6)
    assert [row.object for row in stretcher.simulate([second, first]).rows] == [first.name, second.name]
    assert rules() == []


@pytest.mark.slow
def test_the_command_line_simulates_what_is_missing_or_stale(scene, tmp_path):
    rope = swinging()
    save(tmp_path / "plain.blend")
    wanted = motion(rope)
    done = command("bake", tmp_path / "plain.blend", "-o", tmp_path / "baked.blend", "--simulate", "--strict")
    assert done.returncode == 0, done.stderr
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "baked.blend"))
    assert joints_at(bpy.data.objects["Rope"], range(1, 25)) == pytest.approx(wanted, abs=1.1e-3)
