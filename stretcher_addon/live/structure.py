"""Telling a move from a change of structure. The depsgraph reports both as an update of the object."""

from typing import Any

from bpy.types import Armature, Curve, Object

from ..blender.compat import curves_of

Structure = list[object]
_INHERITANCE = ("use_inherit_rotation", "inherit_scale", "use_local_location", "use_relative_parent")


def structure_of(obj: Object, *, chains: bool) -> Structure:
    """Return a signature of what a stretcher's description depends on, and the depsgraph does not report.

    How bones inherit matters only with `chains`: where one stretcher's pose is carried to another.
    """
    animation, data = obj.animation_data, obj.data
    found: Structure = [obj.parent, obj.rotation_mode, obj.rigid_body is None]
    if animation is None:  # With animation, every constraint counts as active.
        for struct in (obj, *obj.pose.bones) if obj.pose else (obj,):
            found += [constraint.enabled and constraint.influence > 0.0 for constraint in struct.constraints]
    else:
        found += animation.action, len(curves_of(animation)), _values(animation.drivers, "mute")
        found += [len(track.strips) for track in animation.nla_tracks]
    if isinstance(data, Armature):
        found += data.pose_position, data.bones.keys()
        found += [_values(data.bones, name) for name in _INHERITANCE if chains]
    elif isinstance(data, Curve):
        found.append(data.use_path)
    return found


def _values(collection: Any, name: str) -> list[int]:
    values = [0] * len(collection)
    if values:
        collection.foreach_get(name, values)
    return values
