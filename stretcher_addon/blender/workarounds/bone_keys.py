"""Blender 4.3: keying a property of a group on a pose bone."""

from typing import Any, cast

import bpy
from bpy.types import AnimData, Object

from ..compat import current, curves_of, new_curve
from .versions import CANNOT_KEY_BONE_GROUPS


def insert_key(obj: Object, path: str, *arguments: Any, **options: Any) -> bool:
    """Same as `Object.keyframe_insert`, for a single number or switch."""
    if not (CANNOT_KEY_BONE_GROUPS and path.startswith("pose.")):
        return obj.keyframe_insert(path, *arguments, **options)
    options = dict(zip(("index", "frame", "group"), arguments, strict=False)) | options
    value, data = cast(float, obj.path_resolve(path)), cast(AnimData, obj.animation_data_create())
    if data.action is None:
        data.action = bpy.data.actions.new(f"{obj.name}Action")
    curve = next((curve for curve in curves_of(data) if curve.data_path == path), None)
    curve = curve or new_curve(data.action, "", path, 0, options.get("group", ""))
    frame = data.nla_tweak_strip_time_to_scene(options.get("frame", current().scene.frame_current_final), invert=True)
    key = curve.keyframe_points.insert(frame, float(value), keyframe_type=options.get("keytype", "KEYFRAME"))
    if key and isinstance(value, bool):
        key.interpolation = "CONSTANT"
    return True
