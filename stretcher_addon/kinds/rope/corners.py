"""Finding the times at which a rope's joints change direction at once, so that keys can be put there."""

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Floats
from ...core.inputs import Inputs
from ...core.pose import Pose
from ...core.stretch import LAST_STRETCH
from .catenary import eased, floor_spare
from .gravity import Gravity
from .layout import Layout
from .route import weighted_routes
from .solver import RopeSizes

_NEIGHBOURS = np.arange(-1, 3)
"""A segment jolts when any of these joints, counted from its own, passes an eye."""


@np.errstate(all="ignore")
def corner_signals(inputs: Inputs, layout: Layout, pose: Pose) -> Floats:
    """Return numbers, shape (N, joints, signals), whose sign changes where a joint's motion has a corner.

    That is where the rope goes taut or starts to pile up on the floor, and where the joint's segment starts to come
    out, has its width, and is all out. It is also where it passes an eye.
    """
    count, sizes = int(inputs.number("segments")[0]), RopeSizes(inputs)
    whole, out = sizes.whole, sizes.out(pose.distance)
    longest = np.where(inputs.flag("pay_out"), whole, np.inf)
    taut = pose.distance[:, None] / np.stack([sizes.resting, longest], axis=1) - 1.0
    extended, floor = inputs.number("extended"), inputs.number("floor") - inputs.origin[:, 2]
    end = (inputs.target - inputs.origin) * extended[:, None]
    heights = np.abs(np.stack([floor, end[:, 2] - floor], axis=1))
    spare = floor_spare(quat.norm(end[:, :2]), heights, eased(pose.distance, out) * extended)
    shared = np.hstack([taut, np.where(inputs.flag("use_floor"), spare, np.nan)[:, None]])
    reeled = count * out * extended / np.maximum(whole, out * extended)
    filled = reeled[:, None] - np.maximum(np.arange(count - 1, -2, -1), 0)
    signals = [np.repeat(shared[:, None], count + 1, axis=1), filled[..., None] - (0.0, LAST_STRETCH, 1.0)]
    if layout.guides:
        signals.append(_passing_eyes(inputs, layout, out, reeled))
    return np.concatenate(signals, axis=2)


def _passing_eyes(inputs: Inputs, layout: Layout, out: Floats, reeled: Floats) -> Floats:
    """Return how many segments each joint's neighbours are past each eye, in the first and last route through it."""
    count, shares = int(inputs.number("segments")[0]), np.full((2, len(inputs), layout.guides), np.nan)
    for rows, _, route in weighted_routes(inputs, layout, Gravity.of(inputs)):
        places = np.ix_(rows, route.guides)
        meet, leave = np.moveaxis(route.contact_shares(out[rows]), 2, 0)
        found = np.where(meet == leave, meet, np.nan) / inputs.number("extended")[rows, None]
        shares[0][places], shares[1][places] = found, np.where(np.isnan(shares[1][places]), found, shares[1][places])
    shares[1][shares[0] == shares[1]] = np.nan
    eyes = count - (1.0 - np.hstack(list(shares))) * reeled[:, None]
    joints = np.minimum(np.arange(count + 1), count - 1)[:, None] + _NEIGHBOURS
    passed: Floats = (joints[..., None] - eyes[:, None, None]).reshape(len(inputs), count + 1, -1)
    return passed
