"""A rope's parts: its joints, which are the bones of the owner, and the mesh that is skinned to them."""

from bpy.types import Object

from ..scene.compat import has_custom
from ..scene.movables import Movable, movables_of
from .state import is_rope

SKIN_KIND = "stretcher_skin"
"""The custom property that marks a rope's mesh, and says how it was made."""


def joints_of(rope: Movable) -> list[Movable]:
    return movables_of(rope.object)[1:]


def posed_by(owner: Movable) -> list[Movable]:
    """Give what a stretcher poses: a rope's joints, or else the owner itself."""
    return joints_of(owner) if is_rope(owner) else [owner]


def skin_of(rope: Movable) -> Object | None:
    return next((child for child in rope.object.children if has_custom(child, SKIN_KIND)), None)


def rope_of(movable: Movable) -> Movable | None:
    """Give the rope that a movable is, or is a joint or the mesh of."""
    obj = movable.object
    owner = Movable(obj.parent if obj.parent and has_custom(obj, SKIN_KIND) else obj)
    return owner if is_rope(owner) else None
