"""Posing a group of ropes, and choosing the poser for a group."""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.inputs import FRAME, SETTINGS_PART, Inputs
from ..graph.describe import Stretcher
from ..graph.reader import InputReader
from ..kinds.rope.solver import RopeSolver
from .batch import Known, LevelPoser


class _RopePoser(LevelPoser):
    """Poses ropes that have the same number of segments."""

    _solver: RopeSolver
    _solver_inputs = b""

    def _pose_few(self, rows: set[int], retime: bool) -> list[int] | None:
        return None if rows else []

    def _solve(self, inputs: Inputs) -> tuple[Floats, Flags]:
        return _stored_joints(RopeSolver(inputs), inputs)

    def _wanted(self, sleeping: Flags) -> Floats:
        with np.errstate(all="ignore"):
            inputs = self._table[:, FRAME].tobytes() + self._table[:, SETTINGS_PART].tobytes()
            if inputs != self._solver_inputs:
                self._solver, self._solver_inputs = RopeSolver(self._inputs), inputs
            wanted, valid = _stored_joints(self._solver, self._inputs)
        holding = sleeping | ~valid
        wanted[holding] = self._written[holding]
        return wanted

    def _write(self, wanted: Floats, *, retime: bool) -> list[int]:
        rows: list[int] = np.flatnonzero((wanted != self._written).any(axis=1)).tolist()
        for row in rows:
            self._stores[row].write(wanted[row], ())
        if retime:
            self._retime(rows)
        self._written[:] = wanted
        return rows


def _stored_joints(solver: RopeSolver, inputs: Inputs) -> tuple[Floats, Flags]:
    pose = solver.sizes.pose(inputs)
    return solver.joints(pose).rows().astype(np.float32), pose.valid


def alike(level: Sequence[Stretcher]) -> list[list[Stretcher]]:
    """Split a level into those that one poser can take: the straight ones, and ropes by their number of segments."""
    groups: dict[int, list[Stretcher]] = {}
    for item in level:
        groups.setdefault(item.segments, []).append(item)
    return list(groups.values())


def new_poser(stretchers: Sequence[Stretcher], reader: InputReader, known: Known | None = None) -> LevelPoser:
    return (_RopePoser if stretchers[0].segments else LevelPoser)(stretchers, reader, known)
