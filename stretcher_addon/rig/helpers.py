"""The hidden empties through which a rig measures its distance."""

from typing import Any

import bpy
from mathutils import Matrix

from ..model.rig_values import HELPER, custom_name
from ..scene.compat import current
from ..scene.movables import BoneNode, Node
from .drivers import Formula, Place


def add_constraint(struct: Any, kind: str, name: str, target: Node) -> Any:
    constraint = struct.constraints.new(kind)
    constraint.name, constraint.show_expanded = name, False
    constraint.target = target.object
    constraint.subtarget = target.bone
    return constraint


def formula_for(node: Node, target: Node, movers: list[Any]) -> Formula:
    """Choose how to measure the distance.

    A driver that reads its own owner's world position is one evaluation late. Its location channels are not, so the
    target is brought into the parent's space instead, by an empty where that is not the world.
    """
    origin, aim = Place(node, "TRANSFORM_SPACE"), Place(target, "WORLD_SPACE")
    space = _space(node)
    if node.parent or custom_name("head_tail") in node.struct:
        aim = Place(_helper(node, "Aim", *space), "LOCAL_SPACE")
        add_constraint(aim.node.struct, "COPY_LOCATION", "Follow Target", target)
    loose = bool(node.bone) and node.offset() is None
    if movers or loose:
        origin = Place(_helper(node, "Anchor", *space), "LOCAL_SPACE")
        origin.node.struct.location = node.location()
        for mover in movers:
            origin.node.struct.constraints.copy(mover)
    if loose:  # The bone does not inherit all of its parent's transform, so that is no space to measure in.
        unit = Node(node.object) if node.struct.bone.inherit_scale.startswith("NONE") else node.parent
        places = Place(origin.node, "WORLD_SPACE"), Place(aim.node, "WORLD_SPACE")
        return Formula(node, *places, unit if node.settings.scale_with_parent else None, "/max(abs(u),1e-9)")
    in_world = node.parent and not node.settings.scale_with_parent
    return Formula(node, origin, aim, aim.node if in_world else None)


def _space(node: Node) -> tuple[Any, Matrix]:
    """Give the parent object and parent inverse under which an empty's channels act as the owner's do."""
    parent = node.parent
    offset = node.rest_offset() if isinstance(node, BoneNode) else node.offset() or Matrix()
    if parent is None or not parent.bone:
        return parent and parent.object, offset
    # A driver's local space overlooks a parent bone, so an object stands in for it.
    socket = _helper(node, "Space", parent.object, Matrix.Translation((-parent.local_point(1.0))[:])).object
    inverse = socket.matrix_parent_inverse.copy()
    socket.parent_type, socket.parent_bone, socket.matrix_parent_inverse = "BONE", parent.bone, inverse
    return socket, offset


def _helper(node: Node, role: str, parent: Any, inverse: Matrix) -> Node:
    helper: Any = bpy.data.objects.new(" ".join(filter(None, [node.object.name, node.bone, "Stretcher", role])), None)
    helper[HELPER] = True
    helper.hide_viewport = helper.hide_render = helper.hide_select = True
    homes = [collection for collection in node.object.users_collection if collection.is_editable]
    next((home for home in homes if not home.override_library), current().scene.collection).objects.link(helper)
    helper.parent, helper.matrix_parent_inverse = parent, inverse
    return Node(helper)


def helpers_of(owner: Any) -> set[Any]:
    drivers = owner.animation_data.drivers if owner.animation_data else ()
    blocks = {variable.targets[0].id for curve in drivers for variable in curve.driver.variables}
    helpers = {block for block in blocks if block and HELPER in block}
    return helpers | {helper.parent for helper in helpers if helper.parent and HELPER in helper.parent}
