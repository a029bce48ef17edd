"""What the interface shows about bakes, worked out once for each edit."""

from ..bake.edits import edited_bakes
from ..bake.staleness import is_stale_now
from ..blender.compat import current
from ..blender.movables import Movable
from ..graph.describe import describe
from .readout import UntilEdited, known_stretchers, shown_depsgraph

_edited: UntilEdited[bool] = UntilEdited()
_verdicts: UntilEdited[dict[float, bool]] = UntilEdited()


def is_edited(owner: Movable) -> bool:
    return _edited.get(owner.key, lambda: bool(edited_bakes([owner])))


def is_stale(owner: Movable, *, judge: bool = True) -> bool:
    """Return whether any frame shown since the last edit was stale.

    Without `judge`, the present one is not looked at.
    """
    verdicts, scene = _verdicts.get(owner.key, dict), current().scene
    if judge and not any(verdicts.values()) and scene.frame_float not in verdicts:
        stretcher, depsgraph = known_stretchers()[0].get(owner) or describe(owner), shown_depsgraph(current())
        verdicts[scene.frame_float] = is_stale_now(scene, depsgraph, stretcher, edited=is_edited(owner))
    return any(verdicts.values())
