"""The points that an exported file must get right for each stretcher."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from bpy.types import Scene

from ..core.arrays import Floats
from ..model.describe import aims_of
from ..model.owners import children_in
from ..model.rig_values import values_of
from ..model.shape import corners, owner_box
from ..model.state import is_stretcher
from ..scene.movables import Movable


@dataclass(frozen=True)
class Subject:
    role: Literal["owner", "target", "child"]
    movable: Movable
    points: Floats
    """In the movable's own space."""


def subjects_of(scene: Scene, owners: Sequence[Movable]) -> dict[Movable, list[Subject]]:
    """Give each owner's box first, then its target's point, then what hangs from it."""
    family = children_in(scene)

    def subjects(owner: Movable) -> Iterator[Subject]:
        yield Subject("owner", owner, owner_box(owner))
        if target := aims_of(owner)[0]:
            yield Subject("target", target, np.array([target.local_point(values_of(owner).head_tail)[:]]))
        waiting = list(family.get(owner, ()))
        while waiting:
            child = waiting.pop()
            if not is_stretcher(child):
                yield Subject("child", child, corners((0.0, 0.0, 0.0), child.local_point(1.0)[:])[[0, -1]])
                waiting += family.get(child, ())

    return {owner: list(subjects(owner)) for owner in owners}
