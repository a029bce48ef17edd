"""The `Format` of Alembic."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import bpy

from ....core.arrays import Indices
from ...format import Format, PlayOptions
from ...passes import ExportPass, animated_size
from ...playback.player import Player
from . import player
from .size import alembic_size
from .writer import correct_alembic, prepare_alembic


class Alembic(Format):
    name, suffixes, operator_id = "Alembic", (".abc",), "wm.alembic_export"
    keeps_skins = False

    @contextmanager
    def exporting(self, job: ExportPass) -> Iterator[Mapping[str, Any]]:
        options = {**prepare_alembic(job), **job.extra}
        job.draft.require_room(alembic_size(options))
        yield options
        job.draft.hide_path(bpy.data.filepath)
        correct_alembic(job)

    def play(self, path: Path, options: PlayOptions) -> AbstractContextManager[Sequence[Player]]:
        return player.players(path, fresh=options.fresh)

    def sample_count(self, job: ExportPass, densities: Sequence[Indices]) -> int:
        """Every frame may be sampled as often as the fastest."""
        return sum(len(frames) * int(frames.max(initial=1)) for frames in densities) * animated_size(
            job, keeps_skins=False
        )
