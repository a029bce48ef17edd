"""Reading all that a rope's simulation depends on. The same rows say later whether it is stale."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take
from ..blender.evaluation import millimetre, seconds_per_frame, time_scale
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..core.arrays import Flags, Floats
from ..core.inputs import Inputs
from ..core.steps import Steps, scale_progress
from ..core.timing import grid
from ..graph.describe import describe
from ..graph.reader import InputReader
from ..kinds.lookup import kind_of
from ..kinds.rope.build import THINNESS
from ..kinds.rope.kind import Rope
from ..kinds.rope.physics.forcing import Shot
from ..kinds.rope.physics.outcome import Case
from ..kinds.rope.resize import size_of
from ..kinds.rope.solver import RopeSizes
from ..model.settings import settings_of
from ..motion.playback_check import checked_sampler
from ..motion.sampler import Sampler
from .collider_reader import ColliderReader
from .colliders import ObstacleState, obstacles_of, reveal

_SETTINGS = (
    *(
        "resting_length",
        "rope_length",
        "segments",
        "extended",
        "pay_out",
        "hold_start",
        "hold_end",
        "use_floor",
        "floor",
    ),
    *("damping", "stiffness", "end_weight", "friction"),
)
_SAME, _NOISE = 1e-4, 4e-6
"""Two rows are the same within these shares: of the rope's length, and of each number."""
DIGEST_SIZE = 14


class Observed(NamedTuple):
    case: Case
    seen: Floats


def rope_kind(rope: Movable) -> Rope:
    return cast(Rope, kind_of(rope))


def seen_rows(scene: Scene, rope: Movable, inputs: Inputs, digests: Sequence[Floats]) -> Floats:
    """`digests` has each obstacle's, for each row. The first column is the rope's length in the world."""
    layout, sizes = rope_kind(rope).layout, RopeSizes(inputs)
    target = np.where(inputs.flag("hold_end")[:, None], inputs.target, 0.0)
    guides = (
        [np.nan_to_num(values).reshape(len(inputs), -1) for values in layout.guides_in(inputs)] if layout.guides else []
    )
    constants = (
        1.0 / seconds_per_frame(scene),
        1000.0 * millimetre(scene),
        time_scale(scene),
        radius_of(rope) * bool(digests),
    )
    numbers = [sizes.whole, *map(inputs.number, _SETTINGS), inputs.vector("gravity"), inputs.vector("wind")]
    return np.column_stack([*numbers, inputs.origin, target, *guides, np.tile(constants, (len(inputs), 1)), *digests])


def differing(now: Floats, seen: Floats) -> Flags:
    """Flag the rows that have changed. NaN in `now` stands for what cannot be read."""
    if now.shape != seen.shape:
        return np.ones(len(now), dtype=bool)
    flags: Flags = (np.abs(now - seen) > _SAME * np.minimum(seen[:, :1], 10.0) + _NOISE * np.abs(seen)).any(axis=1)
    return flags


def radius_of(rope: Movable) -> float:
    """In the rope's own units."""
    settings = settings_of(rope)
    return (size_of(rope).thickness or settings.rope_length / THINNESS) / 2.0


def observe(scene: Scene, take: Take, ropes: Sequence[Movable], *, build: bool) -> Steps[dict[Movable, Observed]]:
    """Play a take. Without `build`, the cases have no colliders. Call this inside `without_handlers()`."""
    obstacles, frames = {rope: obstacles_of(rope)[0] for rope in ropes}, grid(take.first, take.last)
    readers = {obstacle: ColliderReader(obstacle) for own in obstacles.values() for obstacle in own}
    sources = {source for rope in ropes for source in describe(rope).sources}

    def read_obstacles(reader: InputReader, _rope: Movable) -> Iterator[float]:
        for obstacle, own in readers.items():
            state = ObstacleState.of(obstacle, reader.depsgraph)
            if build:
                own.add(state, reader.depsgraph)
            yield from state.digest()

    with Rollback() as revealed:
        reveal(scene, readers, revealed)
        with checked_sampler(scene, take, sources) as sampler:
            if readers:  # Geometry is only evaluated in the open scene.
                sampler.drop_shortcuts()
            tables = yield from scale_progress(_inputs(sampler, ropes, frames), 0.0, 0.5)
            read = yield from scale_progress(
                sampler.read({ropes[0]: frames} if readers else {}, read_obstacles), 0.5, 1.0
            )
    digests = dict(zip(readers, np.split(read[ropes[0]], len(readers), axis=1), strict=True)) if readers else {}
    colliders, found = {obstacle: own.collider() for obstacle, own in readers.items() if build}, {}
    for rope in ropes:
        layout = replace(rope_kind(rope).layout, simulated=False)
        inputs = layout.without_motion(Inputs(tables[rope]))
        radius = radius_of(rope) * float(np.median(RopeSizes(inputs).unit))
        shot = Shot(inputs, layout, radius, scene.unit_settings.scale_length)
        case = Case(shot, tuple(filter(None, map(colliders.get, obstacles[rope]))))
        found[rope] = Observed(case, seen_rows(scene, rope, inputs, [digests[item] for item in obstacles[rope]]))
    return found


def _inputs(sampler: Sampler, ropes: Sequence[Movable], frames: Floats) -> Steps[dict[Movable, Floats]]:
    baked = {rope: describe(rope) for rope in ropes if rope not in sampler.stretchers}
    live = yield from sampler.inputs({rope: frames for rope in ropes if rope not in baked})
    return live | (yield from sampler.read(dict.fromkeys(baked, frames), lambda reader, rope: reader.row(baked[rope])))
