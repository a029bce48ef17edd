"""Posing all the live stretchers that one depsgraph evaluates."""

from typing import Any

import bpy
from bpy.types import Depsgraph

from ..model.describe import Stretcher
from ..model.reading import Reader
from ..scene.animation import all_curves, is_sleep_keyed
from ..scene.compat import UPDATE_CRASHES_RENDERS
from .level_poser import Batch
from .sleep import SleepMemory


class Stage:
    def __init__(self, levels: list[list[Stretcher]], depsgraph: Depsgraph, memory: SleepMemory) -> None:
        self.identity = identity_of(depsgraph)
        self._levels = [shown for level in levels if (shown := [item for item in level if _is_in(item, depsgraph)])]
        self._batches: list[Batch] = []
        self._memory = memory
        self.is_empty = not self._levels
        self.is_still = self.is_empty
        """No change of frame can alter a pose."""
        memory.scene_keyed = not self.is_empty and is_sleep_keyed(depsgraph.scene)

    def pose(self, depsgraph: Depsgraph, *, new_frame: bool) -> None:
        if self.is_empty:
            return
        scene: Any = depsgraph.scene_eval
        asleep = scene.stretcher.mute
        if asleep and not self._memory.scene_keyed:
            self.is_still, self._batches = True, []
            return
        frame = scene.frame_current + scene.frame_subframe if new_frame else None
        reader = Reader(depsgraph)
        for index, level in enumerate(self._levels):
            if reader.pending and any(item.indirect for item in level) and _can_update(depsgraph):
                # Only Blender can carry a pose through a constraint or a driver.
                depsgraph.update()
                reader.pending.clear()
            if index == len(self._batches):
                self._batches.append(Batch(level, reader))
            batch = self._batches[index]
            changed = batch.pose(reader, asleep=asleep, frame=frame, memory=self._memory)
            if index + 1 < len(self._levels):
                batch.announce(changed, reader)
        self.is_still = not self._memory.scene_keyed and all(batch.is_still for batch in self._batches)


def identity_of(depsgraph: Depsgraph) -> tuple[int, str]:
    return depsgraph.as_pointer(), depsgraph.mode


def _is_in(stretcher: Stretcher, depsgraph: Depsgraph) -> bool:
    return bool(depsgraph.id_eval_get(stretcher.owner.object).is_evaluated)


def _can_update(depsgraph: Depsgraph) -> bool:
    if not UPDATE_CRASHES_RENDERS or depsgraph.mode != "RENDER":
        return True
    return not any(curve.data_path == "hide_render" for owner in bpy.data.objects for curve in all_curves(owner))
