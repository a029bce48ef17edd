"""A bake that says `ok` is right, whatever moves the target and whatever follows the tether."""

import itertools
import math

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.motion import from_scene, sampler
from support.scenes import (
    apart,
    armature,
    band,
    empty,
    gap,
    go,
    key,
    mover,
    played,
    snapshot,
    strip,
    tip,
    tongue,
    world,
    worst_gap,
)

TIMES = np.arange(1, 24, 0.173)


@pytest.fixture
def handler():
    added = []

    def add(name, function):
        getattr(bpy.app.handlers, name).append(function)
        added.append((name, function))

    yield add
    for name, function in added:
        getattr(bpy.app.handlers, name).remove(function)


def moved_by_a_handler(handler, name="frame_change_pre"):
    target = empty("Target", (3, 0, 0))
    owner = band(target)
    handler(name, lambda scene, _: setattr(target.location, "y", scene.frame_float / 10))
    return owner


@pytest.mark.parametrize("name", ["frame_change_pre", "frame_change_post"])
def test_a_target_that_another_handler_moves(scene, handler, name):
    owner = moved_by_a_handler(handler, name)
    assert stretcher.bake().ok
    assert max(go(time) or math.dist(tip(owner), (3, time / 10, 0)) for time in (2, 13.5, 24)) <= 0.001


@pytest.mark.parametrize("tolerance", [0.001, None])
def test_a_wrong_shortcut_is_noticed_and_the_bake_done_again(scene, handler, monkeypatch, tolerance):
    owner = moved_by_a_handler(handler)
    for module in (sampler, from_scene):
        monkeypatch.setattr(module, "plays_plainly", lambda _scene: True)
    assert stretcher.bake(tolerance=tolerance).ok
    assert max(go(time) or math.dist(tip(owner), (3, time / 10, 0)) for time in (2, 13, 24)) <= 0.001


def test_a_scene_that_never_plays_the_same_twice_is_not_ok(scene, handler):
    target, calls = empty("Target", (3, 0, 0)), itertools.count()
    band(target)
    handler("frame_change_pre", lambda *_: setattr(target.location, "y", next(calls) / 100))
    assert stretcher.bake(tolerance=None).rows[0].cause == "not repeatable"


def geometry_nodes(thing, build):
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for way in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
    start, end = tree.nodes.new("NodeGroupInput"), tree.nodes.new("NodeGroupOutput")
    tree.links.new(build(tree, start.outputs[0]), end.inputs[0])
    thing.modifiers.new("Nodes", "NODES").node_group = tree
    return thing


def on_vertex(mesh, index=0):
    target = empty("Target", parent=mesh)
    target.parent_type, target.parent_vertices[0] = "VERTEX", index
    return target


def test_a_driver_that_reads_geometry_that_uses_scene_time(scene):
    def grow(tree, geometry):
        change = tree.nodes.new("GeometryNodeTransform")
        tree.links.new(geometry, change.inputs["Geometry"])
        tree.links.new(tree.nodes.new("GeometryNodeInputSceneTime").outputs["Seconds"], change.inputs["Scale"])
        return change.outputs[0]

    scene.render.fps = 60
    target = empty("Target", (3, 0, 0))
    driver = target.driver_add("location", 1).driver
    driver.type, source = "SUM", driver.variables.new().targets[0]
    source.id, source.data_path = geometry_nodes(strip("Clock"), grow), "dimensions.x"
    owner = band(target)
    assert stretcher.bake(subframes=False).ok
    assert worst_gap(owner, target, range(2, 25)) <= 0.001


@pytest.mark.parametrize("turns", [1, 2, 4])
@pytest.mark.parametrize("how", ["keys", "driver"])
def test_a_target_that_turns_a_whole_number_of_times_in_each_frame(scene, turns, how):
    scene.frame_end = 6
    wheel = empty("Wheel", (4, 0, 0))
    if how == "keys":
        key(wheel, "rotation_euler", {1: (0, 0, 0), 6: (5 * turns * math.tau, 0, 0)}, "LINEAR")
    else:
        wheel.driver_add("rotation_euler", 0).driver.expression = f"frame * {turns} * 2 * pi"
    target = empty("Target", (0, 0.3, 0), wheel)
    owner = band(target)
    assert stretcher.bake(tolerance=0.02).ok
    assert worst_gap(owner, target, np.arange(1, 6, 0.0371)) <= 0.02


def cloth():
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=2, y_subdivisions=2, location=(4, 0, 3))
    bpy.context.object.modifiers.new("Cloth", "CLOTH")
    return bpy.context.object


def simulated_nodes():
    def drift(tree, geometry):
        start, end = tree.nodes.new("GeometryNodeSimulationInput"), tree.nodes.new("GeometryNodeSimulationOutput")
        start.pair_with_output(end)
        move = tree.nodes.new("GeometryNodeSetPosition")
        move.inputs["Offset"].default_value = (0, 0.1, -0.1)
        tree.links.new(geometry, start.inputs["Geometry"])
        tree.links.new(start.outputs["Geometry"], move.inputs["Geometry"])
        tree.links.new(move.outputs[0], end.inputs["Geometry"])
        return end.outputs["Geometry"]

    return geometry_nodes(strip("Drifter", (4, 0, 3)), drift)


