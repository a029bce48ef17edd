"""Plain playback of the open scene.

It takes no shortcut and shares nothing with the sampler: it sets the frame as the artist would, lets every handler run,
and reads what Blender evaluated.
"""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from typing import cast

import numpy as np
from bpy.types import Depsgraph, Mesh, Scene

from ..blender.clips import Take
from ..blender.companions import SETTINGS_PATHS
from ..blender.compat import current
from ..blender.evaluation import force_evaluation, not_evaluated, play_simulations
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..blender.unkeyed import animated_blocks
from ..core.arrays import Floats
from ..core.steps import Steps
from ..graph.owners import owners_in
from ..kinds.lookup import pose_store
from ..model.activity import activity, posing
from ..model.state import is_attached

_HEAVY_VERTICES = 100_000
_GOLDEN = (math.sqrt(5.0) - 1.0) / 2.0


def playback_times(scene: Scene, take: Take, *, subframes: bool) -> Floats:
    """Return a few unevenly spaced times, so that periodic motion cannot alias. A heavy scene gets fewer."""
    vertices = sum(len(obj.data.vertices) for obj in scene.objects if isinstance(obj.data, Mesh))
    count = 2 if vertices > _HEAVY_VERTICES else 5
    shares = (np.arange(count) + (np.arange(1, count + 1) * _GOLDEN) % 1.0) / count
    times = take.first + shares * (take.last - take.first)
    return np.unique(np.rint(times * 128.0) / 128.0 if subframes else np.rint(times))


@contextmanager
def plain_playback(
    scene: Scene, take: Take, movables: Collection[Movable] = (), *, rewind: bool = True
) -> Iterator[Callable[[float], Depsgraph]]:
    """Return a function that goes to a time. Use it inside `without_handlers()` and `playing()`.

    `movables` are evaluated even if hidden. The frame, unkeyed values and held poses are put back afterwards.
    Without `rewind` that frame is not evaluated again, which a caller's own `Rollback.keep_scene` must then do.
    """
    layer = current().view_layer if scene == current().scene else scene.view_layers[0]
    live = list(filter(is_attached, owners_in(scene)))

    def go(time: float) -> Depsgraph:
        with posing() if live else nullcontext():
            scene.frame_set(math.floor(time), subframe=time % 1.0)
        return cast(Depsgraph, layer.depsgraph)

    with Rollback() as rollback:
        for owner in live:
            pose_store(owner).keep(rollback)
        if rewind:
            rollback.keep_scene(scene)
        else:
            rollback.keep_animated(animated_blocks())
            rollback.keep(scene, "frame_subframe", "frame_current")
        force_evaluation(scene, not_evaluated(movables, layer), SETTINGS_PATHS, rollback)
        activity.invalidate()
        with posing():
            play_simulations(scene, take.last)
        yield go


def played_worlds(
    scene: Scene, take: Take, movables: Collection[Movable], times: Floats
) -> Steps[dict[Movable, Floats]]:
    """Return world matrices, shape (T, 4, 4). Call this inside `Rollback.keep_scene`."""
    worlds = {movable: np.empty((len(times), 4, 4)) for movable in movables}
    with plain_playback(scene, take, movables, rewind=False) as go:
        for row, time in enumerate(times.tolist()):
            depsgraph = go(time)
            for movable, found in worlds.items():
                world = movable.evaluated(depsgraph).world()
                found[row] = world[0][:], world[1][:], world[2][:], world[3][:]
            yield (row + 1) / len(times)
    return worlds
