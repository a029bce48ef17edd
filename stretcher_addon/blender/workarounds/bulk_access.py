"""All versions: `foreach_set` silently does nothing on linked data and locked overrides."""

from typing import Any

import numpy as np


def read_each(items: Any, name: str, into: Any) -> None:
    """Fill a flat buffer from one of Blender's collections, or from a list."""
    if isinstance(items, list):
        np.asarray(into)[:] = np.ravel([getattr(item, name)[:] for item in items])
    else:
        items.foreach_get(name, into)


def write_each(items: Any, name: str, values: Any) -> None:
    """Write one property of many bones or shape keys, by assignment where `foreach_set` would not work."""
    block = None if isinstance(items, list) else items.id_data
    if block and not (block.library or (block.override_library and block.override_library.is_system_override)):
        items.foreach_set(name, values)
        return
    for item, row in zip(items, np.asarray(values).reshape(len(items), -1).tolist(), strict=True):
        setattr(item, name, row if len(row) > 1 else row[0])
