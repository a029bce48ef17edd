"""Simulating ropes, and clearing their simulations."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
from bpy.types import AnimData, Scene

from ..blender.clips import Take, action_bindings, clip_of, own_tracks, takes_of
from ..blender.compat import current
from ..blender.evaluation import seconds_per_frame, time_scale
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..core.errors import StretcherError
from ..core.results import Options, Result, Row
from ..core.steps import Steps, as_part, scale_progress
from ..core.stretch import TOO_LARGE
from ..graph.describe import describe, solve_order
from ..graph.scene_problems import check_libraries
from ..kinds.rope import solver
from ..kinds.rope.joints import is_rope
from ..kinds.rope.kind import rope_leaders
from ..kinds.rope.physics.forcing import Shot
from ..kinds.rope.physics.outcome import Outcome, samples_per_frame, simulate_ropes
from ..kinds.rope.simulation import Simulation, StoredTake
from ..model.activity import tag_update, without_handlers
from ..model.settings import group_of, settings_of
from ..model.state import check_editable, is_baked
from .colliders import obstacles_of
from .observing import observe, rope_kind

MOST_SAMPLES = 2_000_000
"""The most stored times multiplied by joints, for one rope. A job takes on ten times that."""
_STRETCH_NOTICED = 0.05


@dataclass(frozen=True)
class SimulationRow(Row):
    """`max_error` is the most by which the rope's surface is inside a collider."""

    frames: int = 0
    stretch: float = 0.0
    """The most by which it is longer than its ends call for, as a share."""

    def __str__(self) -> str:
        name = self.object + (f" in {self.clip}" if self.clip else "")
        text = f"{name}: {self.frames} frames, stretched by at most {self.stretch:.2%}"
        if self.max_error:
            text += f", {self.max_error:.3g} inside a collider on frame {self.worst_frame:.5g}"
        return f"{text}: {self.cause}. {self.cure}" if self.cause else text


def ropes_among(owners: Iterable[Movable]) -> list[Movable]:
    return list(filter(is_rope, owners))


def takes_for(scene: Scene, rope: Movable, takes: Sequence[Take]) -> list[Take]:
    """Return the clips in which a rope moves. One that moves in none is simulated once, for the frames of them all."""
    if takes[0].clip is None:
        return list(takes)
    leaders = set(rope_leaders(rope))
    if takes[0].by_action:
        names = {name for name, players in action_bindings(scene).items() if not leaders.isdisjoint(players)}
    else:
        names = {clip_of(track) for leader in leaders for track in own_tracks(cast(AnimData, leader.animation_data))}
    own = [take for take in takes if take.clip in names]
    return own or [Take(None, min(take.first for take in takes), max(take.last for take in takes))]


def simulate(scene: Scene, ropes: Sequence[Movable], options: Options, *, loop: bool = False) -> Steps[Result]:
    """Only the range and the clips of `options` count. Stopping early leaves the old motion."""
    if not ropes:
        return Result((), [f'Scene "{scene.name}" has no rope to simulate.'])
    check_libraries(scene)
    takes = takes_of(scene, options)
    wanted = {rope: takes_for(scene, rope, takes) for rope in _checked(ropes)}
    _check_size(scene, wanted)
    rows, warnings = [], [text for rope in ropes for text in obstacles_of(rope)[1]]
    with without_handlers(), Rollback() as rollback:
        rollback.keep_scene(scene)
        for rope in ropes:
            if rope_kind(rope).is_damaged:
                rollback.set(group_of(rope), "simulation_id", "")
        levels = _in_order(ropes)
        for number, level in enumerate(levels):
            made = yield from as_part(
                _simulate_level(scene, {rope: wanted[rope] for rope in level}, loop), number, len(levels)
            )
            for rope, results in made.items():
                stored = {result.stored.take.clip or "": result.stored for result in results}
                _with_other_clips(rope, Simulation(stored, options, loop)).store(rope, rollback)
                rows += [result.row for result in results]
                warnings += [text for result in results for text in result.warnings]
        rollback.commit()
    warnings += [
        f"{rope.label} plays its bake. Rebake it, or clear that, to see the new motion."
        for rope in ropes
        if is_baked(rope)
    ]
    return Result(tuple(rows), warnings)


def _with_other_clips(rope: Movable, new: Simulation) -> Simulation:
    """Simulating only some clips keeps the motion of the others."""
    old = rope_kind(rope).simulation
    if not (old and new.options.only and old.options.clips == new.options.clips) or "" in old.takes:
        return new
    only = old.options.only and tuple(dict.fromkeys(old.options.only + new.options.only))
    return Simulation(
        {**old.takes, **{name: item for name, item in new.takes.items() if name}},
        replace(new.options, only=only),
        new.loop,
    )


def is_editable(rope: Movable) -> bool:
    override = rope.object.override_library
    return not (rope.object.library or (override and override.is_system_override))


def _checked(ropes: Sequence[Movable]) -> Sequence[Movable]:
    for rope in ropes:
        if not is_rope(rope):
            raise StretcherError(f"{rope.label} is straight, and only a rope can be simulated. Leave it out.")
        check_editable(rope)
        if not is_editable(rope):
            raise StretcherError(
                f"{rope.label} is a locked override, which would not keep the motion. Make it editable."
            )
    return ropes


