"""Reading and setting the selection, for objects and bones alike."""

from typing import Any

import bpy

from ..core.errors import StretcherError
from .compat import is_bone_selected, select_bone
from .movables import Node, configured, node_of

OWNER_MEMBER = "stretcher_owner"
"""The context member through which a panel tells its buttons whose panel it is."""


def active_node(context: Any) -> Node | None:
    owner = getattr(context, OWNER_MEMBER, None) or context.active_pose_bone or context.active_object
    return node_of(owner) if owner else None


def selected_nodes(context: Any) -> list[Node]:
    """Give the active node first. An armature in Pose Mode stands for its selected bones."""
    active = active_node(context)
    bones = [node_of(bone) for bone in context.selected_pose_bones or ()]
    objects = [Node(owner) for owner in context.selected_objects if owner.mode != "POSE"]
    found = [*bones, *objects]
    shown = active is not None and (active in found or not found or getattr(context, OWNER_MEMBER, None))
    return list(dict.fromkeys([active, *found] if active and shown else found))


def selected_stretchers(context: Any) -> list[Node]:
    """An armature in Object Mode stands for all of its bones."""
    nodes = [found for node in selected_nodes(context) for found in ([node] if node.bone else configured(node.object))]
    return [node for node in dict.fromkeys(nodes) if node.is_stretcher]


def as_end(node: Node) -> Node:
    """Give the bone that an armature stands for as one end of a tether: its only selected one."""
    bones = [bone for bone in node.object.pose.bones if is_bone_selected(bone)] if node.object.pose else []
    return node_of(bones[0]) if len(bones) == 1 and not node.bone else node


def select_only(context: Any, node: Node) -> None:
    layer, owner = context.view_layer, node.object
    if owner.name not in layer.objects or not owner.visible_get():
        raise StretcherError(f"{node.label} is hidden, excluded or instanced. Find it in the Outliner.")
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in context.selected_objects:
        other.select_set(False)
    owner.select_set(True)
    layer.objects.active = owner
    if node.bone and not owner.library:
        bpy.ops.object.mode_set(mode="POSE")
        for bone in owner.pose.bones:
            select_bone(bone, bone.name == node.bone)
        owner.data.bones.active = node.struct.bone
