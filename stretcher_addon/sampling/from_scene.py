"""Evaluating chosen movables at any time: in a temporary scene where that is known to be right, or the open one."""

import math
import re
from collections.abc import Collection
from contextlib import nullcontext
from typing import cast

import bpy
from bpy.types import Constraint, Depsgraph, Driver, Object, Scene

from ..model.activity import activity
from ..model.dependencies import active_constraints
from ..model.describe import SETTINGS_PATHS
from ..model.owners import owners_in
from ..model.pose import pose_store
from ..model.settings import scene_settings
from ..model.state import is_attached, is_scene_asleep, is_sleep_keyed
from ..scene.animation import drivers_of
from ..scene.compat import current
from ..scene.movables import Movable
from ..scene.playback import force_evaluation, has_other_frame_handlers, play_simulations, time_scale
from ..scene.playback import seconds_per_frame as seconds_per_frame
from ..scene.rollback import Rollback
from .witness import posing

_TRANSFORM_CONSTRAINTS = {
    *("COPY_LOCATION", "COPY_ROTATION", "COPY_SCALE", "COPY_TRANSFORMS", "TRANSFORM", "CHILD_OF", "ARMATURE"),
    *("LIMIT_DISTANCE", "LIMIT_LOCATION", "LIMIT_ROTATION", "LIMIT_SCALE", "MAINTAIN_VOLUME", "FLOOR", "PIVOT"),
    *("DAMPED_TRACK", "LOCKED_TRACK", "TRACK_TO", "STRETCH_TO", "IK", "ACTION"),
}
"""Constraints that read nothing but transforms."""
_PLAIN_PROPERTY = re.compile(
    r'(pose\.bones\["[^"]*"\]\.?)?(\["[^"]*"\]|stretcher\.\w+|(delta_)?(location|rotation_\w+|scale))(\[\d\]|\.[wxyz])?'
)


def plays_plainly(scene: Scene) -> bool:
    """Tell whether the scene leaves each object to its own animation."""
    return time_scale(scene) == 1.0 and not is_sleep_keyed(scene) and not has_other_frame_handlers()


def is_self_contained(movable: Movable) -> bool:
    """Tell whether a movable is known to move the same in any scene: it reads only transforms and plain properties."""
    obj = movable.object
    on_geometry = obj.parent and obj.parent_type != "BONE" and Movable(obj).offset() is None
    return (
        not (obj.rigid_body or on_geometry)
        and all(map(_reads_transforms, active_constraints(movable)))
        and all(_is_simple(cast(Driver, curve.driver)) for curve in drivers_of(movable))
    )


def _reads_transforms(constraint: Constraint) -> bool:
    ends = [("target", "subtarget"), ("pole_target", "pole_subtarget"), ("space_object", "space_subtarget")]
    named = [getattr(constraint, target, None) for target, part in ends if getattr(constraint, part, "")]
    return constraint.type in _TRANSFORM_CONSTRAINTS and all(target is None or target.pose for target in named)


def _is_simple(driver: Driver) -> bool:
    return (driver.type != "SCRIPTED" or driver.is_simple_expression) and all(
        variable.type != "CONTEXT_PROP"
        and (
            variable.type != "SINGLE_PROP"
            or (isinstance(target.id, Object) and _PLAIN_PROPERTY.fullmatch(target.data_path))
        )
        for variable in driver.variables
        for target in variable.targets
    )


class SceneStepper:
    """A temporary scene holds only what is needed, so that heavy meshes are not evaluated."""

    def __init__(
        self, scene: Scene, last: int, movables: Collection[Movable], rollback: Rollback, *, shortcuts: bool
    ) -> None:
        self.is_open_scene = not (shortcuts and plays_plainly(scene) and all(map(is_self_contained, movables)))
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
        force_evaluation(self._scene, movables, SETTINGS_PATHS, rollback)
        self._layer = current().view_layer if self._scene == current().scene else self._scene.view_layers[0]
        activity.everything = True
        if self.is_open_scene:
            with posing():
                play_simulations(scene, last)

    def at(self, time: float, *, posed: bool) -> Depsgraph:
        """With `posed`, or in the open scene, the live handlers pose every stretcher as in playback."""
        whole = math.floor(time)
        with posing() if posed or self.is_open_scene else nullcontext():
            self._scene.frame_set(whole, subframe=time - whole)
        return cast(Depsgraph, self._layer.depsgraph)