def _check_size(scene: Scene, wanted: Mapping[Movable, Sequence[Take]]) -> None:
    per_frame = samples_per_frame(seconds_per_frame(scene) * time_scale(scene))
    frames = {rope: sum(take.last - take.first + 1 for take in takes) for rope, takes in wanted.items()}
    sizes = {rope: count * per_frame * (settings_of(rope).segments + 1) for rope, count in frames.items()}
    rope = max(sizes, key=sizes.__getitem__)
    if sizes[rope] > MOST_SAMPLES:
        most = MOST_SAMPLES * frames[rope] // sizes[rope]
        raise StretcherError(
            f"{rope.label}: {frames[rope]:,} frames is over its limit of {most:,}. Use fewer frames or segments."
        )
    if sum(sizes.values()) > 10 * MOST_SAMPLES:
        raise StretcherError(
            f'Scene "{scene.name}": that is over the limit for one job. Simulate fewer ropes at a time.'
        )


@lookup_cache()
def _in_order(ropes: Sequence[Movable]) -> list[list[Movable]]:
    """A rope comes after those that it hangs from."""
    stretchers, waiting = {}, list(ropes)
    while waiting:
        if (owner := waiting.pop()) not in stretchers:
            stretchers[owner] = describe(owner)
            waiting += stretchers[owner].upstream
    levels, stopped = solve_order(stretchers.values())
    for rope in filter(stopped.__contains__, ropes):
        raise stopped[rope].error(rope.label)
    return list(filter(None, ([item.owner for item in level if item.owner in ropes] for level in levels)))


class _Made(NamedTuple):
    stored: StoredTake
    row: SimulationRow
    warnings: list[str]


def _simulate_level(
    scene: Scene, wanted: Mapping[Movable, Sequence[Take]], loop: bool
) -> Steps[dict[Movable, list[_Made]]]:
    takes, made = list({take: None for own in wanted.values() for take in own}), dict[Movable, list[_Made]]()
    for number, take in enumerate(takes):
        ropes, start = [rope for rope, own in wanted.items() if take in own], number / len(takes)
        observed = yield from scale_progress(observe(scene, take, ropes, build=True), start, start + 0.2 / len(takes))
        for rope in ropes:
            _check_inputs(rope, take, observed[rope].case.shot)
        steps = simulate_ropes(
            [observed[rope].case for rope in ropes], seconds_per_frame(scene) * time_scale(scene), loop=loop
        )
        outcomes = yield from scale_progress(steps, start + 0.2 / len(takes), start + 1.0 / len(takes))
        for rope, outcome in zip(ropes, outcomes, strict=True):
            samples = np.hstack([values.reshape(len(values), -1) for values in (outcome.points, outcome.swings)])
            if len(lost := np.flatnonzero(~(np.abs(samples) < TOO_LARGE).all(axis=1))):
                frame = take.first + lost[0] * (take.last - take.first) // max(len(samples) - 1, 1)
                raise StretcherError(
                    f"{rope.label} cannot be simulated past {_when(take, frame)}. Check its sizes and settings there."
                )
            stored, shot = StoredTake(take, time_scale(scene), samples, observed[rope].seen), observed[rope].case.shot
            made.setdefault(rope, []).append(
                _Made(stored, _row(rope, take, shot, outcome), list(_warnings(rope, take, shot, outcome, loop)))
            )
    return made


def _when(take: Take, frame: float) -> str:
    return f"frame {frame:.5g}" + (f' of "{take.clip}"' if take.clip else "")


def _check_inputs(rope: Movable, take: Take, shot: Shot) -> None:
    settings = np.column_stack(
        [*map(shot.inputs.number, ("damping", "stiffness", "end_weight", "friction")), shot.inputs.vector("wind")]
    )
    valid = solver.solve(shot.inputs, shot.layout).valid & (np.abs(settings) < TOO_LARGE).all(axis=1)
    if not valid.all():
        when = _when(take, take.first + int(np.argmin(valid)))
        raise StretcherError(f"{rope.label} has no pose on {when}. Check its target, scale and settings there.")


def _row(rope: Movable, take: Take, shot: Shot, outcome: Outcome) -> SimulationRow:
    depth, frame = map(float, outcome.depth)
    cause, frames = "inside a collider" if depth > 2.0 * shot.radius else None, take.last - take.first + 1
    return SimulationRow(
        rope.object.name,
        None,
        take.clip,
        0,
        depth,
        take.first + frame,
        cause,
        frames=frames,
        stretch=float(outcome.stretch[0]),
    )


def _warnings(rope: Movable, take: Take, shot: Shot, outcome: Outcome, loop: bool) -> Iterator[str]:
    for frame in outcome.jumps[:1]:
        yield f"An end of {rope.label} jumps on {_when(take, take.first + frame)}, so the rope starts from rest there."
    holders = {link.object.name for link in describe(rope).sources if link.bone}  # A hand holds it inside itself.
    for name, frame in outcome.buried.items():
        if name not in holders:
            when = _when(take, take.first + frame)
            yield f'An end of {rope.label} is inside "{name}" on {when}, so the rope near that end passes through it.'
    if outcome.stretch[0] > _STRETCH_NOTICED:
        when = _when(take, take.first + outcome.stretch[1])
        yield f"{rope.label} is caught, and stretched by {outcome.stretch[0]:.0%} on {when}. Make it longer."
    spans = (shot.inputs.target - shot.inputs.origin)[[0, -1]]
    if loop and np.linalg.norm(spans[1] - spans[0]) > 0.01 * shot.length:
        yield f"The ends of {rope.label} differ on {_when(take, take.last)} from the first, so its loop has a seam."


def has_simulation(rope: Movable) -> bool:
    return is_rope(rope) and bool(settings_of(rope).simulation_id)


def clear_simulation(ropes: Iterable[Movable]) -> None:
    simulated = list(filter(has_simulation, ropes))
    for rope in _checked(simulated):
        settings_of(rope).simulation = settings_of(rope).simulation_id = ""
        tag_update(rope.object)
    current().view_layer.update()
