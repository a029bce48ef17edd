"""Keyed sleep holds the pose of the last whole frame awake, in any order of frames."""

import math
import random

import bpy
import pytest

import stretcher
from stretcher.stretcher_addon.blender.movables import as_movable
from stretcher.stretcher_addon.graph.describe import describe
from stretcher.stretcher_addon.graph.sleep import order_matters
from support.scenes import (
    apart,
    band,
    curves,
    empty,
    go,
    key,
    mover,
    played,
    push_down,
    reopen,
    snapshot,
    strip,
    tip,
    tongue,
)

CLOSE = 1e-4
NAPS = {1: False, 6: True, 10: False, 14: True, 21: False}


def runner():
    """A target whose X is the frame."""
    return mover(keys={-9: (-9, 1, 0), 41: (41, 1, 0)}, interpolation="LINEAR")


def reached(time):
    return 5 if 6 <= time < 10 else 13 if 14 <= time < 21 else time


def put_to_sleep(owner, how):
    holder = bpy.context.scene if "scene" in how else owner
    if "driven" in how:
        path = holder.path_from_id() + "." if isinstance(holder, bpy.types.PoseBone) else ""
        curve = holder.id_data.driver_add(f"{path}stretcher.mute")
        curve.driver.expression = "(frame >= 6 and frame < 10) or (frame >= 14 and frame < 21)"
    elif isinstance(holder, bpy.types.PoseBone):
        for frame, value in NAPS.items():
            holder.stretcher.mute = value
            holder.id_data.keyframe_insert(f"{holder.path_from_id()}.stretcher.mute", frame=frame)
    else:
        key(holder.stretcher, "mute", NAPS)
        if "strip" in how:
            push_down(holder, "Naps")


HOWS = ["keyed", "driven", "strip", "scene keyed", "scene driven"]


@pytest.mark.parametrize("how", HOWS)
def test_any_order_of_frames(scene, how):
    owner = band(runner())
    put_to_sleep(owner, how)
    times = [*range(1, 25), 5.5, 6.5, 9.75, 13.25, 20.5]
    random.Random(1).shuffle(times)
    before = snapshot()["blocks"], len(bpy.data.objects)
    assert [go(time) or tip(owner).x for time in times] == pytest.approx([*map(reached, times)], abs=CLOSE)
    assert (snapshot()["blocks"], len(bpy.data.objects)) == before


@pytest.mark.parametrize("how", ["keyed", "driven", "scene keyed"])
@pytest.mark.parametrize("bone", [False, True])
def test_it_agrees_with_the_bake(scene, how, bone):
    owner = tongue(mover()) if bone else band(mover())
    put_to_sleep(owner, how)
    times = (19, 7, 24, 14, 9, 3)
    live = played(owner, times)
    assert stretcher.bake().ok
    assert apart(played(owner, times), live) < 0.001


def test_editing_the_targets_keys_changes_the_held_pose_and_unkeyed_moves_stay(scene):
    target = runner()
    owner = band(target)
    put_to_sleep(owner, "keyed")
    go(8)
    for point in curves(target)[1].keyframe_points:
        point.co.y = 4
    assert tip(owner)[:] == pytest.approx((5, 4, 0), abs=CLOSE)
    target.location = (0, 0, 9)
    assert tip(owner)[:] == pytest.approx((5, 4, 0), abs=CLOSE)
    assert target.location[:] == (0, 0, 9)


@pytest.mark.parametrize("how", ["keyed", "scene driven"])
def test_a_file_opened_on_a_farm(scene, tmp_path, how):
    owner = band(runner())
    put_to_sleep(owner, how)
    scene.frame_start = 8
    go(8)
    stretcher.unregister()
    owner.delta_scale = 12, 1, 1
    path = tmp_path / "a.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    stretcher.register()
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert tip(bpy.data.objects["Band"]).x == pytest.approx(5, abs=CLOSE)


@pytest.mark.parametrize("link", ["parent", "constraint"])
def test_a_sleeper_that_follows_a_sleeper(scene, link):
    first = band(runner(), "First")
    aim = hook = empty("Hook", (2, 0, 0), first)
    if link == "constraint":
        aim = empty("Follower")
        aim.constraints.new("COPY_LOCATION").target = hook
    second = band(aim, "Second", (0, -3, 0))
    key(first.stretcher, "mute", {1: False, 4: True, 12: False})
    key(second.stretcher, "mute", {1: False, 9: True, 20: False})
    go(24)
    go(16)
    assert (tip(first).x, tip(second).x) == pytest.approx((16, 3), abs=CLOSE)


def test_asleep_from_the_start_holds_the_first_frame(scene):
    owner = band(runner())
    key(owner.stretcher, "mute", {1: True, 10: False})
    assert [go(time) or tip(owner).x for time in (20, 7, 12, -3)] == pytest.approx([20, 1, 12, 1], abs=CLOSE)


def test_sleep_that_never_ends_keeps_the_pose(scene, tmp_path):
    owner = band(runner())
    go(7)
    key(owner.stretcher, "mute", {7: True})
    go(3)
    assert tip(reopen(tmp_path / "a.blend")["Band"]).x == pytest.approx(7, abs=CLOSE)


def test_a_target_that_another_handler_moves(scene):
    target = empty("Target", (1, 1, 0))
    owner = band(target)
    put_to_sleep(owner, "keyed")

    def move(scene, _depsgraph):
        target.location.x = scene.frame_current

    bpy.app.handlers.frame_change_pre.append(move)
    try:
        found = [go(time) or (tip(owner).x, target.location.x) for time in (19, 8, 9, 12)]
    finally:
        bpy.app.handlers.frame_change_pre.remove(move)
    assert [round(value, 3) for pair in found for value in pair] == [13, 19, 5, 8, 5, 9, 12, 12]


def test_time_stretching(scene):
    owner = band(runner())
    put_to_sleep(owner, "keyed")
    scene.render.frame_map_new = 200
    go(18)
    assert math.isclose(tip(owner).x, 5.5, abs_tol=CLOSE)


@pytest.mark.parametrize(
    ("keys", "on_vertex", "matters"),
    [(NAPS, False, False), (NAPS, True, True), ({1: True, 9: False}, False, False), ({4: True, 9: False}, False, True)],
)
def test_where_order_still_matters(scene, keys, on_vertex, matters):
    target = runner()
    if on_vertex:
        target.parent, target.parent_type = strip("Cloth"), "VERTEX"
    owner = as_movable(band(target))
    key(owner.object.stretcher, "mute", keys)
    assert order_matters(scene, {owner: describe(owner)}, owner) is matters


def test_a_bake_that_starts_asleep_holds_the_frame_before_its_range(scene):
    owner = band(runner())
    put_to_sleep(owner, "keyed")
    assert stretcher.bake(frames=(8, 12)).ok
    assert [go(time) or tip(owner).x for time in (9, 11)] == pytest.approx([5, 11], abs=0.001)
