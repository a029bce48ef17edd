"""Running Blender's USD exporter, and correcting what it writes."""

from typing import Any, cast

import numpy as np
from bpy.types import PoseBone

from ....blender.compat import current
from ....blender.movables import Movable, movables_of, scene_objects
from ....core.arrays import Floats
from ....core.files import Draft
from ....core.results import LAST_FRAME
from ....core.timing import grid
from ...matching import Matcher
from ...passes import ExportPass, set_range
from ...placements import Placement
from ...playback.damage import file_errors
from ...stand_ins import have_sampled
from ...time_warp import warp_time
from . import edit as usd_edit
from .player import players as open_usd

_FLAT = 1e-6
"""Where a joint's volume is under this, the USD exporter may have left out the pose of its whole skeleton."""


def prepare_usd(job: ExportPass) -> dict[str, Any]:
    have_sampled(job)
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
    scene, path = job.scene, job.draft.path
    subjects = [item for tether in job.tethers for item in tether.subjects if item.role != "target"]
    moved = {item.placement for item in subjects if item.placement.movable.bone}
    if moved:
        armatures = {(item.movable.object, item.through) for item in moved}
        bones = [Placement(bone, through) for obj, through in armatures for bone in movables_of(obj)[1:]]
        with file_errors(path), open_usd(path, 1.0) as players:
            matcher = Matcher(players[0], scene_objects(scene))
            joints = {
                node: (item, next((link for link in item.parent_chain()[1:] if matcher.nodes(link)), item).movable)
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


def relink_usd(draft: Draft) -> None:
    from pxr import Sdf, Tf, UsdUtils

    moved = []

    def relinked(link: str) -> str:
        new = draft.relinked(link)
        if new != link:
            moved.append(link)
        return new

    try:
        layer = Sdf.Layer.FindOrOpen(str(draft.path))
        if not layer or not layer.rootPrims:  # The exporter reports success when it could not save.
            raise draft.damaged("it is empty")
        UsdUtils.ModifyAssetPaths(layer, relinked)
        if moved:
            layer.Save()
    except Tf.ErrorException as error:
        raise draft.damaged("USD cannot read or save it") from error
    finally:
        layer = None  # An error's traceback would keep the file open.
