"""A rope's joints against the catenary's own formula."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stretcher.stretcher_addon.core import quaternions as quat
from stretcher.stretcher_addon.core.inputs import Inputs, as_columns
from stretcher.stretcher_addon.core.settings import SETTINGS
from stretcher.stretcher_addon.kinds.rope.solver import solve

vectors = st.tuples(*[st.floats(-3, 3) | st.sampled_from([0.0, 1e-9])] * 3).map(np.array)


def joints(targets, out, frame=None, **settings):
    """Give the joints' places and their axes, in the world, for each target."""
    frame = np.eye(3) if frame is None else frame
    settings = {"segments": 16, "rope_length": out, "resting_length": out, "width_ratio": 0.0, **settings}
    values = as_columns(SimpleNamespace(**{name: setting.default for name, setting in SETTINGS.items()} | settings))
    own = [*frame.ravel(), 0, 0, 0, *[1, 0, 0, 0, 1, 1, 1] * 2]
    inputs = Inputs(np.array([[*own, *values, *target, *[np.nan] * 3] for target in np.atleast_2d(targets)]))
    location, rotation, scale = solve(inputs).joints
    rest = np.linspace(0, settings["rope_length"], settings["segments"] + 1)[:, None] * (0, 1, 0)
    return (location + rest) @ frame.T, frame @ (quat.to_matrix(rotation) * scale[..., None, :])


def steps(points):
    return np.linalg.norm(np.diff(points, axis=-2), axis=-1)


@pytest.mark.parametrize(
    ("target", "out", "middle"),
    [
        ((2, 0, 0), 3, (1, 0, -1.00527)),
        ((3, 0, 1), 4, (1.76225, 0, -0.52404)),
        ((0, 0, -1), 3, (0, 0, -1.5)),
        ((0, 0, 0), 2, (0, 0, -1)),
    ],
)
def test_the_middle_joint(target, out, middle):
    assert joints(target, out)[0][0, 8] == pytest.approx(middle, abs=1e-5)


@given(st.floats(0.05, 20), st.floats(-3, 1), st.floats(0.7, 3))
def test_joints_lie_on_a_cosh(a, first, width):
    def curve(arc):
        return np.stack([a * np.arcsinh(arc), 0 * arc, a * np.hypot(1, arc)], axis=1)

    wanted = curve(np.linspace(np.sinh(first), np.sinh(first + width), 17))
    wanted -= wanted[0]
    out = a * (np.sinh(first + width) - np.sinh(first))
    slack = 1 - np.linalg.norm(wanted[-1]) / out
    assert np.abs(joints(wanted[-1], out)[0][0] - wanted).max() < (1e-7 if slack >= 0.05 else 0.06) * out


@given(vectors, st.floats(0.1, 8), st.booleans(), st.floats(-3, 3))
def test_the_arc_is_as_long_as_the_rope(target, out, use_floor, floor):
    (points,), axes = joints(target, out, segments=256, use_floor=use_floor, floor=floor)
    assert np.isfinite(axes).all()
    assert np.abs(points[[0, -1]] - [(0, 0, 0), target]).max() < 1e-9
    length = max(out, np.linalg.norm(target))
    assert steps(points).sum() == pytest.approx(length, rel=0.025 if use_floor else 0.01)
    assert steps(points).max() <= length / 256 * 1.001
    if use_floor:
        assert points[:, 2].min() >= min(floor, 0, target[2]) - 1e-6


def test_a_taut_rope_follows_the_games_rule():
    (points,), (axes,) = joints((0, 6, 0), 2, width_ratio=0.25)
    assert points[:, 1] == pytest.approx(np.linspace(0, 6, 17))
    assert np.allclose(axes, np.diag([1.5, 3, 1.5]))


@pytest.mark.parametrize("floor", [None, -0.1, -0.6, 0.2])
def test_the_sag_never_pops(floor):
    targets = np.linspace((3.2, 0, 0.3), (-0.5, 0, 0.3), 3701)
    points, _ = joints(targets, 3, use_floor=floor is not None, floor=floor or 0.0)
    assert np.linalg.norm(np.diff(points, axis=0), axis=2).max() < 0.001 * 25


def test_it_lies_on_the_floor_and_leaves_it_only_to_reach_an_end():
    (points,), _ = joints((3, 0, -1.2), 4.2, use_floor=True, floor=-1.0)
    assert (np.abs(points[:, 2] + 1) < 1e-6).sum() >= 5
    assert points[:-1, 2].min() >= -1 - 1e-6


