"""The `Format` of glTF."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....core.results import Options
from ....core.steps import Steps
from ...format import Format, PlayOptions
from ...passes import ExportPass
from ...playback.player import Player
from . import player
from .extras import add_extras
from .keys import finish_gltf
from .links import relink_gltf, with_texture_folder
from .writer import prepare_gltf


class Gltf(Format):
    name, suffixes, operator_id, add_on = "glTF", (".glb", ".gltf"), "export_scene.gltf", "io_scene_gltf2"
    has_clips, fits_keys, most_weights = True, True, 4

    @contextmanager
    def exporting(self, job: ExportPass) -> Iterator[Mapping[str, Any]]:
        yield with_texture_folder(job.draft, {**prepare_gltf(job), **job.extra})
        relink_gltf(job.draft)

    def finish(self, job: ExportPass, options: Options) -> Steps[None]:
        tolerance = options.tolerance
        yield from finish_gltf(job, replace(options, tolerance=tolerance and tolerance * job.key_share))
        add_extras(job, tolerance)

    def play(self, path: Path, options: PlayOptions) -> AbstractContextManager[Sequence[Player]]:
        return nullcontext(player.players(path, options.godot_rate))
