"""The quick pose for one row gives the solver's numbers, or none."""

from types import SimpleNamespace

import numpy as np
import pytest

from stretcher.stretcher_addon.core import quaternions as quat
from stretcher.stretcher_addon.core.inputs import COLUMN, FRAME, TARGET, UP, Inputs, as_columns
from stretcher.stretcher_addon.core.one_row import stored_pose
from stretcher.stretcher_addon.core.settings import AXES, SETTINGS
from stretcher.stretcher_addon.kinds.straight.solver import solve

DEFAULTS = {name: setting.default for name, setting in SETTINGS.items()}


def random_row(random):
    def turn():
        return quat.from_euler(random.uniform(-3, 3, 3))

    def size():
        return random.uniform(0.3, 3, 3) * random.choice([1, 1, -1], 3)

    limits = ("min_stretch", "max_stretch", "min_width", "max_width")
    switches = ("flat", "scale_with_parent", *(f"use_{name}" for name in limits))
    settings = {name: random.random() < 0.4 for name in switches}
    settings |= {name: random.uniform(0.2, 3) for name in ("resting_length", *limits)}
    settings |= {"axis": random.choice(AXES), "width_mode": random.choice(["LINEAR", "VOLUME"])}
    settings["width_ratio"] = random.uniform(-2, 2)
    frame = quat.to_matrix(turn()) * size() @ quat.to_matrix(turn())
    owner = [*frame.ravel(), *size(), *turn(), *size(), *turn(), *size()]
    return np.array([*owner, *size(), *[np.nan] * 3, *as_columns(SimpleNamespace(**DEFAULTS | settings))])


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
def test_the_same_as_the_solver(mode):
    random = np.random.default_rng(sum(map(ord, mode)))
    table = np.array([random_row(random) for _ in range(100)])
    pose, quick = solve(Inputs(table)), np.array([stored_pose(row, mode) for row in table.tolist()])
    rotation = pose.rotation if mode == "QUATERNION" else np.insert(quat.to_euler(pose.rotation, mode), 0, 0, axis=1)
    assert quick == pytest.approx(np.hstack([rotation, pose.scale]), rel=2e-7, abs=1e-9)


@pytest.mark.parametrize(
    ("columns", "value"),
    [
        *((COLUMN[name], 0.5) for name in ("influence", "mute", "facing")),
        *((COLUMN["resting_length"], bad) for bad in (0, -1, 1e-300, np.nan)),
        *((COLUMN[name], np.nan) for name in ("width_ratio", "min_width")),
        *((UP, 1), (FRAME, 0), (TARGET, np.nan), (TARGET, np.inf), (slice(9, 29), 0)),
    ],
)
def test_anything_else_is_left_to_the_solver(columns, value):
    row = random_row(np.random.default_rng(0))
    row[[COLUMN["max_stretch"], COLUMN["max_width"]]] = np.inf
    row[columns] = value
    assert stored_pose(row.tolist(), "XYZ") is None
