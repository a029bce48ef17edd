"""Faults of a scene that belong to no one stretcher."""

from typing import NamedTuple

import bpy
from bpy.types import Brush, Library, Scene

from ..blender.movables import scene_objects
from ..core import problems
from ..core.errors import StretcherError
from ..core.ordering import upstream_of
from ..core.problems import Problem
from ..kinds.lookup import KINDS


class SceneProblem(NamedTuple):
    object: str | None
    problem: Problem

    def __str__(self) -> str:
        where = f'"{self.object}": ' if self.object else ""
        return f"{where}{self.problem.message} {self.problem.cure}"


def missing_libraries(scene: Scene) -> dict[str, SceneProblem]:
    """Map the path of each library to something that the scene uses from it, and that is not there."""
    users = bpy.data.user_map() if bpy.data.libraries else {}
    return {
        block.library.filepath: SceneProblem(None, problems.missing_library(block.name, block.library.filepath))
        for block in users
        if block.is_missing and block.library and not isinstance(block, Library | Brush)
        if scene in upstream_of([block], users)
    }


def check_libraries(scene: Scene) -> None:
    for layer in scene.view_layers:
        _ = layer.objects.active  # This rebuilds it. Until then, it still uses what was unlinked from it.
    for missing in missing_libraries(scene).values():
        raise StretcherError(f'Scene "{scene.name}" is not whole: {missing}')


def stray_parts(scene: Scene) -> list[SceneProblem]:
    """Find the parts that have lost their tether. Each is reported once, under its parent's name."""
    children = [(obj, obj.parent.name) for obj in scene_objects(scene) if obj.parent]
    found = {name: problem for obj, name in children for kind in KINDS if (problem := kind.stray_problem(obj))}
    return [SceneProblem(*entry) for entry in found.items()]
