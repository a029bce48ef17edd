"""Running Blender's USD and Alembic exporters, which sample the whole scene together."""

from typing import Any, cast

import numpy as np
from bpy.types import PoseBone

from ....blender.compat import current
from ....blender.evaluation import seconds_per_frame
from ....blender.movables import Movable, movables_of, scene_objects
from ....core.arrays import Floats
from ....core.results import LAST_FRAME
from ....core.timing import grid
from ...matching import Matcher
from ...meshes import skins_of
from ...passes import ExportPass, set_range
from ...placements import Placement
from ...stand_ins import keep_shown, mark_animated, mark_bones
from ...subjects import subjects_in
from ...time_warp import warp_time
from ..alembic import times as alembic_times
from ..lookup import open_players
from . import edit as usd_edit
from .player import has_pxr

_ALEMBIC_TIMING = {"start", "end", "xsamples", "gsamples", "sh_open", "sh_close"}
_FLAT = 1e-6
"""Where a joint's volume is under this, the USD exporter may have left out the pose of its whole skeleton."""


def prepare_usd(job: ExportPass) -> dict[str, Any]:
    _make_ready(job)
    take, times = job.takes[0], _usd_times(job)
    if len(times) > take.last - take.first + 1:
        set_range(job.scene, take.first, take.first + len(times) - 1, job.rollback)
        warp_time(job.scene, take.first, times, job.rollback)
    # Euler angles would spin the long way round wherever they wrap.
    return {"export_animation": True, "selected_objects_only": job.selected, "xform_op_mode": "TOS"}


def _usd_times(job: ExportPass) -> Floats:
    """The exporter samples whole frames only, so it is given one for each time, as far as Blender counts frames."""
    take, times = job.takes[0], job.times(job.takes[0])
    return times if take.first + len(times) <= LAST_FRAME else grid(take.first, take.last)


def correct_usd(job: ExportPass) -> None:
    if not has_pxr():
        return
    scene, path = job.scene, job.draft.path
    subjects = [item for tether in job.tethers for item in tether.subjects if item.role != "target"]
    moved = {item.placement for item in subjects if item.placement.movable.bone}
    if moved:
        armatures = {(item.movable.object, item.through) for item in moved}
        bones = [Placement(bone, through) for obj, through in armatures for bone in movables_of(obj)[1:]]
        with open_players(path) as players:
            matcher = Matcher(players[0], scene_objects(scene))
            joints = {
                node: (item, next((link for link in item.lineage()[1:] if matcher.nodes(link)), item).movable)
                for item in bones
                for node in matcher.nodes(item)
            }

        def poses_at(frame: int) -> dict[int, Floats]:
            scene.frame_set(frame)
            depsgraph = current().evaluated_depsgraph_get()

            def local(bone: Placement, parent: Movable) -> Floats:
                own, above = (cast(PoseBone, item.evaluated(depsgraph).struct) for item in (bone.movable, parent))
                return np.array(above.matrix.inverted_safe() @ own.matrix if parent.bone else own.matrix)

            poses = {node: local(*joint) for node, joint in joints.items() if joint[0] in moved}
            if any(abs(np.linalg.det(pose)) < _FLAT for pose in poses.values()):
                return {node: local(*joint) for node, joint in joints.items()}
            return poses

        usd_edit.set_poses(path, range(scene.frame_start, scene.frame_end + 1), poses_at)
    if job.from_zero or job.density > 1:
        usd_edit.set_times(path, _usd_times(job) - job.takes[0].first * job.from_zero)


def prepare_alembic(job: ExportPass) -> dict[str, Any]:
    _make_ready(job)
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
        alembic_times.set_times(job.draft.path, times * rate)
    if job.from_zero:
        alembic_times.move_earlier(job.draft.path, job.takes[0].first * rate)


def _make_ready(job: ExportPass) -> None:
    mark_animated(job.movables, job.rollback)
    keep_shown({*job.movables, *(mesh.placement.movable for one in job.tethers for mesh in one.meshes)}, job.rollback)
