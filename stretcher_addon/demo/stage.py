"""The ground, light and camera around the demo's tethers."""

from typing import Any

import bpy
from bpy.types import Scene
from mathutils import Vector

from ..blender.compat import current
from ..blender.movables import Movable
from ..core.results import Options
from ..core.steps import finish
from ..simulate.job import simulate
from . import acts
from .parts import Shape, add_object, set_colour

_EYE, _FOCUS = Vector((1.5, -15.5, 9.0)), Vector((0.0, 0.0, 0.6))
_SKY = (0.25, 0.35, 0.5)


def build() -> Scene:
    """Replace the open file with the demo, and return its scene."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = current().scene
    scene.frame_start, scene.frame_end = 1, acts.LAST_FRAME
    Shape().rod((0, 0, -0.3), (0, 0, 0), 7.6, (0.5, 0.5, 0.3)).place("Ground").scale.y = 0.7
    for act in (acts.slingshot, acts.leash, acts.well, acts.grapple, acts.shadow_arm, acts.frog):
        act()
    finish(simulate(scene, [Movable(scene.objects[name]) for name in ("Leash", "Chain")], Options()))
    _light(scene)
    scene.camera = add_object("Camera", bpy.data.cameras.new("Camera"), _EYE[:])
    scene.camera.data.lens = 40.0
    view = (_FOCUS - _EYE).to_track_quat("-Z", "Y")
    scene.camera.rotation_euler = view.to_euler()
    spaces: list[Any] = [area.spaces.active for screen in bpy.data.screens for area in screen.areas]
    for space in (space for space in spaces if space and space.type == "VIEW_3D"):
        region = space.region_3d
        region.view_location, region.view_rotation, region.view_distance = (1.5, 0.0, 0.3), view, 14.5
        space.overlay.show_relationship_lines = space.overlay.show_floor = False
        space.overlay.show_axis_x = space.overlay.show_axis_y = False
        space.overlay.show_cursor = space.show_object_viewport_light = False
    band = current().view_layer.objects.active = scene.objects["Right Band"]
    band.select_set(True)
    scene.frame_set(1)
    return scene


def _light(scene: Scene) -> None:
    sun = add_object("Sun", bpy.data.lights.new("Sun", "SUN"), (0, 0, 14))
    sun.rotation_euler, sun.data.energy = (0.6, 0.3, 0.0), 3.0
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = _SKY
    if scene.world.node_tree:
        set_colour(scene.world.node_tree, "BACKGROUND", _SKY)
