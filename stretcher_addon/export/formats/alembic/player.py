"""Plays Alembic through Blender's importer, in a scene that lasts only as long as the player."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats
from ....core.transforms import transform_points
from ...playback.damage import Unplayable, file_errors, require
from ...playback.player import Clip, Player
from ...playback.tracks import differ
from .checks import check
from .times import sample_times, uneven_times

# The importer rounds the file's range to whole frames. At this rate the usual frame times are whole.
_FPS, _FPS_BASE = 30_000, 0.25
_PLAYING_FPS = 24
_CACHE_BYTES = 256 * 2**20
_PROBES = 98
_HOLD = 1.1e-4
"""The importer holds each sample for almost this many seconds before it blends to the next."""
_INSTANCE_NUMBER = re.compile(r"(-\d+)+$")
MARKER_SUFFIX, _MOST_NAMESAKES = "_bone", 4
"""The empty that stands for a bone is named for its armature and itself. This is added while that name is taken."""


def plain_name(name: str) -> str:
    """Return the name that an object has in a file."""
    return re.sub(r"[ .:/]", "_", name)


@contextmanager
def players(path: Path, *, fresh: bool) -> Iterator[list[Player]]:
    made: list[Any] = []
    try:
        with file_errors(path):
            if not getattr(bpy.app.build_options, "alembic", False):
                raise Unplayable("this Blender was built without Alembic", "Use a build from blender.org")
            check(path, fresh=fresh)
            before = _datablocks()
            try:
                scene = _import(path)
            finally:
                made += [block for uid, block in _datablocks().items() if uid not in before]
            player = AlembicPlayer(path, scene)
        yield [player]
    finally:
        bpy.data.batch_remove(made)


def _datablocks() -> dict[int, Any]:
    kinds = [kind.identifier for kind in bpy.data.bl_rna.properties if kind.type == "COLLECTION"]
    return {block.session_uid: block for kind in kinds for block in getattr(bpy.data, kind)}


def _import(path: Path) -> Any:
    scene: Any = bpy.data.scenes.new("Stretcher Playback")
    scene.render.fps, scene.render.fps_base = _FPS, _FPS_BASE
    scene.frame_start = scene.frame_end = 0
    layer = scene.view_layers[0]
    context: Any = bpy.context
    with context.temp_override(
        scene=scene, view_layer=layer, collection=scene.collection, active_object=None, edit_object=None
    ):
        result = bpy.ops.wm.alembic_import(
            filepath=str(path.absolute()), as_background_job=False, always_add_cache_reader=True, set_frame_range=True
        )
    require(result == {"FINISHED"}, "Blender cannot import it")
    return scene


class AlembicPlayer(Player):
    def __init__(self, path: Path, scene: Any) -> None:
        self._path, self._scene, self._samples = path, scene, uneven_times(path)
        self._start, self._end = (frame * _FPS_BASE / _FPS for frame in (scene.frame_start, scene.frame_end))
        scene.render.fps, scene.render.fps_base = _PLAYING_FPS, 1.0
        self._objects = list(scene.objects)
        self._numbers = {thing.session_uid: node for node, thing in enumerate(self._objects)}
        self._parents = [thing.parent and self._numbers[thing.parent.session_uid] for thing in self._objects]
        self._named: dict[str, list[int]] = {}
        self._poses: dict[float, NDArray[np.float32]] = {}
        for node, thing in enumerate(self._objects):
            name = _name_in_file(thing)
            for own in {name, _INSTANCE_NUMBER.sub("", name)}:
                self._named.setdefault(own, []).append(node)
            # Meshes are read only when they are asked for, and a hidden object would not be evaluated.
            _read_mesh(thing, False)
            thing.animation_data_clear()
            thing.hide_viewport = False

    @property
    def clips(self) -> list[Clip]:
        return [Clip(self._path.stem, self._start, self._end)] if self._end > self._start else []

    @property
    def parents(self) -> list[int | None]:
        return self._parents

    @property
    def doubts(self) -> list[str]:
        return []

    def find_all(self, name: str, bone: str = "") -> list[int]:
        if not bone:
            return self._named.get(name) or self._named.get(plain_name(name), [])
        marker = plain_name(f"{name}_{bone}")
        names = [marker + MARKER_SUFFIX * count for count in range(_MOST_NAMESAKES)]
        return [node for found in names for node in self._named.get(found, [])]

    def drawn(self, node: int, clip: int | None, second: float) -> Floats:
        thing = self._objects[node]
        if thing.type != "MESH":
            return np.empty((0, 3))
        _read_mesh(thing, True)
        with file_errors(self._path):
            placed = self._blended(min(max(second, self._start), self._end), partial(self._vertices, thing))
        _read_mesh(thing, False)
        return placed

    def _vertices(self, thing: Any, time: float) -> Floats:
        shown = thing.evaluated_get(self._go(time))
        vertices = np.empty((len(shown.data.vertices), 3), np.float32)
        shown.data.vertices.foreach_get("co", vertices.ravel())
        return transform_points(np.array(shown.matrix_world), vertices.astype(np.float64))

    def _blended(self, time: float, read: Callable[[float], Any]) -> Floats:
        """Read a time as the file has it. Just after an uneven sample, the importer would not."""
        after = int(self._samples.searchsorted(time))
        if not 0 < after < len(self._samples) or time - (before := self._samples[after - 1]) > _HOLD:
            return np.asarray(read(time), np.float64)
        later = min(before + _HOLD, self._samples[after])
        first, second = (np.asarray(read(float(end)), np.float64) for end in (before, later))
        return first + (second - first) * ((time - before) / (later - before)) if first.shape == second.shape else first

    def key_times(self, node: int, clip: int) -> Floats:
        link: int | None = node
        while link is not None and not self.is_animated(link, clip):
            link = self._parents[link]
        return np.empty(0) if link is None else sample_times(self._path)

    def is_animated(self, node: int, clip: int) -> bool:
        seconds = np.linspace(self._start, self._end, _PROBES)
        own, parent = self.world(node, clip, seconds), self._parents[node]
        if parent is None:
            return differ(own)
        # Comparing in the world keeps a tiny parent from magnifying rounding.
        above = self.world(parent, clip, seconds)
        best = np.argmax(np.abs(np.linalg.det(above)))
        return differ(np.stack([own, above @ np.linalg.pinv(above[best]) @ own[best]]))

    def world(self, node: int, clip: int | None, seconds: Floats) -> Floats:
        # Alembic has no rest pose, so its first sample stands in.
        times = np.clip(seconds, self._start, self._start if clip is None else self._end)
        with file_errors(self._path):
            found = [self._blended(time, lambda at: self._pose(at)[node]) for time in times.tolist()]
            matrices = np.array(found).reshape(-1, 4, 4)
            require(np.isfinite(matrices).all(), "a node's transform is not finite")
        return matrices

    def _go(self, time: float) -> Any:
        frame = time * _PLAYING_FPS
        self._scene.frame_set(math.floor(frame), subframe=frame % 1.0)
        return self._scene.view_layers[0].depsgraph

    def _pose(self, time: float) -> NDArray[np.float32]:
        """Read every object at once, since stepping costs far more than reading."""
        if (pose := self._poses.get(time)) is None:
            graph = self._go(time)
            pose = np.array([thing.evaluated_get(graph).matrix_world for thing in self._objects], np.float32)
            if len(self._poses) * pose.nbytes > _CACHE_BYTES:
                self._poses.popitem()
            self._poses[time] = pose
        return pose


def _read_mesh(thing: Any, read: bool) -> None:
    for modifier in thing.modifiers:
        modifier.show_viewport = read
        modifier.use_vertex_interpolation = True


def _name_in_file(thing: Any) -> str:
    """Blender renames what collides with the open file, but the cache reader keeps the path."""
    if not thing.constraints:
        return str(thing.name)
    names: list[str] = thing.constraints[0].object_path.split("/")
    # An object with data is read from the shape below its transform.
    return names[-2] if thing.data is not None and len(names) > 2 else names[-1]
