"""Evaluating chosen movables at any time, hidden ones too, and as little else as is safe."""

import math
from collections.abc import Collection
from typing import cast

import bpy
from bpy.types import Constraint, CopyLocationConstraint, Depsgraph, Driver, Scene

from ..model.dependencies import active_constraints
from ..model.describe import SETTINGS_PATHS
from ..model.settings import has_settings, scene_settings
from ..model.state import is_scene_asleep, is_sleep_keyed
from ..scene.animation import add_driver, animated_paths, drivers_of
from ..scene.compat import current
from ..scene.movables import Movable
from ..scene.rollback import Rollback

_NAME = "Stretcher Sampling"
_PULLS_EACH = 32


def time_scale(scene: Scene) -> float:
    """Give the frames of animation that pass in one frame of the scene, under Time Stretching."""
    return float(scene.render.frame_map_old / scene.render.frame_map_new)


def seconds_per_frame(scene: Scene) -> float:
    return float(scene.render.fps_base / scene.render.fps)


def needs_own_scene(scene: Scene, movables: Collection[Movable]) -> bool:
    """Tell whether these movables might move differently in a scene that holds nothing else."""
    if time_scale(scene) != 1.0 or is_sleep_keyed(scene):
        return True
    for movable in movables:
        on_geometry = movable.object.parent and not movable.bone and movable.offset() is None
        if movable.object.rigid_body or on_geometry or any(map(_reads_the_scene, active_constraints(movable))):
            return True
        for curve in [*drivers_of(Movable(movable.object)), *(drivers_of(movable) if movable.bone else ())]:
            driver = cast(Driver, curve.driver)
            if driver.type == "SCRIPTED" and not driver.is_simple_expression:
                return True
            for variable in driver.variables:
                if variable.type == "CONTEXT_PROP" or any(target.id_type != "OBJECT" for target in variable.targets):
                    return True
    return False


def _reads_the_scene(constraint: Constraint) -> bool:
    """Geometry may be simulated, and tracking and caches read the scene's camera, clip or rate."""
    target = getattr(constraint, "target", None)
    on_vertices = getattr(constraint, "subtarget", "") and target and not target.pose
    return bool(on_vertices) or constraint.type in {
        "SHRINKWRAP",
        "GEOMETRY_ATTRIBUTE",
        "TRANSFORM_CACHE",
        "FOLLOW_TRACK",
        "CAMERA_SOLVER",
        "OBJECT_SOLVER",
    }


def _pull(scene: Scene, movables: Collection[Movable], rollback: Rollback) -> None:
    """Have movables evaluated even if disabled or in no scene. Blender evaluates what a constraint or driver reads."""
    for index, movable in enumerate(movables):
        if index % _PULLS_EACH == 0:
            puller = bpy.data.objects.new(_NAME, None)
            rollback.callback(bpy.data.objects.remove, puller)
            scene.collection.objects.link(puller)
        pull = cast(CopyLocationConstraint, puller.constraints.new("COPY_LOCATION"))
        pull.target, pull.subtarget, pull.influence = movable.object, movable.bone, 0.0
        for path in animated_paths(movable) if has_settings(movable) else ():
            if path.startswith(SETTINGS_PATHS):
                driver = add_driver(puller, "location", 0)
                driver.type, source = "SUM", driver.variables.new().targets[0]
                source.id, source.data_path = movable.object, movable.path(path)


class SceneStepper:
    def __init__(self, scene: Scene, movables: Collection[Movable], rollback: Rollback) -> None:
        if needs_own_scene(scene, movables):
            self._scene = scene
            rollback.keep_animated([scene, *scene.objects])
            rollback.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        else:
            self._scene = bpy.data.scenes.new(_NAME)
            rollback.callback(bpy.data.scenes.remove, self._scene)
            scene_settings(self._scene).mute = is_scene_asleep(scene)
        _pull(self._scene, movables, rollback)
        self._layer = current().view_layer if self._scene == current().scene else self._scene.view_layers[0]
        if world := self._scene.rigidbody_world:  # A simulation only advances one whole frame at a time.
            for frame in range(world.point_cache.frame_start, min(world.point_cache.frame_end, scene.frame_end) + 1):
                scene.frame_set(frame)

    def at(self, time: float) -> Depsgraph:
        whole = math.floor(time)
        self._scene.frame_set(whole, subframe=time - whole)
        return cast(Depsgraph, self._layer.depsgraph)
