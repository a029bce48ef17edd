"""Adding, measuring, copying and removing stretchers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy

from .core import problems
from .core.errors import StretcherError
from .core.inputs import AXES
from .core.quaternions import norm
from .core.solver import NO_DIRECTION, solve
from .live.changes import change, show
from .lua.prefabs import Prefab, scan_prefabs
from .model.activity import touch
from .model.describe import describe
from .model.reading import Reader, settings_row
from .model.rig_values import values_of
from .model.shape import longest_axis, tip_reach
from .rig.convert import convert_to_live
from .scene import actions
from .scene.animation import strips_of
from .scene.compat import curves_of
from .scene.movables import Node
from .scene.rollback import Journal

GAME_MODE = {"axis": "X", "facing": "GROUND", "flat": True, "width_mode": "LINEAR"}


def add(node: Node, settings: dict[str, Any]) -> None:
    change(node, {"enabled": True, **settings})
    show(node)


def add_fitted(node: Node, target: Node | None) -> None:
    """Add a stretcher whose tip lands on the target: measured from the mesh, or else at rest where it is."""
    aim = {"target": target.object, "subtarget": target.bone} if target else {}
    axis = longest_axis(node) or ("Y" if node.bone else "X")
    length = _mesh_length(node, AXES.index(axis))
    add(node, {**aim, "axis": axis, "scale_with_parent": True, **({"resting_length": length} if length else {})})
    if target and not length and _distance(node) > NO_DIRECTION:
        rest_at_distance(node)


def _mesh_length(node: Node, axis: int) -> float:
    """Give the geometry's length in the parent's units, or 0."""
    return max(tip_reach(node, axis) or 0.0, 0.0) * abs(node.base()[1][axis % 3])


def _distance(node: Node) -> float:
    """Give the distance to the target, in the units of the resting length."""
    stretcher = describe(node)
    if stretcher.target is None:
        raise (stretcher.problem or problems.NO_TARGET).error(node.label)
    inputs = Reader(bpy.context.evaluated_depsgraph_get()).inputs([stretcher])
    inputs.number("resting_length")[:] = 1.0
    return float(solve(inputs).reach[0])


def rest_at_distance(node: Node) -> None:
    distance = _distance(node)
    if not distance > NO_DIRECTION:
        raise StretcherError(f"{node.label}: the target is at its origin. Move the target away first.")
    add(node, {"resting_length": distance})


def rest_at_mesh(node: Node) -> None:
    settings = settings_row(node)
    length = _mesh_length(node, settings.axis)
    if not length:
        raise StretcherError(
            f"{node.label} has no geometry along {AXES[settings.axis]}. Choose another Axis, or use From Distance."
        )
    if not settings.in_parent:
        inputs = Reader(bpy.context.evaluated_depsgraph_get()).inputs([describe(node)])
        length *= float(norm(inputs.frame[0] @ node.base()[0].to_matrix().transposed()[settings.axis % 3][:]))
    add(node, {"resting_length": length})


def copy_settings(source: Node, nodes: Sequence[Node]) -> list[StretcherError]:
    """Give other owners the same settings. Give the reasons why any could not take them."""
    definitions = source.settings.bl_rna.properties
    names = [item.identifier for item in definitions if not (item.is_hidden or item.is_readonly)]
    values = {name: getattr(values_of(source), name) for name in names if name != "name"}
    refused = []
    for node in nodes:
        try:
            add(node, values | {"axis": "Y"} if node.bone else values)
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


def use_prefab(node: Node, prefab: Prefab) -> None:
    mode = GAME_MODE | {"axis": "Y"} if node.bone else GAME_MODE
    numbers = {"resting_length": prefab.resting_length, "width_ratio": prefab.width_ratio}
    add(node, {**mode, **numbers, "prefab": prefab.name})


def keep_applied_shape(node: Node) -> None:
    """Accept a mesh that the stretch was applied into as the resting one."""
    node.settings.posed = 0
    node.attach()
    node.settings.axis = longest_axis(node) or node.settings.axis
    rest_at_mesh(node)


def remove(nodes: Sequence[Node]) -> None:
    nodes = [node for node in nodes if node.has_settings]
    convert_to_live(nodes)
    for node in nodes:
        node.settings.enabled = False
        _remove_setting_curves(node)
        node.struct.property_unset("stretcher")
        touch(node.object)
    bpy.context.evaluated_depsgraph_get()


def _remove_setting_curves(node: Node) -> None:
    """Keys on the settings would bring the settings back. Actions that others share keep theirs."""
    data = node.object.animation_data
    if data is None:
        return

    def ours(curves: Any) -> list[Any]:
        return [curve for curve in curves if (node.own_path(curve.data_path) or "").startswith("stretcher.")]

    had_curves = bool(ours(data.drivers) or ours(curves_of(data)))
    for driver in ours(data.drivers):
        data.drivers.remove(driver)
    with Journal(scratch=False) as journal:
        for user in (data, *strips_of(data)):
            if ours(curves_of(user)):
                actions.make_private(node.object, user, journal)
                for curve in ours(curves_of(user)):
                    curves_of(user).remove(curve)
        journal.commit()
    if had_curves:
        if data.action and not curves_of(data):
            data.action = None
        actions.drop_empty_animation(node.object)
