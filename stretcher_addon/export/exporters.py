"""Blender's own exporters, with the options that keep a tether right."""

import importlib
import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import addon_utils
import bpy
from bpy.types import Property, Scene

from ..core.errors import StretcherError
from ..core.results import LAST_FRAME
from ..core.suggest import nearest
from ..model.state import is_stretcher
from ..players.usd import has_pxr
from ..players.usd_edit import set_scales
from ..scene.clips import Take, playing
from ..scene.compat import current
from ..scene.movables import Movable, scene_objects
from ..scene.rollback import Rollback
from .stand_ins import mark_animated, mark_bones

_MOST_FRAME_MAP, _MOST_FPS = 900, 32_767


@dataclass(frozen=True)
class ExportPass:
    scene: Scene
    path: Path
    takes: Sequence[Take]
    movables: Sequence[Movable]
    """The owners, their targets and their children."""
    selected: bool
    density: int
    """Samples in each frame."""
    rollback: Rollback

    @property
    def by_clip(self) -> bool:
        return self.takes[0].clip is not None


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

    def write(self, job: ExportPass, extra: Mapping[str, Any]) -> None:
        options = {**self.prepare(job), **extra}
        try:
            with redirect_stdout(io.StringIO()):  # They name every mesh.
                self.operator(filepath=str(job.path), **options)
        except TypeError as error:
            raise StretcherError(f"The {self.name} exporter refuses an option: {error}") from error
        except RuntimeError as error:
            raise StretcherError(f"The {self.name} exporter failed: {str(error).strip()}") from error
        if not job.path.is_file():
            raise StretcherError(f"The {self.name} exporter wrote nothing. Check that there is something to export.")
        if self.correct_file:
            self.correct_file(job)


def _gltf(job: ExportPass) -> dict[str, Any]:
    # The exporter multiplies by the base where it should divide.
    job.rollback.set(job.scene.render, "fps_base", 1.0 / job.scene.render.fps_base)
    for obj in scene_objects(job.scene) if job.by_clip else ():
        for track in obj.animation_data.nla_tracks if obj.animation_data else ():
            job.rollback.set(track, "is_solo", False)
            job.rollback.set(track, "mute", track.name not in {take.clip for take in job.takes})
    return {
        "export_format": "GLB" if job.path.suffix == ".glb" else "GLTF_SEPARATE",
        "use_selection": job.selected,
        "use_active_scene": True,
        "export_animation_mode": "NLA_TRACKS" if job.by_clip else "SCENE",
        "export_anim_scene_split_object": False,
        "export_frame_range": not job.by_clip,
    }


def _fbx(job: ExportPass) -> dict[str, Any]:
    if job.by_clip:
        _one_take_for_each_clip(job)
    return {
        "use_selection": job.selected,
        "bake_anim_use_all_actions": False,
        "bake_anim_use_nla_strips": False,
        "bake_anim_simplify_factor": 0.0,
        "bake_anim_step": 1.0 / job.density,
    }


def _one_take_for_each_clip(job: ExportPass) -> None:
    """The exporter has no option for this: its takes are single strips or actions, which part tether from target."""
    module: Any = importlib.import_module("io_scene_fbx.export_fbx_bin")

    def animations(scene_data: Any) -> tuple[list[Any], set[Any], int, int]:
        takes = []
        animated: set[Any] = set()
        for take in job.takes:
            identity = bpy.data.actions.new("Stretcher Take")  # The exporter makes its keys from a datablock.
            job.rollback.callback(bpy.data.actions.remove, identity)
            with playing(job.scene, take.clip):
                found = module.fbx_animations_do(scene_data, identity, take.first, take.last, False, force_keep=True)
            if found:
                takes.append((*found[:3], str(take.clip).encode(), *found[4:]))
                for element, (_, channels) in found[1].items():
                    animated.update((element, channel) for channel in channels)
        return takes, animated, min(take.first for take in job.takes), max(take.last for take in job.takes)

    job.rollback.callback(setattr, module, "fbx_animations", module.fbx_animations)
    module.fbx_animations = animations


def _usd(job: ExportPass) -> dict[str, Any]:
    """The exporter samples whole frames only, so time is slowed down and the rate raised to match."""
    scene, render = job.scene, job.scene.render
    mark_animated(job.movables, job.rollback)
    density = job.density
    while density > 1:
        stretch = Fraction(render.frame_map_new * density, render.frame_map_old)
        fits = render.fps * density <= _MOST_FPS and scene.frame_end * density <= LAST_FRAME
        if fits and stretch.numerator <= _MOST_FRAME_MAP:
            job.rollback.set(render, "frame_map_old", stretch.denominator)
            job.rollback.set(render, "frame_map_new", stretch.numerator)
            job.rollback.set(render, "fps", render.fps * density)
            set_range(scene, scene.frame_start * density, scene.frame_end * density, job.rollback)
            break
        density //= 2
    # Euler angles would spin the long way round wherever they wrap.
    return {"export_animation": True, "selected_objects_only": job.selected, "xform_op_mode": "TOS"}


def _correct_usd_scales(job: ExportPass) -> None:
    bones = [movable for movable in job.movables if movable.bone and is_stretcher(movable)]

    def scales_at(frame: int) -> list[Sequence[float]]:
        job.scene.frame_set(frame)
        depsgraph = current().evaluated_depsgraph_get()
        posed = [movable.evaluated(depsgraph) for movable in bones]
        return [
            ((movable.parent or movable).world().inverted_safe() @ movable.world()).to_scale()[:] for movable in posed
        ]

    if bones and has_pxr():
        frames = range(job.scene.frame_start, job.scene.frame_end + 1)
        set_scales(job.path, [(movable.object.name, movable.bone) for movable in bones], frames, scales_at)


def _alembic(job: ExportPass) -> dict[str, Any]:
    mark_animated(job.movables, job.rollback)
    mark_bones(job.scene, job.movables, job.rollback)
    take = job.takes[0]
    timing = {"start": take.first, "end": take.last, "xsamples": job.density, "sh_open": 0.0, "sh_close": 1.0}
    return {**timing, "selected": job.selected, "as_background_job": False}


def set_range(scene: Scene, first: int, last: int, rollback: Rollback) -> None:
    rollback.keep(scene, "frame_start", "frame_end")
    scene.frame_start, scene.frame_end = first, last


GLTF = Exporter("glTF", "export_scene.gltf", _gltf, "io_scene_gltf2", has_clips=True)
_USD = Exporter("USD", "wm.usd_export", _usd, correct_file=_correct_usd_scales)
_BY_SUFFIX = {
    ".glb": GLTF,
    ".gltf": GLTF,
    ".fbx": Exporter("FBX", "export_scene.fbx", _fbx, "io_scene_fbx", has_clips=True),
    **dict.fromkeys((".usd", ".usda", ".usdc"), _USD),
    ".abc": Exporter("Alembic", "wm.alembic_export", _alembic),
}


def exporter_for(path: Path) -> Exporter:
    if path.suffix.lower() not in _BY_SUFFIX:
        raise StretcherError(f"Cannot export {path}. Give a file that ends in one of {', '.join(_BY_SUFFIX)}.")
    return _BY_SUFFIX[path.suffix.lower()]
