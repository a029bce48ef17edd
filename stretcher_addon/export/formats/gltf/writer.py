"""Running Blender's glTF exporter for an export of our own, with one animation for each take."""

import importlib
import sys
from types import FunctionType
from typing import Any

import bpy

from ....blender.compat import animation_of
from ....blender.movables import Movable, scene_objects
from ....blender.playing import playing
from ....blender.rollback import Rollback
from ....blender.workarounds.stale_context import renew_context
from ....core.errors import StretcherError
from ....graph.describe import moves
from ....model.activity import activity, posing
from ...passes import ExportPass, set_range
from ...placements import Placement
from ...subjects import posed_by_all
from .edit import GltfEditor
from .hooks import hooked
from .recorder import NodeRecorder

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
    job.rollback.enter_context(hooked(_OwnExport(job)))
    if job.by_clip:  # The exporter's own animation is not used, so it is given as little to do as can be.
        set_range(job.scene, job.scene.frame_start, job.scene.frame_start, job.rollback)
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


class _OwnExport(NodeRecorder):
    def __init__(self, job: ExportPass) -> None:
        super().__init__(job.scene, job.nodes)
        self._job = job

    def gather_gltf_hook(self, _active: int, _scenes: Any, animations: list[Any], settings: dict[str, Any]) -> None:
        """The exporter's own modes play one object's action at a time, which leaves out whatever follows another's."""
        job = self._job
        if not (job.by_clip and settings["gltf_animations"]):
            return
        animations.clear()
        settings["gltf_animation_mode"], settings["gltf_anim_scene_split_object"] = "SCENE", False
        settings["gltf_optimize_animation_keep_object"] = True  # A clip may hold an object still, but out of its rest.
        settings["vtree"] = self.tree
        self._leave_out(posed_by_all(job.tethers).intersection(job.movables))
        for take in job.takes:
            _forget_samples()
            with playing(job.scene, take.clip), Rollback() as rollback:
                set_range(job.scene, take.first, take.last, rollback)
                activity.invalidate()
                job.played[take] = {Movable(obj) for obj in scene_objects(job.scene) if _is_played(obj)}
                for animation in _module("gather").gather_animations(settings):
                    animation.name = str(take.clip)
                    animations.append(animation)

    def _leave_out(self, posed: set[Movable]) -> None:
        """Keep the exporter from sampling the bones that get keys of ours. It caches each armature's list of them."""
        ours = {item.uuid for item, placement in self.found if placement.movable in posed}
        for item, placement in self.found:
            if not placement.movable.bone:
                item.all_bones = [bone for bone in self.tree.get_all_bones(item.uuid) if bone not in ours]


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


def drop_idle_channels(editor: GltfEditor, job: ExportPass) -> None:
    """Leave out of each clip the objects that it does not animate, so that an engine can play others on them."""
    families: dict[Placement, set[int]] = {}
    for node, placement in job.nodes.items():
        families.setdefault(Placement(Movable(placement.movable.object), placement.through), set()).add(node)
    fixed = {node for node, item in job.nodes.items() if not item.movable.bone and not moves(item.movable)}
    for take, played in job.played.items():
        animation = editor.animation(str(take.clip))
        keyed = {channel["target"].get("node") for channel in animation["channels"]}
        keyed_by_clip = {node for item, nodes in families.items() if item.movable in played for node in nodes}
        editor.drop_still(animation, (keyed - job.nodes.keys() - {None}) | (fixed - keyed_by_clip), at_rest=False)
        for placement, nodes in families.items():
            if placement.movable not in played and not nodes.isdisjoint(keyed - fixed):
                editor.drop_still(animation, nodes, at_rest=True)
