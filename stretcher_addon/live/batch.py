"""Posing a group of stretchers that do not move each other."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np

from ..blender.movables import Movable
from ..core.arrays import Flags, Floats
from ..core.inputs import AIM_PART, OWNER_PART, SETTINGS_PART, TARGET, WIDTH, Inputs
from ..core.one_row import stored_pose
from ..graph.describe import Stretcher
from ..graph.reader import InputReader
from ..kinds.straight.solver import solve
from ..model.pose import STORED_ROTATION, STORED_SCALE, PoseStore, as_held, pose_store, rotation_columns, stored_form
from ..model.settings import settings_of
from ..model.shape import SCALED, TURNED, fingerprint
from .forecast import Forecast

_UNPOSED, _MARKS = np.array([0.0, 0.0, 0.0, 1.0, 1.0, 1.0]), np.array([TURNED, SCALED])
# Beside a row's inputs are the pose on its owner, and the owner's `posed` setting.
_WRITTEN, _MARK = slice(WIDTH, -1), -1
_FEW = 8

Known = Mapping[Stretcher, tuple[Floats, PoseStore, str, bool]]
"""What an earlier poser had read: the row, the store, its rotation mode, and whether the owner is animated."""


class Sleep(Protocol):
    """Says who sleeps at one moment, and in what pose."""

    @property
    def is_by_hand(self) -> bool:
        """Nobody's sleep is keyed, and the scene is awake."""

    def sleeping(self, stretchers: Sequence[Stretcher], muted: Flags) -> Flags: ...

    def settle(self, stretchers: Sequence[Stretcher], wanted: Floats, sleeping: Flags) -> None:
        """Correct the sleeping rows of `wanted`, which at first hold the poses that are on the owners."""


