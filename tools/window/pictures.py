"""Take the manual's pictures in a real window, and save their pixels into the given folder."""

import sys
from pathlib import Path

import bpy
import numpy as np
import shots
from driver import Steps, open_sidebar, press, run, screenshot, view3d, wait, window
from mathutils import Euler


def in_view() -> object:
    area, region = view3d()
    return bpy.context.temp_override(window=window(), area=area, region=region)


def clear() -> None:
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    bpy.context.scene.frame_end = 72
    bpy.context.scene.frame_set(1)


def look_at(point: tuple[float, float, float], distance: float) -> None:
    view = view3d()[0].spaces.active.region_3d
    view.view_location, view.view_distance = point, distance
    view.view_rotation = Euler((1.35, 0, 0.15)).to_quaternion()


def viewport() -> np.ndarray:
    region = view3d()[1]
    return screenshot()[::-1][region.y : region.y + region.height - 55, region.x : region.x + region.width][::-1]


def recipes(folder: Path) -> Steps:
    for shot in shots.SHOTS:
        clear()
        with in_view():
            frames, point, distance = shot()
            bpy.ops.object.select_all(action="DESELECT")
        look_at(point, 0.95 * distance)
        strip = []
        for frame in frames:
            bpy.context.scene.frame_set(frame)
            yield from wait(4)
            pixels = viewport()
            strip.append(pixels[:, pixels.shape[1] // 2 - 460 :][:, :920])
        np.save(folder / f"{shot.__name__.replace('_', '-')}.npy", np.hstack(strip))


def panels(folder: Path) -> Steps:
    clear()
    look_at((0.8, 0, 1.6), 8)
    with in_view():
        target, anchor = shots.ball("Target", (1.5, 0, 2.2), 0.15), shots.ball("Anchor", (-2, 0, 2.5), 0.15)
        shots.key(target, "location", {1: (1.5, 0, 2.2), 30: (0.5, 0.5, 1.5)})
        shots.at(1, target, anchor)
        bpy.ops.stretcher.add_tether()
        shots.rope(target, anchor)
    yield from open_sidebar()
    for name in ("first-tether", "export", "bake"):
        with in_view():
            if name == "export":
                bpy.ops.stretcher.export(filepath=str(folder / "rope.glb"))
            elif name == "bake":
                bpy.ops.stretcher.bake()
        sidebar = view3d("UI")[1]
        for _ in range(6 * (name == "export")):  # The result is below the buttons.
            yield from press("WHEELDOWNMOUSE", (sidebar.x + 8, sidebar.y + 300))
        yield from wait(10)
        np.save(folder / f"{name}.npy", viewport())


def pictures(folder: Path) -> Steps:
    yield from press("ESC")
    space = view3d()[0].spaces.active
    space.show_gizmo = space.show_region_toolbar = False
    for name in ("text", "cursor", "relationship_lines", "bones", "axis_x", "axis_y"):
        setattr(space.overlay, f"show_{name}", False)
    bpy.context.scene.stretcher.show_overlay = False
    yield from recipes(folder)
    bpy.context.scene.stretcher.show_overlay = True
    yield from panels(folder)


run(pictures(Path(sys.argv[-2])))
