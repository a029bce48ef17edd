"""Choosing what a rope collides with."""

from collections.abc import Iterable

import bpy
from bpy.types import Object

from ...blender.movables import Movable
from ...model.settings import settings_of
from ..settings import add
from .guides import check_rope


def collide_with(rope: Movable, objects: Iterable[Object]) -> None:
    """Add objects to a rope's Colliders.

    A collection that is linked, or part of a scene, is wrapped and not changed.
    """
    check_rope(rope)
    old = settings_of(rope).colliders
    in_scenes = [child for scene in bpy.data.scenes for child in scene.collection.children_recursive]
    is_own = old and old.is_editable and not old.override_library and old not in in_scenes
    collection = old if is_own else bpy.data.collections.new(f"{rope.object.name} Colliders")
    if old and not is_own:
        collection.children.link(old)
    for obj in set(objects).difference(collection.objects):
        collection.objects.link(obj)
    add(rope, {"colliders": collection})
