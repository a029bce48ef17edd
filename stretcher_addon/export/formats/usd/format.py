"""The `Format` of USD."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from ....core.arrays import Indices
from ...format import Format, PlayOptions
from ...passes import ExportPass, animated_size
from ...playback.player import Player
from . import player
from .player import has_pxr
from .writer import correct_usd, prepare_usd, relink_usd


class Usd(Format):
    name, suffixes, operator_id = "USD", (".usd", ".usda", ".usdc"), "wm.usd_export"

    @contextmanager
    def exporting(self, job: ExportPass) -> Iterator[Mapping[str, Any]]:
        yield {**prepare_usd(job), **job.extra}
        if has_pxr():
            relink_usd(job.draft)
            correct_usd(job)

    def play(self, path: Path, options: PlayOptions) -> AbstractContextManager[Sequence[Player]]:
        return player.players(path, options.unit_scale)

    def missing_library(self) -> str:
        return (
            ""
            if has_pxr()
            else "USD's Python modules, which this Blender lacks. With bpy from pip, run: pip install usd-core"
        )

    def sample_count(self, job: ExportPass, densities: Sequence[Indices]) -> int:
        return sum(int(frames.sum()) for frames in densities) * animated_size(job, keeps_skins=True)
