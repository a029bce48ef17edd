"""Running Blender's FBX exporter: one take for each clip, and samples between frames only where a tether needs them."""

import importlib
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ....blender.clips import Take
from ....blender.companions import SETTINGS_PATHS
from ....blender.evaluation import force_evaluation, seconds_per_frame
from ....blender.movables import Movable, find_movable
from ....blender.playing import playing
from ....blender.rollback import Rollback
from ....core.arrays import Floats, Indices
from ....core.errors import StretcherError
from ....core.files import Draft
from ...passes import ExportPass, patch

_OWN_TAKES = ("bake_anim_use_all_actions", "bake_anim_use_nla_strips")
"""With one of these the user has asked for the exporter's own takes."""
_CHANNELS = ("Lcl Translation", "Lcl Rotation", "Lcl Scaling")


def prepare_fbx(job: ExportPass) -> dict[str, Any]:
    if job.extra.get("batch_mode", "OFF") != "OFF":
        raise StretcherError(
            f"Cannot export {job.draft.final} with batch_mode, which writes other files. Leave it out."
        )
    if job.by_clip or not any(map(job.extra.get, _OWN_TAKES)):
        module = importlib.import_module("io_scene_fbx.export_fbx_bin")
        patch(module, "fbx_animations", _Takes(job, module), job.rollback)
    fixed = {"bake_anim_simplify_factor": 0.0, "path_mode": "RELATIVE", **dict.fromkeys(_OWN_TAKES, False)}
    # Otherwise every root node has a scale of 100, and every chain of bones one more.
    return {"use_selection": job.selected, "apply_scale_options": "FBX_SCALE_ALL", "add_leaf_bones": False, **fixed}


class _Takes:
    """Stands in for the exporter's function, whose takes are single strips or actions, and part tether from target."""

    def __init__(self, job: ExportPass, module: Any) -> None:
        self._job, self._module = job, module

    def __call__(self, scene_data: Any) -> tuple[list[Any], set[Any], float, float]:
        job, takes = self._job, list[tuple[Any, ...]]()
        for take in job.takes:
            identity = None
            if take.clip is not None:  # The exporter makes its keys from a datablock.
                identity = bpy.data.actions.new("Stretcher Take")
                job.rollback.callback(bpy.data.actions.remove, identity)
            with playing(job.scene, take.clip), Rollback() as rollback:
                force_evaluation(job.scene, job.movables, SETTINGS_PATHS, rollback)
                if take not in job.earlier:
                    job.earlier[take] = self._module.fbx_animations_do(
                        scene_data, identity, take.first, take.last, job.from_zero, force_keep=True
                    )
                if found := job.earlier[take]:
                    self._sample_closer(scene_data, take, found[1])
                    self._write_shape_keys(scene_data, take, found[1])
                    _shorten_still_curves(found[1])
                    takes.append((*found[:3], found[3] if take.clip is None else take.clip.encode(), *found[4:]))
        # The exporter goes on to read its depsgraph, which must no longer hold the objects that were just removed.
        job.scene.frame_set(job.scene.frame_start)
        animated = {
            (element, name) for take in takes for element, (_, channels) in take[1].items() for name in channels
        }
        ends = [end for take in takes for end in take[4:6]] or [job.scene.frame_start, job.scene.frame_end]
        return takes, animated, min(ends), max(ends)

    def _ticks(self, take: Take, frames: Floats) -> Indices:
        seconds = (frames - take.first * self._job.from_zero) * seconds_per_frame(self._job.scene)
        ticks: Indices = np.rint(seconds * self._module.FBX_KTIME).astype(np.int64)
        return ticks

    def _sample_closer(self, scene_data: Any, take: Take, elements: Any) -> None:
        job, densities = self._job, self._job.densities[take]
        if densities.max(initial=1) == 1 and scene_data.settings.bake_anim_step == 1.0:
            return
        frames = job.times(take)
        models = [item for item in _models(scene_data, set(job.movables)) if item.key in elements]
        values = np.empty((len(models), 3, 3, len(frames)))
        angles: dict[Any, Any] = dict.fromkeys(models)
        for column, frame in enumerate(frames.tolist()):
            job.scene.frame_set(math.floor(frame), subframe=frame % 1.0)
            for instance in scene_data.depsgraph.object_instances if any(item.is_dupli for item in models) else ():
                if instance.is_instance:
                    self._module.ObjectWrapper(instance)  # This refreshes the matrix that the exporter keeps for it.
            for row, model in enumerate(models):
                location, angles[model], scale, *_ = model.fbx_object_tx(scene_data, rot_euler_compat=angles[model])
                values[row, :, :, column] = location[:], np.degrees(angles[model][:]), scale[:]
        for model, channels in zip(models, values, strict=True):
            for name, curves in zip(_CHANNELS, channels, strict=True):
                _set_curves(elements, model.key, name, self._ticks(take, frames), curves)

    def _write_shape_keys(self, scene_data: Any, take: Take, elements: Any) -> None:
        traced = self._job.shape_curves.get(take, {})
        for mesh_key, _, shapes in scene_data.data_deformers_shape.values():
            for shape, (channel_key, *_) in shapes.items():
                if shape.id_data in traced:
                    frames, values = traced[shape.id_data]
                    for element, name in ((channel_key, "DeformPercent"), (mesh_key, shape.name)):
                        _set_curves(
                            elements, element, name, self._ticks(take, frames), 100.0 * values[shape.name][None]
                        )


def _models(scene_data: Any, movables: Collection[Movable]) -> list[Any]:
    return [
        item
        for item in scene_data.objects
        if (find_movable(item.armature.bdata, item.bdata.name) if item.is_bone else Movable(item.bdata)) in movables
    ]


def _set_curves(elements: Any, element: str, name: str, ticks: Indices, values: Floats) -> None:
    if element in elements and name in elements[element][1]:
        curves = elements[element][1][name][1]
        for (axis, (key, default, *_)), row in zip(curves.items(), values, strict=True):
            curves[axis] = key, default, (ticks, row), True


def _shorten_still_curves(elements: Any) -> None:
    for _, channels in elements.values():
        for _, curves, _ in channels.values():
            for axis, (key, default, (ticks, values), written) in curves.items():
                if len(values) > 2 and not np.ptp(values):
                    curves[axis] = key, default, (ticks[[0, -1]], values[[0, -1]]), written


@contextmanager
def final_links(draft: Draft) -> Iterator[None]:
    """Which form a path takes depends on where the file lies, so the exporter is asked again about the real place."""
    module: Any = importlib.import_module("io_scene_fbx.export_fbx_bin")
    paths_of = module._gen_vid_path

    def final_paths(image: Any, scene_data: Any) -> Any:
        paths_of(image, scene_data)  # This also lists the textures to copy into the draft.
        settings = scene_data.settings
        media = settings.media_settings._replace(base_dst=str(draft.final.parent), copy_set=set())
        _, link = paths_of(image, scene_data._replace(settings=settings._replace(media_settings=media)))
        return link, link  # The first would be its absolute path on this machine.

    module._gen_vid_path = final_paths
    try:
        yield
    finally:
        module._gen_vid_path = paths_of
