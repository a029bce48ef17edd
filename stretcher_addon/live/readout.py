"""What the interface shows about stretchers. Nothing here changes the file."""

from dataclasses import dataclass
from typing import Any

import bpy

from ..core import problems
from ..core.findings import Finding
from ..core.inputs import Inputs
from ..core.problems import Problem
from ..core.results import Result
from ..core.solver import Pose, allowed, solve
from ..model.activity import activity
from ..model.describe import Stretcher, arrange, describe
from ..model.reading import Reader
from ..scene.movables import Node, configured
from .registry import registry


@dataclass
class Board:
    """The latest results, which last until another file is opened."""

    findings: list[tuple[Finding, str]] | None = None
    """Each with the name of its repair."""
    result: tuple[str, Result] | None = None
    """With the heading to show above it."""

    def clear(self) -> None:
        self.findings = self.result = None


board = Board()


def known() -> tuple[dict[Node, Stretcher], dict[Node, Problem]]:
    """Give the file's stretchers, and why some cannot be posed."""
    if not (activity.everything or activity.touched or activity.pauses):
        return registry.stretchers, registry.problems
    found = {node: describe(node) for owner in bpy.data.objects for node in configured(owner) if node.settings.enabled}
    return found, arrange(found.values())[1]


def measure(depsgraph: Any, stretchers: list[Stretcher]) -> tuple[Inputs, Pose]:
    inputs = Reader(depsgraph).inputs(stretchers)
    return inputs, solve(inputs)


def status(depsgraph: Any, node: Node) -> Problem | Pose:
    """Give what stops a stretcher on this frame, or else its pose."""
    stretchers, stopped = known()
    stretcher = stretchers.get(node) or describe(node)
    if problem := stopped.get(node) or stretcher.problem:
        return problem
    inputs, pose = measure(depsgraph, [stretcher])
    return pose if pose.valid[0] else problems.NO_POSE if allowed(inputs)[0] else problems.BAD_SETTING
