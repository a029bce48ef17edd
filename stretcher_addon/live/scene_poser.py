"""Posing all the live stretchers that one depsgraph evaluates."""

from collections.abc import Callable
from typing import cast

from bpy.types import Depsgraph, Scene

from ..blender.movables import Movable
from ..graph.describe import Stretcher
from ..graph.reader import InputReader
from ..model.state import is_scene_asleep, is_sleep_keyed
from .batch import Batch, Sleep, split_into_batches

Update = Callable[[], None]
"""Has Blender evaluate the poses written so far."""


class ScenePoser:
    def __init__(
        self, levels: list[list[Stretcher]], depsgraph: Depsgraph, earlier: "ScenePoser | None" = None
    ) -> None:
        """`earlier` posed the same depsgraph, so what it read of the same stretchers need not be read again."""
        self.identity = identity_of(depsgraph)
        self.levels = [
            part for level in levels for part in split_into_batches([item for item in level if _is_in(item, depsgraph)])
        ]
        stretchers = [item for level in self.levels for item in level]
        scene = cast(Scene, depsgraph.scene)
        scene_keyed = bool(stretchers) and is_sleep_keyed(scene)
        self._can_rest = not (scene_keyed or any(item.is_rig for item in stretchers))
        self.sleepers = {
            item.owner: item for item in stretchers if (scene_keyed or item.sleep_keyed) and not item.is_rig
        }
        """Those whose sleep is keyed or driven."""
        self.unknown_inputs = {item.owner for item in stretchers if item.unknown_inputs}
        self.is_still = not stretchers
        """No change of frame can alter a pose."""
        self._known = {
            item: entry for batch in (earlier._batches if earlier else ()) for item, entry in batch.entries().items()
        }
        self._batches: list[Batch] = []
        self._followers: dict[Movable, set[Movable]] = {}
        self._after_update: list[set[Movable]] = []
        for level in self.levels:
            self._after_update.append(set())
            for item in level:
                for other in item.upstream:
                    self._followers.setdefault(other, set()).add(item.owner)
                if item.indirect or item.unknown_inputs:
                    self._after_update[-1] |= item.upstream | item.likely_upstream

    def downstream(self, owners: set[Movable]) -> set[Movable]:
        """Return these owners, and all the stretchers that their poses may move."""
        found = set(owners) | self.unknown_inputs
        waiting = list(found & self._followers.keys())
        while waiting:
            new = self._followers.get(waiting.pop(), found) - found
            found |= new
            waiting += new
        return found

    def pose(
        self, depsgraph: Depsgraph, sleep: Sleep, update: Update, *, edited: set[Movable], new_frame: bool, retime: bool
    ) -> None:
        """Pose what a change of frame, or an edit to the inputs of some owners, has changed."""
        if not self.levels or (self._can_rest and is_scene_asleep(cast(Scene, depsgraph.scene_eval))):
            self.is_still, self._batches, self._known = True, [], {}
            return
        written = self._pass(depsgraph, sleep, update, edited, new_frame, retime)
        # A stretcher with unknown inputs may depend on any other, so it is read again until nothing changes.
        for _ in self.unknown_inputs:
            if not written:
                break
            update()
            written = self._pass(depsgraph, sleep, update, self.unknown_inputs, False, retime)
        self.is_still = not self.sleepers and all(batch.is_still for batch in self._batches)

    def _pass(
        self, depsgraph: Depsgraph, sleep: Sleep, update: Update, edited: set[Movable], new_frame: bool, retime: bool
    ) -> bool:
        """Go through the levels once. Return whether any pose was written."""
        reader, moved, written = InputReader(depsgraph), set[Movable](), False
        for index, level in enumerate(self.levels):
            # Only Blender can carry a pose through a constraint, a driver or geometry.
            if not reader.pending.keys().isdisjoint(self._after_update[index]):
                update()
                reader = InputReader(depsgraph)
            if first := index == len(self._batches):
                self._batches.append(Batch(level, reader, self._known))
            batch = self._batches[index]
            if self._known or not first:
                batch.read_edited(reader, edited, moved)
                if new_frame or first:
                    batch.read_moving(reader)
            rows = batch.pose(sleep, retime=retime)
            written |= bool(rows)
            if index + 1 < len(self.levels):
                rows = [row for row in rows if level[row].owner in self._followers or self.unknown_inputs]
                batch.announce(rows, reader)
                for row in () if new_frame else rows:
                    moved |= self._followers.get(level[row].owner, set())
        self._known = {}
        return written


def identity_of(depsgraph: Depsgraph) -> tuple[int, str]:
    return depsgraph.as_pointer(), depsgraph.mode


def _is_in(stretcher: Stretcher, depsgraph: Depsgraph) -> bool:
    return bool(depsgraph.id_eval_get(stretcher.owner.object).is_evaluated)
