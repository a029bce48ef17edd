"""Posing a group of stretchers that do not move each other."""

from collections.abc import Callable, Sequence

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.inputs import AIM_PART, OWNER_PART, SETTINGS_PART, TARGET
from ..core.solver import solve
from ..model.describe import Stretcher
from ..model.pose import STORED_ROTATION, STORED_SCALE, as_held, pose_store, rotation_columns, stored_form
from ..model.reading import InputReader
from ..model.settings import settings_of
from ..model.shape import SCALED, TURNED, fingerprint
from .sleep import SleepMemory

_UNPOSED, _MARKS = np.array([0.0, 0.0, 0.0, 1.0, 1.0, 1.0]), np.array([TURNED, SCALED])


class LevelPoser:
    """Keeps the inputs between frames, and reads again only those that can change with time."""

    def __init__(self, stretchers: Sequence[Stretcher], reader: InputReader) -> None:
        self.stretchers = stretchers
        self._inputs = reader.inputs(stretchers)
        self._owners = [item.owner for item in stretchers]
        self._stores = [pose_store(owner) for owner in self._owners]
        self._modes = [store.mode for store in self._stores]
        self._by_mode = {mode: np.flatnonzero(np.array(self._modes) == mode) for mode in set(self._modes)}
        self._written = np.array([store.stored_row() for store in self._stores])
        self._marks = np.array([settings_of(owner).posed for owner in self._owners])
        self._animated = {row for row, owner in enumerate(self._owners) if owner.object.animation_data}
        self._fresh = True

        dormant = self._inputs.flag("mute") & ~np.array([item.settings_move for item in stretchers])
        active = [(row, item) for row, item in enumerate(stretchers) if not dormant[row]]
        parts: list[tuple[slice, Callable[[InputReader, Stretcher], Sequence[float]], list[int]]] = [
            (OWNER_PART, InputReader.owner, [row for row, item in active if item.owner_moves]),
            (AIM_PART, InputReader.aim, [row for row, item in active if item.aim_moves and not item.aims_plainly]),
            (SETTINGS_PART, InputReader.settings, [row for row, item in active if item.settings_move]),
        ]
        self._moving = [part for part in parts if part[2]]
        plain = {row: item.target for row, item in active if item.aim_moves and item.aims_plainly}
        self._plain_rows = np.array(list(plain), dtype=np.intp)
        self._plain_targets = [target.object for target in plain.values() if target]

    @property
    def is_still(self) -> bool:
        return not (self._moving or self._plain_targets or self._fresh)

    def pose(self, reader: InputReader, *, asleep: bool, frame: float | None, memory: SleepMemory) -> list[int]:
        """Write each pose that has changed, and give those rows. `frame` is given on a change of frame."""
        if not self._fresh:
            for columns, read, rows in self._moving:
                self._inputs.table[rows, columns] = [read(reader, self.stretchers[row]) for row in rows]
            if self._plain_targets:
                origins = reader.origins(self._plain_targets)
                settled = not (self._moving or memory.scene_keyed)
                if settled and np.array_equal(origins, self._inputs.table[self._plain_rows, TARGET]):
                    return []
                self._inputs.table[self._plain_rows, TARGET] = origins
        self._fresh = False
        sleeping = self._inputs.flag("mute") | asleep
        wanted = self._wanted(sleeping)
        if frame is not None:
            memory.settle(self.stretchers, wanted, sleeping, frame)
        return self._write(wanted, retime=frame is not None)

    def force(self) -> None:
        """Write the poses as they were read, asleep or not."""
        self._write(self._wanted(np.zeros(len(self._owners), dtype=bool)), retime=False)

    def announce(self, rows: list[int], reader: InputReader) -> None:
        """Tell the reader these rows' new poses, so that it can work out where their children are."""
        for row in rows:
            owner = self._owners[row]
            held = as_held(self._written[row].tolist(), self._modes[row])
            reader.pending[owner] = pose_store(owner.evaluated(reader.depsgraph)).shown(held)

    def _wanted(self, sleeping: Flags) -> Floats:
        pose = solve(self._inputs)
        if len(self._by_mode) == 1 and pose.aimed.all() and not sleeping.any():
            return stored_form(pose.rotation, pose.scale, self._modes[0])
        wanted = np.empty_like(self._written)
        # With no direction to face and no earlier pose, the artist's own rotation is the one that stays.
        rotation = np.where(pose.aimed[:, None], pose.rotation, self._inputs.lead_rotation)
        with np.errstate(all="ignore"):
            for mode, rows in self._by_mode.items():
                wanted[rows] = stored_form(rotation[rows], pose.scale[rows], mode)
        unaimed = ~pose.aimed & ~np.isnan(self._written[:, 0])
        wanted[unaimed, STORED_ROTATION] = self._written[unaimed, STORED_ROTATION]
        return np.where((sleeping | ~pose.valid)[:, None], self._written, wanted)

    def _write(self, wanted: Floats, *, retime: bool) -> list[int]:
        rows: list[int] = np.flatnonzero((wanted != self._written).any(axis=1) & ~np.isnan(wanted[:, 0])).tolist()
        owners, scales = self._owners, wanted[:, STORED_SCALE].tolist()
        rotations = {mode: wanted[:, rotation_columns(mode)].tolist() for mode in self._by_mode}
        for row in rows:
            self._stores[row].write(rotations[self._modes[row]][row], scales[row])
        # In a render, a write resets the object's other animated values. While dragging, this tag would throw away
        # the artist's unkeyed moves.
        for row in self._animated.intersection(rows) if retime else ():
            owners[row].object.update_tag(refresh={"TIME"})
        self._written = wanted
        marks = (wanted[:, 1:] != _UNPOSED).reshape(-1, 2, 3).any(axis=2) @ _MARKS
        for row in np.flatnonzero(marks != self._marks).tolist():
            owner = self._owners[row]
            if not owner.bone:
                settings_of(owner).posed, settings_of(owner).shape = int(marks[row]), fingerprint(owner)
        self._marks = marks
        return rows