@pytest.mark.parametrize("out", [4, 5, 8])
def test_spare_rope_meets_the_floor_in_a_curve(out):
    (points,), _ = joints((0.5, 2, 0), out, segments=256, use_floor=True, floor=-1.0)
    ways = quat.normalize(np.diff(points, axis=0))
    assert np.degrees(np.arccos(quat.dot(ways[1:], ways[:-1]).min())) < 20
    assert (np.abs(points[:, 2] + 1) < 1e-9).mean() > 0.4


def test_spare_rope_starts_to_bow_aside_gently():
    points, _ = joints(np.linspace((0, 3.4, 0), (0, 1.5, 0), 1901), 4, use_floor=True, floor=-1.0)
    speeds = np.diff(points[:, 8, 0]) / 0.001
    assert (abs(points[0, 8, 0]) < 1e-9, abs(points[-1, 8, 0]) > 0.4) == (True, True)
    assert np.abs(np.diff(speeds)).max() < 0.1


def test_a_floor_out_of_reach_changes_nothing():
    for gravity in ((0, 0, -1), (0.4, 0.2, -1)):
        free, over = (joints((2, 0, 0), 3, gravity=gravity, use_floor=use, floor=-1.1)[0] for use in (False, True))
        assert np.allclose(free, over)


def test_gravity_gives_the_direction():
    assert joints((2, 0, 0), 3, gravity=(0, 5, 0))[0][0, 8] == pytest.approx((1, 1.00527, 0), abs=1e-5)


def test_a_reeled_rope_keeps_its_spacing_and_hides_the_rest():
    (points,), (axes,) = joints((0, 0, -1.1), 1.1, rope_length=4)
    assert points[:, 2] == pytest.approx([0] * 12 + [-0.1, -0.35, -0.6, -0.85, -1.1])
    sizes = np.linalg.norm(axes, axis=1)
    assert sizes[:11].max() < 1e-3
    assert np.allclose(sizes[12:], 1)


def test_paying_out():
    near, far, beyond = joints([(0.5, 0, 0), (3, 0, 0), (8, 0, 0)], 1, rope_length=4, pay_out=True)[0]
    assert near[:, 2].min() < -0.3
    assert steps(far) == pytest.approx([0] * 4 + [0.25] * 12)
    assert steps(beyond) == pytest.approx([0.5] * 16)


@pytest.mark.parametrize("aside", [0, 0.03])
@pytest.mark.parametrize(("height", "out"), [(-1, 3), (1, 3), (-1, 0.5), (1, 0.5)])
def test_nothing_spins_as_the_target_passes_under_or_over(aside, height, out):
    _, axes = joints(np.linspace((aside, 1, height), (aside, -1, height), 201), out)
    assert quat.normalize(axes[..., 0])[..., 0].min() > 0.95


def circle(radius, height):
    angles = np.linspace(0, 2 * np.pi, 1441)
    return np.stack([radius * np.sin(angles), radius * np.cos(angles), np.full_like(angles, height)], axis=1)


@pytest.mark.parametrize(
    ("radius", "height", "floor"), [(0.8, 0, None), (1, 1.5, None), (1.5, 0, None), (1, 4, None), (2.1, 0.2, -0.55)]
)
def test_nothing_spins_or_twists_as_the_target_goes_round(radius, height, floor):
    _, axes = joints(circle(radius, height), 3, use_floor=floor is not None, floor=floor or 0.0)
    side, forward, upward = np.moveaxis(quat.normalize(axes.swapaxes(2, 3)), 2, 0)
    spin = np.abs(quat.dot(side[1:], upward[:-1])).max() / np.radians(0.25)
    assert spin < 3  # Going round once takes an upright segment round twice.
    # How far each side axis is from the one before it, carried round the bend between them.
    bisector = quat.normalize(forward[:, 1:] + forward[:, :-1])
    carried = side[:, :-1] - 2 * bisector * quat.dot(side[:, :-1], bisector)[..., None]
    assert quat.dot(carried, side[:, 1:]).min() > np.cos(np.radians(45))


@given(vectors, vectors, st.tuples(*[st.sampled_from([-2, 0.01, 1, 3])] * 3))
def test_the_armatures_own_transform_does_not_move_the_joints(target, angles, scale):
    frame = quat.to_matrix(quat.from_euler(angles)) * scale
    assert np.allclose(joints(target, 4, frame)[0], joints(target, 4)[0], atol=1e-6)