@pytest.mark.parametrize("build", [cloth, simulated_nodes])
def test_a_simulation_that_has_not_been_played(scene, build):
    target = on_vertex(build())
    owner = band(target)
    assert stretcher.bake(frames=(8, 24), subframes=False).ok
    gaps = [go(frame) or gap(owner, target) for frame in range(1, 25)]
    assert max(gaps[7:]) <= 0.001
    assert world(target).translation.z < 2


def test_a_target_on_a_vertex_that_a_stretching_bone_deforms(scene):
    goal = mover("Goal")
    tongue(goal)
    target = on_vertex(bpy.data.objects["Skin"], 7)
    owner = band(target, location=(0, -5, 0))
    assert stretcher.bake(tolerance=0.005).ok
    assert worst_gap(owner, target, TIMES) <= 0.005


@pytest.mark.parametrize("how", ["child", "constraint"])
def test_what_follows_the_tether_is_within_the_tolerance_too(scene, how):
    owner = band(mover(), width_ratio=1)
    follower = strip("Flag", (0, 30, 0), owner if how == "child" else None)
    if how == "constraint":
        follower.constraints.new("CHILD_OF").target = owner
    live = played(follower, TIMES)
    result = stretcher.bake(tolerance=0.02)
    assert result.ok
    assert apart(played(follower, TIMES), live) <= 0.02


def test_skinned_vertices_far_from_the_bone_are_within_the_tolerance(scene):
    tongue(mover())
    skin = bpy.data.objects["Skin"]
    skin.data.vertices[7].co.z += 25

    def vertex():
        return np.array(
            [
                go(time) or skin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices[7].co[:]
                for time in TIMES
            ]
        )

    live = vertex()
    assert stretcher.bake(tolerance=0.01).ok
    assert apart(vertex(), live) <= 0.01


def test_twenty_connected_bones_in_slow_motion(scene):
    names = [f"Link {index}" for index in range(20)]
    rig = armature(bones={n: ((i, 0, 0), (i + 1, 0, 0), names[i - 1] if i else None) for i, n in enumerate(names)})
    for index, name in enumerate(names):
        wave = {1: (index + 1, 0, 0), 24: (1.05 * index + 1, 0.6 * math.sin(index / 2), 0.05 * index)}
        stretcher.add(rig.pose.bones[name], mover(f"Goal {index}", wave), resting_length=1, width_ratio=1)
    times = TIMES[::3]
    live = played(rig.pose.bones[names[-1]], times)[:, :4].mean(axis=1)
    assert stretcher.bake(tolerance=0.01).ok
    assert apart(played(rig.pose.bones[names[-1]], times)[:, :4].mean(axis=1), live) <= 0.01


def test_a_chain_of_200_tethers_bakes_and_validates(scene):
    scene.frame_end = 4
    target = mover(keys={1: (2, 0, 0), 4: (2.5, 0.5, 0)})
    for index in range(200):
        owner = strip(f"Link {index}", (-2 * index, 0, 0))
        owner.stretcher.resting_length, owner.stretcher.width_ratio = 2, 1
        owner.stretcher.target, owner.stretcher.enabled = target, True
        last, target = target, empty(f"Hook {index}", (0.01, 0, 0), owner)
    assert {finding.rule for finding in stretcher.validate()} == {"not-baked"}
    assert stretcher.bake(tolerance=None).ok
    assert worst_gap(owner, last, (1, 4, 2)) <= 0.001


def test_the_playback_check_leaves_no_trace(scene):
    target = mover()
    owner = band(target)
    go(5)
    target.location.z = 7
    owner.hide_viewport = True
    before = snapshot()
    stretcher.validate()
    assert snapshot() == before


def test_nothing_to_bake_is_a_warning(scene):
    assert "no stretcher" in stretcher.bake().warnings[0]
    band(None)
    assert '"Band" has no target' in stretcher.bake().warnings[0]


def rules():
    return {finding.rule for finding in stretcher.validate()} - {"not-baked"}


def test_validation_sees_a_bake_go_stale_through_a_wrong_shortcut(scene, handler, monkeypatch):
    target = empty("Target", (3, 0, 0))
    band(target)
    stretcher.bake()
    assert rules() == set()
    handler("frame_change_pre", lambda scene, _: setattr(target.location, "y", (scene.frame_float - 1) / 10))
    for module in (sampler, from_scene):
        monkeypatch.setattr(module, "plays_plainly", lambda _scene: True)
    assert rules() == {"stale-bake"}


def test_validation_measures_rigs(scene):
    owner = band(mover())
    stretcher.convert_to_rig()
    assert rules() == set()
    next(item for item in owner.constraints if item.type == "DAMPED_TRACK").influence = 0.5
    assert rules() == {"stale-rig"}


def test_a_roll_that_flips_over_two_frames(scene):
    owner = band(mover(keys={1: (-3, 3.0, 0.55), 9: (-3, 0.45, 0.55), 11: (-3, -0.45, 0.55)}, interpolation="LINEAR"))
    turns = [go(frame) or world(owner).to_quaternion() for frame in (9, 10, 11)]
    assert all(60 < math.degrees(a.rotation_difference(b).angle) % 360 < 90 for a, b in itertools.pairwise(turns))
    assert rules() == {"sudden-flip"}


def test_the_artists_own_spin_is_no_flip(scene):
    key(band(mover()), "rotation_euler", {1: (0, 0, 0), 24: (23, 0, 0)}, "LINEAR")
    assert rules() == set()
