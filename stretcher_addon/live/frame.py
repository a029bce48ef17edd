"""The path from "Blender set a frame" to "poses written". An edit takes the same path."""

import logging
from typing import cast

from bpy.types import Depsgraph, Scene

from ..blender.movables import Movable
from ..blender.workarounds.handler_update import update
from ..blender.workarounds.window_thread import held_for_posing
from ..blender.workarounds.write_access import with_write_access
from ..core.threads import on_main_thread
from ..model.activity import activity
from ..model.settings import DATA_VERSION, scene_settings
from ..model.state import is_scene_asleep
from ..rig.follow import RigFollower
from .clip_keys import follow_clips
from .motion_paths import MotionPaths
from .registry import Edit, registry
from .scene_poser import ScenePoser, identity_of
from .sleep import SleepMemory, SleepState

_log = logging.getLogger(__name__)


class LivePoser:
    def __init__(self) -> None:
        self.poser: ScenePoser | None = None
        self.memory, self.paths, self.rigs = SleepMemory(), MotionPaths(), RigFollower()
        self.busy = False
        self.edited = False
        """Objects were changed before the frame was set, and no handler was told."""
        self.by_artist = False
        """Some such change came from no frame handler, so it may have changed other frames too."""
        self.unfinished: tuple[int, str] | None = None
        """The depsgraph for which other frame handlers are running after ours. An edit to it is part of the frame."""
        self._reported: set[str] = set()

    def run(self, depsgraph: Depsgraph, *, new_frame: bool) -> None:
        """Pose everything. An error is logged once, and never raised into Blender."""
        self.busy = True
        try:
            try:
                self._pose(depsgraph, new_frame)
            except (ReferenceError, KeyError):  # An object or bone was deleted, and no handler was called.
                self.forget()
                self._pose(depsgraph, new_frame)
        except Exception as error:
            self.forget()
            if repr(error) not in self._reported:
                self._reported.add(repr(error))
                _log.exception("Stretcher could not pose the scene")
        finally:
            self.busy = self.edited = self.by_artist = False

    def _pose(self, depsgraph: Depsgraph, new_frame: bool) -> None:
        was_edited = activity.everything or activity.touched or self.edited or not new_frame
        edit = self._catch_up(depsgraph) if was_edited else None
        poser = self._poser_for(depsgraph, edit)
        if poser.is_still and not edit:
            return
        retime = new_frame or self.unfinished == poser.identity
        shown = cast(Scene, depsgraph.scene_eval)
        frame = shown.frame_current + shown.frame_subframe
        sleep = SleepState(cast(Scene, depsgraph.scene), poser, self.memory, frame, is_scene_asleep(shown), retime)
        edited = self._prepare_edit(edit, sleep) if edit else set()

        def write() -> None:
            sleep.prepare(depsgraph)
            poser.pose(
                depsgraph, sleep, lambda: self.evaluate(depsgraph), edited=edited, new_frame=new_frame, retime=retime
            )

        with held_for_posing():
            with_write_access(shown, write)
        if edit and edit.may_write:
            self.paths.mend(edit.reported, sleep)

    def _catch_up(self, depsgraph: Depsgraph) -> Edit:
        """Describe again the stretchers that an edit reached, and keep rigs and clip keys in step with it."""
        activity.count_edit()
        may_write = depsgraph.mode == "VIEWPORT" and on_main_thread() and not activity.pose_only
        edit = registry.refresh(depsgraph, may_write=may_write)
        if may_write and (
            self.rigs.follow(edit.objects, registry.deleted) | follow_clips(edit.owners & registry.stretchers.keys())
        ):
            self.forget()
            self.evaluate(depsgraph)
            edit = registry.refresh(depsgraph, may_write=may_write)
        return edit

    def _poser_for(self, depsgraph: Depsgraph, edit: Edit | None) -> ScenePoser:
        poser = self.poser
        # A render makes a new depsgraph for each frame, often at the same address.
        if poser is None or poser.identity != identity_of(depsgraph) or depsgraph.mode != "VIEWPORT":
            poser = ScenePoser(registry.levels, depsgraph)
        elif edit and edit.regrouped:
            poser = ScenePoser(registry.levels, depsgraph, poser)
        self.poser = poser
        return poser

    def _prepare_edit(self, edit: Edit, sleep: SleepState) -> set[Movable]:
        """Forget the held poses that an edit has outdated. Return the owners whose inputs must be read again."""
        poser = sleep.poser
        if edit.may_write and poser.levels:
            _lock_interface(sleep.scene)
        if poser.identity[1] == "VIEWPORT" and (self.by_artist or not sleep.retime):
            if edit.regrouped:
                self.memory.clear()
            elif poser.sleepers:
                self.memory.forget(poser.downstream(edit.owners))
        return edit.owners | poser.unknown_inputs

    def evaluate(self, depsgraph: Depsgraph) -> None:
        """Have Blender evaluate what has been written, without calling our handlers."""
        with activity.paused():
            update(depsgraph)

    def forget(self) -> None:
        self.poser = None
        registry.forget()


def _lock_interface(scene: Scene) -> None:
    """Lock the interface during renders, once: Blender needs that of any scene whose handlers change data."""
    if not scene_settings(scene).version and not scene.library:
        scene_settings(scene).version = DATA_VERSION
        scene.render.use_lock_interface = True
