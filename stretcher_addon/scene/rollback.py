"""Changes to the file that can be taken back."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import Any, cast

import bpy
from bpy.types import ID, Action

from .animation import all_curves
from .compat import Struct


def plain(value: object) -> object:
    """Copy a property's value out of Blender's memory."""
    if hasattr(value, "copy") and not isinstance(value, bpy.types.bpy_struct):
        return value.copy()
    return tuple(cast(Any, value)) if isinstance(value, bpy.types.bpy_prop_array) else value


class Rollback(ExitStack):
    """Records changes, and undoes them all when its `with` block ends, unless `commit` came first."""

    def __init__(self, *, scratch: bool = True) -> None:
        super().__init__()
        self.scratch = scratch
        """It will never be committed, so work on throw-away copies."""
        self.copies: set[Action] = set()
        """The actions made under this rollback. Edits to them need no undoing."""
        self._finishers: list[Callable[[], object]] = []

    def keep(self, struct: Struct, *names: str) -> None:
        for name in names:
            self.callback(_restore, struct, name, plain(getattr(struct, name)))

    def set(self, struct: Struct, name: str, value: object) -> None:
        if getattr(struct, name) != value:
            self.keep(struct, name)
            setattr(struct, name, value)

    def keep_animated(self, blocks: Iterable[ID]) -> None:
        """Keep the present value of everything that has a curve. A change of frame or of clip overwrites those."""
        for block in blocks:
            for path in {curve.data_path for curve in all_curves(block)}:
                with suppress(ValueError):
                    self.callback(_restore_path, block, path, plain(block.path_resolve(path)))

    def on_commit(self, finisher: Callable[[], object]) -> None:
        """Put off something that cannot be undone."""
        self._finishers.append(finisher)

    def commit(self) -> None:
        self.pop_all()
        for finisher in self._finishers:
            finisher()


def _restore(struct: Struct, name: str, value: object) -> None:
    if plain(getattr(struct, name)) != value:
        setattr(struct, name, value)


def _restore_path(block: ID, path: str, value: object) -> None:
    with suppress(ValueError, AttributeError, TypeError):
        if plain(block.path_resolve(path)) == value:
            return
        if path.endswith('"]'):
            holder, _, name = path[:-2].rpartition('["')
            cast(Struct, block.path_resolve(holder) if holder else block)[bpy.utils.unescape_identifier(name)] = value
        else:
            holder, _, name = path.rpartition(".")
            setattr(block.path_resolve(holder) if holder else block, name, value)
