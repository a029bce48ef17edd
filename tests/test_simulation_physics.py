"""Simulated ropes, as Blender shows them, against physics."""

import math

import bpy
import numpy as np
import pytest

import stretcher
from support.dynamics import (
    RADIUS,
    START,
    box,
    collide,
    cylinder,
    depth_in_box,
    depth_in_cylinder,
    ease,
    motion,
    rope_to,
)
from support.ropes import arc_length, joints, joints_at
from support.scenes import armature, empty, go, key, world

G = 9.81
sizes = pytest.mark.parametrize("segments", [24, pytest.param(64, marks=pytest.mark.slow)])


def stretch(points):
    return arc_length(points).max() / 2 - 1


def period(values, seconds):
    rows = np.flatnonzero(values[:-1] * values[1:] < 0)
    times = (rows + values[rows] / (values[rows] - values[rows + 1])) * seconds
    return 2 * np.polyfit(np.arange(len(times)), times, 1)[0]


@sizes
def test_at_rest_it_is_the_catenary(scene, segments):
    points = motion(rope_to((1.6, 0, 2), segments, frames=24))
    a = 0.8 / 1.18272553  # sinh(u) / u = 2 / 1.6
    arcs = np.linspace(-1, 1, segments + 1)
    wanted = np.c_[0.8 + a * np.arcsinh(arcs / a), 0 * arcs, 2 + np.hypot(a, arcs) - math.hypot(a, 1)]
    assert np.linalg.norm(points - wanted, axis=2).max() < 1e-3
    assert np.linalg.norm(np.diff(points, axis=0), axis=2).max() < 1e-5


