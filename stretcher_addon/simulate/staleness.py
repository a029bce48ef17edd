"""Whether a simulation still matches the scene: on the present frame for the panel, and over its range for jobs."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from bpy.types import Depsgraph, Scene

from ..blender.clips import Take, found_takes
from ..blender.movables import Movable
from ..blender.stamps import clip_name
from ..core.steps import Steps, as_part
from ..graph.describe import Stretcher, describe
from ..graph.reader import InputReader
from ..kinds.rope.joints import is_rope
from ..kinds.rope.kind import rope_leaders
from ..kinds.rope.simulation import StoredTake
from ..rules.facts import Staleness
from .colliders import ObstacleState, obstacles_of
from .job import ropes_among, takes_for
from .observing import DIGEST_SIZE, differing, observe, rope_kind, seen_rows


def is_simulation_stale_now(scene: Scene, depsgraph: Depsgraph, stretcher: Stretcher) -> bool:
    rope = stretcher.owner
    simulation = rope_kind(rope).simulation if is_rope(rope) else None
    if simulation is None or stretcher.problem or not rope.evaluated(depsgraph).object.is_evaluated:
        return False
    stored, time = simulation.playing(rope_leaders(rope), scene.frame_current_final)
    if stored is None or not (frame := round(time / stored.time_scale - stored.take.first, 3)).is_integer():
        return False
    if not 0 <= frame < len(stored.seen):
        return False
    digests = [
        np.array(
            [ObstacleState.of(item, depsgraph).digest() if item.object.visible_get() else [math.nan] * DIGEST_SIZE]
        )
        for item in obstacles_of(rope)[0]
    ]
    now = seen_rows(scene, rope, InputReader(depsgraph).inputs([stretcher]), digests)
    return bool(differing(now, stored.seen[int(frame), None])[0])


def stale_simulations(scene: Scene, owners: Iterable[Movable]) -> Steps[dict[Movable, Staleness]]:
    """Return where each stale simulation first differs from the scene. Call this inside `without_handlers()`."""
    stale, groups = {}, dict[Take, dict[Movable, StoredTake]]()
    for rope in ropes_among(owners):
        if (simulation := rope_kind(rope).simulation) is None or describe(rope).problem:
            continue
        takes = found_takes(scene, simulation.options)
        for take in takes_for(scene, rope, takes) if takes else [Take(None, scene.frame_start, scene.frame_end)]:
            stored = simulation.takes.get(take.clip or "")
            if stored is None or take.first < stored.take.first or take.last > stored.take.last:
                stale[rope] = Staleness(take.clip, take.last if stored and take.last > stored.take.last else take.first)
            else:
                groups.setdefault(take, {})[rope] = stored
    for number, (take, group) in enumerate(groups.items()):
        observed = yield from as_part(observe(scene, take, list(group), build=False), number, len(groups))
        for rope, stored in group.items():
            seen = stored.seen[take.first - stored.take.first :][: take.last - take.first + 1]
            for frame in np.flatnonzero(differing(observed[rope].seen, seen))[:1].tolist():
                stale.setdefault(rope, Staleness(take.clip, take.first + frame))
    return stale


def lacks_clips(scene: Scene, rope: Movable, takes: Sequence[Take]) -> bool:
    """Return whether a rope has only the scene's motion, and a job moves it in clips that the scene does not play."""
    simulation = rope_kind(rope).simulation
    if not (simulation and "" in simulation.takes and takes):
        return False
    active = {clip_name(data.action) for item in rope_leaders(rope) if (data := item.animation_data) and data.action}
    return any(take.clip and {take.clip} != active for take in takes_for(scene, rope, takes))


def simulation_warnings(scene: Scene, owners: Sequence[Movable], takes: Sequence[Take]) -> Steps[list[str]]:
    stale = yield from stale_simulations(scene, owners)
    return [
        f"The simulation of {rope.label} is stale. Simulate it again, or pass --simulate."
        if rope in stale
        else f"{rope.label} was simulated for the scene's range, and not for clips. Simulate it with the same Range."
        for rope in ropes_among(owners)
        if rope in stale or lacks_clips(scene, rope, takes)
    ]
