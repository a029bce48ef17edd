"""Motion paths of whatever live stretchers move. After 5.0, Blender calculates a path with no frame handlers."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import cast

import numpy as np
from bpy.types import AnimVizMotionPaths, Depsgraph, MotionPath, Object, Scene
from numpy.typing import NDArray

from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable, MovableBone, MovableKey
from ..blender.workarounds.versions import PATHS_SKIP_HANDLERS
from ..graph.dependencies import dependencies_of
from .replay import Replay
from .sleep import SleepState

Points = NDArray[np.float32]
_MARK = 2e-6
"""A path that we wrote is this far off at one point, so that it differs from any that Blender calculates."""


@dataclass
class _Seen:
    points: Points
    digests: set[bytes] = field(default_factory=set)
    """Of every state of the path that needs no work. Undo brings earlier ones back."""


class MotionPaths:
    """Notices each path that Blender has calculated, and calculates it again with the stretchers posed."""

    def __init__(self) -> None:
        self._seen: dict[MovableKey, _Seen] = {}

    def trust(self, objects: Iterable[Object]) -> None:
        """Accept the motion paths of a file that was just opened."""
        self._seen.clear()
        for movable, path in _paths_of(objects):
            self._accept(movable, _points(path))

    def mend(self, objects: Iterable[Object], sleep: SleepState) -> None:
        if sleep.retime or not (PATHS_SKIP_HANDLERS and sleep.poser.levels):
            return
        new = {movable: path for movable, path in _paths_of(objects) if self._is_new(movable, path, sleep.frame)}
        if not new:
            return
        with lookup_cache():
            found = {movable: dependencies_of([(movable, _shows_tail(movable, path))]) for movable, path in new.items()}
        paths = {movable: new[movable] for movable, item in found.items() if item.posed or item.unknown_inputs}
        if not paths:
            return
        unknown_inputs = any(item.unknown_inputs for item in found.values())
        posed = {item.owner for level in sleep.poser.levels for item in level}
        owners = posed if unknown_inputs else posed & set().union(*(item.posed for item in found.values()))
        for movable, points in _calculate(paths, owners, sleep).items():
            points[0, 0] += _MARK * max(1.0, abs(points[0, 0]))
            paths[movable].points.foreach_set("co", points.ravel())
            movable.object.update_tag(refresh={"OBJECT"})
            self._accept(movable, points)

    def _is_new(self, movable: Movable, path: MotionPath, frame: float) -> bool:
        points, seen = _points(path), self._seen.get(movable.key)
        if seen is None:
            self._seen[movable.key] = _Seen(points)
            return True
        before, seen.points = seen.points, points
        if before.shape != points.shape:
            return _digest(points) not in seen.digests
        # While the artist drags with Auto Keying on, Blender calculates the present frame alone, and gets it right.
        changed = np.flatnonzero((before != points).any(axis=1)) + path.frame_start
        dragged = changed.tolist() == [frame] and frame != path.frame_start
        return len(changed) > 0 and not dragged and _digest(points) not in seen.digests

    def _accept(self, movable: Movable, points: Points) -> None:
        seen = self._seen.setdefault(movable.key, _Seen(points))
        seen.points = points
        seen.digests.add(_digest(points))


def _paths_of(objects: Iterable[Object]) -> Iterator[tuple[Movable, MotionPath]]:
    for obj in objects:
        if obj.motion_path:
            yield Movable(obj), obj.motion_path
        if obj.pose and obj.pose.animation_visualization.motion_path.has_motion_paths:
            yield from ((MovableBone(obj, bone.name), bone.motion_path) for bone in obj.pose.bones if bone.motion_path)


def _points(path: MotionPath) -> Points:
    points = np.empty((len(path.points), 3), dtype=np.float32)
    path.points.foreach_get("co", points.ravel())
    return points


def _digest(points: Points) -> bytes:
    return hashlib.sha256(points.tobytes()).digest()


def _shows_tail(movable: Movable, path: MotionPath) -> bool:
    return bool(movable.bone) and not path.use_bone_head


def _options(movable: Movable) -> AnimVizMotionPaths:
    obj = movable.object
    return (obj.pose if movable.bone and obj.pose else obj).animation_visualization.motion_path


def _calculate(paths: dict[Movable, MotionPath], owners: set[Movable], sleep: SleepState) -> dict[Movable, Points]:
    found = {movable: _points(path) for movable, path in paths.items()}
    camera = sleep.scene.camera
    wanted = {*paths, *owners, *([Movable(camera)] if camera else [])}
    frames = {path.frame_start + row for path in paths.values() for row in range(len(path.points))}
    with Replay(sleep.scene, sleep.poser.levels, wanted, retime=False) as replay:
        for frame in sorted(frames):
            depsgraph = replay.go(frame)
            replay.pose(owners, sleep.replayed(frame, depsgraph))
            replay.update()
            for movable, path in paths.items():
                if 0 <= (row := frame - path.frame_start) < len(found[movable]):
                    viewer = camera if _options(movable).use_camera_space_bake else None
                    found[movable][row] = _place(movable, _shows_tail(movable, path), viewer, depsgraph)
    return found


def _place(movable: Movable, tail: bool, viewer: Object | None, depsgraph: Depsgraph) -> tuple[float, ...]:
    shown = movable.evaluated(depsgraph)
    place = shown.world() @ shown.local_point(float(tail))
    if viewer is None:
        return place[:]
    camera, render = Movable(viewer).evaluated(depsgraph).object, cast(Scene, depsgraph.scene_eval).render
    size = {"x": render.resolution_x, "y": render.resolution_y}
    lens = camera.calc_matrix_camera(depsgraph, **size, scale_x=render.pixel_aspect_x, scale_y=render.pixel_aspect_y)
    x, y, z, depth = (lens @ camera.matrix_world.normalized().inverted_safe() @ place.to_4d())[:]
    return (x / depth, y / depth, z / depth) if depth else (x, y, z)
