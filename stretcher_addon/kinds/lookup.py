"""Finding a tether's kind. Code outside a kind's folder gets at it through here."""

from ..blender.movables import Movable
from ..model.kind import Kind
from ..model.pose import PoseStore
from .rope.kind import Rope
from .straight.kind import STRAIGHT

KINDS: tuple[type[Kind], ...] = (Rope,)
"""Whatever is none of these is straight."""


def kind_of(movable: Movable) -> Kind:
    for kind in KINDS:
        if found := kind.of(movable):
            return found
    return STRAIGHT


def as_owner(movable: Movable) -> Movable:
    """Return the tether that a joint or a mesh is part of, or else the movable itself."""
    return next(filter(None, (kind.owner_of(movable) for kind in KINDS)), movable)


def posed_by(owner: Movable) -> list[Movable]:
    return kind_of(owner).posed(owner)


def pose_store(movable: Movable) -> PoseStore:
    return kind_of(movable).store(movable)
