"""Running Blender's glTF exporter: one animation for each take, and a record of what each node is."""

import importlib
import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import bpy

from ....blender.compat import animation_of, current
from ....blender.movables import Movable, find_movable, scene_objects
from ....blender.playing import playing
from ....blender.rollback import Rollback
from ....blender.workarounds.stale_context import renew_context
from ....core.errors import StretcherError
from ....model.activity import activity, posing
from ...passes import ExportPass, patch, set_range
from ...placements import Placement, instanced_collection

_REFUSED = {
    "export_use_gltfpack": "it would resample the tethers' keys. Run gltfpack on the finished file, and verify that",
    "export_meshopt_compression_enable": "it packs the keys that must be replaced. Compress the finished file",
    **dict.fromkeys(
        ("at_collection_center", "collection_center_mode"),
        "it moves everything from where the scene has it. Move the collection to the origin",
    ),
}
_CLIP_MODES = ("SCENE", "NLA_TRACKS", "ACTIONS")
"""A clip is played and sampled as the scene, which gives all that these ask for."""


def prepare_gltf(job: ExportPass) -> dict[str, Any]:
    for option, reason in _REFUSED.items():
        if job.extra.get(option) not in (None, False, "WORLD_ORIGIN") and job.tethers:
            raise StretcherError(f"Cannot export {job.draft.final} with {option}: {reason}.")
    if job.by_clip and job.extra.get("export_animation_mode", "SCENE") not in _CLIP_MODES:
        raise StretcherError("That export_animation_mode does not go with clips. Leave one of the two out.")
    renew_context()
    # The exporter multiplies by the base where it should divide.
    job.rollback.set(job.scene.render, "fps_base", 1.0 / job.scene.render.fps_base)
    # It samples the live stretchers, for whatever follows them and gets no keys of ours.
    activity.invalidate()
    job.rollback.enter_context(posing())
    _record_nodes(job)
    if job.by_clip:
        _one_animation_for_each_clip(job)
    return {
        "export_format": "GLB" if job.draft.path.suffix == ".glb" else "GLTF_SEPARATE",
        "use_selection": job.selected,
        "use_active_scene": True,
        "export_animation_mode": "SCENE",
        "export_anim_scene_split_object": False,
        "export_frame_range": not job.by_clip,
        "export_anim_slide_to_zero": job.from_zero,
    }


def _module(name: str) -> Any:
    prefix = "gltf2_blender_" if bpy.app.version < (4, 3) else ""
    return importlib.import_module(f"io_scene_gltf2.blender.exp.{prefix}{name}")


def _record_nodes(job: ExportPass) -> None:
    """Only an add-on in the preferences can hook into the exporter, which a script's copy of ours is not."""
    module = _module("export")
    save = module.save

    def save_and_record(context: Any, settings: dict[str, Any]) -> Any:
        settings["gltf_user_extensions"].append(_Recorder(job))
        return save(context, settings)

    patch(module, "save", save_and_record, job.rollback)


class _Recorder:
    """The exporter calls these methods by name."""

    def __init__(self, job: ExportPass) -> None:
        self._job = job
        self._found: list[tuple[Any, Placement]] = []

    def vtree_before_filter_hook(self, tree: Any, _settings: Any) -> None:
        """The tree still has the scene's hierarchy here."""
        if current().scene == self._job.scene:
            self._found = list(_placed(tree))

    def gather_gltf_extensions_hook(self, gltf: Any, _settings: Any) -> None:
        numbers = {id(node): number for number, node in enumerate(gltf.nodes)}
        self._job.nodes.update(
            {numbers[id(item.node)]: place for item, place in self._found if id(item.node) in numbers}
        )


def _placed(tree: Any) -> Iterator[tuple[Any, Placement]]:
    """Return the entries of the exporter's tree that are objects or bones, and not scattered copies of those."""
    waiting: list[tuple[str, Placement | None]] = [(uuid, None) for uuid in tree.roots]
    while waiting:
        uuid, above = waiting.pop()
        item = tree.nodes[uuid]
        obj = item.blender_object
        if isinstance(obj, bpy.types.Object):
            through = above.through if above else ()
            if above and item.blender_bone is None:
                holder = above.movable.object
                collection = instanced_collection(holder)
                if collection and obj.parent != holder:
                    through = (*through, holder)
                elif obj.parent != holder or holder.instance_type in {"VERTS", "FACES"}:
                    continue
            above = Placement(find_movable(obj, getattr(item.blender_bone, "name", "")) or Movable(obj), through)
            yield item, above
        waiting += [(child, above) for child in item.children]


def _one_animation_for_each_clip(job: ExportPass) -> None:
    """The exporter's own modes play one object's action at a time, which leaves out whatever follows another's."""
    module = _module("gather")
    gather = module.gather_animations

    def gather_clips(settings: dict[str, Any]) -> list[Any]:
        animations = []
        settings["gltf_animation_mode"], settings["gltf_anim_scene_split_object"] = "SCENE", False
        settings["gltf_optimize_animation_keep_object"] = True  # A clip may hold an object still, but out of its rest.
        for take in job.takes if current().scene == job.scene else ():
            _forget_samples()
            with playing(job.scene, take.clip), Rollback() as rollback:
                set_range(job.scene, take.first, take.last, rollback)
                activity.invalidate()
                job.played[take] = {Movable(obj) for obj in scene_objects(job.scene) if _is_played(obj)}
                for animation in gather(settings):
                    animation.name = str(take.clip)
                    animations.append(animation)
        return animations

    patch(module, "gather_animations", gather_clips, job.rollback)


def _forget_samples() -> None:
    """Empty the exporter's caches of animation. Those of nodes must stay, or it would write the nodes twice."""
    for name, module in list(sys.modules.items()):
        for function in vars(module).values() if name.startswith("io_scene_gltf2.blender.exp.animation.") else ():
            inner = getattr(function, "__wrapped__", None) if isinstance(function, FunctionType) else None
            if hasattr(inner, "__cache") and function.__module__ == name:
                setattr(inner, "__cache", {})


def _is_played(obj: bpy.types.Object) -> bool:
    blocks = [block for block in (obj, getattr(obj.data, "shape_keys", None)) if block]
    return any(
        data.action or (data.use_nla and any(not track.mute for track in data.nla_tracks))
        for data in filter(None, map(animation_of, blocks))
    )
