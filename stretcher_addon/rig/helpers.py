"""The hidden empties through which a rig measures its distance."""

from typing import Any

import bpy
from mathutils import Matrix

from ..model.rig_values import HELPER, custom_name
from ..scene.compat import current
from ..scene.movables import Movable, MovableBone
from .drivers import Formula, Place


def add_constraint(struct: Any, kind: str, name: str, target: Movable) -> Any:
    constraint = struct.constraints.new(kind)
    constraint.name, constraint.show_expanded = name, False
    constraint.target = target.object
    constraint.subtarget = target.bone
    return constraint


def formula_for(owner: Movable, target: Movable, movers: list[Any]) -> Formula:
    """Choose how to measure the distance.

    A driver that reads its own owner's world position is one evaluation late. Its location channels are not, so the
    target is brought into the parent's space instead, by an empty where that is not the world.
    """
    origin, aim = Place(owner, "TRANSFORM_SPACE"), Place(target, "WORLD_SPACE")
    space = _space(owner)
    if owner.parent or custom_name("head_tail") in owner.struct:
        aim = Place(_helper(owner, "Aim", *space), "LOCAL_SPACE")
        add_constraint(aim.movable.struct, "COPY_LOCATION", "Follow Target", target)
    loose = bool(owner.bone) and owner.offset() is None
    if movers or loose:
        origin = Place(_helper(owner, "Anchor", *space), "LOCAL_SPACE")
        origin.movable.struct.location = owner.location()
        for mover in movers:
            origin.movable.struct.constraints.copy(mover)
    if loose:  # The bone does not inherit all of its parent's transform, so that is no space to measure in.
        unit = Movable(owner.object) if owner.struct.bone.inherit_scale.startswith("NONE") else owner.parent
        places = Place(origin.movable, "WORLD_SPACE"), Place(aim.movable, "WORLD_SPACE")
        return Formula(owner, *places, unit if owner.settings.scale_with_parent else None, "/max(abs(u),1e-9)")
    in_world = owner.parent and not owner.settings.scale_with_parent
    return Formula(owner, origin, aim, aim.movable if in_world else None)


def _space(owner: Movable) -> tuple[Any, Matrix]:
    """Give the parent object and parent inverse under which an empty's channels act as the owner's do."""
    parent = owner.parent
    offset = owner.rest_offset() if isinstance(owner, MovableBone) else owner.offset() or Matrix()
    if parent is None or not parent.bone:
        return parent and parent.object, offset
    # A driver's local space overlooks a parent bone, so an object stands in for it.
    socket = _helper(owner, "Space", parent.object, Matrix.Translation((-parent.local_point(1.0))[:])).object
    inverse = socket.matrix_parent_inverse.copy()
    socket.parent_type, socket.parent_bone, socket.matrix_parent_inverse = "BONE", parent.bone, inverse
    return socket, offset


def _helper(owner: Movable, role: str, parent: Any, inverse: Matrix) -> Movable:
    helper: Any = bpy.data.objects.new(" ".join(filter(None, [owner.object.name, owner.bone, "Stretcher", role])), None)
    helper[HELPER] = True
    helper.hide_viewport = helper.hide_render = helper.hide_select = True
    homes = [collection for collection in owner.object.users_collection if collection.is_editable]
    next((home for home in homes if not home.override_library), current().scene.collection).objects.link(helper)
    helper.parent, helper.matrix_parent_inverse = parent, inverse
    return Movable(helper)


def helpers_of(obj: Any) -> set[Any]:
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    blocks = {variable.targets[0].id for curve in drivers for variable in curve.driver.variables}
    helpers = {block for block in blocks if block and HELPER in block}
    return helpers | {helper.parent for helper in helpers if helper.parent and HELPER in helper.parent}
