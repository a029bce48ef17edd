"""Properties of the solver, against geometry."""

from types import SimpleNamespace

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from stretcher.stretcher_addon.core import quaternions as quat
from stretcher.stretcher_addon.core.inputs import Inputs, as_columns
from stretcher.stretcher_addon.core.settings import AXES, SETTINGS
from stretcher.stretcher_addon.kinds.straight.solver import solve

vectors = st.tuples(*[st.floats(-10, 10)] * 3).map(np.array)
sizes = st.tuples(*[st.floats(0.2, 5)] * 3).map(np.array)
rotations = vectors.map(quat.from_euler)
axes = st.integers(0, 5)


def row(target, frame=None, rotation=quat.IDENTITY, scale=(1, 1, 1), axis=0, **settings):
    settings["axis"] = AXES[axis]
    owner = [*(np.eye(3) if frame is None else frame).ravel(), 0, 0, 0, *rotation, *scale, *rotation, *scale]
    values = SimpleNamespace(**{name: setting.default for name, setting in SETTINGS.items()} | settings)
    return np.array([*owner, *as_columns(values), *target, *[np.nan] * 3], dtype=float)


def pose(*arguments, **settings):
    return solve(Inputs(row(*arguments, **settings)[None]))


def direction(axis):
    return np.eye(3)[axis % 3] * (1 if axis < 3 else -1)


@given(vectors, rotations, sizes, rotations, sizes, axes)
def test_a_mesh_of_resting_length_touches_the_target(target, turn, stretch, rotation, scale, axis):
    assume(np.linalg.norm(target) > 0.1)
    frame = quat.to_matrix(turn) * stretch
    at_rest = np.linalg.norm(frame @ (quat.to_matrix(rotation) * scale) @ direction(axis))
    solved = pose(target, frame, rotation, scale, axis=axis, resting_length=at_rest)
    reached = frame @ (quat.to_matrix(solved.joints.rotation[0, 0]) * solved.joints.scale[0, 0]) @ direction(axis)
    assert np.allclose(reached, target, atol=1e-4)


@given(vectors, st.floats(0.1, 10), st.floats(-3, 3))
def test_length_and_width_follow_the_formula(target, resting, ratio):
    solved = pose(target, resting_length=resting, width_ratio=ratio)
    length = np.linalg.norm(target) / resting
    assert np.allclose(solved.joints.scale[0, 0], [length, *[1 + ratio * (length - 1)] * 2], atol=2e-4)
    assert np.abs(solved.joints.scale).min() > 0


@given(vectors)
def test_volume_mode_keeps_the_volume(target):
    assume(np.linalg.norm(target) > 0.01)
    assert np.isclose(pose(target, width_mode="VOLUME").joints.scale.prod(), 1)
    assert np.isclose(pose(target, width_mode="VOLUME", flat=True).joints.scale.prod(), 1)


@given(vectors)
def test_ground_facing_turns_about_z_only(target):
    assume(np.linalg.norm(target[:2]) > 0.01)
    matrix = quat.to_matrix(pose(target, facing="GROUND").joints.rotation[0, 0])
    assert np.allclose(matrix[:, 2], (0, 0, 1))
    assert np.allclose(matrix[:2, 0], target[:2] / np.linalg.norm(target[:2]))


@given(st.tuples(*[st.floats()] * 3), st.floats(), st.floats(), st.booleans())
def test_a_valid_pose_is_finite(target, resting, ratio, volume):
    solved = pose(target, resting_length=resting, width_ratio=ratio, width_mode="VOLUME" if volume else "LINEAR")
    assert not solved.valid[0] or (resting > 0 and np.isfinite(solved.joints.rows()).all())


@given(vectors, rotations, sizes, axes)
def test_short_cuts_give_what_the_general_path_does(target, rotation, size, axis):
    """A row's pose must not depend on whether the others in its table let the solver skip work."""
    plain = row(target, axis=axis)
    general = row(
        target, quat.to_matrix(rotation) * size, rotation, size, influence=0.5, facing="GROUND", width_mode="VOLUME"
    )
    alone, together = solve(Inputs(np.array([plain]))), solve(Inputs(np.array([plain, general])))
    assert np.allclose(alone.joints.rotation[0, 0], together.joints.rotation[0, 0], atol=1e-6)
    assert np.allclose(alone.joints.scale[0, 0], together.joints.scale[0, 0])


@given(rotations, st.sampled_from(["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]))
def test_euler_angles_give_the_rotation_back(rotation, order):
    assert quat.angle_between(quat.from_euler(quat.to_euler(rotation, order), order), rotation) < 1e-6
