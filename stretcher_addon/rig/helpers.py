"""The hidden empties through which a rig measures its distance."""

from typing import cast

import bpy
from bpy.types import Constraint, Object, PoseBone
from mathutils import Matrix

from ..model.rig_values import HELPER, custom_name
from ..model.settings import settings_of
from ..scene.compat import current, has_custom
from ..scene.movables import Movable, MovableBone, add_constraint
from .drivers import Formula, Place


def formula_for(owner: Movable, target: Movable, movers: list[Constraint]) -> Formula:
    """Choose how to measure the distance.

    A driver that reads its own owner's world position is one evaluation late. Its location channels are not, so the
    target is brought into the parent's space instead, by an empty where that is not the world.
    """
    origin, aim = Place(owner, "TRANSFORM_SPACE"), Place(target, "WORLD_SPACE")
    space = _space(owner)
    if owner.parent or has_custom(owner.struct, custom_name("head_tail")):
        aim = Place(_helper(owner, "Aim", *space), "LOCAL_SPACE")
        add_constraint(aim.movable.struct, "COPY_LOCATION", "Follow Target", target)
    loose = isinstance(owner, MovableBone) and owner.offset() is None
    if movers or loose:
        origin = Place(_helper(owner, "Anchor", *space), "LOCAL_SPACE")
        origin.movable.struct.location = owner.location()
        for mover in movers:
            origin.movable.struct.constraints.copy(mover)
    if loose:  # The bone does not inherit all of its parent's transform, so that is no space to measure in.
        unit = (
            Movable(owner.object)
            if cast(PoseBone, owner.struct).bone.inherit_scale.startswith("NONE")
            else owner.parent
        )
        places = Place(origin.movable, "WORLD_SPACE"), Place(aim.movable, "WORLD_SPACE")
        return Formula(owner, *places, unit if settings_of(owner).scale_with_parent else None, "/max(abs(u),1e-9)")
    in_world = owner.parent and not settings_of(owner).scale_with_parent
    return Formula(owner, origin, aim, aim.movable if in_world else None)


def _space(owner: Movable) -> tuple[Object | None, Matrix]:
    """Give the parent object and parent inverse under which an empty's channels act as the owner's do."""
    parent = owner.parent
    offset = owner.rest_offset() if isinstance(owner, MovableBone) else owner.offset() or Matrix()
    if parent is None or not parent.bone:
        return parent.object if parent else None, offset
    # A driver's local space overlooks a parent bone, so an object stands in for it.
    socket = _helper(owner, "Space", parent.object, Matrix.Translation((-parent.local_point(1.0))[:])).object
    inverse = socket.matrix_parent_inverse.copy()
    socket.parent_type, socket.parent_bone, socket.matrix_parent_inverse = "BONE", parent.bone, inverse
    return socket, offset


def _helper(owner: Movable, role: str, parent: Object | None, inverse: Matrix) -> Movable:
    helper = bpy.data.objects.new(" ".join(filter(None, [owner.object.name, owner.bone, "Stretcher", role])), None)
    helper[HELPER] = True
    helper.hide_viewport = helper.hide_render = helper.hide_select = True
    homes = [collection for collection in owner.object.users_collection if collection.is_editable]
    next((home for home in homes if not home.override_library), current().scene.collection).objects.link(helper)
    helper.parent, helper.matrix_parent_inverse = parent, inverse
    return Movable(helper)


def helpers_of(obj: Object) -> set[Object]:
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    blocks = {variable.targets[0].id for curve in drivers if curve.driver for variable in curve.driver.variables}
    helpers = {block for block in blocks if isinstance(block, Object) and has_custom(block, HELPER)}
    return helpers | {helper.parent for helper in helpers if helper.parent and has_custom(helper.parent, HELPER)}
