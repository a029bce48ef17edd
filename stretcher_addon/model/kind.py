"""`Kind`: all that differs between one kind of tether and another."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple, Self

import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Vector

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
    offset: tuple[float, float, float] | None = None
    """A fixed position in the movable's own space, in place of its origin."""

    def local(self, head_tail: float) -> Vector:
        if self.movable and self.along_bone:
            return self.movable.local_point(head_tail)
        return Vector(self.offset or (0.0, 0.0, 0.0))


POINT_LINK = "Stretcher Point"
"""The start of the names of `Kind.links`."""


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

    def links(self, _owner: Movable) -> dict[str, tuple[Object | None, str]]:
        """Return, by constraint name, the objects and bones of those points. Blender must evaluate them when hidden."""
        return {}

    def parameters(self, _owner: Movable, _depsgraph: Depsgraph | None) -> list[float]:
        """Return the numbers that follow the points in a row of inputs. With no depsgraph, read the originals."""
        return []

    @property
    def is_timed(self) -> bool:
        """Its pose depends on the time itself, through `at_time`."""
        return False

    def at_time(self, _owner: Movable, _time: float) -> list[float]:
        """Return the numbers that follow the parameters, on a frame of animation."""
        return []

    def controls(self, _owner: Movable) -> list[Movable]:
        """Return the objects whose own channels are among those numbers. They may follow the tether."""
        return []

    def needs_target(self, _owner: Movable) -> bool:
        return True

    def tidy(self, _owner: Movable, _is_deleted: Callable[[Object | None], bool]) -> None:  # noqa: B027
        """Bring its parts up to date after an edit."""

    def most_stretch(self, _owner: Movable) -> float:
        """Return the length factor past which its geometry looks wrong."""
        return math.inf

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

    def sketch(self, _inputs: Inputs) -> Floats:
        """Return lines in the world, shape (lines, 2, 3), that the overlay draws beside the tether."""
        return np.empty((0, 2, 3))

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
