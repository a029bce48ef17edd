"""The `Format` of glTF."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from ....blender.evaluation import seconds_per_frame
from ....core.results import Options
from ....core.steps import Steps
from ...format import Format, PlayOptions
from ...passes import ExportPass
from ...playback.player import Player
from . import player
from .job import FileClip, GltfJob
from .links import relink_gltf, with_texture_folder
from .mending import drop_live_keys, mend
from .writer import drop_idle_channels, prepare_gltf


class Gltf(Format):
    name, suffixes, operator_id, add_on = "glTF", (".glb", ".gltf"), "export_scene.gltf", "io_scene_gltf2"
    has_clips = fits_keys = in_engines = True
    most_weights = 4

    @contextmanager
    def exporting(self, job: ExportPass) -> Iterator[Mapping[str, Any]]:
        yield with_texture_folder(job.draft, {**prepare_gltf(job), **job.extra})
        relink_gltf(job.draft)

    def finish(self, job: ExportPass, options: Options) -> Steps[None]:
        if not (job.tethers or job.by_clip or job.extra.get("export_extras")):
            return
        morphs = job.shape_curves if job.extra.get("export_morph_animation", True) else {}
        clips = [
            FileClip(take, take.clip, take.first * job.from_zero, job.tethers, morphs.get(take, {}))
            for take in job.takes
        ]
        y_up, keys = (job.extra.get(option, True) for option in ("export_yup", "export_animations"))
        file = GltfJob(
            job.scene, job.draft.path, clips, job.nodes, seconds_per_frame(job.scene), y_up, keys, sets_rest=True
        )
        if job.by_clip and not job.extra.get("export_optimize_animation_keep_anim_object"):
            drop_idle_channels(editor := file.editor(), job)
            editor.save()
        yield from mend(file, options, job.engine)

    def drop_live_keys(self, path: Path) -> set[str]:
        return drop_live_keys(path)

    def play(self, path: Path, _options: PlayOptions) -> AbstractContextManager[Sequence[Player]]:
        return nullcontext(player.players(path))
