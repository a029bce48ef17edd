"""Telling a move from a change of structure. The depsgraph reports both as an update of the object."""

from bpy.types import Armature, Object

from ..scene.compat import curves_of

Wiring = tuple[object, ...]
_BONE_SWITCHES = ("use_inherit_rotation", "inherit_scale", "use_local_location", "use_relative_parent")


def wiring_of(obj: Object) -> Wiring:
    """Sum up what a description depends on, and an edit can change with nothing else to show for it."""
    data = obj.animation_data
    found: list[object] = [obj.parent, obj.rotation_mode, obj.rigid_body is None]
    if data is None:  # With animation, every constraint counts as active.
        for struct in (obj, *obj.pose.bones) if obj.pose else (obj,):
            found += [constraint.enabled and constraint.influence > 0.0 for constraint in struct.constraints]
    else:
        found += data.action, len(curves_of(data)), [len(track.strips) for track in data.nla_tracks]
        found.append([curve.mute for curve in data.drivers])
    if isinstance(armature := obj.data, Armature):
        found += armature.pose_position, armature.bones.keys()
        for name in _BONE_SWITCHES:
            values = [0] * len(armature.bones)
            armature.bones.foreach_get(name, values)
            found.append(values)
    else:
        found.append(getattr(obj.data, "use_path", None))
    return tuple(found)
