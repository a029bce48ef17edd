"""Turning Stretch To constraints into stretchers with the same motion."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import bpy
from bpy.types import Constraint, CopyTransformsConstraint, Scene, StretchToConstraint

from ..blender import actions
from ..blender.animation import animated_paths
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable, find_movable
from ..blender.rollback import Rollback
from ..core.errors import StretcherError
from ..core.settings import SETTINGS
from ..graph.dependencies import active_constraints, dependencies_of
from ..graph.links import forget_settings
from ..kinds.lookup import pose_store
from ..kinds.straight.kind import STRAIGHT
from ..model.activity import tag_update, without_handlers
from ..model.overrides import has_library_driver, remove_constraint
from ..model.settings import group_of, has_settings, settings_of
from ..model.shape import owner_box
from ..model.state import check_editable, is_stretcher
from ..rig.compare import Played, play
from ..rig.probes import probe, probe_offsets
from .settings import change, show

_SAME_MEANING = {"influence": "influence", "head_tail": "head_tail", "bulge": "width_ratio"}
_ONLY_MOVE = {"COPY_LOCATION", "LIMIT_LOCATION", "LIMIT_DISTANCE", "FLOOR", "CLAMP_TO"}


@dataclass(frozen=True)
class Conversion:
    converted: list[Movable]
    left_alone: dict[Movable, str]
    """Each with a sentence that names it and gives the reason."""


@dataclass(frozen=True)
class _Plan:
    constraint: StretchToConstraint
    target: Movable
    settings: dict[str, object]
    moves: dict[str, str]
    """The paths of the keys and drivers that go over to the stretcher."""
    stranded: set[str]
    """The animated properties that a stretcher does not have."""
    suspects: list[str]
    """What a stretcher does differently, should the motion change."""
    sources: set[Movable]


def stretch_to_of(owner: Movable) -> StretchToConstraint | None:
    return next(
        (item for item in owner.struct.constraints if isinstance(item, StretchToConstraint) and item.enabled), None
    )


def convert(scene: Scene, owners: Sequence[Movable]) -> Conversion:
    """Replace the Stretch To of each owner that then moves the same: as the scene plays, and with its target moved."""
    plans: dict[Movable, _Plan] = {}
    left_alone: dict[Movable, str] = {}
    with lookup_cache():
        for owner in owners:
            try:
                plans[owner] = _plan(owner)
            except StretcherError as error:
                left_alone[owner] = str(error)
    if not plans:
        return Conversion([], left_alone)
    with without_handlers(), Rollback() as unkeyed:
        unkeyed.keep_scene(scene)
        offsets = probe_offsets(scene, {owner: plan.target for owner, plan in plans.items()})
        probed, played = probe(scene, plans, offsets), play(scene, plans)
        while plans:
            with Rollback() as rollback:
                # The probes are quick, and find most differences.
                refused = (
                    _replace_all(plans, rollback)
                    or _differing(plans, probed, probe(scene, plans, offsets), "with its target moved")
                    or _differing(plans, played, play(scene, plans), "on frame {:g}")
                )
                if not refused:
                    rollback.commit()
                    break
            left_alone |= refused
            plans = {owner: plan for owner, plan in plans.items() if owner not in refused}
    show(list(plans))
    return Conversion(list(plans), left_alone)


def _plan(owner: Movable) -> _Plan:
    constraint = stretch_to_of(owner)
    assert constraint is not None
    check_editable(owner)
    if is_stretcher(owner):
        raise StretcherError(f"{owner.label} has a stretcher already. Remove it first.")
    target = find_movable(constraint.target, constraint.subtarget) if constraint.target else None
    if target is None:
        raise StretcherError(f"{owner.label}: Stretch To needs an object or a bone as its target. Choose one first.")
    if not constraint.rest_length > 0.0:
        raise StretcherError(f"{owner.label}: Stretch To has no Original Length yet. Press its reset button first.")
    prefix = _prefix(constraint)
    paths = animated_paths(owner)
    keyed = {path.removeprefix(prefix) for path in paths if path.startswith(prefix)}
    moves = {name: new for name, new in _SAME_MEANING.items() if name in keyed}
    if constraint.volume == "NO_VOLUME":
        moves.pop("bulge", None)
    own_scale = abs(pose_store(owner).base().scale.y)
    if "rest_length" in keyed and math.isclose(own_scale, 1.0, rel_tol=1e-6):
        moves["rest_length"] = "resting_length"
    if any(has_library_driver(owner, prefix + name) for name in moves):
        raise StretcherError(
            f"{owner.label}: Stretch To has a driver in the library, which an override cannot move. "
            "Convert it in the library's file."
        )
    earlier = _constraints_before(owner, constraint)
    if copy := next((item for item in earlier if _replaces_the_pose(item, paths)), None):
        raise StretcherError(
            f'{owner.label} keeps its Stretch To: a stretcher acts before all constraints, so the Copy Transforms "'
            f'{copy.name}" would undo it.'
        )
    stranded = keyed - moves.keys()
    return _Plan(
        constraint,
        target,
        _settings(constraint, own_scale),
        {prefix + name: f"stretcher.{new}" for name, new in moves.items()},
        stranded,
        _suspects(constraint, earlier, keyed, stranded, paths),
        dependencies_of([(owner, True)]).movables - {owner},
    )


def _constraints_before(owner: Movable, constraint: Constraint) -> list[Constraint]:
    others = active_constraints(owner)
    return others[: others.index(constraint)] if constraint in others else []


def _replaces_the_pose(constraint: Constraint, animated: set[str]) -> bool:
    """Return whether a constraint always discards what came before it, as on most of Rigify's bones."""
    return (
        isinstance(constraint, CopyTransformsConstraint)
        and (constraint.mix_mode, constraint.influence, constraint.enabled) == ("REPLACE", 1.0, True)
        and constraint.target is not None
        and not any(path.startswith(_prefix(constraint)) for path in animated)
    )


