"""The `Format` of FBX."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import bpy

from ...format import Format, PlayOptions
from ...passes import ExportPass
from ...playback.player import Player
from . import player
from .writer import final_links, prepare_fbx


class Fbx(Format):
    name, suffixes, operator_id, add_on = "FBX", (".fbx",), "export_scene.fbx", "io_scene_fbx"
    has_clips = in_engines = True

    @contextmanager
    def exporting(self, job: ExportPass) -> Iterator[Mapping[str, Any]]:
        with final_links(job.draft):
            yield {**prepare_fbx(job), **job.extra}
        job.draft.hide_path(bpy.data.filepath)

    def play(self, path: Path, options: PlayOptions) -> AbstractContextManager[Sequence[Player]]:
        return nullcontext(player.players(path, options.unit_scale, short_turns=options.short_turns))
