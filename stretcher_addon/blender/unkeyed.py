"""Values that an artist has changed without keying them, which the next change of frame would overwrite."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, CollectionProperty
from numpy.typing import NDArray

from .animation import keyed_paths, split_path
from .compat import Struct, animation_of, curves_of
from .movables import Movable
from .workarounds.bulk_access import write_each

_KEYED_BY_JOBS = tuple(
    prefix + name
    for prefix in ("", "delta_")
    for name in ("rotation_euler", "rotation_quaternion", "rotation_axis_angle", "rotation_mode", "scale")
)
_BONE_CHANNELS = {"location": 3, "rotation_euler": 3, "rotation_quaternion": 4, "rotation_axis_angle": 4, "scale": 3}


def plain(value: object) -> object:
    """Copy a property's value out of Blender's memory."""
    if isinstance(value, bpy.types.bpy_struct):
        return value
    if hasattr(value, "copy"):
        return value.copy()
    if hasattr(value, "to_list"):  # A custom property's array.
        return value.to_list()
    return tuple(cast(Any, value)) if isinstance(value, bpy.types.bpy_prop_array) else value


@cache
def _animatable_kinds() -> list[str]:
    lists = [item for item in bpy.data.bl_rna.properties if isinstance(item, CollectionProperty)]
    return [item.identifier for item in lists if "animation_data" in cast(Any, item.fixed_type).properties]


def animated_blocks() -> Iterator[ID]:
    """Return every datablock that has animation, and the node trees that materials, lights and the like hold inside."""
    for kind in _animatable_kinds():
        for block in getattr(bpy.data, kind):
            if animation_of(block):
                yield block
            tree = None if kind == "objects" else getattr(block, "node_tree", None)
            if tree and tree.is_embedded_data and tree.animation_data:
                yield tree


def has_unkeyed_changes(movables: Collection[Movable], frame: float) -> bool:
    """Return whether any value of these differs from what its active action gives it.

    Blended actions are not judged.
    """
    for obj in {movable.object for movable in movables}:
        data, bones = obj.animation_data, {movable.bone for movable in movables if movable.object == obj}
        if not data or data.use_tweak_mode or (data.action_blend_type, data.action_influence) != ("REPLACE", 1.0):
            continue
        for curve in curves_of(data):
            if not (curve.mute or curve.is_empty) and split_path(curve.data_path)[0] in bones:
                with suppress(ValueError, TypeError):
                    value = np.ravel(cast(Any, plain(obj.path_resolve(curve.data_path))))[curve.array_index]
                    if value.dtype.kind == "f" and not np.isclose(value, curve.evaluate(frame), atol=1e-5):
                        return True
    return False


class AnimatedValues:
    """The present value of everything in some datablocks that has a curve."""

    def __init__(self, blocks: Iterable[ID]) -> None:
        self._blocks: list[tuple[ID, dict[str, object]]] = []
        for block in blocks:
            values = {}
            for path in keyed_paths(block):
                with suppress(ValueError):
                    values[path] = plain(block.path_resolve(path))
            self._blocks.append((block, values))

    def restore(self, but: Iterable[Movable] = ()) -> None:
        """Put the values back, except for the rotation and scale of some movables."""
        spared = {(item.object.session_uid, item.path(name)) for item in but for name in _KEYED_BY_JOBS}
        for block, values in self._blocks:
            with suppress(ReferenceError):
                identity = block.session_uid
                for path, value in values.items():
                    if (identity, path) not in spared:
                        _restore_path(block, path, value)


def set_channel(block: ID, path: str, index: int, value: float) -> None:
    """Set one channel to a curve's value."""
    with suppress(ValueError):
        present: Any = block.path_resolve(path)
        if isinstance(present, bool | int | float):
            _restore_path(block, path, type(present)(value))
        elif present[index] != value:
            present[index] = value


def _restore_path(block: ID, path: str, value: object) -> None:
    with suppress(ValueError, AttributeError, TypeError):
        if plain(block.path_resolve(path)) == value:
            return
        if path.endswith('"]'):
            holder, _, name = path[:-2].rpartition('["')
            struct: Any = cast(Struct, block.path_resolve(holder) if holder else block)
            name = bpy.utils.unescape_identifier(name)
            if isinstance(value, list):
                struct[name][:] = value  # A new array would lose the property's limits and tooltip.
            else:
                struct[name] = value
            block.update_tag()
        else:
            holder, _, name = path.rpartition(".")
            setattr(block.path_resolve(holder) if holder else block, name, value)


class Poses:
    """The pose of every armature and the value of every shape key, with or without curves. Exporters reset them."""

    def __init__(self) -> None:
        wanted: list[tuple[ID, str, str, int]] = [(key, "key_blocks", "value", 1) for key in bpy.data.shape_keys]
        for obj in bpy.data.objects:
            if obj.pose:
                wanted += [(obj, "pose.bones", name, size) for name, size in _BONE_CHANNELS.items()]
        self._columns = [(*column, _read(*column)) for column in wanted]

    def restore(self) -> None:
        for block, path, name, size, before in self._columns:
            with suppress(ReferenceError):
                now = _read(block, path, name, size)
                if now.shape == before.shape and not np.array_equal(now, before):
                    write_each(block.path_resolve(path), name, before)
                    block.update_tag()


def _read(block: ID, path: str, name: str, size: int) -> NDArray[np.float32]:
    items: Any = block.path_resolve(path)
    values = np.empty(len(items) * size, np.float32)
    items.foreach_get(name, values)
    return values
