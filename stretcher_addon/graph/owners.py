"""Finding the stretchers of a scene, of the selection, or of an argument."""

from collections.abc import Iterable
from typing import cast

from bpy.types import Object, PoseBone, Scene, bpy_prop_collection, bpy_struct

from ..blender.compat import Context, current, has_custom
from ..blender.movables import Movable, as_movable, movables_of, scene_objects
from ..blender.selection import active_movable, selected_movables
from ..core.errors import StretcherError
from ..kinds.lookup import as_owner
from ..model.rig_values import HELPER
from ..model.settings import configured
from ..model.state import is_stretcher

Owners = Object | PoseBone | Iterable[Object | PoseBone] | None


def owners_in(scene: Scene) -> list[Movable]:
    return [owner for obj in scene_objects(scene) for owner in configured(obj) if is_stretcher(owner)]


def chosen_owners(owners: Owners) -> list[Movable]:
    """Read an `owners` argument: None for all in the scene, one object or bone, or several."""
    if owners is None:
        return owners_in(current().scene)
    several = isinstance(owners, Iterable | bpy_prop_collection) and not isinstance(owners, str | bpy_struct)
    chosen: list[Movable] = []
    for given in cast(Iterable[Object | PoseBone], owners if several else [owners]):
        movable = as_owner(as_movable(given))
        # An armature with no stretcher of its own stands for those of its bones.
        found = [movable] if is_stretcher(movable) or movable.bone else configured(movable.object)
        found = [item for item in found if is_stretcher(item)]
        if not found:
            raise StretcherError(f"{movable.label} has no stretcher. Add one first.")
        chosen += found
    return list(dict.fromkeys(chosen))


def active_owner(context: Context) -> Movable | None:
    active = active_movable(context)
    return as_owner(active) if active else None


def others_selected(context: Context, owner: Movable) -> list[Movable]:
    """Return what is selected beside an owner, its armature and its parts."""
    own = {owner, Movable(owner.object)}
    return [other for other in selected_movables(context) if as_owner(other) not in own]


def selected_stretchers(context: Context) -> list[Movable]:
    """An armature in Object Mode stands for all of its bones."""
    selected = map(as_owner, selected_movables(context))
    found = [owner for item in selected for owner in ([item] if item.bone else configured(item.object))]
    return [owner for owner in dict.fromkeys(found) if is_stretcher(owner)]


def children_in(scene: Scene) -> dict[Movable, list[Movable]]:
    """Return the children of each object and bone, without the empties that rigs add."""
    family: dict[Movable, list[Movable]] = {}
    for obj in scene_objects(scene):
        for movable in movables_of(obj) if obj.parent or obj.pose else ():
            if (parent := movable.parent) and not has_custom(obj, HELPER):
                family.setdefault(parent, []).append(movable)
    return family