@sizes
def test_it_swings_on_after_a_move_and_keeps_its_length(scene, segments):
    rope = rope_to((1.6, 0, 2), segments)
    ease(rope.parent, 13, 25, (0.3, 0.6, 2))
    points = motion(rope)
    assert stretch(points) < 0.0005
    assert np.ptp(points[25:, segments // 2, 1]) > 0.1


@sizes
def test_a_snap(scene, segments):
    rope = rope_to((1, 0, 2), segments, frames=30)
    key(rope.stretcher.target, "location", {6: (1, 0, 2), 12: (2, 0, 2)}, "LINEAR")
    assert stretch(motion(rope)) < 0.005


@sizes
def test_a_dropped_weight(scene, segments):
    rope = rope_to((0.8, 0, 2), segments, end_weight=100)
    stretcher.let_go(rope, 5)
    points = motion(rope)
    assert stretch(points) < 0.003
    assert points[12, -1, 2] == pytest.approx(2 - G / 2 * (8 / 24) ** 2, abs=0.08)


@sizes
def test_a_pendulums_period(scene, segments):
    angle = math.radians(5)
    rope = rope_to((2 * math.sin(angle), 0, 2 - 2 * math.cos(angle)), segments, frames=250, end_weight=100, damping=0)
    stretcher.let_go(rope, 2)
    swing = motion(rope)[:, -1, 0]
    assert period(swing, 1 / 24) == pytest.approx(math.tau * math.sqrt(2 / G), rel=0.001)
    assert np.abs(swing[-40:]).max() > 0.99 * swing[0]


@sizes
def test_a_hanging_chains_first_mode(scene, segments):
    rope = rope_to(None, segments, frames=200, damping=0)
    key(rope.stretcher, "gravity", {1: (0.02, 0, -1), 2: (0, 0, -1)}, "CONSTANT")
    root = 2.404826  # Of the Bessel function J0.
    shape = [
        np.cos(root * np.sqrt(share) * np.sin(np.linspace(0, np.pi, 200, endpoint=False))).mean()
        for share in np.linspace(1, 0, segments + 1)
    ]
    swing = motion(rope)[2:, :, 0] @ (np.array(shape) * np.r_[np.ones(segments), 0.5])
    assert period(swing, 1 / 24) == pytest.approx(4 * math.pi / root * math.sqrt(2 / G), rel=0.002)


@pytest.mark.parametrize("slope", [0.4, 0.7])
def test_friction_on_a_slope(scene, slope):
    rope = rope_to((2, 0, 0), start=(0, 0, 0), frames=40, use_floor=True, floor=0, damping=0)
    for start in (False, True):
        stretcher.let_go(rope, 2, start=start)
    key(rope.stretcher, "gravity", {3: (0, 0, -1), 4: (0, slope, -1)}, "CONSTANT")
    slide = motion(rope)[:, 12, 1]
    acceleration = 2 * np.polyfit(np.arange(15, 40) / 24, slide[15:], 2)[0]
    assert acceleration == pytest.approx(G * max(slope - 0.5, 0), rel=0.05, abs=0.001)
    assert slope > 0.5 or slide.max() < 2e-4


def over(thing, segments, end_weight, start, side):
    """The rope hangs over something, and is then pulled back over it."""
    rope = collide(rope_to(side, segments, frames=96, start=start, end_weight=end_weight), thing)
    stretcher.let_go(rope, 2)
    return rope


@sizes
def test_pulled_over_a_boxs_edge(scene, segments):
    centre, half = (-0.7, 0, 1), (1.2, 1, 0.9)
    rope = over(box(centre, half), segments, 1, (0, 0, 1.92), (1.2, 0, 1.92))
    ease(rope.parent, 36, 84, (-1, 0, 1.92))
    points = motion(rope)
    assert depth_in_box(points, centre, half) < 0.002
    assert stretch(points) < 0.005
    assert points[-1, -1, 2] == pytest.approx(1.4, abs=0.1)


def log(centre, radius):
    """A skinned cylinder, which collides as a capsule."""
    rig = armature(bones={"Log": (np.subtract(centre, (0, 1, 0)), np.add(centre, (0, 1, 0)), None)})
    skin = cylinder(centre, radius)
    skin.vertex_groups.new(name="Log").add(range(len(skin.data.vertices)), 1, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = skin.parent = rig
    return rig


@sizes
@pytest.mark.parametrize("make", [log, cylinder])
def test_pulled_and_lowered_over_a_round_thing(scene, segments, make):
    centre = (0.6, 0, 1.8)
    rope = over(make(centre, 0.15), segments, 10, (0, 0, 1.96), (1.1, 0, 1.96))
    key(rope.parent, "location", {40: (0, 0, 1.96), 65: (-0.5, 0, 1.96), 96: (0, 0, 1.96)})
    key(rope.stretcher, "damping", {1: 6, 40: 1}, "CONSTANT")
    points = motion(rope)
    assert depth_in_cylinder(points, centre, 0.15) < (0.001 if make is log else 0.002)
    assert stretch(points) < 0.003
    before = points[65:][points[65:, :, 0] < 0.55]
    # Friction leaves a tension of 36 on this side, so the span sags by 21 mm, and twice that as it drops.
    assert np.abs(before[:, 2] - 1.96).max() < 0.042


@sizes
def test_dragged_over_the_floor(scene, segments):
    rope = rope_to(None, segments, start=(0, 0, 0.5), use_floor=True)
    ease(rope.parent, 5, 45, (3, 1, 0.5))
    points = motion(rope)
    assert RADIUS - points[..., 2].min() < 2e-4
    assert points[-1, -1, 0] > 0.9


@sizes
def test_reeled_in_and_out(scene, segments):
    rope = rope_to(None, segments, frames=105)
    key(rope.stretcher, "resting_length", {5: 2, 53: 0.2, 101: 2})
    points = motion(rope)
    assert arc_length(points) == pytest.approx(
        [go(frame) or rope.stretcher.resting_length for frame in range(1, 106)], abs=3e-4
    )


@sizes
@pytest.mark.parametrize("make", [log, cylinder])
def test_a_bar_at_20_metres_a_second_does_not_pass_through(scene, segments, make):
    """The shot ends before the tail has wound round the bar, which then drags the rope past its length."""
    bar = make((0, 0, 1), 0.02)
    place = np.array(bar.location)
    key(bar, "location", {1: place - (2.5, 0, 0), 7: place + (2.5, 0, 0)}, "LINEAR")  # noqa: RUF005
    points = motion(collide(rope_to(None, segments, frames=5), bar), 1 / 3)
    assert np.abs(points[8, :, 0]).max() < 0.01
    assert points[11, :, 0].max() > 0.45
    assert stretch(points) < 0.05


@sizes
def test_double_stretch_and_a_jump_stay_finite(scene, segments):
    rope = rope_to((1, 0, 2), segments)
    key(rope.stretcher.target, "location", {5: (1, 0, 2), 15: (4, 0, 2), 25: (1, 0, 2), 30: (1, 0, 2), 31: (51, 0, 2)})
    key(rope.parent, "location", {30: (0, 0, 2), 31: (50, 0, 2)})
    assert "jumps on frame 31" in stretcher.simulate().warnings[0]
    assert arc_length(joints_at(rope, [15, 30, 31, 48])) == pytest.approx([4, 2, 2, 2], rel=0.005)


def swing(fps, unit):
    scene = bpy.context.scene
    scene.render.fps, scene.frame_end, scene.unit_settings.scale_length = fps, 2 * fps + 1, unit
    rope = stretcher.add_rope(empty("Anchor"), None, length=2 / unit, segments=24)
    ease(rope.parent, 1 + fps // 2, 1 + fps, (0.5 / unit, 0, 0))
    stretcher.simulate(rope)
    return joints_at(rope, 1 + fps * np.array([1, 1.5, 2])) * unit


@pytest.mark.parametrize(("fps", "unit"), [(60, 1), (24, 0.01)])
def test_frame_rate_and_units_do_not_change_the_motion(scene, fps, unit):
    assert np.abs(swing(fps, unit) - swing(24, 1)).max() < 1e-3


def test_a_pile_has_no_twist_and_does_not_spin(scene):
    rope = rope_to(None, 48, frames=120, use_floor=True, start=(0, 0, 2.1))
    ease(rope.parent, 2, 50, (0.05, 0.02, 0.3))
    key(rope.stretcher, "damping", {1: 1, 60: 6}, "CONSTANT")
    motion(rope)
    turns = [go(frame) or [world(bone).to_quaternion() for bone in rope.pose.bones] for frame in range(1, 121)]
    steps = [first.rotation_difference(second) for row in turns for first, second in zip(row, row[1:], strict=False)]  # noqa: RUF007
    twists = [abs(step.to_swing_twist("Y")[1]) for step in steps if math.hypot(step.w, step.y) > 0.5]
    assert max(min(twist, math.tau - twist) for twist in twists) < math.radians(25)
    assert min(abs(before.dot(after)) for before, after in zip(turns[-2], turns[-1], strict=True)) > math.cos(0.02)


def test_an_end_that_is_let_go_keeps_its_speed(scene):
    rope = rope_to((0.3, -0.8, 2), gravity=(0, 0, 0), damping=0, end_weight=1000, frames=24)
    key(rope.stretcher.target, "location", {1: (0.3, -0.8, 2), 25: (0.3, 1.2, 2)}, "LINEAR")
    stretcher.let_go(rope, 10)
    assert motion(rope)[15, -1] == pytest.approx((0.3, 0.45, 2), abs=0.01)


def test_wind_blows_it_aside_and_stiffness_opens_its_bend(scene):
    blown = motion(rope_to(None, frames=2, wind=(0, 3, 0)))[0, -1]
    assert blown[1] / (2 - blown[2]) == pytest.approx((3 + 0.06 * 9) / G, rel=0.02)
    chain, hose = (motion(rope_to((0.3, 0, 2), frames=2, stiffness=stiffness))[0] for stiffness in (0, 1))
    assert np.ptp(hose[:, 0]) > 1.5 * np.ptp(chain[:, 0])
    assert joints(bpy.data.objects["Rope"])[-1] == pytest.approx(blown, abs=1e-3)


def knob_on_a_post(radius):
    """Two parts of one mesh. The post's top is inside the knob, at its centre."""
    post = box((0, 0, 1.5), (radius / 2, radius / 2, 0.5))
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=START)
    post.select_set(True)
    bpy.ops.object.join()
    return bpy.context.object


def open_tube(radius):
    bpy.ops.mesh.primitive_cylinder_add(radius=radius, depth=4 * radius, location=START, end_fill_type="NOTHING")
    return bpy.context.object


def monkey(radius):
    bpy.ops.mesh.primitive_monkey_add(size=2 * radius, location=START)
    return bpy.context.object


@pytest.mark.parametrize("radius", [0.06, 0.15])
@pytest.mark.parametrize("make", [knob_on_a_post, open_tube, monkey])
def test_tied_inside_any_mesh_it_keeps_its_links_and_is_calm(scene, make, radius):
    rope = collide(rope_to((1.6, 0, 2), frames=30), make(radius))
    ease(rope.stretcher.target, 5, 30, (1.4, 0.8, 2))
    points = motion(rope)
    assert np.linalg.norm(np.diff(points, axis=1), axis=2) == pytest.approx(2 / 24, rel=0.01)
    assert np.linalg.norm(np.diff(points, axis=0), axis=2).max() < 0.06  # The target's own fastest step is 0.05.
