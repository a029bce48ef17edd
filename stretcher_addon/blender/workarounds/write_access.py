"""All versions: writing from a handler when Blender wrongly believes that it is drawing.

Blender forbids writes while a panel draws, with one switch for all threads. A Cycles frame that starts just then puts
the ban back when it ends, and nothing lifts it again. But Blender allows writes in a property's update callback.
"""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.types import Scene, WindowManager

from ..compat import current
from .window_thread import held_for_editing

_PROPERTY = "stretcher_write_access"
_waiting: list[Callable[[], None]] = []


def with_write_access(evaluated: Scene, work: Callable[[], None]) -> None:
    """Do the work, through the callback only if need be: setting a property has every window redrawn."""
    if _may_write(evaluated):
        work()
        return
    errors: list[BaseException] = []

    def guarded() -> None:
        try:
            work()
        except BaseException as error:  # Blender would only print it.
            errors.append(error)

    _waiting.append(guarded)
    with held_for_editing():  # If it is really drawing, the callback would put back a ban that has ended meanwhile.
        setattr(current().window_manager, _PROPERTY, True)
    if errors:
        raise errors.pop()


def _may_write(block: Any) -> bool:
    """Blender looks at the ban before it finds that there is nothing to delete."""
    try:
        del block[_PROPERTY]
    except AttributeError:
        return False
    except KeyError:
        pass
    return True


def _do_work(_manager: WindowManager, _context: object) -> None:
    if _waiting:
        _waiting.pop()()


def register() -> None:
    setattr(WindowManager, _PROPERTY, bpy.props.BoolProperty(update=_do_work, options={"HIDDEN", "SKIP_SAVE"}))


def unregister() -> None:
    delattr(WindowManager, _PROPERTY)