def _prefix(constraint: Constraint) -> str:
    return f'constraints["{bpy.utils.escape_identifier(constraint.name)}"].'


def _replace_all(plans: Mapping[Movable, _Plan], rollback: Rollback) -> dict[Movable, str]:
    """Return the reasons why any could not be given their settings."""
    refused = {}
    for owner, plan in plans.items():
        try:
            _replace(owner, plan, rollback)
        except StretcherError as error:
            refused[owner] = str(error)
    return refused


def _replace(owner: Movable, plan: _Plan, rollback: Rollback) -> None:
    rollback.callback(tag_update, owner.object)
    if not has_settings(owner):
        rollback.callback(forget_settings, owner)
    wanted = {name: SETTINGS[name].default for name in STRAIGHT.settings} | plan.settings
    values = {name: value for name, value in wanted.items() if value != getattr(settings_of(owner), name)}
    values["enabled"] = True  # Last, so that it is set up only once.
    rollback.keep(group_of(owner), *values)
    rollback.set(plan.constraint, "enabled", False)
    change(owner, values)
    actions.move_curves(owner, plan.moves, rollback)
    if not plan.stranded:  # Those keys are the artist's, and need their constraint to stay whole.
        rollback.on_commit(partial(remove_constraint, owner, plan.constraint))


def _differing(plans: Mapping[Movable, _Plan], before: Played, after: Played, when: str) -> dict[Movable, str]:
    """Return the owners that move differently, with the reason.

    One that only follows such another gets a second try.
    """
    misses = {owner: miss for owner in plans if (miss := before.deviation(after, owner, owner_box(owner)))}
    first = [owner for owner in misses if plans[owner].sources.isdisjoint(misses)] or list(misses)
    return {
        owner: " ".join(
            [
                f"{owner.label} keeps its Stretch To: a stretcher would put it {misses[owner].error:.3g} off "
                f"{when.format(misses[owner].frame)}.",
                *(plans[owner].suspects or ["Stretch To works in the world's space, and a stretcher in the parent's."]),
            ]
        )
        for owner in first
    }


def _settings(constraint: StretchToConstraint, own_scale: float) -> dict[str, object]:
    flat = constraint.volume in {"VOLUME_X", "VOLUME_Z"}
    settings: dict[str, object] = {
        "target": constraint.target,
        "subtarget": constraint.subtarget,
        "head_tail": constraint.head_tail,
        "axis": "Y",
        # Stretch To measures in the owner's own units.
        "resting_length": constraint.rest_length * own_scale,
        "scale_with_parent": True,
        "influence": constraint.influence,
        "width_mode": "VOLUME",
        "width_ratio": 0.0 if constraint.volume == "NO_VOLUME" else constraint.bulge,
        "flat": flat,
    }
    for end in ("min", "max"):
        # Its limits are on the cross-section's area.
        settings[f"use_{end}_width"] = getattr(constraint, f"use_bulge_{end}")
        settings[f"{end}_width"] = getattr(constraint, f"bulge_{end}") ** (1.0 if flat else 0.5)
    return settings


def _suspects(
    constraint: StretchToConstraint, earlier: list[Constraint], keyed: set[str], stranded: set[str], paths: set[str]
) -> list[str]:
    names = ", ".join(f'"{item.name}"' for item in earlier if item.type not in _ONLY_MOVE)
    limited = constraint.use_bulge_min or constraint.use_bulge_max
    weakened = constraint.influence < 1.0 or "influence" in keyed
    checks = [
        (names, f"A stretcher acts before all constraints, and Stretch To comes after {names}."),
        (constraint.volume == "VOLUME_Z", "A flat stretcher widens X: set Maintain Volume to X or XZ."),
        (constraint.keep_axis != "SWING_Y", "A stretcher swings: set Rotation to Swing."),
        (limited and constraint.bulge_smooth > 0.0, "A stretcher's limits are not smoothed: set Smooth to 0."),
        (weakened, "With partial Influence, the two blend differently."),
        (getattr(constraint, "use_bbone_shape", False), "A stretcher does not follow a B-Bone's curve."),
        ("scale" in paths, "Keyed scale along Y multiplies a stretcher's length, where Stretch To ignores it."),
        (stranded, f"A stretcher has no place for the keys on {', '.join(sorted(stranded))}."),
        ({constraint.owner_space, constraint.target_space} != {"WORLD"}, "Set both its spaces to World."),
    ]
    return [message for applies, message in checks if applies]
