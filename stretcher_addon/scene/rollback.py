"""Changes to the file that can be taken back."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, cast

import bpy

from ..model.activity import paused
from .animation import all_curves
from .compat import current
from .movables import Movable


def plain(value: Any) -> Any:
    """Copy a property's value out of Blender's memory."""
    if hasattr(value, "copy") and not isinstance(value, bpy.types.bpy_struct):
        return value.copy()
    return tuple(cast(Any, value)) if isinstance(value, bpy.types.bpy_prop_array) else value


class Rollback(ExitStack):
    """Undoes everything on leaving, unless `commit` came first."""

    def __init__(self, *, scratch: bool = True) -> None:
        super().__init__()
        self.scratch = scratch
        """It will never be committed, so work on throw-away copies."""
        self.copies: set[Any] = set()
        """The actions made under this rollback. Edits to them need no undoing."""
        self._finishers: list[Callable[[], object]] = []

    def keep(self, struct: Any, *names: str) -> None:
        for name in names:
            self.callback(_restore, struct, name, plain(getattr(struct, name)))

    def set(self, struct: Any, name: str, value: Any) -> None:
        if getattr(struct, name) != value:
            self.keep(struct, name)
            setattr(struct, name, value)

    def keep_pose(self, movable: Movable) -> None:
        held = movable.held()
        self.callback(movable.clear_pose if held is None else lambda: movable.write(*held))

    def keep_animated(self, blocks: Iterable[Any]) -> None:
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


def _restore(struct: Any, name: str, value: Any) -> None:
    if plain(getattr(struct, name)) != value:
        setattr(struct, name, value)


def _restore_path(block: Any, path: str, value: Any) -> None:
    with suppress(ValueError, AttributeError, TypeError):
        if plain(block.path_resolve(path)) == value:
            return
        if path.endswith('"]'):
            holder, _, name = path[:-2].rpartition('["')
            (block.path_resolve(holder) if holder else block)[bpy.utils.unescape_identifier(name)] = value
        else:
            holder, _, name = path.rpartition(".")
            setattr(block.path_resolve(holder) if holder else block, name, value)


@contextmanager
def without_handlers() -> Iterator[None]:
    """Have the scene to oneself, and leave it evaluated and posed afterwards."""
    layer = current().view_layer
    layer.update()
    try:
        with paused():
            yield
    finally:
        layer.update()
