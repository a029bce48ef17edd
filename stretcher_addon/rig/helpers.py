"""The hidden empties through which a rig measures its distance."""

from collections.abc import Callable, Iterator

import bpy
from bpy.types import Constraint, Object
from mathutils import Matrix

from ..blender.compat import current, has_custom
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..model.rig_values import HELPER, RIG_PREFIX

_SAME = 1e-5


def is_helper(block: object) -> bool:
    return isinstance(block, Object) and has_custom(block, HELPER)


def new_helper(owner: Movable, role: str, rollback: Rollback) -> Object:
    helper = bpy.data.objects.new(" ".join(filter(None, [owner.object.name, owner.bone, "Stretcher", role])), None)
    rollback.callback(bpy.data.objects.remove, helper)
    helper[HELPER] = True
    helper.hide_viewport = helper.hide_render = helper.hide_select = True
    homes = (home for home in owner.object.users_collection if home.is_editable and not home.override_library)
    next(homes, current().scene.collection).objects.link(helper)
    return helper


def stand_in_for_parent(owner: Movable, rollback: Rollback) -> Object | None:
    """Return the object that helpers hang from.

    A driver's local space overlooks a parent bone, so an empty plays it.
    """
    parent = owner.parent
    if parent is None or not parent.bone:
        return parent.object if parent else None
    socket = new_helper(owner, "Space", rollback)
    socket.parent, socket.parent_type, socket.parent_bone = parent.object, "BONE", parent.bone
    socket.matrix_parent_inverse = _tail_to_head(parent)
    return socket


def _tail_to_head(bone: Movable) -> Matrix:
    return Matrix.Translation((-bone.local_point(1.0))[:])


def hangs_like(helper: Movable, owner: Movable, offset: Matrix) -> bool:
    """Return whether a helper's channels still act in the space of the owner's."""
    parent, above = owner.parent, helper.parent
    if not is_helper(helper.object) or (parent and not _is_close(helper.object.matrix_parent_inverse, offset)):
        return False
    if parent is None or not parent.bone:
        return above == parent
    return (
        above is not None
        and above.parent == parent
        and _is_close(above.object.matrix_parent_inverse, _tail_to_head(parent))
    )


def _is_close(first: Matrix, second: Matrix) -> bool:
    return all((first[row] - second[row]).length <= _SAME * max(1.0, second[row].length) for row in range(3))


def helpers_read_by(obj: Object) -> Iterator[Object]:
    """Return the helpers that an object's parent, drivers and rig constraints point at."""
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    blocks: list[object] = [obj.parent] if is_helper(obj) else []
    blocks += [variable.targets[0].id for curve in drivers if curve.driver for variable in curve.driver.variables]
    for struct in (obj, *(obj.pose.bones if obj.pose else ())):
        constraints: list[Constraint] = [item for item in struct.constraints if item.name.startswith(RIG_PREFIX)]
        blocks += [getattr(constraint, "target", None) for constraint in constraints]
    return (block for block in blocks if isinstance(block, Object) and is_helper(block))


def remove_unused_helpers(is_deleted: Callable[[Object], bool] = lambda _obj: False) -> bool:
    """Delete the helpers that no rig reads any more. Return whether there were any."""
    objects = list(bpy.data.objects)
    helpers = set(filter(is_helper, objects))
    unused = {helper for helper in helpers if not (helper.library or helper.override_library)}
    waiting = [obj for obj in objects if obj not in unused and not is_deleted(obj)] if unused else []
    while waiting:
        used = unused.intersection(helpers_read_by(waiting.pop()))
        unused -= used
        waiting += used
    if unused:
        bpy.data.batch_remove(list(unused))
    return bool(unused)
