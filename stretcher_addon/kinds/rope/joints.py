"""A rope's parts: its joints, which are bones of the owner, and the mesh that is skinned to them."""

import re
from typing import cast

import numpy as np
from bpy.types import Armature, Bone, Object

from ...blender.compat import has_custom
from ...blender.lookup_cache import cached_lookup
from ...blender.movables import Movable, MovableBone
from ...model.settings import has_settings, settings_of
from .solver import joint_names

SKIN_KIND = "stretcher_skin"
"""The custom property that marks a rope's mesh, and says how it was made."""
UNROLLED = "stretcher_unrolled"
"""The custom property that marks a chain whose links all lie the same way."""
_JOINT_NAME = re.compile(r"Joint \d{3}(\.\d+)?")


def is_rope(movable: Movable) -> bool:
    return not movable.bone and has_settings(movable) and settings_of(movable).segments > 0


@cached_lookup
def joint_bones(rope: Movable) -> list[str]:
    """Name the joints from the anchor on, without any bones that the artist added. A deleted joint is left out."""
    bones, count = cast(Armature, rope.object.data).bones, settings_of(rope).segments
    usual = joint_names(count)
    spare = [bone for bone in bones if bone.name not in usual] if not all(name in bones for name in usual) else []
    found = []
    for index, name in enumerate(usual):
        if name in bones:
            found.append(name)
        elif renamed := next((bone for bone in spare if rests_as_joint(rope, bone, index)), None):
            found.append(renamed.name)
    return found


def rests_as_joint(rope: Movable, bone: Bone, index: int) -> bool:
    settings, wanted = settings_of(rope), np.eye(4)
    wanted[1, 3] = settings.rope_length * index / settings.segments
    return bool(np.abs(np.array(bone.matrix_local) - wanted).max() <= 1e-4 * max(1.0, settings.rope_length))


def joints_of(rope: Movable) -> list[Movable]:
    return [MovableBone(rope.object, name) for name in joint_bones(rope)]


def joint_parents(rope: Movable) -> set[Movable]:
    """Return what the joints hang from: the armature itself, or bones that the artist added."""
    return {cast(Movable, joint.parent) for joint in joints_of(rope)}


def skin_of(rope: Movable) -> Object | None:
    return next((child for child in rope.object.children if has_custom(child, SKIN_KIND)), None)


def rope_of(movable: Movable) -> Movable | None:
    """Return the rope that a movable is, or is a joint or the mesh of."""
    obj = movable.object
    owner = Movable(obj.parent if obj.parent and has_custom(obj, SKIN_KIND) else obj)
    return owner if is_rope(owner) and (not movable.bone or movable.bone in joint_bones(owner)) else None


def was_joined(skin: Object) -> bool:
    """Return whether a rope's mesh hangs from an armature that Object > Join gave another rope's joints."""
    if not (has_custom(skin, SKIN_KIND) and skin.parent and isinstance(skin.parent.data, Armature)):
        return False
    host, names = Movable(skin.parent), skin.parent.data.bones.keys()
    if not is_rope(host):
        return set(names) != set(joint_names(len(names) - 1))  # Otherwise its stretcher was removed.
    return sum(has_custom(child, SKIN_KIND) for child in host.object.children) > 1 and any(
        map(_JOINT_NAME.fullmatch, set(names).difference(joint_bones(host)))
    )
