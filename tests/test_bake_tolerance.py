"""A bake stays within its tolerance between frames, with few keys."""

import numpy as np
import pytest

import stretcher
from support.scenes import (
    apart,
    band,
    curves,
    go,
    mover,
    orbit,
    played,
    push_down,
    slingshot,
    tip,
    worst_gap,
)


def test_the_slingshot_is_within_10_mm_at_every_instant(scene):
    owner, target = slingshot()
    assert stretcher.bake(tolerance=0.01).ok
    assert worst_gap(owner, target, np.arange(1, 24, 0.01)) <= 0.01


def test_a_tolerance_out_of_reach_is_reported(scene):
    slingshot()
    result = stretcher.bake(tolerance=1e-5)
    assert (result.ok, result.rows[0].cause) == (False, "key spacing")
    assert 10 < result.worst_frame < 14


def test_rotation_curves_never_jump(scene):
    owner = band(orbit())
    stretcher.bake(tolerance=None)
    keys = np.array([[p.co.y for p in c.keyframe_points] for c in curves(owner) if "rotation" in c.data_path])
    assert keys.shape == (4, 24)
    assert (np.sum(keys[:, 1:] * keys[:, :-1], axis=0) > 0).all()


def test_stepped_motion_stays_stepped(scene):
    owner = band(mover(keys={1: (2, 0, 0), 9: (6, 0, 0)}, interpolation="CONSTANT"))
    assert stretcher.bake().ok
    assert [go(time) or tip(owner).x for time in (8.5, 8.99, 9)] == pytest.approx([2, 2, 6])


@pytest.mark.parametrize("in_a_strip", [False, True])
def test_corners_between_frames_are_keyed_exactly(scene, tmp_path, in_a_strip):
    keys = {1: (3, 0, 0), 4.8: (7, 1, 0), 7.203: (3, 2, 0), 9.999: (7, 0, 1), 24: (3, 0, 0)}
    target = mover(keys=keys, interpolation="LINEAR")
    if in_a_strip:
        push_down(target, "Dart")
        target.animation_data.nla_tracks[0].strips[0].scale = 0.9
    owner = band(target)
    assert stretcher.export(tmp_path / "a.glb").ok
    assert stretcher.bake().ok
    assert worst_gap(owner, target, [*keys, *np.arange(4, 11, 0.007)]) <= 0.001


@pytest.mark.parametrize("seed", range(8))
def test_random_motion_meets_its_tolerance_at_times_that_the_bake_never_chose(scene, seed):
    random = np.random.default_rng(seed)
    frames = np.array([1, 4, 7, 10]) + random.uniform(0, 1, 4).round(seed % 3)
    keys = {frame: random.uniform((3, -2, -2), (6, 2, 2)) for frame in frames.tolist()}
    target = mover(keys=keys, interpolation=["LINEAR", "BEZIER", "SINE", "BACK"][seed % 4])
    if seed > 3:
        curves(target)[1].modifiers.new("NOISE").scale = 3
    owner, times = band(target), random.uniform(1, 12, 600)
    live = played(owner, times)
    assert stretcher.bake(tolerance=0.003).ok
    assert apart(played(owner, times), live) <= 0.003


def test_a_step_between_frames(scene):
    owner = band(mover(keys={1: (2, 0, 0), 8.3: (6, 0, 0)}, interpolation="CONSTANT"))
    assert stretcher.bake().ok
    assert [go(time) or tip(owner).x for time in (8.26, 8.31)] == pytest.approx([2, 6])


def test_a_slow_leash_needs_few_keys(scene):
    scene.frame_end = 250
    owner = band(mover(keys={1: (3, 0, 0), 250: (3.5, 1.5, 0.3)}))
    result = stretcher.bake()
    assert result.rows[0].keys == sum(len(curve.keyframe_points) for curve in curves(owner)) <= 2250 / 8


@pytest.mark.parametrize("frame", [5 + 1 / 128, 5 + 1 / 128 + 5e-5, 5.3])
def test_a_sharp_turn_gets_a_key_wherever_it_lies(scene, frame):
    owner = band(mover(keys={1: (2, 0, 0), frame: (6, 0, 0), 9: (2, 0, 0)}, interpolation="LINEAR"))
    stretcher.bake()
    go(frame)
    assert tip(owner).x == pytest.approx(6, abs=0.001)
