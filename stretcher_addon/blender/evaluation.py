"""What Blender needs before a change of frame shows everything: hidden objects, simulations, other handlers."""

import traceback
from collections.abc import Collection, Iterable
from typing import cast

import bpy
from bpy.types import CopyLocationConstraint, NodesModifier, NodeTree, Object, Scene, ViewLayer

from .animation import add_driver, animated_paths
from .lookup_cache import lookup_cache
from .movables import Movable, scene_objects
from .rollback import Rollback

_READERS_EACH = 32
_SIMULATIONS = {"CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "DYNAMIC_PAINT", "FLUID"}


def time_scale(scene: Scene) -> float:
    """Return the frames of animation that pass in one frame of the scene, under Time Stretching."""
    return float(scene.render.frame_map_old / scene.render.frame_map_new)


def seconds_per_frame(scene: Scene) -> float:
    return float(scene.render.fps_base / scene.render.fps)


def millimetre(scene: Scene) -> float:
    return float(0.001 / scene.unit_settings.scale_length)


def is_exporting() -> bool:
    """Return whether one of Blender's Python exporters has set the frame. Those hold on to actions and NLA tracks."""
    return any(frame.f_globals.get("__name__", "").startswith("io_scene_") for frame, _ in traceback.walk_stack(None))


def has_other_frame_handlers() -> bool:
    """Return whether another add-on or script is called on each frame, and so might move anything."""
    handlers = [*bpy.app.handlers.frame_change_pre, *bpy.app.handlers.frame_change_post]
    return not all(".stretcher_addon." in (getattr(handler, "__module__", None) or "") for handler in handlers)


@lookup_cache()
def force_evaluation(scene: Scene, movables: Iterable[Movable], paths: tuple[str, ...], rollback: Rollback) -> None:
    """Have movables evaluated even if disabled or in no scene, with their animated properties that start so.

    Blender evaluates whatever a constraint or a driver reads.
    """
    for index, movable in enumerate(movables):
        if index % _READERS_EACH == 0:
            reader = bpy.data.objects.new("Stretcher Sampling", None)
            rollback.callback(bpy.data.objects.remove, reader)
            scene.collection.objects.link(reader)
        link = cast(CopyLocationConstraint, reader.constraints.new("COPY_LOCATION"))
        link.target, link.subtarget, link.influence = movable.object, movable.bone, 0.0
        for path in animated_paths(movable):
            if path.startswith(paths):
                driver = add_driver(reader, "location", 0)
                driver.type, source = "SUM", driver.variables.new().targets[0]
                source.id, source.data_path = movable.object, movable.path(path)


@lookup_cache()
def fill_scene(scene: Scene, movables: Collection[Movable], paths: tuple[str, ...], rollback: Rollback) -> None:
    """Same as `force_evaluation` does for a temporary scene, with no driver unless an object is disabled.

    After an edit to any driver, a window sets its frame again, which loses the artist's unkeyed moves.
    """
    keyed = {item for item in movables if any(path.startswith(paths) for path in animated_paths(item))}
    linked = {item.object for item in keyed if not is_disabled(item.object)}
    for obj in linked:
        scene.collection.objects.link(obj)
    force_evaluation(scene, [item for item in movables if item.object not in linked], paths, rollback)


def is_disabled(obj: Object) -> bool:
    """Return whether an object is switched off in viewports, on this frame or any other."""
    return obj.hide_viewport or "hide_viewport" in animated_paths(Movable(obj))


def not_evaluated(movables: Collection[Movable], layer: ViewLayer) -> list[Movable]:
    """Return those that a view layer may not evaluate by itself."""
    objects = {item.object for item in movables}
    hidden = {obj for obj in objects if not obj.visible_get(view_layer=layer) or is_disabled(obj)}
    return [item for item in movables if item.object in hidden]


def play_simulations(scene: Scene, last: int) -> None:
    """Fill the caches of simulations that other things may follow. They only advance one whole frame at a time."""
    starts = {obj: start for obj in scene_objects(scene) if (start := _simulation_start(obj, scene)) is not None}
    users = bpy.data.user_map(subset=list(starts)) if starts else {}
    holders = (Scene, bpy.types.Collection)
    firsts = [
        start
        for obj, start in starts.items()
        if has_other_frame_handlers() or any(user != obj and not isinstance(user, holders) for user in users[obj])
    ]
    if world := scene.rigidbody_world:
        firsts.append(world.point_cache.frame_start)
    for frame in range(min(firsts), last + 2) if firsts else ():
        scene.frame_set(frame)


def _simulation_start(obj: Object, scene: Scene) -> int | None:
    starts = []
    for modifier in obj.modifiers:
        if modifier.type in _SIMULATIONS:
            cache = getattr(getattr(modifier, "particle_system", modifier), "point_cache", None)
            starts.append(cache.frame_start if cache else scene.frame_start)
        elif isinstance(modifier, NodesModifier) and _simulates(modifier.node_group):
            own = scene.use_custom_simulation_range
            starts.append(scene.simulation_frame_start if own else scene.frame_start)
    return min(starts, default=None)


def _simulates(tree: NodeTree | None) -> bool:
    return tree is not None and any(
        node.type == "SIMULATION_OUTPUT" or _simulates(getattr(node, "node_tree", None)) for node in tree.nodes
    )
