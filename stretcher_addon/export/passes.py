"""What one run of an exporter is given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from bpy.types import Mesh, Scene

from ..blender.clips import Take
from ..blender.movables import Movable, movables_of
from ..blender.rollback import Rollback
from ..core.arrays import Floats, Indices
from ..core.files import Draft
from .engines.engine import Engine
from .meshes import other_modifiers, skins_of
from .placements import Placement, movables_in, placements_in
from .shape_keys import ShapeCurves
from .subjects import Tether, subjects_in


@dataclass(frozen=True)
class ExportPass:
    scene: Scene
    draft: Draft
    takes: Sequence[Take]
    tethers: Sequence[Tether]
    selected: bool
    from_zero: bool
    extra: Mapping[str, Any]
    """The user's options for Blender's exporter."""
    densities: Mapping[Take, Indices]
    """How many samples each frame needs, up to the next."""
    corners: Mapping[Take, Floats]
    """The frames, between any evenly spaced samples, at which a tether's motion changes suddenly."""
    shape_curves: Mapping[Take, ShapeCurves]
    rollback: Rollback
    earlier: dict[Take, Any]
    """What the exporter keeps from one pass to the next."""
    engine: Engine | None
    nodes: dict[int, Placement] = field(default_factory=dict)
    """What each node of a glTF file is. The exporter fills it in."""
    played: dict[Take, set[Movable]] = field(default_factory=dict)
    """The objects that have keys of their own in each glTF clip. Likewise."""

    @property
    def by_clip(self) -> bool:
        return self.takes[0].clip is not None

    @property
    def movables(self) -> list[Movable]:
        """Return the owners, their targets and followers, and all that those hang from."""
        return movables_in(subjects_in(self.tethers))

    @property
    def density(self) -> int:
        """Return the most samples that any frame needs."""
        return max(int(frames.max(initial=1)) for frames in self.densities.values())

    def needed_corners(self, take: Take) -> Floats:
        """Return the corners in those frames that need closer samples at all."""
        corners = self.corners[take]
        return corners[self.densities[take][corners.astype(np.intp) - take.first] > 1]

    def times(self, take: Take) -> Floats:
        """Return the frames at which to sample, rounded as Blender rounds them."""
        counts = self.densities[take].tolist()
        even = [frame + np.arange(count) / count for frame, count in enumerate(counts, take.first)]
        times = np.concatenate([*even, [take.last], self.needed_corners(take)])
        return np.unique(times.astype(np.float32)).astype(np.float64)


def set_range(scene: Scene, first: int, last: int, rollback: Rollback) -> None:
    rollback.keep(scene, "frame_start", "frame_end")
    scene.frame_start, scene.frame_end = first, last


def patch(module: Any, name: str, replacement: Any, rollback: Rollback) -> None:
    """Replace a function of one of Blender's exporters for a while."""
    rollback.callback(setattr, module, name, getattr(module, name))
    setattr(module, name, replacement)


def animated_size(job: ExportPass, *, keeps_skins: bool) -> int:
    """Count the things that an exporter of the whole scene writes at each time. Four vertices count as one."""
    things = 0
    for placement in placements_in(job.scene):
        obj = placement.movable.object
        if not job.selected or placement.root.select_get():
            bends = other_modifiers(obj) or (skins_of(obj) and not keeps_skins)
            vertices = len(obj.data.vertices) if bends and isinstance(obj.data, Mesh) else 0
            things += len(movables_of(obj)) * bool(obj.animation_data or obj.constraints or obj.pose)
            things += math.ceil(vertices / 4)
    return max(things, 2)
