"""Changing a rope's length, segments and thickness, with the artist's work on it kept."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, Armature, FCurve, Mesh, Object
from mathutils import Matrix

from ...blender import actions
from ...blender.animation import action_users, all_curves
from ...blender.compat import has_custom
from ...blender.movables import Movable
from ...blender.rollback import Rollback
from ...core.errors import StretcherError
from ...model.activity import without_handlers
from ...model.settings import settings_of
from ...model.state import check_editable, is_baked
from . import meshes
from .armature import applied_transform, edit_bones, lay_joints
from .build import RopeSize
from .joints import SKIN_KIND, UNROLLED, joint_bones, skin_of
from .riders import Move, keeping_riders
from .solver import joint_names

_RESTING = "stretcher.resting_length"


def _applied(rope: Movable) -> Matrix:
    return applied_transform(cast(Armature, rope.object.data), joint_bones(rope), settings_of(rope).rope_length)


def _skin_to_rest(rope: Movable, skin: Object) -> Matrix:
    """Return the matrix that lays the mesh along the joints, as they were before any transform was applied."""
    return _applied(rope).inverted() @ skin.matrix_parent_inverse @ skin.matrix_basis


def size_of(rope: Movable) -> RopeSize:
    settings, skin, thickness = settings_of(rope), skin_of(rope), None
    if skin and len(cast(Mesh, skin.data).edges):
        measure = meshes.diameter_of if skin[SKIN_KIND] == "ROUND" else meshes.thickness_of
        thickness = measure(cast(Mesh, skin.data), _skin_to_rest(rope, skin))
    return RopeSize(settings.rope_length, settings.segments, thickness)


@contextmanager
def _trial_copy(rope: Movable, skin: Object) -> Iterator[Object]:
    mesh = cast(Mesh, cast(Mesh, skin.data).copy())
    trial = bpy.data.objects.new("Stretcher Trial", mesh)
    if has_custom(skin, UNROLLED):
        trial[UNROLLED] = True
    try:
        mesh.transform(_skin_to_rest(rope, skin), shape_keys=True)
        yield trial
    finally:
        bpy.data.objects.remove(trial)
        bpy.data.meshes.remove(mesh)


def _is_as_built(rope: Movable, skin: Object, *, whole: bool) -> bool:
    """Return whether making the mesh again at its own size would give the same: the whole of it, or its weights."""
    size, joints = size_of(rope), joint_bones(rope)
    if len(joints) != size.segments + 1:
        joints = joint_names(size.segments)
    with _trial_copy(rope, skin) as trial:
        before = meshes.contents(trial)
        if whole:
            _make_anew(trial, skin[SKIN_KIND], joints[0], size)
        meshes.weigh(trial, size.length, joints, links=skin[SKIN_KIND] == "LINKS")
        after = meshes.contents(trial)
    return before.keys() == after.keys() and all(
        values.shape == after[name].shape
        and np.allclose(values, after[name], atol=1e-3 * (size.thickness or 1.0), rtol=1e-4)
        for name, values in before.items()
    )


def fragile_edits(rope: Movable) -> str:
    """Name the edits to the mesh that some changes of size cannot keep, if it has any."""
    skin = skin_of(rope)
    if skin is None or _is_as_built(rope, skin, whole=skin[SKIN_KIND] == "LINKS"):
        return ""
    return "Edits to single links" if skin[SKIN_KIND] == "LINKS" else "Painted weights"


def remakes_skin(old: RopeSize, new: RopeSize, skin: Object) -> bool:
    """Return whether a change of size needs new weights, or new links."""
    is_longer = not math.isclose(old.length, new.length, rel_tol=1e-6)
    return old.segments != new.segments or (is_longer and skin[SKIN_KIND] == "LINKS")


def _check(rope: Movable, size: RopeSize, *, discard_edits: bool) -> None:
    check_editable(rope)
    skin = skin_of(rope)
    if rope.object.override_library:
        raise StretcherError(f"{rope.label} is an override, whose bones and mesh are fixed. Resize it in its library.")
    if is_baked(rope):
        raise StretcherError(f"{rope.label} is baked, and the keys would not fit. Clear the bake first.")
    if skin and not len(cast(Mesh, skin.data).edges):
        raise StretcherError(f'"{skin.name}" is empty. Add a new rope instead.')
    if skin and remakes_skin(size_of(rope), size, skin) and (edits := fragile_edits(rope)) and not discard_edits:
        raise StretcherError(
            f'"{skin.name}": {edits} would be lost. Change only the thickness, or switch on Discard Edits.'
        )


def resize(rope: Movable, size: RopeSize, pose: Callable[[], None], *, discard_edits: bool) -> None:
    """The share of the rope that is out stays, and so does the place along it of whatever hangs from it.

    `pose` must pose the new joints.
    """
    _check(rope, size, discard_edits=discard_edits)
    old, skin, settings, obj = size_of(rope), skin_of(rope), settings_of(rope), rope.object
    joints, applied = joint_bones(rope), _applied(rope)
    whole = len(joints) == old.segments + 1
    joints = joints if whole else joint_names(old.segments)
    names = joints if size.segments == old.segments else joint_names(size.segments)
    moves = {name: _move(index, old, size, names) for index, name in enumerate(joints)}
    factor = size.length / old.length
    with keeping_riders(obj, moves, skin, in_place=whole and _is_identity(applied) and math.isclose(factor, 1.0)):
        with without_handlers():
            if skin:
                _resize_skin(rope, skin, size, joints, names)
            _lay_joints_anew(obj, size, moves, names, applied)
            settings.rope_length, settings.segments = size.length, size.segments
            if old.thickness and size.thickness and math.isclose(settings.floor, old.thickness / 2.0, rel_tol=1e-3):
                settings.floor = size.thickness / 2.0
            _scale_resting_length(rope, factor)
        pose()


def _is_identity(matrix: Matrix) -> bool:
    return bool(np.allclose(np.array(matrix), np.eye(4), atol=1e-5))


def _move(index: int, old: RopeSize, new: RopeSize, names: Sequence[str]) -> Move:
    joint, rest = divmod(index * new.segments, old.segments)
    return Move(names[joint], rest / old.segments, (new.length - old.length) * index / old.segments)


def _make_anew(skin: Object, kind: str, first_joint: str, size: RopeSize) -> None:
    mesh = cast(Mesh, skin.data)
    skin.shape_key_clear()
    if kind == "LINKS":
        meshes.keep_first_link(skin, first_joint)
        meshes.make_chain(mesh, size.length, size.segments, size.thickness, alternate=not has_custom(skin, UNROLLED))
    else:
        skin.vertex_groups.clear()
        meshes.make_round(mesh, size.length, size.segments, size.thickness or 0.0)


def _resize_skin(rope: Movable, skin: Object, size: RopeSize, joints: Sequence[str], names: Sequence[str]) -> None:
    old, kind, mesh = size_of(rope), skin[SKIN_KIND], cast(Mesh, skin.data)
    remade, along = remakes_skin(old, size, skin), size.length / old.length
    untouched = kind == "ROUND" and (remade or not math.isclose(along, 1.0)) and _is_as_built(rope, skin, whole=True)
    if mesh.users > 1 or mesh.library:
        skin.data = mesh = cast(Mesh, mesh.copy())
    mesh.transform(_skin_to_rest(rope, skin), shape_keys=True)
    skin.matrix_parent_inverse, skin.matrix_basis = Matrix(), Matrix()
    if untouched or (remade and kind == "LINKS"):
        _make_anew(skin, kind, joints[0], size)
    else:
        across = size.thickness / old.thickness if size.thickness and old.thickness else 1.0
        mesh.transform(Matrix.Diagonal((across, along, across, 1.0)), shape_keys=True)
        if remade:
            meshes.cut_at_joints(mesh, size.length, size.segments)
    if remade or untouched:
        for name in set(joints).difference(names).intersection(skin.vertex_groups.keys()):
            skin.vertex_groups.remove(skin.vertex_groups[name])
        meshes.weigh(skin, size.length, names, links=kind == "LINKS")
    mesh.update()


def _lay_joints_anew(
    obj: Object, size: RopeSize, moves: Mapping[str, Move], names: Sequence[str], applied: Matrix
) -> None:
    """Work on a copy of the armature, which others may share, and which may be in Pose Mode."""
    old = cast(Armature, obj.data)
    armature, name = cast(Armature, old.copy()), old.name
    if not _is_identity(applied):
        armature.transform(applied.inverted())
        obj.matrix_basis = obj.matrix_basis @ applied
        for child in obj.children:
            if child.parent_type == "OBJECT" and not has_custom(child, SKIN_KIND):
                child.matrix_parent_inverse = applied.inverted() @ child.matrix_parent_inverse
    with edit_bones(armature) as bones:
        roots = {bones[joint].parent for joint in moves if joint in bones}
        root = roots.pop() if len(roots) == 1 else None
        hanging = [
            (bone, moves[bone.parent.name])
            for bone in bones
            if bone.name not in moves and bone.parent and bone.parent.name in moves
        ]
        for bone, move in hanging:
            bone.use_connect = False
            for rider in (bone, *bone.children_recursive):
                rider.tail.y += move.shift
                rider.head.y += 0.0 if rider.use_connect else move.shift
        # Bones cannot be reordered, so those after the first new one are made again too.
        kept = takewhile(lambda name: name in bones, names)
        for joint in set(moves).difference(kept).intersection(bones.keys()):
            bones.remove(bones[joint])
        for joint in lay_joints(bones, size.length, size.segments, names):
            joint.parent = root
        for bone, move in hanging:
            bone.parent = bones[move.joint]
    obj.data = armature
    if not old.users:
        bpy.data.armatures.remove(old)
        armature.name = name


def _scale_resting_length(rope: Movable, factor: float) -> None:
    """Scale the value, and its keys and driver."""
    data = rope.object.animation_data
    settings_of(rope).resting_length *= factor
    if data is None or factor == 1.0:
        return
    with Rollback() as rollback:
        for user in action_users(data):
            if actions.own_curves(rope, user, [_RESTING]):
                actions.make_private(rope.object, user, rollback)
        rollback.commit()
    for curve in {curve for curve in all_curves(rope.object) if curve.data_path == _RESTING}:
        _scale_curve(curve, factor)
    rope.object.update_tag(refresh={"TIME"})


def _scale_curve(curve: FCurve, factor: float) -> None:
    if curve.driver and not (curve.keyframe_points or curve.modifiers):
        curve.modifiers.new("GENERATOR")
    for key in curve.keyframe_points:
        key.co.y, key.handle_left.y, key.handle_right.y = (
            factor * at.y for at in (key.co, key.handle_left, key.handle_right)
        )
    modifier: Any
    for modifier in curve.modifiers:
        if modifier.type == "GENERATOR" and modifier.mode == "POLYNOMIAL":
            modifier.coefficients = [factor * value for value in modifier.coefficients]
        for name in ("strength", "amplitude", "value_offset", "min_y", "max_y"):
            if hasattr(modifier, name):
                setattr(modifier, name, factor * getattr(modifier, name))
    curve.update()
    cast(ID, curve.id_data).update_tag()
