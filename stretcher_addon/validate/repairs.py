"""The safe cures that problems and findings offer as a button."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import bpy
from bpy.types import Scene

from ..bake.bake import bake
from ..bake.record import record_of
from ..blender.animation import animated_paths
from ..blender.evaluation import millimetre
from ..blender.movables import Movable, own_rotation
from ..core.errors import StretcherError
from ..core.results import Options
from ..core.steps import finish
from ..edit import sizing
from ..edit import stretchers as editing
from ..model.settings import settings_of
from ..simulate.again import simulate_again
from .validate import open_project


@dataclass(frozen=True)
class Repair:
    label: str
    apply: Callable[[Scene, Movable], object]


def _to_quaternion(_scene: Scene, owner: Movable) -> None:
    if "rotation_axis_angle" in animated_paths(owner):
        raise StretcherError(f"{owner.label} has Axis Angle keys, which would stop playing. Move them to a parent.")
    rotation = own_rotation(owner.struct)
    owner.struct.rotation_mode, owner.struct.rotation_quaternion = "QUATERNION", rotation


def _reimport(_scene: Scene, owner: Movable) -> None:
    project, name = open_project(), settings_of(owner).prefab
    catalogue = project.catalogue(project.policy(Path(bpy.data.filepath), owner.object.name))
    if catalogue is None or name not in catalogue.prefabs:
        raise StretcherError(f'{owner.label}: no script defines "{name}". Use Import Prefab.')
    editing.use_prefab(owner, catalogue.prefabs[name])


REPAIRS = {
    "QUATERNION": Repair("Use Quaternion", _to_quaternion),
    "KEEP_SHAPE": Repair("Keep This Shape", lambda _, owner: sizing.keep_applied_shape(owner)),
    "FIT_MESH": Repair("Fit Resting Length", lambda _, owner: sizing.rest_at_mesh(owner)),
    "BAKE": Repair("Bake", lambda scene, owner: finish(bake(scene, [owner], Options(tolerance=millimetre(scene))))),
    "REBAKE": Repair("Rebake", lambda scene, owner: finish(bake(scene, [owner], record_of(owner).options))),
    "SIMULATE": Repair("Simulate", lambda scene, owner: finish(simulate_again(scene, [owner]))),
    "PREFAB": Repair("Import Prefab", _reimport),
    "STRETCH_ONCE": Repair("Stretch Once", lambda _, owner: sizing.stretch_once(owner)),
}
