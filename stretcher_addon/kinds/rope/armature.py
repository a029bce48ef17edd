"""A rope's armature."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Armature
from mathutils import Matrix

from ...blender.compat import current
from .solver import joint_names


@contextmanager
def edit_bones(armature: Armature) -> Iterator[Any]:
    """Bones can only be changed in Edit Mode, so that is entered in a scene of its own."""
    scene, holder = bpy.data.scenes.new(armature.name), bpy.data.objects.new(armature.name, armature)
    try:
        scene.collection.objects.link(holder)
        layer = scene.view_layers[0]
        layer.objects.active = holder
        with current().temp_override(scene=scene, view_layer=layer, active_object=holder, object=holder):
            bpy.ops.object.mode_set(mode="EDIT")
            try:
                yield armature.edit_bones
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        bpy.data.objects.remove(holder)
        bpy.data.scenes.remove(scene)


def lay_joints(bones: Any, length: float, segments: int, names: Sequence[str] = ()) -> list[Any]:
    """Lay edit bones along Y, and make those that are missing."""
    joints = [bones.get(name) or bones.new(name) for name in names or joint_names(segments)]
    for index, joint in enumerate(joints):
        joint.use_connect, joint.use_inherit_rotation, joint.use_local_location = False, True, True
        joint.inherit_scale = "FULL"
        joint.head, joint.tail = ((0.0, length * place / segments, 0.0) for place in (index, index + 1))
        joint.roll = 0.0
    return joints


def new_armature(name: str, length: float, segments: int) -> Armature:
    armature = bpy.data.armatures.new(name)
    armature.display_type = "WIRE"
    with edit_bones(armature) as bones:
        lay_joints(bones, length, segments)
    return armature


def applied_transform(armature: Armature, joints: Sequence[str], length: float) -> Matrix:
    """Return the transform that Object > Apply has folded into the joints, or none if they were edited otherwise."""
    bones = [armature.bones[name] for name in joints]
    if len(bones) < 2:
        return Matrix()
    size = (bones[-1].head_local - bones[0].head_local).length / length
    applied = bones[0].matrix_local @ Matrix.Scale(size, 4)
    steps = (applied @ Matrix.Translation((0.0, length * index / (len(bones) - 1), 0.0)) for index in range(len(bones)))
    off = max((step.translation - bone.head_local).length for step, bone in zip(steps, bones, strict=True))
    return applied if off < 1e-4 * size * length else Matrix()
