"""A glTF file that Blender's exporter has written, and that is to be mended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bpy.types import Scene

from ....blender.clips import Take
from ....core.arrays import Floats
from ...placements import Placement
from ...playback.damage import file_errors
from ...playback.tree import TreePlayer
from ...shape_keys import ShapeCurves
from ...subjects import Tether
from . import player as gltf
from .edit import GltfEditor


@dataclass(frozen=True)
class FileClip:
    """One animation of the file, and the take that it shows."""

    take: Take
    name: str | None
    """None stands for the file's only animation, if it has one."""
    zero: float
    """The frame that is at time 0."""
    tethers: Sequence[Tether]
    shape_curves: ShapeCurves = field(default_factory=dict)


@dataclass(frozen=True)
class GltfJob:
    scene: Scene
    path: Path
    clips: Sequence[FileClip]
    nodes: Mapping[int, Placement]
    frame_seconds: float
    y_up: bool = True
    keys: bool = True
    """The file may have animations. If not, tethers only get a pose."""
    centre: tuple[float, ...] = (0.0, 0.0, 0.0)
    """The place in the scene that is the file's origin."""
    sets_rest: bool = False
    """The rest pose of objects becomes their first keys."""

    @property
    def tethers(self) -> list[Tether]:
        return list({tether: None for clip in self.clips for tether in clip.tethers})

    def player(self) -> TreePlayer:
        with file_errors(self.path):
            return gltf.players(self.path)[0 if self.y_up else 1]

    def editor(self) -> GltfEditor:
        with file_errors(self.path):
            return GltfEditor(self.path)

    def seconds(self, clip: FileClip, frames: Floats) -> Floats:
        return (frames - clip.zero) * self.frame_seconds

    def name_of(self, clip: FileClip, present: Sequence[str]) -> str:
        return clip.name or next(iter(present), self.scene.name)
