"""Making a stretcher and its owner's geometry agree, so that the tip lands on the target."""

from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Curve, Mesh
from mathutils import Matrix, Vector

from ..blender import actions
from ..blender.animation import action_users, animated_paths
from ..blender.movables import Movable, original, rotation_channel
from ..blender.rollback import Rollback
from ..core import problems
from ..core.errors import StretcherError
from ..core.inputs import Inputs
from ..core.settings import AXES
from ..core.stretch import DIRECTIONS, NO_DIRECTION
from ..graph.describe import describe
from ..graph.reader import InputReader
from ..kinds.lookup import kind_of, pose_store
from ..kinds.straight.geometry import longest_axes, longest_axis, own_length
from ..model.rig_values import axis_of, values_of
from ..model.settings import settings_of
from ..model.shape import bounds, tip_reach
from ..model.state import is_baked, is_live
from ..model.visual_keys import sampled_scale
from .settings import add, show

_BEHIND = 0.25
"""With this share of its length behind the origin, a mesh does not start there."""
_ABOUT_THE_ORIGIN = {"MIRROR", "SCREW"}


def propose_axis(owner: Movable, target: Movable | None) -> str | None:
    """Return the longest axis. Among equals, as on a stock cylinder, the edges choose, and then the target's side."""
    axes, mesh = longest_axes(owner), owner.object.data
    if len(axes) < 2 or not isinstance(mesh, Mesh):
        return longest_axis(owner)
    points: Any = np.empty(3 * len(mesh.vertices), dtype=np.float32)
    ends: Any = np.empty(2 * len(mesh.edges), dtype=np.int32)
    mesh.vertices.foreach_get("co", points)
    mesh.edges.foreach_get("vertices", ends)
    points = points.reshape(-1, 3)
    runs = ((points[ends[::2]] - points[ends[1::2]]) ** 2).sum(axis=0)
    best = max(runs[axis % 3] for axis in axes)
    axes = [axis for axis in axes if runs[axis % 3] >= 0.99 * best]
    toward = owner.world().inverted_safe() @ target.world().translation if target else Vector((0.0, 0.0, 0.0))
    return AXES[max((axis for axis in axes if axis % 3 == axes[0] % 3), key=lambda axis: DIRECTIONS[axis] @ toward[:])]


def add_fitted(owner: Movable, target: Movable | None, axis: str | None = None, **settings: object) -> None:
    """Add a stretcher whose tip lands on the target: measured from the mesh, or else at rest where it is."""
    aim = {"target": target.object, "subtarget": target.bone} if target else {}
    axis = "Y" if owner.bone else axis or longest_axis(owner) or "X"
    length = own_length(owner, AXES.index(axis))
    fit = {"resting_length": length} if length else {}
    add(owner, {**aim, "axis": axis, "scale_with_parent": True, **fit, **settings})
    if target and not length and _distance(owner) > NO_DIRECTION:
        rest_at_distance(owner)


def _inputs(owner: Movable) -> Inputs:
    return InputReader(bpy.context.evaluated_depsgraph_get()).inputs([describe(owner)])


def _distance(owner: Movable) -> float:
    """Return the distance to the target, in the units of the resting length."""
    stretcher = describe(owner)
    if stretcher.target is None:
        raise (stretcher.problem or problems.NO_TARGET).error(owner.label)
    return float(stretcher.kind.rest_distance(_inputs(owner))[0])


def _mesh_length(owner: Movable) -> float:
    axis, length = axis_of(owner), kind_of(owner).own_length(owner, _inputs(owner))
    if not length:
        raise StretcherError(
            f"{owner.label} has no geometry along {AXES[axis]}. Choose another Axis, or use From Distance."
        )
    return length


def rest_at_distance(owner: Movable) -> None:
    distance = _distance(owner)
    if not distance > NO_DIRECTION:
        raise StretcherError(f"{owner.label}: the target is at its origin. Move the target away first.")
    add(owner, {"resting_length": distance})


def rest_at_mesh(owner: Movable) -> None:
    add(owner, {"resting_length": _mesh_length(owner)})


