"""Running Blender's Alembic exporter."""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import Scene

from ....blender.evaluation import seconds_per_frame
from ....blender.movables import Movable, add_constraint
from ....blender.rollback import Rollback
from ....core.arrays import Floats
from ....core.results import LAST_FRAME
from ...meshes import skins_of
from ...passes import ExportPass
from ...stand_ins import have_sampled, new_stand_in
from ...subjects import subjects_in
from ...time_warp import warp_time
from .player import MARKER_SUFFIX, plain_name
from .times import move_earlier, set_times

_ALEMBIC_TIMING = {"start", "end", "xsamples", "gsamples", "sh_open", "sh_close"}


def prepare_alembic(job: ExportPass) -> dict[str, Any]:
    have_sampled(job)
    mark_bones(job.scene, {item.movable for item in subjects_in(job.tethers)}, job.rollback)
    take, meshes = job.takes[0], [mesh for tether in job.tethers for mesh in tether.meshes]
    bends = any(
        mesh.shaped or skins_of(mesh.object) or getattr(mesh.object.data, "shape_keys", None) for mesh in meshes
    )
    samples = {"xsamples": job.density, "gsamples": job.density if bends else 1, "end": take.last}
    if (times := _uneven_times(job)) is not None:
        samples = {"xsamples": 1, "gsamples": 1, "end": take.first + len(times) - 1}
        warp_time(job.scene, take.first, times, job.rollback)
    fixed = {"sh_open": 0.0, "sh_close": 1.0, "as_background_job": False}
    return {"start": take.first, "selected": job.selected, **samples, **fixed}


def _uneven_times(job: ExportPass) -> Floats | None:
    """Even samples are what programs expect of Alembic, so it gets others only where those would miss a corner."""
    take, times = job.takes[0], job.times(job.takes[0])
    is_possible = _ALEMBIC_TIMING.isdisjoint(job.extra) and take.first + len(times) <= LAST_FRAME
    return times if is_possible and len(job.needed_corners(take)) else None


def correct_alembic(job: ExportPass) -> None:
    rate = seconds_per_frame(job.scene)
    if (times := _uneven_times(job)) is not None:
        set_times(job.draft.path, times * rate)
    if job.from_zero:
        move_earlier(job.draft.path, job.takes[0].first * rate)


def mark_bones(scene: Scene, movables: Iterable[Movable], rollback: Rollback) -> None:
    """Alembic has no bones, so an empty follows each one that matters."""
    taken = set(map(plain_name, bpy.data.objects.keys()))
    for movable in movables:
        if movable.bone:
            name = f"{movable.object.name}_{movable.bone}"
            while plain_name(name) in taken:
                name += MARKER_SUFFIX
            taken.add(plain_name(name))
            add_constraint(new_stand_in(scene, name, movable.object, rollback), "COPY_TRANSFORMS", "Follow", movable)
