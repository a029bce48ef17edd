"""Collecting the facts about a scene's stretchers, and running the rules over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import Driver, Scene

from ..bake.edits import edited_bakes
from ..bake.keys import as_live
from ..bake.preflight import check_joints
from ..bake.staleness import stale_bakes
from ..blender.animation import drivers_of
from ..blender.clips import Take, clip_of, clips_in, takes_of
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..core.errors import StretcherError
from ..core.findings import Finding, Plot
from ..core.results import Options
from ..core.steps import finish
from ..core.timing import grid
from ..graph.dependencies import active_constraints
from ..graph.describe import describe
from ..graph.owners import children_in, owners_in
from ..graph.scene_problems import missing_libraries, stray_parts
from ..graph.sleep import order_matters
from ..kinds.lookup import kind_of
from ..model.activity import without_handlers
from ..model.settings import settings_of
from ..model.shape import tip_reach
from ..model.state import State, is_stretcher, state_of
from ..motion.playback_check import checked_sampler
from ..rules.catalogue import RULES, finding, hits
from ..rules.config import Config, find_config, load_config
from ..rules.facts import Facts, Hit
from ..rules.project import Project
from ..simulate.staleness import stale_simulations
from .drift import drifts_from, play_rigs

Repairable = tuple[Finding, str]
"""A finding, and the name of its safe repair if it has one."""


@dataclass
class Validation:
    findings: list[Repairable] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)


def open_project() -> Project:
    """Return the configuration that applies to the open file."""
    blend = Path(bpy.data.filepath) if bpy.data.filepath else None
    found = find_config(blend) if blend else None
    return Project(load_config(found, RULES) if found else Config())


def validate_open_file(scene: Scene) -> list[Repairable]:
    return validate(scene, open_project(), Path(bpy.data.filepath) if bpy.data.filepath else None).findings


def validate(scene: Scene, project: Project, blend: Path | None, *, plots: bool = False) -> Validation:
    """Check the scene's range, then each clip. A rule reports each stretcher once, in the first take that fails."""
    result = _check_stretchers(scene, project, blend, plots=plots)
    said = " ".join(found.message for found, _ in result.findings)
    missing = [item for path, item in missing_libraries(scene).items() if path not in said]
    for name, problem in (*missing, *stray_parts(scene)):
        hit, policy = Hit(problem.message, cure=problem.cure), project.policy(blend, name)
        if found := finding(RULES[problem.rule], hit, policy, scene=scene.name, object=name):
            result.findings.append((found, ""))
    return result


def _check_stretchers(scene: Scene, project: Project, blend: Path | None, *, plots: bool) -> Validation:
    result = Validation()
    owners = owners_in(scene)
    if not owners:
        return result
    takes = [*takes_of(scene, Options()), *clips_in(scene)]
    check_joints(scene, takes, owners)
    reported = set()
    with without_handlers(), Rollback() as unkeyed:
        unkeyed.keep_scene(scene)
        owners = [owner for owner in owners if is_stretcher(owner)]
        states = {owner: state_of(owner) for owner in owners}
        stale = finish(stale_bakes(scene, owners))
        unsimulated = finish(stale_simulations(scene, owners))
        rigs = play_rigs(scene, takes, [owner for owner in owners if states[owner] is State.RIG])
        for curve in (curve for overlays in edited_bakes(owners).values() for curve in overlays):
            unkeyed.set(curve, "mute", True)  # They correct the bake, and mean nothing without it.
        with as_live(owners):
            drifts = drifts_from(scene, rigs)
            for take in takes:
                for owner, facts in _collect(scene, take, owners, project, blend):
                    facts = replace(facts, rig_drift=drifts.get((owner, take.clip)), drift=stale.get(owner))
                    facts = replace(facts, state=states[owner], stale_simulation=unsimulated.get(owner))
                    where = {"scene": scene.name, "object": owner.object.name, "bone": owner.bone or None}
                    for rule, hit in hits(facts):
                        found = finding(rule, hit, facts.policy, clip=hit.clip or take.clip, **where)
                        if found and (owner, rule) not in reported:
                            reported.add((owner, rule))
                            result.findings.append((found, hit.fix))
                    if plots:
                        result.plots.append(_plot(facts, clip=take.clip, **where))
    return result


def _collect(
    scene: Scene, take: Take, owners: Sequence[Movable], project: Project, blend: Path | None
) -> Iterator[tuple[Movable, Facts]]:
    times = grid(take.first, take.last)
    family = children_in(scene)
    children = {
        owner: [child for child in family.get(owner, ()) if kind_of(owner).poses_owner and not is_stretcher(child)]
        for owner in owners
    }
    everyone = [*owners, *(child for group in children.values() for child in group)]
    with checked_sampler(scene, take, everyone) as sampler:
        if take.clip is not None:
            owners = [owner for owner in owners if _plays_in(sampler.sources(owner), take.clip)]
        for group in sampler.groups(owners):
            samples = finish(sampler.samples(dict.fromkeys(group, times)))
            others = [owner for owner in group if active_constraints(owner) or not kind_of(owner).poses_owner]
            others += [child for owner in group for child in children[owner]]
            worlds = finish(sampler.worlds(dict.fromkeys(others, times)))
            for owner in group:
                policy = project.policy(blend, owner.object.name)
                own = samples[owner]
                facts = Facts(
                    "LIVE",
                    policy,
                    own,
                    worlds[owner][0] if owner in worlds else own.motions()[0].world(),
                    sampler.problems.get(owner),
                    tip_reach(owner, int(own.inputs.axis[0])),
                    {child.label: worlds[child][0] for child in children[owner]},
                    order_matters(scene, sampler.stretchers, owner),
                    _blocked_driver(sampler.sources(owner)),
                    settings_of(owner).prefab,
                    project.catalogue(policy) if settings_of(owner).prefab else None,
                    poses_owner=kind_of(owner).poses_owner,
                    most_stretch=kind_of(owner).most_stretch(owner),
                    is_bone=bool(owner.bone),
                    is_linked=bool(owner.object.library),
                )
                yield owner, facts


def _plays_in(sources: set[Movable], clip: str) -> bool:
    blocks = [data for obj in {source.object for source in sources} if (data := obj.animation_data)]
    return any(clip_of(track) == clip for data in blocks for track in data.nla_tracks)


def check_trusted(scene: Scene) -> None:
    """Refuse a scene whose stretchers would move wrongly because a script was not allowed to run."""
    bpy.context.evaluated_depsgraph_get()
    for owner in owners_in(scene):
        if driver := _blocked_driver(describe(owner).sources):
            raise StretcherError(f"The driver on {driver} needs Python. Pass --trust-scripts if you trust the file.")


def _blocked_driver(sources: set[Movable]) -> str:
    if bpy.app.autoexec_fail:
        for owner in sorted(sources, key=lambda owner: owner.label):
            for curve in drivers_of(owner):
                driver = cast(Driver, curve.driver)
                if driver.type == "SCRIPTED" and not driver.is_simple_expression and not driver.is_valid:
                    return f"{owner.label} {owner.own_path(curve.data_path)}"
    return ""


def _plot(facts: Facts, **where: Any) -> Plot:
    samples = facts.samples
    length, width = (
        tuple(
            round(value, 5) if shown else None for value, shown in zip(values.tolist(), samples.following, strict=True)
        )
        for values in (samples.pose.length, samples.pose.width)
    )
    return Plot(frames=tuple(samples.times.tolist()), length=length, width=width, **where)
