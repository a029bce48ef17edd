"""Simulating ropes as they were simulated before."""

from collections.abc import Iterable, Sequence

from bpy.types import Scene

from ..blender.animation import animated_paths
from ..blender.clips import found_takes
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..core.results import Options, Result, Row
from ..core.steps import Steps, as_part, scale_progress
from ..graph.describe import describe
from ..model.activity import tag_update, without_handlers
from ..model.settings import group_of, settings_of
from .job import is_editable, ropes_among, simulate
from .observing import rope_kind
from .staleness import lacks_clips, stale_simulations

_Groups = dict[tuple[Options, bool], list[Movable]]
"""Ropes, by their options and whether they loop."""


def simulate_again(scene: Scene, ropes: Iterable[Movable]) -> Steps[Result]:
    """One that has no simulation yet gets the scene's range."""
    groups: _Groups = {}
    for rope in ropes:
        old = rope_kind(rope).simulation
        groups.setdefault((old.options, old.loop) if old else (Options(), False), []).append(rope)
    return _simulate_groups(scene, groups)


def simulate_stale(scene: Scene, owners: Sequence[Movable], options: Options) -> Steps[Result]:
    """Before a job with these options, simulate each rope whose motion is missing, stale or not for its clips."""
    ropes = [rope for rope in ropes_among(owners) if is_editable(rope) and not describe(rope).problem]
    ropes = [rope for rope in ropes if settings_of(rope).dynamics or "stretcher.dynamics" in animated_paths(rope)]
    with without_handlers(), Rollback() as unkeyed:
        unkeyed.keep_scene(scene)
        stale = yield from scale_progress(stale_simulations(scene, ropes), 0.0, 0.1)
    groups: _Groups = {}
    for rope in ropes:
        old = rope_kind(rope).simulation
        if old is None or lacks_clips(scene, rope, found_takes(scene, options)):
            groups.setdefault((options, bool(old and old.loop)), []).append(rope)
        elif rope in stale:
            groups.setdefault((old.options, old.loop), []).append(rope)
    return (yield from scale_progress(_simulate_groups(scene, groups), 0.1, 1.0))


def _simulate_groups(scene: Scene, groups: _Groups) -> Steps[Result]:
    rows, warnings = list[Row](), []
    with Rollback() as rollback:
        for index, ((options, loop), ropes) in enumerate(groups.items()):
            for rope in ropes:
                rollback.callback(tag_update, rope.object)
                rollback.keep(group_of(rope), "simulation", "simulation_id")
            result = yield from as_part(simulate(scene, ropes, options, loop=loop), index, len(groups))
            rows += result.rows
            warnings += result.warnings
        rollback.commit()
    return Result(tuple(rows), warnings)
