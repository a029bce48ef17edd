"""The safe cures that problems and findings offer as a button."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from .. import editing
from ..bake.bake import bake
from ..bake.keys import options_of_bake
from ..core.errors import StretcherError
from ..core.results import Options
from ..core.steps import finish
from ..scene.animation import animated_paths
from ..scene.movables import Node, own_rotation
from .validate import open_project


@dataclass(frozen=True)
class Repair:
    label: str
    apply: Callable[[Any, Node], object]


def millimetre(scene: Any) -> float:
    return float(0.001 / scene.unit_settings.scale_length)


def _to_quaternion(_scene: Any, node: Node) -> None:
    if "rotation_axis_angle" in animated_paths(node):
        raise StretcherError(f"{node.label} has Axis Angle keys, which would stop playing. Move them to a parent.")
    rotation = own_rotation(node.struct)
    node.struct.rotation_mode, node.struct.rotation_quaternion = "QUATERNION", rotation


def _reimport(_scene: Any, node: Node) -> None:
    project, name = open_project(), node.settings.prefab
    catalogue = project.catalogue(project.policy(Path(bpy.data.filepath), node.object.name))
    if catalogue is None or name not in catalogue.prefabs:
        raise StretcherError(f'{node.label}: no script defines "{name}". Use Import Prefab.')
    editing.use_prefab(node, catalogue.prefabs[name])


REPAIRS = {
    "QUATERNION": Repair("Use Quaternion", _to_quaternion),
    "KEEP_SHAPE": Repair("Keep This Shape", lambda _, node: editing.keep_applied_shape(node)),
    "FIT_MESH": Repair("Fit to Mesh", lambda _, node: editing.rest_at_mesh(node)),
    "BAKE": Repair("Bake", lambda scene, node: finish(bake(scene, [node], Options(tolerance=millimetre(scene))))),
    "REBAKE": Repair("Rebake", lambda scene, node: finish(bake(scene, [node], options_of_bake(node)))),
    "PREFAB": Repair("Import Prefab", _reimport),
}
