"""What the rules know about one stretcher in one take. Nothing here refers back to Blender."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.arrays import Floats
from ..core.problems import Problem
from ..core.samples import Samples
from ..lua.prefabs import Catalogue
from .config import Policy


@dataclass(frozen=True)
class Facts:
    state: str
    policy: Policy
    samples: Samples
    """The live stretcher on each whole frame."""
    shown: Floats
    """The owner's world matrices, after its own constraints."""
    problem: Problem | None = None
    tip: float | None = None
    """How far its geometry reaches along its axis, in its own space."""
    children: Mapping[str, Floats] = field(default_factory=dict)
    """The world matrices of what hangs from it, by name."""
    order_matters: bool = False
    """Its sleep is keyed, and the pose that it holds may depend on the order of frames."""
    blocked_driver: str = ""
    prefab: str = ""
    catalogue: Catalogue | None = None
    drift: "Drift | None" = None
    poses_owner: bool = True
    most_stretch: float = math.inf
    is_bone: bool = False
    is_linked: bool = False
    rig_drift: "Drift | None" = None
    stale_simulation: "Staleness | None" = None


class Staleness(NamedTuple):
    """Where the scene first differs from what was simulated."""

    clip: str | None
    frame: int


@dataclass(frozen=True)
class Drift:
    """How far a bake or a rig is from the live stretcher, and how far it may be."""

    error: float
    frame: float
    allowed: float
    clip: str | None = None
    edited: bool = False
    """The artist has edited the bake, so baking again would lose work."""


@dataclass(frozen=True)
class Hit:
    """A rule's verdict. With no cure of its own, the rule's applies. `fix` names a safe repair."""

    message: str
    frame: float | None = None
    value: float | None = None
    cure: str = ""
    fix: str = ""
    clip: str | None = None
    """Where the fault is, if not in the take that the facts are about."""
