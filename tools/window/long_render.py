"""Renders many tethers from the window. They are posed on the render's thread, which must not disturb the window's."""

import tempfile
import threading
import time
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default import stretcher
from bl_ext.user_default.stretcher.stretcher_addon.live.scene_poser import ScenePoser
from driver import Steps, press, run, until

OWNERS, FRAMES, FRAME_STEP = 400, 80, 4
FOLDER = Path(tempfile.mkdtemp())


def build() -> None:
    """Every tenth owner has keyed sleep, and frames are skipped, so that its pose must be looked up."""
    scene, target = bpy.context.scene, bpy.data.objects["Light"]
    for frame, place in ((1, (4, 1, 6)), (FRAMES * FRAME_STEP, (-3, 2, 1))):
        target.location = place
        target.keyframe_insert("location", frame=frame)
    for index in range(OWNERS):
        owner = bpy.data.objects.new(f"Owner {index}", None)
        owner.location.y = -index / OWNERS
        scene.collection.objects.link(owner)
        stretcher.add(owner, target, resting_length=1, axis="X")
        for frame in range(1, FRAMES * FRAME_STEP, 7) if index % 10 == 0 else ():
            owner.stretcher.mute = frame % 2 == 0
            owner.keyframe_insert("stretcher.mute", frame=frame)
    stretcher.add(bpy.data.objects["Cube"], target, resting_length=3)
    scene.frame_end, scene.frame_step = FRAMES * FRAME_STEP, FRAME_STEP
    scene.render.engine, scene.display.render_aa = "BLENDER_WORKBENCH", "OFF"
    scene.render.resolution_percentage, scene.render.film_transparent, scene.render.filepath = 3, True, f"{FOLDER}/"


def count_overlaps() -> list[int]:
    """Return a list that gains, each time another thread poses, the turns that the window's loop takes meanwhile.

    Two threads at work together freeze or crash Blender only now and then. This shows it on every frame.
    """
    turns, overlaps, pose = [], [], ScenePoser.pose

    def slow_pose(*arguments: object, **options: object) -> None:
        before = len(turns)
        pose(*arguments, **options)
        if threading.current_thread() is not threading.main_thread():
            time.sleep(0.05)
            overlaps.append(len(turns) - before)

    ScenePoser.pose = slow_pose
    bpy.app.timers.register(lambda: turns.append(None) or 0.0)
    return overlaps


def is_rendered() -> bool:
    return len(list(FOLDER.iterdir())) == FRAMES and not bpy.app.is_job_running("RENDER")


def long_render() -> Steps:
    build()
    overlaps = count_overlaps()
    yield from press("ESC")
    yield from press("F12", ctrl=True)
    yield from until(is_rendered, "a long render ends", 180)
    assert len(overlaps) >= FRAMES
    # One turn can be counted late, if the system holds the window up between two timers.
    assert sum(overlaps) <= 1, f"the window went on while the render posed: {overlaps}"
    shapes = [np.array(bpy.data.images.load(str(file)).pixels)[3::4].tobytes() for file in FOLDER.iterdir()]
    assert len(set(shapes)) > FRAMES / 2, "the tether stood still in the render"


run(long_render())
