"""Posing a batch: stretchers of one kind that do not move each other."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ..blender.movables import Movable
from ..core.arrays import Flags, Floats
from ..core.inputs import OWNER_PART, POINTS_PART, SETTINGS_PART, Inputs
from ..graph.describe import Stretcher
from ..graph.reader import InputReader
from ..model.pose import PoseStore, StoredPoses


class Sleep(Protocol):
    """Says who sleeps at one moment, and in what pose."""

    @property
    def is_by_hand(self) -> bool:
        """No sleep is keyed, and the scene is awake."""

    def sleeping(self, stretchers: Sequence[Stretcher], muted: Flags) -> Flags: ...
    def settle(self, stretchers: Sequence[Stretcher], wanted: StoredPoses, sleeping: Flags) -> None:
        """Correct the sleeping rows of `wanted`, which at first hold the owners' present poses."""


class Entry(NamedTuple):
    """What a batch has read of one stretcher."""

    inputs: Sequence[float] | Floats
    store: PoseStore
    pose: StoredPoses
    is_animated: bool


def split_into_batches(level: Iterable[Stretcher]) -> list[list[Stretcher]]:
    batches: dict[object, list[Stretcher]] = {}
    for item in level:
        store = item.kind.store(item.owner)
        batches.setdefault((item.kind, type(store), store.rotation_mode), []).append(item)
    return list(batches.values())


class Batch:
    """Keeps the inputs between frames, and reads again only those that time or an edit can have changed."""

    def __init__(self, stretchers: Sequence[Stretcher], reader: InputReader, known: Mapping[Stretcher, Entry]) -> None:
        self.stretchers, self._kind = stretchers, stretchers[0].kind
        entries = [known.get(item) or _read(item, reader) for item in stretchers]
        self._inputs = Inputs(np.array([entry.inputs for entry in entries], dtype=np.float64))
        self._stores = [entry.store for entry in entries]
        self._poses = np.array([entry.pose for entry in entries])
        self._animated = {row for row, entry in enumerate(entries) if entry.is_animated}
        self._rows = {item.owner: row for row, item in enumerate(stretchers)}
        self._signatures: dict[int, object] = {}
        self._is_solved = False

        muted = self._inputs.flag("mute").tolist()
        awake = [(row, item) for row, item in enumerate(stretchers) if item.settings_move or not muted[row]]
        parts: list[tuple[slice, Callable[[InputReader, Stretcher], Sequence[float]], list[int]]] = [
            (OWNER_PART, InputReader.owner, [row for row, item in awake if item.owner_moves]),
            (SETTINGS_PART, InputReader.settings, [row for row, item in awake if item.settings_move]),
            (POINTS_PART, InputReader.points, [row for row, item in awake if item.points_move]),
        ]
        self._moving = [part for part in parts if part[2]]

    @property
    def is_still(self) -> bool:
        return not self._moving

    def entries(self) -> dict[Stretcher, Entry]:
        return {
            item: Entry(self._inputs.table[row], self._stores[row], self._poses[row], row in self._animated)
            for row, item in enumerate(self.stretchers)
        }

    def read_moving(self, reader: InputReader) -> None:
        """Read what time can change."""
        self._signatures.clear()
        for columns, read, rows in self._moving:
            self._put(rows, columns, [read(reader, self.stretchers[row]) for row in rows])

    def read_edited(self, reader: InputReader, edited: set[Movable], moved: set[Movable]) -> None:
        """Read the owners that an edit may have reached, and those that new poses have `moved`."""
        for owner in filter(self._rows.__contains__, edited | moved):
            row = self._rows[owner]
            item, before = self.stretchers[row], self._signatures.pop(row, None)
            # Blender reports a whole armature as updated, so a cheap test comes before reading each bone.
            if owner.bone and not (owner in moved or item.settings_move or item.unknown_inputs):
                self._signatures[row] = reader.signature(item)
                if self._signatures[row] == before:
                    continue
            settings = reader.settings(item) if item.settings_move else self._inputs.table[row, SETTINGS_PART].tolist()
            self._put(row, slice(None), [*reader.owner(item), *settings, *reader.points(item)])
            pose = self._stores[row].read_row()
            self._is_solved &= pose.tobytes() == self._poses[row].tobytes()
            self._poses[row] = pose

    def _put(self, rows: int | list[int], columns: slice, values: Sequence[object]) -> None:
        new = np.array(values, dtype=np.float64)
        if new.tobytes() != self._inputs.table[rows, columns].tobytes():
            self._inputs.table[rows, columns], self._is_solved = new, False

    def pose(self, sleep: Sleep | None, *, retime: bool) -> list[int]:
        """Write each pose that has changed, and return those rows. With no `sleep`, sleepers are posed too."""
        if self._is_solved and sleep and sleep.is_by_hand:
            return []
        self._is_solved = True
        muted = self._inputs.flag("mute")
        sleeping = sleep.sleeping(self.stretchers, muted) if sleep else np.zeros_like(muted)
        wanted = self._solve(sleeping)
        if sleep:
            sleep.settle(self.stretchers, wanted, sleeping)
        return self._write(wanted, retime=retime)

    def announce(self, rows: list[int], reader: InputReader) -> None:
        """Tell the reader these rows' new poses, so that it can work out where their children are."""
        for row in rows:
            owner = self.stretchers[row].owner
            reader.pending[owner] = self._kind.store(owner.evaluated(reader.depsgraph)).shown(self._poses[row].tolist())

    @np.errstate(all="ignore")
    def _solve(self, sleeping: Flags) -> StoredPoses:
        """Return the pose that each owner should have."""
        pose = self._kind.solve(self._inputs)
        holding = sleeping | ~pose.valid
        for row in np.flatnonzero(~(pose.aimed | holding)).tolist():  # With nothing to face, the rotation stays.
            held = self._stores[row].decode(self._poses[row].tolist()).rotation[0]
            pose.joints.rotation[row] = self._inputs.delta_rotation[row] if np.isnan(held).any() else held
        wanted = self._stores[0].encode(pose.joints)
        wanted[holding] = self._poses[holding]
        return wanted

    def _write(self, wanted: StoredPoses, *, retime: bool) -> list[int]:
        """`retime` is for a change of frame: in a render, a write resets the owner's other animated values.

        The tag that evaluates those again would lose unkeyed moves if it came during an edit.
        """
        rows: list[int] = np.flatnonzero((wanted != self._poses).any(axis=1) & ~np.isnan(wanted[:, 0])).tolist()
        self._stores[0].write_solved(wanted[rows], [self._stores[row] for row in rows])
        self._poses = wanted
        for obj in {self._stores[row].owner.object for row in self._animated.intersection(rows)} if retime else ():
            obj.update_tag(refresh={"TIME"})
        return rows


def _read(stretcher: Stretcher, reader: InputReader) -> Entry:
    store = stretcher.kind.store(stretcher.owner)
    return Entry(reader.row(stretcher), store, store.read_row(), stretcher.owner.object.animation_data is not None)
