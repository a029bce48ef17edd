"""Putting new objects into the scene."""

from typing import NamedTuple

import bpy
from bpy.types import ID, Object
from mathutils import Matrix, Vector

from .animation import action_users, animated_paths
from .compat import current
from .movables import Movable
from .rollback import Rollback

HOME = "stretcher_home"
"""The custom property that marks what `home_of` made."""


def new_object(name: str, data: ID | None, rollback: Rollback) -> Object:
    """Add an object to the active collection, or to the scene if that cannot hold one or would hide it."""
    obj = bpy.data.objects.new(name, data)
    rollback.callback(bpy.data.objects.remove, obj)
    context = current()
    collection, shown = context.collection, context.view_layer.active_layer_collection
    usable = collection.is_editable and not collection.override_library and (shown is None or shown.is_visible)
    (collection if usable else context.scene.collection).objects.link(obj)
    return obj


def shown_point(movable: Movable, head_tail: float = 0.0) -> Vector:
    """Return a place along a bone, or an object's origin, in the world."""
    return movable.evaluated(current().evaluated_depsgraph_get()).world() @ movable.local_point(head_tail)


class End(NamedTuple):
    """A place at which a tether starts or ends."""

    movable: Movable
    along: float = 0.0
    """On a bone, 0 is its head and 1 its tail."""

    def point(self) -> Vector:
        return shown_point(self.movable, self.along)


def hang_from(obj: Object, parent: Movable, point: Vector) -> None:
    """Parent an object, with a parent inverse that puts its rest pose at a world point, unrotated and unscaled."""
    obj.parent = parent.object
    if parent.bone:
        obj.parent_type, obj.parent_bone = "BONE", parent.bone
    socket = parent.evaluated(current().evaluated_depsgraph_get()).world() @ Matrix.Translation(
        parent.local_point(1.0)[:]
    )
    obj.matrix_parent_inverse = socket.inverted_safe() @ Matrix.Translation(point[:])


def delete_object(obj: Object) -> None:
    """Delete an object, and the actions that only it played."""
    actions = {user.action for user in action_users(obj.animation_data) if user.action} if obj.animation_data else set()
    bpy.data.objects.remove(obj)
    for action in actions:
        if not action.users:
            bpy.data.actions.remove(action)


def home_of(movable: Movable, rollback: Rollback) -> Movable:
    """Return something that is always at a movable's origin.

    That is a new sibling, which a constraint may read without depending on the movable, unless its location moves.
    """
    moves = any(
        item.influence and item.type in ("COPY_LOCATION", "COPY_TRANSFORMS", "CHILD_OF")
        for item in movable.struct.constraints
    )
    if moves or "location" in animated_paths(movable):
        return movable
    home = new_object(" ".join(filter(None, [movable.object.name, movable.bone, "Home"])), None, rollback)
    home[HOME], home.empty_display_size = True, 0.01
    if parent := movable.parent:
        hang_from(home, parent, shown_point(movable))
    else:
        home.location = shown_point(movable)
    return Movable(home)
