"""What the interface shows about stretchers. Nothing here changes the file."""

from dataclasses import dataclass
from typing import cast

import bpy
from bpy.types import Depsgraph

from ..core import problems
from ..core.findings import Finding
from ..core.inputs import Inputs
from ..core.problems import Problem
from ..core.results import Result
from ..core.solver import Pose, allowed, solve
from ..model.activity import activity
from ..model.describe import Stretcher, arrange, describe
from ..model.reading import InputReader
from ..model.settings import configured, settings_of
from ..scene.compat import Context
from ..scene.movables import Movable
from .registry import registry


@dataclass
class LastResults:
    """The latest results, which last until another file is opened."""

    findings: list[tuple[Finding, str]] | None = None
    """Each with the name of its repair."""
    result: tuple[str, Result] | None = None
    """With the heading to show above it."""

    def clear(self) -> None:
        self.findings = self.result = None


last_results = LastResults()


def known() -> tuple[dict[Movable, Stretcher], dict[Movable, Problem]]:
    """Give the file's stretchers, and why some cannot be posed."""
    if not (activity.everything or activity.touched or activity.pauses):
        return registry.stretchers, registry.problems
    found = {
        owner: describe(owner) for obj in bpy.data.objects for owner in configured(obj) if settings_of(owner).enabled
    }
    return found, arrange(found.values())[1]


def solve_shown(depsgraph: Depsgraph, stretchers: list[Stretcher]) -> tuple[Inputs, Pose]:
    inputs = InputReader(depsgraph).inputs(stretchers)
    return inputs, solve(inputs)


def status(depsgraph: Depsgraph, owner: Movable) -> Problem | Pose:
    """Give the reason why a stretcher cannot be posed on this frame, or else its pose."""
    stretchers, stopped = known()
    stretcher = stretchers.get(owner) or describe(owner)
    if problem := stopped.get(owner) or stretcher.problem:
        return problem
    inputs, pose = solve_shown(depsgraph, [stretcher])
    return pose if pose.valid[0] else problems.NO_POSE if allowed(inputs)[0] else problems.BAD_SETTING


def shown_depsgraph(context: Context) -> Depsgraph:
    """Give the depsgraph as it is. Drawing code must not have it evaluated."""
    return cast(Depsgraph, context.view_layer.depsgraph)
