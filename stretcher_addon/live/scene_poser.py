"""Posing all the live stretchers that one depsgraph evaluates."""

from typing import cast

import bpy
from bpy.types import Depsgraph, Scene

from ..model.describe import Stretcher
from ..model.reading import InputReader
from ..model.settings import scene_settings
from ..model.state import is_sleep_keyed
from ..scene.animation import all_curves
from ..scene.compat import UPDATE_CRASHES_RENDERS
from .level_poser import LevelPoser
from .sleep import SleepMemory


class ScenePoser:
    def __init__(self, levels: list[list[Stretcher]], depsgraph: Depsgraph, memory: SleepMemory) -> None:
        self.identity = identity_of(depsgraph)
        self._levels = [shown for level in levels if (shown := [item for item in level if _is_in(item, depsgraph)])]
        self._posers: list[LevelPoser] = []
        self._memory = memory
        self.is_empty = not self._levels
        self.is_still = self.is_empty
        """No change of frame can alter a pose."""
        memory.scene_keyed = not self.is_empty and is_sleep_keyed(cast(Scene, depsgraph.scene))

    def pose(self, depsgraph: Depsgraph, *, new_frame: bool) -> None:
        if self.is_empty:
            return
        scene = cast(Scene, depsgraph.scene_eval)
        asleep = scene_settings(scene).mute
        if asleep and not self._memory.scene_keyed:
            self.is_still, self._posers = True, []
            return
        frame = scene.frame_current + scene.frame_subframe if new_frame else None
        reader = InputReader(depsgraph)
        for index, level in enumerate(self._levels):
            if reader.pending and any(item.indirect for item in level) and _can_update(depsgraph):
                # Only Blender can carry a pose through a constraint or a driver.
                depsgraph.update()
                reader.pending.clear()
            if index == len(self._posers):
                self._posers.append(LevelPoser(level, reader))
            poser = self._posers[index]
            changed = poser.pose(reader, asleep=asleep, frame=frame, memory=self._memory)
            if index + 1 < len(self._levels):
                poser.announce(changed, reader)
        self.is_still = not self._memory.scene_keyed and all(poser.is_still for poser in self._posers)


def identity_of(depsgraph: Depsgraph) -> tuple[int, str]:
    return depsgraph.as_pointer(), depsgraph.mode


def _is_in(stretcher: Stretcher, depsgraph: Depsgraph) -> bool:
    return bool(depsgraph.id_eval_get(stretcher.owner.object).is_evaluated)


def _can_update(depsgraph: Depsgraph) -> bool:
    if not UPDATE_CRASHES_RENDERS or depsgraph.mode != "RENDER":
        return True
    return not any(curve.data_path == "hide_render" for obj in bpy.data.objects for curve in all_curves(obj))
