"""Where a rope's guides and handles are in a row of inputs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core import quaternions as quat
from ...core.arrays import Floats
from ...core.inputs import UP, Inputs


class Guides(NamedTuple):
    """Shape (N, guides, ...). Positions are relative to the rope's origin."""

    centres: Floats
    axes: Floats
    """The rope goes anticlockwise about these."""
    radii: Floats
    influences: Floats


@dataclass(frozen=True)
class Layout:
    """After the up target come two points for each guide: its centre, and one along its Z axis.

    Then come parameters, and last the simulated motion at the row's time.
    """

    guides: int = 0
    handles: int = 0
    holstered: bool = False
    """It is retracted at times, so the anchor's rotation is read too."""
    simulated: bool = False

    @cached_property
    def _columns(self) -> list[slice]:
        ends = np.cumsum([UP.stop, 6 * self.guides, 3 * self.guides, 5 * self.handles, 4 * self.holstered]).tolist()
        return [slice(*pair) for pair in pairwise(ends)]

    def guides_in(self, inputs: Inputs) -> Guides:
        """A guide's parameters are its radius, 1 or -1 for the way round, and its influence."""
        points = inputs.table[:, self._columns[0]].reshape(len(inputs), self.guides, 2, 3)
        radii, ways, influences = np.moveaxis(
            inputs.table[:, self._columns[1]].reshape(len(inputs), self.guides, 3), 2, 0
        )
        axes = np.nan_to_num(quat.normalize(points[:, :, 1] - points[:, :, 0])) * ways[..., None]
        influences = np.where(np.isnan(points[:, :, 0, 0] + influences), 0.0, influences)
        return Guides(points[:, :, 0] - inputs.origin[:, None], axes, radii * axes.any(axis=2), influences)

    def handles_in(self, inputs: Inputs) -> Floats:
        """Return each handle's offset, position and falloff, shape (N, handles, 5)."""
        return inputs.table[:, self._columns[2]].reshape(len(inputs), self.handles, 5)

    def holster_in(self, inputs: Inputs) -> Floats:
        """Return the anchor's rotation in the armature's space."""
        return inputs.table[:, self._columns[3]]

    def without_motion(self, inputs: Inputs) -> Inputs:
        return Inputs(inputs.table[:, : self._columns[3].stop])

    def motion_in(self, inputs: Inputs) -> tuple[Floats, Floats, Floats]:
        """Return how much the stored motion counts, its joints in the world, and its segments' swings."""
        stored, count = inputs.table[:, self._columns[3].stop :], len(inputs)
        split = 1 + (stored.shape[1] + 3) // 7 * 3
        share = stored[:, 0] * np.clip(inputs.number("dynamics"), 0.0, 1.0)
        return share, stored[:, 1:split].reshape(count, -1, 3), stored[:, split:].reshape(count, -1, 4)


PLAIN = Layout()
