"""Adding, measuring, copying and removing stretchers."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import bpy
from bpy.types import FCurve

from .bake.bake import remove_bakes
from .core import problems
from .core.errors import StretcherError
from .core.quaternions import norm
from .core.settings import AXES, assignable
from .core.solver import NO_DIRECTION, solve
from .live.changes import add
from .lua.prefabs import Prefab, scan_prefabs
from .model.activity import touch
from .model.describe import describe
from .model.pose import pose_store
from .model.reading import InputReader
from .model.rig_values import axis_of, values_of
from .model.settings import has_settings, settings_of
from .model.shape import longest_axis, tip_reach
from .model.state import is_baked, is_rope
from .model.upkeep import forget_settings
from .rig.build import rebuild_rig
from .rig.convert import convert_to_live
from .scene import actions
from .scene.animation import action_users
from .scene.compat import curves_of, remove_curve
from .scene.movables import Movable
from .scene.rollback import Rollback

GAME_MODE = {"axis": "X", "facing": "GROUND", "flat": True, "width_mode": "LINEAR"}


def add_fitted(owner: Movable, target: Movable | None) -> None:
    """Add a stretcher whose tip lands on the target: measured from the mesh, or else at rest where it is."""
    aim = {"target": target.object, "subtarget": target.bone} if target else {}
    axis = longest_axis(owner) or ("Y" if owner.bone else "X")
    length = _mesh_length(owner, AXES.index(axis))
    add(owner, {**aim, "axis": axis, "scale_with_parent": True, **({"resting_length": length} if length else {})})
    if target and not length and _distance(owner) > NO_DIRECTION:
        rest_at_distance(owner)


def _mesh_length(owner: Movable, axis: int) -> float:
    """Give the geometry's length in the parent's units, or 0."""
    return max(tip_reach(owner, axis) or 0.0, 0.0) * abs(pose_store(owner).base().scale[axis % 3])


def _distance(owner: Movable) -> float:
    """Give the distance to the target, in the units of the resting length."""
    stretcher = describe(owner)
    if stretcher.target is None:
        raise (stretcher.problem or problems.NO_TARGET).error(owner.label)
    inputs = InputReader(bpy.context.evaluated_depsgraph_get()).inputs([stretcher])
    inputs.number("resting_length")[:] = 1.0
    return float(solve(inputs).reach[0])


def rest_at_distance(owner: Movable) -> None:
    distance = _distance(owner)
    if not distance > NO_DIRECTION:
        raise StretcherError(f"{owner.label}: the target is at its origin. Move the target away first.")
    add(owner, {"resting_length": distance})


def rest_at_mesh(owner: Movable) -> None:
    axis = axis_of(owner)
    length = _mesh_length(owner, axis)
    if not length:
        raise StretcherError(
            f"{owner.label} has no geometry along {AXES[axis]}. Choose another Axis, or use From Distance."
        )
    if not settings_of(owner).scale_with_parent:
        inputs = InputReader(bpy.context.evaluated_depsgraph_get()).inputs([describe(owner)])
        length *= float(norm(inputs.frame[0] @ pose_store(owner).base().rotation.to_matrix().transposed()[axis % 3][:]))
    add(owner, {"resting_length": length})


def copy_settings(source: Movable, owners: Sequence[Movable]) -> list[StretcherError]:
    """Give other owners the same settings. Give the reasons why any could not take them."""
    values = {name: getattr(values_of(source), name) for name in assignable(rope=is_rope(source))}
    refused = []
    for owner in owners:
        try:
            add(owner, values | {"axis": "Y"} if owner.bone else values)
        except StretcherError as error:
            refused.append(error)
    return refused


def choose_prefab(path: Path, name: str, tied: str) -> Prefab:
    """Give the named prefab. With no name, give the only one, or the one that the stretcher is tied to."""
    found = scan_prefabs(path)
    names = sorted({*found.prefabs, *found.unreadable})
    name = name.rpartition("/")[2] or (names[0] if len(names) == 1 else tied)
    if name in found.prefabs:
        return found.prefabs[name]
    if name in found.unreadable or (found.failures and not names):
        raise StretcherError(found.unreadable.get(name) or found.failures[0])
    if not names:
        raise StretcherError(f"{path} defines no prefab with a stretcher. Choose another script.")
    raise StretcherError(f"Choose a Prefab. {path} has these: {', '.join(names)}.")


def use_prefab(owner: Movable, prefab: Prefab) -> None:
    mode = GAME_MODE | {"axis": "Y"} if owner.bone else GAME_MODE
    numbers = {"resting_length": prefab.resting_length, "width_ratio": prefab.width_ratio}
    add(owner, {**mode, **numbers, "prefab": prefab.name})


def keep_applied_shape(owner: Movable) -> None:
    """Accept a mesh that the stretch was applied into as the resting one."""
    settings_of(owner).posed = 0
    pose_store(owner).attach()
    settings_of(owner).axis = longest_axis(owner) or settings_of(owner).axis
    rest_at_mesh(owner)


def clear_bake(owners: Sequence[Movable]) -> None:
    baked = [owner for owner in owners if is_baked(owner)]
    remove_bakes(baked)
    for owner in baked:
        rebuild_rig(owner)  # Its settings may have changed under the bake.


def remove(owners: Sequence[Movable]) -> None:
    owners = [owner for owner in owners if has_settings(owner)]
    convert_to_live(owners)
    for owner in owners:
        settings_of(owner).enabled = False
        _remove_setting_curves(owner)
        forget_settings(owner)
        touch(owner.object)
    bpy.context.evaluated_depsgraph_get()


def _remove_setting_curves(owner: Movable) -> None:
    """Keys on the settings would bring the settings back. Actions that others share keep theirs."""
    data = owner.object.animation_data
    if data is None:
        return

    def ours(curves: Iterable[FCurve]) -> list[FCurve]:
        return [curve for curve in curves if (owner.own_path(curve.data_path) or "").startswith("stretcher.")]

    had_curves = bool(ours(data.drivers) or ours(curves_of(data)))
    for driver in ours(data.drivers):
        data.drivers.remove(driver)
    with Rollback(scratch=False) as rollback:
        for user in action_users(data):
            if ours(curves_of(user)):
                actions.make_private(owner.object, user, rollback)
                for curve in ours(curves_of(user)):
                    remove_curve(user, curve)
        rollback.commit()
    if had_curves:
        if data.action and not curves_of(data):
            data.action = None
        actions.drop_empty_animation(owner.object)
