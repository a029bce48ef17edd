"""`Format`: all that differs between one file format and another."""

import io
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, cast

import addon_utils
import bpy
from bpy.types import Property

from ..blender.compat import current
from ..core.arrays import Indices
from ..core.errors import StretcherError
from ..core.results import Options
from ..core.steps import Steps
from ..core.suggest import nearest
from .passes import ExportPass
from .playback.player import Player


class PlayOptions(NamedTuple):
    unit_scale: float = 1.0
    """The metres in a Blender unit."""
    fresh: bool = False
    """This Blender has just written the file, so the slowest checks for damage are skipped."""
    short_turns: bool = False
    """Rotations go the short way from key to key, as in Godot, even where they are stored as angles."""


class Format(ABC):
    """Blender's own exporter writes the file. A format sets that up, finishes what it wrote, and plays the result."""

    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]
    operator_id: ClassVar[str]
    add_on: ClassVar[str] = ""
    """The one that registers the operator, if any."""
    has_clips: ClassVar[bool] = False
    in_engines: ClassVar[bool] = False
    keeps_skins: ClassVar[bool] = True
    """It holds bones and weights. Otherwise it holds the deformed vertices."""
    fits_keys: ClassVar[bool] = False
    """`finish` gives the tethers fitted 32-bit keys. Otherwise the exporter samples a temporary bake."""
    most_weights: ClassVar[float] = math.inf
    """How many bones a vertex can follow, with the exporter's default options."""

    @abstractmethod
    def exporting(self, job: ExportPass) -> AbstractContextManager[Mapping[str, Any]]:
        """Prepare the scene and return the operator's options. When the block ends, correct the file."""

    def finish(self, _job: ExportPass, _options: Options) -> Steps[None]:
        """Edit the file once the scene is live again."""
        yield 1.0

    @abstractmethod
    def play(self, path: Path, options: PlayOptions) -> AbstractContextManager[Sequence[Player]]:
        """Return a player for each convention that the file may follow and does not record, the most likely first.

        They share their clips and node numbers.
        """

    def drop_live_keys(self, _path: Path) -> set[str]:
        """Take the keys off the tethers that a runtime can pose, and return their names. It needs `fits_keys`."""
        return set()

    def missing_library(self) -> str:
        """Say what this Blender lacks to edit and play such files."""
        return ""

    def sample_count(self, job: ExportPass, densities: Sequence[Indices]) -> int:
        """Estimate the samples that a file would hold, given how many each frame of each take has."""
        return sum(int(frames.sum()) for frames in densities) * len(job.movables)

    @property
    def operator(self) -> Any:
        if self.add_on and self.add_on not in current().preferences.addons:
            addon_utils.enable(self.add_on)
        group, name = self.operator_id.split(".")
        if name not in dir(getattr(bpy.ops, group)):
            raise StretcherError(f"This Blender has no {self.name} exporter. Use a build from blender.org.")
        return getattr(getattr(bpy.ops, group), name)

    def definition(self, option: str) -> Property:
        known = self.operator.get_rna_type().properties
        names = set(known.keys()) - {"rna_type", "filepath", "as_background_job"}
        if option not in names:
            hint = f"Did you mean {near!r}?" if (near := nearest(option, names)) else f"See bpy.ops.{self.operator_id}."
            raise StretcherError(f"The {self.name} exporter has no option {option!r} to set. {hint}")
        return cast(Property, known[option])

    def has_option(self, option: str) -> bool:
        return option in self.operator.get_rna_type().properties

    def write(self, job: ExportPass) -> None:
        operator, path = self.operator, job.draft.path
        with self.exporting(job) as options:
            try:
                with redirect_stdout(io.StringIO()):  # They name every mesh.
                    operator(filepath=str(path), **options)
            except (TypeError, ValueError) as error:
                raise StretcherError(f"The {self.name} exporter refuses an option: {error}") from error
            except RuntimeError as error:
                # Those written in Python report a whole traceback, and then where they were called from.
                lines = [line for line in str(error).strip().splitlines() if not line.startswith("Location:")]
                reason = lines[-1] if "Traceback" in str(error) else " ".join(lines)
                raise StretcherError(f"The {self.name} exporter failed: {reason}") from error
            if not path.is_file():
                cure = "the options suit the file's name" if job.extra else "there is something to export"
                raise StretcherError(f"The {self.name} exporter did not write {path}. Check that {cure}.")
