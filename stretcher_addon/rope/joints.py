"""A rope's armature."""

import bpy
from bpy.types import Armature

from ..scene.compat import current

LAST_JOINT = "Tip"
"""It keeps its name when the number of segments changes, so whatever rides on it stays there."""


def joint_names(segments: int) -> list[str]:
    return [*(f"Joint {index:03}" for index in range(segments)), LAST_JOINT]


def new_joints(name: str, length: float, segments: int) -> Armature:
    """Lay bones along Y. Bones can only be made in Edit Mode, so that is entered in a scene of its own."""
    armature = bpy.data.armatures.new(name)
    armature.display_type = "WIRE"
    scene, holder = bpy.data.scenes.new(name), bpy.data.objects.new(name, armature)
    try:
        scene.collection.objects.link(holder)
        layer = scene.view_layers[0]
        layer.objects.active = holder
        with current().temp_override(scene=scene, view_layer=layer, active_object=holder, object=holder):
            bpy.ops.object.mode_set(mode="EDIT")
            for index, joint in enumerate(joint_names(segments)):
                bone = armature.edit_bones.new(joint)
                bone.head, bone.tail = ((0.0, length * place / segments, 0.0) for place in (index, index + 1))
            bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        bpy.data.objects.remove(holder)
        bpy.data.scenes.remove(scene)
    return armature
