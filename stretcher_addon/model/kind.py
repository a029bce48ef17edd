"""`Kind`: all that differs between one kind of tether and another."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np
from bpy.types import Object

from ..blender.movables import Movable
from ..core.arrays import Flags, Floats
from ..core.inputs import Inputs
from ..core.pose import Pose
from ..core.problems import Problem
from .pose import PoseStore

COMMON_SETTINGS = (
    *("enabled", "target", "subtarget", "head_tail", "up_target", "resting_length", "scale_with_parent", "extended"),
    *("mute", "width_ratio", "width_mode", "use_min_width", "min_width", "use_max_width", "max_width"),
)


class Point(NamedTuple):
    """A place that a solver reads: the origin of an object or bone. With no movable, it reads as NaN."""

    movable: Movable | None
    along_bone: bool = False
    """The owner's Head/Tail setting moves it along the bone."""


class Kind(ABC):
    """Subclasses are frozen dataclasses. Tethers of equal kinds have inputs of one shape, and are solved together."""

    noun: ClassVar[str]
    """For messages, such as "a rope"."""
    settings: ClassVar[tuple[str, ...]]
    """The settings that an artist or a script may assign."""
    sections: ClassVar[tuple[str, ...]]
    """Its sub-panels."""
    poses_owner: ClassVar[bool]
    """The owner is its own single joint. If not, the joints are bones inside the owner, which is left as it is."""

    @classmethod
    @abstractmethod
    def of(cls, movable: Movable) -> Self | None:
        """Return the movable's kind, if it is this one."""

    @classmethod
    def owner_of(cls, _part: Movable) -> Movable | None:
        """Return the tether of this kind that a joint or a mesh belongs to."""
        return None

    @classmethod
    def stray_problem(cls, _obj: Object) -> Problem | None:
        """Describe what is wrong if an object is a part that has lost its tether."""
        return None

    @abstractmethod
    def posed(self, owner: Movable) -> list[Movable]:
        """Return the objects or bones that are its joints."""

    @abstractmethod
    def store(self, owner: Movable) -> PoseStore: ...
    def root(self, _owner: Movable) -> Movable | None:
        """Return the artist's bone that carries all its joints, if there is one."""
        return None

    def points(self, _owner: Movable) -> list[Point]:
        """Return the points that it reads after the target and the up target."""
        return []

    @abstractmethod
    def problem(self, owner: Movable) -> Problem | None:
        """Explain why the owner cannot be posed on any frame."""

    @abstractmethod
    def solve(self, inputs: Inputs) -> Pose: ...
    def ambiguous(self, _inputs: Inputs, pose: Pose) -> Flags:
        """Flag the rows for which more than one rotation is right."""
        return ~pose.aimed

    def corner_signals(self, _inputs: Inputs, pose: Pose) -> Floats:
        """Return numbers, shape (N, joints, S), that change sign where a joint's motion has a corner."""
        return np.empty((*pose.heads.shape[:2], 0))

    @abstractmethod
    def rest_distance(self, inputs: Inputs) -> Floats:
        """Return the distance to the target, in the units of Resting Length."""

    @abstractmethod
    def own_length(self, owner: Movable, inputs: Inputs) -> float:
        """Return the length of its unstretched geometry in the units of Resting Length, or 0."""

    @abstractmethod
    def extras(self, inputs: Inputs) -> dict[str, float]:
        """Return what a runtime needs beside the settings, in one row of inputs. "axis" is an index into `AXES`."""

    def why_not_in_runtime(self, _owner: Movable) -> str:
        """Explain why no runtime can pose this tether."""
        return ""

    def disown_parts(self, _owner: Movable) -> None:  # noqa: B027
        """Leave its parts to the artist, because the stretcher is being removed."""