class LevelPoser:
    """Keeps the inputs between frames, and reads again only those that time or an edit can have changed."""

    def __init__(self, stretchers: Sequence[Stretcher], reader: InputReader, known: Known | None = None) -> None:
        self.stretchers = stretchers
        known = known or {}
        entries = [known.get(item) or _first_read(item, reader) for item in stretchers]
        self._table = np.array([entry[0] for entry in entries])
        self._stores, self._modes = [entry[1] for entry in entries], [entry[2] for entry in entries]
        self._animated = {row for row, entry in enumerate(entries) if entry[3]}
        self._inputs, self._written = Inputs(self._table[:, :WIDTH]), self._table[:, _WRITTEN]
        self._rows = {item.owner: row for row, item in enumerate(stretchers)}
        self._owners = set(self._rows)
        self._changed = set(range(len(stretchers)))
        """The rows whose inputs have changed since they were posed."""
        self._stamps: dict[int, object] = {}
        self._by_mode = {mode: np.flatnonzero(np.array(self._modes) == mode) for mode in set(self._modes)}

        muted = self._inputs.flag("mute").tolist()
        active = [(row, item) for row, item in enumerate(stretchers) if item.settings_move or not muted[row]]
        parts: list[tuple[slice, Callable[[InputReader, Stretcher], Sequence[float]], list[int]]] = [
            (OWNER_PART, InputReader.owner, [row for row, item in active if item.owner_moves]),
            (AIM_PART, InputReader.aim, [row for row, item in active if item.aim_moves and not item.aims_plainly]),
            (SETTINGS_PART, InputReader.settings, [row for row, item in active if item.settings_move]),
        ]
        self._moving = [part for part in parts if part[2]]
        plain = {row: item.target for row, item in active if item.aim_moves and item.aims_plainly}
        self._plain_rows = list(plain)
        self._plain_targets = [target.object for target in plain.values() if target]
        self._forecast: Forecast | None = None

    @property
    def is_still(self) -> bool:
        return not (self._moving or self._plain_targets)

    def known(self) -> Known:
        animated = map(self._animated.__contains__, range(len(self._table)))
        return dict(
            zip(self.stretchers, zip(self._table, self._stores, self._modes, animated, strict=True), strict=True)
        )

    def read_moving(self, reader: InputReader) -> None:
        """Read what time can change."""
        self._stamps.clear()
        for columns, read, rows in self._moving:
            self._put(rows, columns, [read(reader, self.stretchers[row]) for row in rows])
        if self._plain_targets:
            self._put(self._plain_rows, TARGET, reader.origins(self._plain_targets))

    def read_edited(self, reader: InputReader, edited: set[Movable], moved: set[Movable]) -> None:
        """Read the owners that an edit may have reached, and those that new poses have `moved`."""
        for owner in (self._owners & edited) | (self._owners & moved):
            row = self._rows[owner]
            item = self.stretchers[row]
            # Blender reports a whole armature as updated, so a cheap look comes before reading each bone.
            if owner.bone and not (owner in moved or item.settings_move or item.opaque):
                if (stamp := reader.stamp(item)) == self._stamps.get(row):
                    continue
                self._stamps[row] = stamp
            else:
                self._stamps.pop(row, None)
            values = self._table[row]
            before = values.tobytes()
            values[: AIM_PART.stop] = (*reader.owner(item), *reader.aim(item))
            values[_WRITTEN] = self._stores[row].stored_row()
            if item.settings_move:
                values[SETTINGS_PART] = reader.settings(item)
            if values.tobytes() != before:
                self._changed.add(row)

    def pose_ahead(self, frame: int) -> None:
        """Write the poses of a frame that Blender is about to evaluate, if they can be foreseen."""
        if self.is_still or len(self._by_mode) > 1:
            return
        self._forecast = self._forecast or Forecast(self.stretchers, self._solve)
        if (poses := self._forecast.poses(frame, self._inputs, self._written)) is not None:
            self._write(poses, retime=False)

    def forget_forecast(self) -> None:
        if self._forecast and self._forecast.is_unchecked:
            self._changed.update(range(len(self._table)))
        self._forecast = None

    def pose(self, sleep: Sleep, *, retime: bool) -> list[int]:
        """Write each pose that has changed, and give those rows. `retime` is for a change of frame."""
        if self._forecast and self._forecast.is_unchecked:
            self._changed = set(range(len(self._table))) if self._forecast.was_wrong(self._inputs) else set()
        changed, self._changed = self._changed, set()
        if sleep.is_by_hand and len(changed) <= _FEW and (rows := self._pose_few(changed, retime)) is not None:
            return rows
        sleeping = sleep.sleeping(self.stretchers, self._inputs.flag("mute"))
        wanted = self._wanted(sleeping)
        sleep.settle(self.stretchers, wanted, sleeping)
        return self._write(wanted, retime=retime)

    def force(self) -> None:
        """Write the poses as they were read, asleep or not."""
        self._write(self._wanted(np.zeros(len(self._table), dtype=bool)), retime=False)

    def announce(self, rows: list[int], reader: InputReader) -> None:
        """Tell the reader these rows' new poses, so that it can work out where their children are."""
        for row in rows:
            owner = self.stretchers[row].owner
            held = as_held(self._written[row].tolist(), self._modes[row])
            reader.pending[owner] = pose_store(owner.evaluated(reader.depsgraph)).shown(held)

    def _put(self, rows: Sequence[int], columns: slice, values: Sequence[Sequence[float]] | Floats) -> None:
        new, index = np.asarray(values, dtype=np.float64), slice(None) if len(rows) == len(self._table) else rows
        if new.tobytes() != self._table[index, columns].tobytes():
            self._table[index, columns] = new
            self._changed.update(rows)

    def _pose_few(self, rows: set[int], retime: bool) -> list[int] | None:
        """Pose rows one by one, which is quicker for a few. If any is out of the ordinary, do nothing and give None."""
        poses = {}
        for row in rows:
            values = self._table[row].tolist()
            pose = stored_pose(values, self._modes[row])
            if pose is None or TURNED * any(pose[1:4]) + SCALED * (pose[STORED_SCALE] != [1.0] * 3) != values[_MARK]:
                return None
            if pose != values[_WRITTEN]:
                poses[row] = pose
        for row, pose in poses.items():
            self._stores[row].write(*as_held(pose, self._modes[row]))
            self._written[row] = pose
        if retime:
            self._retime(list(poses))
        return list(poses)

    def _solve(self, inputs: Inputs) -> tuple[Floats, Flags]:
        pose = solve(inputs)
        return stored_form(pose.rotation, pose.scale, self._modes[0]), pose.aimed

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
        if not rows:
            return rows
        stores, scales = self._stores, wanted[:, STORED_SCALE].tolist()
        rotations = {mode: wanted[:, rotation_columns(mode)].tolist() for mode in self._by_mode}
        for row in rows:
            stores[row].write(rotations[self._modes[row]][row], scales[row])
        if retime:
            self._retime(rows)
        self._written[:] = wanted
        marks = (wanted[:, 1:] != _UNPOSED).reshape(-1, 2, 3).any(axis=2) @ _MARKS
        for row in np.flatnonzero(marks != self._table[:, _MARK]).tolist():
            owner = stores[row].owner
            if not owner.bone:
                settings_of(owner).posed, settings_of(owner).shape = int(marks[row]), fingerprint(owner)
        self._table[:, _MARK] = marks
        return rows

    def _retime(self, rows: list[int]) -> None:
        """In a render, a write resets other animated values. While dragging, this tag would lose unkeyed moves."""
        for obj in {self._stores[row].owner.object for row in self._animated.intersection(rows)}:
            obj.update_tag(refresh={"TIME"})


def _first_read(stretcher: Stretcher, reader: InputReader) -> tuple[Floats, PoseStore, str, bool]:
    owner = stretcher.owner
    store = pose_store(owner)
    row = np.array((*reader.row(stretcher), *store.stored_row(), settings_of(owner).posed), dtype=np.float64)
    return row, store, store.mode, owner.object.animation_data is not None