def scale_to_rest(owner: Movable) -> None:
    """Scale the owner along its axis until it is as long as the resting length."""
    if is_baked(owner):
        raise StretcherError(f"{owner.label} is baked, and its keys hold its scale. Use Clear Bake first.")
    if "scale" in animated_paths(owner):
        raise StretcherError(f"{owner.label} has an animated Scale. Change its length in Edit Mode instead.")
    resting = values_of(owner).resting_length
    if not 0.0 < resting < np.inf:
        raise problems.BAD_SETTING.error(owner.label)
    owner.struct.scale[axis_of(owner) % 3] *= resting / _mesh_length(owner)
    show([owner])


def keep_applied_shape(owner: Movable) -> None:
    """Accept a mesh that the stretch was applied into as the resting one."""
    settings_of(owner).posed = 0
    pose_store(owner).attach()
    settings_of(owner).axis = longest_axis(owner) or settings_of(owner).axis
    rest_at_mesh(owner)


def length_behind(owner: Movable) -> float:
    """Return how far the geometry reaches behind the origin, if it is much and moving the origin would cure it."""
    obj, box = original(owner.object), bounds(owner)
    if box is None or not isinstance(obj.data, Mesh | Curve) or obj.type == "FONT":
        return 0.0
    along = box @ DIRECTIONS[axis_of(owner)]
    needs_origin = any(modifier.type in _ABOUT_THE_ORIGIN for modifier in obj.modifiers)
    return float(-along.min()) if -along.min() > _BEHIND * np.ptp(along) and not needs_origin else 0.0


def origin_to_end(owner: Movable) -> bool:
    """Move the origin to the end that stays, and Resting Length with it. Return whether there was anything to move."""
    obj, behind, axis = owner.object, length_behind(owner), axis_of(owner)
    if not behind:
        return False
    data = cast(Mesh | Curve, obj.data)
    if data.library or data.override_library or data.users - data.use_fake_user > 1:
        raise StretcherError(f'{owner.label} shares "{data.name}", or links it. Make it local and single-user first.')
    if is_baked(owner):
        raise StretcherError(f"{owner.label} is baked. Use Clear Bake first.")
    reach, base = tip_reach(owner, axis) or 0.0, pose_store(owner).base()
    shift = Vector((DIRECTIONS[axis] * behind).tolist())
    data.transform(Matrix.Translation(shift[:]), shape_keys=True)
    data.update_tag()
    if "location" not in animated_paths(owner):  # Keys would take it back. Then the origin stays, and the mesh moves.
        obj.location -= base.rotation @ (base.scale * shift)
    for child in obj.children:
        if child.parent_type == "OBJECT":
            child.matrix_parent_inverse = Matrix.Translation(shift[:]) @ child.matrix_parent_inverse
    bpy.context.evaluated_depsgraph_get()
    resting = values_of(owner).resting_length * (reach + behind) / reach if reach > 0.0 else _mesh_length(owner)
    add(owner, {"resting_length": resting})
    return True


def stretch_once(owner: Movable) -> None:
    """Mend what Blender's Bake Action did to a stretcher.

    The keys of a bone or a rig are its true motion, so the stretcher is switched off. Those of a live object were
    taken relative to one frame's pose, and are wrong without the stretcher too: they are muted.
    """
    if owner.bone or not is_live(owner):
        settings_of(owner).enabled = False
        show([owner])
        return
    data, names = owner.object.animation_data, (rotation_channel(owner.struct), "scale")
    users = [user for user in action_users(data) if sampled_scale(owner, user) is not None] if data else []
    if not users:
        raise StretcherError(f"{owner.label} has no keys from Bake Action. Take the stretch out of its Scale.")
    along = axis_of(owner) % 3
    length = own_length(owner, axis_of(owner), _inputs(owner).to_world[0])
    scale = owner.struct.scale[along]
    wanted = scale * values_of(owner).resting_length / length if length else float(np.copysign(1.0, scale))
    with Rollback() as rollback:
        for user in users:
            actions.make_private(owner.object, user, rollback)
        rollback.commit()
    for user in users:
        keys = cast(Any, sampled_scale(owner, user))
        frame = keys[np.argmin(np.abs(keys[:, 1] - wanted)), 0]  # There the keys hold the artist's own pose.
        for curve in actions.own_curves(owner, user, names):
            getattr(owner.struct, curve.data_path)[curve.array_index] = curve.evaluate(frame)
            curve.mute = True
    owner.struct.scale[along] = wanted
    show([owner])
