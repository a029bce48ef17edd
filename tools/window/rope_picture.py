"""Make the picture in the manual's page on ropes: tools/window/run ZIP tools/window/rope_picture.py docs/ropes.png"""

import sys
from pathlib import Path

import bpy
import numpy as np
from driver import Steps, open_sidebar, press, run, screenshot, view3d, wait, window
from mathutils import Euler


def ball(place: tuple[float, float, float]) -> bpy.types.Object:
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.15, location=place)
    bpy.ops.object.shade_smooth()
    return bpy.context.object


def hang(kind: str, start: tuple[float, float, float], end: tuple[float, float, float], **sizes: float) -> object:
    target, _anchor = ball(end), ball(start)
    target.select_set(True)
    bpy.ops.stretcher.add_rope(kind=kind, **sizes)
    return bpy.context.object.stretcher


def picture(path: Path) -> Steps:
    yield from press("ESC")
    bpy.data.batch_remove(list(bpy.data.objects))
    area, region = view3d()
    with bpy.context.temp_override(window=window(), area=area, region=region):
        hang("ROPE", (-3.5, 0, 4.2), (2.5, 0, 4.6), length=4.5, thickness=0.08)
        hang("CHAIN", (-3, 0, 3.6), (2, 0, 3.8), length=6)
        hang("ROPE", (-3.5, -1, 2), (3, -1, 1), length=8.5, thickness=0.1, segments=48).use_floor = True
        bpy.context.object.select_set(False)
    space = area.spaces.active
    space.show_gizmo = space.show_region_toolbar = space.overlay.show_text = space.overlay.show_cursor = False
    view = space.region_3d
    view.view_location, view.view_distance = (1.3, 0, 2.1), 15
    view.view_rotation = Euler((1.35, 0, 0.1)).to_quaternion()
    yield from open_sidebar()
    yield from wait(10)
    pixels = screenshot()[::-1][region.y + 60 : region.y + region.height - 55, region.x : region.x + region.width]
    image = bpy.data.images.new("Picture", pixels.shape[1], pixels.shape[0])
    image.pixels.foreach_set(np.dstack([pixels / 255, np.ones(pixels.shape[:2])]).astype(np.float32).ravel())
    image.save(filepath=str(path.resolve()), quality=100)


run(picture(Path(sys.argv[-2])))
