"""Evaluating chosen movables at any time: in a temporary scene where that is known to be right, or the open one."""

import math
from collections.abc import Collection
from contextlib import nullcontext
from typing import cast

import bpy
from bpy.types import Depsgraph, Scene

from ..blender.companions import SETTINGS_PATHS
from ..blender.compat import current
from ..blender.evaluation import (
    fill_scene,
    force_evaluation,
    has_other_frame_handlers,
    not_evaluated,
    play_simulations,
    time_scale,
)
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..graph.owners import owners_in
from ..kinds.lookup import pose_store
from ..model.activity import activity, posing
from ..model.settings import scene_settings
from ..model.state import is_attached, is_scene_asleep, is_sleep_keyed


def plays_plainly(scene: Scene) -> bool:
    """Return whether the scene has no time stretching, keyed Sleep All or other frame handlers."""
    return time_scale(scene) == 1.0 and not is_sleep_keyed(scene) and not has_other_frame_handlers()


class SceneStepper:
    """A temporary scene holds only what is needed, so that heavy meshes are not evaluated."""

    def __init__(
        self, scene: Scene, last: int, movables: Collection[Movable], rollback: Rollback, *, alone: bool
    ) -> None:
        """With `alone`, the movables are known to move the same in any scene."""
        self.is_open_scene = not alone
        for owner in filter(is_attached, {*owners_in(scene), *movables}):
            pose_store(owner).keep(rollback)
        if self.is_open_scene:
            self._scene = scene
            rollback.keep_scene(scene)
        else:
            self._scene = bpy.data.scenes.new("Stretcher Sampling")
            rollback.callback(bpy.data.scenes.remove, self._scene)
            self._scene.render.fps, self._scene.render.fps_base = scene.render.fps, scene.render.fps_base
            scene_settings(self._scene).mute = is_scene_asleep(scene)
        self._layer = current().view_layer if self._scene == current().scene else self._scene.view_layers[0]
        activity.invalidate()
        if self.is_open_scene:
            force_evaluation(scene, not_evaluated(movables, self._layer), SETTINGS_PATHS, rollback)
            with posing():
                play_simulations(scene, last)
        else:
            fill_scene(self._scene, movables, SETTINGS_PATHS, rollback)

    def at(self, time: float, *, posed: bool) -> Depsgraph:
        """With `posed`, or in the open scene, the live handlers pose every stretcher as in playback."""
        whole = math.floor(time)
        with posing() if posed or self.is_open_scene else nullcontext():
            self._scene.frame_set(whole, subframe=time - whole)
        return cast(Depsgraph, self._layer.depsgraph)
