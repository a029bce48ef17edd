"""Faults of a scene that belong to no one stretcher."""

from typing import NamedTuple

import bpy
from bpy.types import Brush, Library, Scene

from ..blender.movables import scene_objects
from ..core import problems
from ..core.errors import StretcherError
from ..core.ordering import upstream_of
from ..core.problems import Problem
from ..kinds.rope.joints import was_joined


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
    for missing in missing_libraries(scene).values():
        raise StretcherError(f'Scene "{scene.name}" is not whole: {missing}')


def joined_ropes(scene: Scene) -> list[SceneProblem]:
    hosts = {obj.parent.name: None for obj in scene_objects(scene) if obj.parent and was_joined(obj)}
    return [SceneProblem(name, problems.JOINED) for name in hosts]
