"""What the interface shows about bakes and simulations, worked out once for each edit."""

from collections.abc import Callable
from functools import partial

from bpy.types import Depsgraph, Scene

from ..bake.edits import edited_bakes
from ..bake.staleness import is_stale_now
from ..blender.compat import current
from ..blender.movables import Movable
from ..graph.describe import Stretcher, describe
from ..simulate.staleness import is_simulation_stale_now
from .readout import UntilEdited, known_stretchers, shown_depsgraph

_edited: UntilEdited[bool] = UntilEdited()
_verdicts: UntilEdited[dict[float, bool]] = UntilEdited()


def is_edited(owner: Movable) -> bool:
    return _edited.get(owner.key, lambda: bool(edited_bakes([owner])))


def is_stale(owner: Movable, *, judge: bool = True) -> bool:
    """Return whether the bake was stale on any frame shown since the last edit.

    Without `judge`, the present one is not looked at.
    """
    return _any_frame(owner, "bake", partial(is_stale_now, edited=is_edited(owner)) if judge else None)


def is_simulation_stale(owner: Movable, *, judge: bool = True) -> bool:
    return _any_frame(owner, "simulation", is_simulation_stale_now if judge else None)


def _any_frame(owner: Movable, what: str, judge: Callable[[Scene, Depsgraph, Stretcher], bool] | None) -> bool:
    verdicts, scene = _verdicts.get((owner.key, what), dict), current().scene
    if judge and not any(verdicts.values()) and scene.frame_float not in verdicts:
        stretcher = known_stretchers()[0].get(owner) or describe(owner)
        verdicts[scene.frame_float] = judge(scene, shown_depsgraph(current()), stretcher)
    return any(verdicts.values())
