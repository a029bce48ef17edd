"""How large an Alembic file may become. Its writer ends Blender's process when the disk fills, so ask first."""

from collections.abc import Mapping
from typing import Any

from bpy.types import Mesh

from ....blender.compat import current
from ....blender.movables import original

_FILE, _OBJECT, _TRANSFORM = 4_000, 1_500, 250
"""Bytes for the file's own tables, for each object's, and for one sample of an object."""
_VECTOR, _INDEX = 12, 4


def alembic_size(options: Mapping[str, Any]) -> int:
    """Estimate the bytes from the exporter's options and the present frame, on the high side."""
    frames = options["end"] - options["start"] + 1
    size = _FILE
    for instance in current().evaluated_depsgraph_get().object_instances:
        obj = instance.object
        if obj is None or (options.get("selected") and not original(instance.parent or obj).select_get()):
            continue
        size += _OBJECT + _TRANSFORM * frames * options.get("xsamples", 1)
        if isinstance(mesh := obj.data, Mesh) and not instance.is_instance:
            shape = _VECTOR * (len(mesh.vertices) + len(mesh.loops))
            layers = 1 + len(mesh.uv_layers) + len(mesh.color_attributes)
            size += shape + _INDEX * len(mesh.polygons) + (_INDEX + _VECTOR) * layers * len(mesh.loops)
            if obj.modifiers or getattr(original(obj).data, "shape_keys", None):
                size += shape * frames * options.get("gsamples", 1)
    return int(size)
