"""Evaluating and posing other frames from inside a handler, without changing the open scene's frame."""

from collections.abc import Collection
from typing import cast

import bpy
from bpy.types import Depsgraph, Scene

from ..blender.companions import SETTINGS_PATHS
from ..blender.evaluation import fill_scene, has_other_frame_handlers
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..blender.workarounds.window_thread import held_for_editing
from ..core.ordering import upstream_of
from ..graph.describe import Stretcher
from ..kinds.lookup import pose_store
from ..model.settings import group_of
from .batch import Sleep
from .scene_poser import ScenePoser


class Replay(Rollback):
    """A copy of the scene that holds only what is asked for. Use it in a `with` block, which puts all poses back.

    Its depsgraph is not the active one, so Blender writes none of its values to the file, and unkeyed moves stay.
    """

    def __init__(
        self, scene: Scene, levels: list[list[Stretcher]], movables: Collection[Movable], *, retime: bool
    ) -> None:
        """`retime` is as for `Batch.pose`."""
        super().__init__()
        self._open, self._levels, self._wanted, self._retime = scene, levels, movables, retime
        self._stretchers = {item.owner: item for level in levels for item in level}
        self._kept: set[Movable] = set()
        self._posers: dict[frozenset[Movable], ScenePoser] = {}
        self._frame = scene.frame_current

    def __enter__(self) -> "Replay":
        try:
            self.enter_context(held_for_editing())
            self._scene = scene = cast(Scene, self._open.copy())
            self.callback(bpy.data.batch_remove, [scene])  # `scenes.remove` crashes in a render's thread.
            scene.background_set = scene.camera = None
            for child in list(scene.collection.children):
                scene.collection.children.unlink(child)
            for obj in list(scene.collection.objects):
                scene.collection.objects.unlink(obj)
            owners = self._with_upstream(self._wanted)
            aims = {source for owner in owners for source, _ in self._stretchers[owner].needs}
            fill_scene(scene, {*self._wanted, *owners, *aims}, SETTINGS_PATHS, self)
            if has_other_frame_handlers():  # They must leave things as they are on the present frame.
                self.callback(scene.frame_set, self._open.frame_current, subframe=self._open.frame_subframe)
        except BaseException:
            self.close()
            raise
        return self

    def go(self, frame: int) -> Depsgraph:
        self._frame = frame
        self._scene.frame_set(frame)
        return cast(Depsgraph, self._scene.view_layers[0].depsgraph)

    def pose(self, owners: Collection[Movable], sleep: Sleep) -> None:
        """Write the poses that these stretchers, and all that move them, have on the frame last gone to."""
        depsgraph = cast(Depsgraph, self._scene.view_layers[0].depsgraph)
        if (key := frozenset(owners)) not in self._posers:
            needed = self._with_upstream(owners)
            for owner in needed - self._kept:
                self._keep(owner)
            levels = [[item for item in level if item.owner in needed] for level in self._levels]
            self._posers = {key: ScenePoser(levels, depsgraph)}
        self._posers[key].pose(depsgraph, sleep, self.update, edited=set(), new_frame=True, retime=False)

    def update(self) -> None:
        """Evaluate the poses. A plain update would lose the owners' animated values."""
        self.go(self._frame)

    def _with_upstream(self, movables: Collection[Movable]) -> set[Movable]:
        needs = {
            owner: self._stretchers if item.unknown_inputs else item.upstream
            for owner, item in self._stretchers.items()
        }
        return upstream_of(movables, needs) | (self._stretchers.keys() & movables)

    def _keep(self, owner: Movable) -> None:
        self._kept.add(owner)
        if self._retime and owner.object.animation_data:
            self.callback(owner.object.update_tag, refresh={"TIME"})
        pose_store(owner).keep(self)
        self.keep(group_of(owner), "posed", "shape")
