"""Blender's own exporters, with the options that keep a tether right."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import addon_utils
import bpy
from bpy.types import Property

from ..blender.compat import current
from ..core.errors import StretcherError
from ..core.suggest import nearest
from .formats.alembic.size import alembic_size
from .formats.fbx.writer import prepare_fbx
from .formats.gltf.writer import prepare_gltf
from .formats.usd.writer import correct_alembic, correct_usd, prepare_alembic, prepare_usd
from .links import final_links, hide_source_path
from .passes import ExportPass


@dataclass(frozen=True)
class Exporter:
    name: str
    operator_id: str
    prepare: Callable[[ExportPass], dict[str, Any]]
    """Makes the scene ready, under the job's rollback, and gives the operator's options."""
    add_on: str = ""
    has_clips: bool = False
    correct_file: Callable[[ExportPass], None] | None = None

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

    def write(self, job: ExportPass) -> None:
        operator, path = self.operator, job.draft.path
        with final_links(job.draft, {**self.prepare(job), **job.extra}) as options:
            if path.suffix == ".abc":  # Its library aborts Blender when the disk fills.
                job.draft.require_room(alembic_size(options))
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
        if path.suffix in (".fbx", ".abc") and path.stat().st_size:
            hide_source_path(path, bpy.data.filepath)
        if self.correct_file:
            self.correct_file(job)


GLTF = Exporter("glTF", "export_scene.gltf", prepare_gltf, "io_scene_gltf2", has_clips=True)
FBX = Exporter("FBX", "export_scene.fbx", prepare_fbx, "io_scene_fbx", has_clips=True)
USD = Exporter("USD", "wm.usd_export", prepare_usd, correct_file=correct_usd)
_BY_SUFFIX = {
    ".glb": GLTF,
    ".gltf": GLTF,
    ".fbx": FBX,
    **dict.fromkeys((".usd", ".usda", ".usdc"), USD),
    ".abc": Exporter("Alembic", "wm.alembic_export", prepare_alembic, correct_file=correct_alembic),
}


def exporter_for(path: Path) -> Exporter:
    if path.suffix.lower() not in _BY_SUFFIX:
        raise StretcherError(f"Cannot export {path}. Give a file that ends in one of {', '.join(_BY_SUFFIX)}.")
    return _BY_SUFFIX[path.suffix.lower()]
