"""What a verification is asked, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bpy.types import Scene

from ..blender.clips import Take
from ..blender.movables import Movable
from ..core.arrays import Floats
from ..core.results import Options, Result, Row
from .engines.engine import Engine
from .format import Format
from .formats.lookup import format_of
from .subjects import Tether


@dataclass(frozen=True)
class Verification:
    """What to measure. The caller is inside `job_scene` and `live_stretchers`."""

    scene: Scene
    path: Path
    tethers: Sequence[Tether]
    options: Options
    from_zero: bool
    size: float = 1.0
    """How many times the scene's size the file was asked to be."""
    fresh: bool = False
    """The file has just been exported from this scene."""
    engine: Engine | None = None
    rate: float | None = None
    """The samples that the engine takes of each second, unless it keeps the keys."""

    @property
    def format(self) -> Format:
        return format_of(self.path, "play")


@dataclass
class Measurement:
    rows: dict[tuple[Movable, Take], Row] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    coarse: dict[Take, Floats] = field(default_factory=dict)
    """For each frame of a take that missed, the error after it that closer samples would cure."""
    clips: Sequence[str] = ()
    """The names of the file's clips."""

    def result(self, warnings: Sequence[str]) -> Result:
        return Result(tuple(self.rows.values()), list(dict.fromkeys([*warnings, *self.warnings])))
