"""Turning Stretch To constraints into stretchers with the same motion."""

import math

from bpy.types import StretchToConstraint

from ..bake.keys import check_editable
from ..core.errors import StretcherError
from ..live.changes import add
from ..model.dependencies import KEEP_ORIGIN, active_constraints
from ..model.pose import pose_store
from ..model.state import is_stretcher
from ..scene import actions
from ..scene.animation import animated_paths
from ..scene.movables import Movable

_SAME_MEANING = {"influence": "influence", "head_tail": "head_tail", "bulge": "width_ratio"}


def stretch_to_of(owner: Movable) -> StretchToConstraint | None:
    return next(
        (item for item in owner.struct.constraints if isinstance(item, StretchToConstraint) and item.enabled), None
    )


def convert(owner: Movable) -> list[str]:
    """Replace the movable's Stretch To. Give what could not be carried over."""
    constraint = stretch_to_of(owner)
    assert constraint is not None
    check_editable(owner)
    if is_stretcher(owner):
        raise StretcherError(f"{owner.label} has a stretcher already. Remove it first.")
    if constraint.target is None or (constraint.subtarget and not constraint.target.pose):
        raise StretcherError(f"{owner.label}: Stretch To needs an object or a bone as its target. Choose one first.")
    if not constraint.rest_length > 0.0:
        raise StretcherError(f"{owner.label}: Stretch To has no Original Length yet. Press its reset button first.")
    prefix = f'constraints["{constraint.name}"].'
    paths = animated_paths(owner)
    keyed = {path.removeprefix(prefix) for path in paths if path.startswith(prefix)}
    moves = {name: new for name, new in _SAME_MEANING.items() if name in keyed}
    if constraint.volume == "NO_VOLUME":
        moves.pop("bulge", None)
    own_scale = abs(pose_store(owner).base().scale.y)
    if "rest_length" in keyed and math.isclose(own_scale, 1.0, rel_tol=1e-6):
        moves["rest_length"] = "resting_length"
    losses = _losses(owner, constraint, keyed - moves.keys(), paths)

    add(owner, _settings(constraint, own_scale))
    actions.move_curves(owner, {prefix + name: f"stretcher.{new}" for name, new in moves.items()})
    if keyed - moves.keys():  # Those keys are the artist's, and need their constraint to stay whole.
        constraint.enabled = False
    else:
        owner.struct.constraints.remove(constraint)
    return [f"{owner.label}: {loss}" for loss in losses]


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


def _losses(owner: Movable, constraint: StretchToConstraint, stranded: set[str], paths: set[str]) -> list[str]:
    others = active_constraints(owner)
    earlier = others[: others.index(constraint)] if constraint in others else []
    limited = constraint.use_bulge_min or constraint.use_bulge_max
    partial = constraint.influence < 1.0 or f'constraints["{constraint.name}"].influence' in paths
    checks = [
        (constraint.volume == "VOLUME_Z", "Maintain Volume Z becomes X, the axis that a flat stretcher widens."),
        (constraint.keep_axis != "SWING_Y", "Rotation XZ and ZX become Swing, so the roll may differ."),
        (limited and constraint.bulge_smooth > 0.0, "The volume limits are no longer smoothed."),
        (partial and constraint.volume != "NO_VOLUME", "With partial influence the width differs slightly."),
        (getattr(constraint, "use_bbone_shape", False), "It no longer follows the B-Bone's curve."),
        ("scale" in paths, "Keyed scale along Y now multiplies the length, where Stretch To ignored it."),
        (
            any(item.type in KEEP_ORIGIN for item in earlier),
            "Constraints that turned or scaled it before Stretch To now act after the stretch.",
        ),
        (stranded, f"Keys on {', '.join(sorted(stranded))} stay on the constraint, which is now switched off."),
    ]
    return [message for applies, message in checks if applies]
