"""Rules on how a stretcher moves. Each looks only at frames on which it follows its target."""

import numpy as np

from ..core import quaternions as quat
from ..core.arrays import Flags, Floats
from ..core.motion import skew
from ..core.stretch import DIRECTIONS
from ..core.transforms import transform_vectors
from .facts import Facts, Hit
from .rule import rule

_AT_ORIGIN = 1e-3
_TIP_SHARE = 0.02
_HEIGHT_SHARE = 0.05
_SHEAR_DEGREES = 1.0


def _peak(facts: Facts, badness: Floats, where: Flags) -> int | None:
    """Return the worst of the flagged rows."""
    where = where & facts.samples.following
    return int(np.argmax(np.where(where, badness, -np.inf))) if where.any() else None


def _at_origin(facts: Facts) -> Flags:
    return (facts.samples.pose.reach < _AT_ORIGIN) & (facts.samples.inputs.number("extended") > 0.0)


@rule(
    "collapsed-width",
    "error",
    what="Width reaches 0 or less.",
    why="The owner vanishes, then turns inside out.",
    cure="Bring Width Ratio nearer to 0, set Min Width, or use Volume mode.",
)
def collapsed_width(facts: Facts) -> Hit | None:
    width = facts.samples.pose.width
    if (row := _peak(facts, -width, width <= 1e-6)) is None:
        return None
    return Hit(f"Width falls to {width[row]:.4g}.", facts.samples.times[row], width[row])


@rule(
    "zero-length",
    "warning",
    what=f"The target reaches the owner's origin, to within {_AT_ORIGIN:.1%} of the resting length.",
    why="There is no direction to face, and the owner flips as the target passes through.",
    cure="Keep the target a little away from the origin.",
)
def zero_length(facts: Facts) -> Hit | None:
    distance = facts.samples.pose.distance
    if (row := _peak(facts, -distance, _at_origin(facts))) is None:
        return None
    return Hit("The target reaches the owner's origin.", facts.samples.times[row], distance[row])


@rule(
    "stretch-limit",
    "error",
    what="Length leaves the range that min-stretch and max-stretch set in stretcher.toml.",
    why="The project has agreed how far its art may stretch.",
    cure="Change the target's motion or Resting Length, or set the stretcher's own limits.",
)
def stretch_limit(facts: Facts) -> Hit | None:
    length, low, high = facts.samples.pose.length, facts.policy.min_stretch, facts.policy.max_stretch
    excess = np.maximum(-np.inf if low is None else low - length, length - (np.inf if high is None else high))
    if (row := _peak(facts, excess, excess > 1e-5)) is None:
        return None
    limit = f"above the limit of {high:g}" if high is not None and length[row] > high else f"below the limit of {low:g}"
    return Hit(f"Length is {length[row]:.4g}, {limit}.", facts.samples.times[row], length[row])


@rule(
    "stretched-links",
    "warning",
    what="A chain is pulled more than 2% past its length.",
    why="Its rigid links grow.",
    cure="Press Fit to Shot or Hold Target Back, or keep the target nearer.",
)
def stretched_links(facts: Facts) -> Hit | None:
    length = facts.samples.pose.length
    if (row := _peak(facts, length, length > facts.most_stretch)) is None:
        return None
    return Hit(f"Its links are stretched by {length[row] - 1.0:.0%}.", facts.samples.times[row], length[row])


@rule(
    "tip-misses-target",
    "warning",
    what=f"The mesh is not Resting Length long, or a constraint overrides the pose, by over {_TIP_SHARE:.0%}.",
    why="The tether stops short of its target or passes it. Limits and influence miss on purpose, and do not count.",
    cure="Set Resting Length from the mesh, or remove the constraint.",
)
def tip_misses_target(facts: Facts) -> Hit | None:
    if not facts.poses_owner:
        return None
    samples = facts.samples
    pose, inputs = samples.pose, samples.inputs
    posed = samples.motions()[0].world()
    axis = DIRECTIONS[inputs.axis]
    along = transform_vectors(posed[:, :3, :3], axis)
    # A ground-facing stretcher overshoots a raised target by design, which is another rule's business.
    wanted = inputs.origin + quat.normalize(along) * pose.distance[:, None]
    with np.errstate(all="ignore"):
        reach = pose.distance / quat.norm(along) if facts.tip is None else np.full(len(axis), facts.tip)
        gaps, own = (
            quat.norm(world[:, :3, 3] + transform_vectors(world[:, :3, :3], axis) * reach[:, None] - wanted)
            for world in (facts.shown, posed)
        )
    meant = (np.abs(pose.length - pose.reach) > 1e-9) | (inputs.number("influence") < 1.0) | _at_origin(facts)
    meant |= inputs.number("extended") < 1.0
    if (row := _peak(facts, gaps, (gaps > _TIP_SHARE * pose.distance) & ~meant)) is None:
        return None
    miss, where = f"The tip is {gaps[row]:.4g} from the target", (samples.times[row], gaps[row])
    if own[row] <= _TIP_SHARE * pose.distance[row]:
        return Hit(f"{miss}: a constraint overrides the pose.", *where, cure="Remove or disable the constraint.")
    what = "bone" if facts.is_bone else "mesh"
    cure = "Set Resting Length from the bone." if facts.is_bone else "Set Resting Length from the mesh, or check Axis."
    return Hit(f"{miss}: the {what} is not Resting Length long.", *where, cure, "" if facts.prefab else "FIT_MESH")


@rule(
    "sudden-flip",
    "warning",
    what="The owner turns more than 90° within a frame, or aiming rolls it by that much within two.",
    why="It pops, smears under motion blur, and may spin the wrong way in an engine.",
    cure="Keep the target from passing close by or straight behind, or set an Up Target.",
)
def sudden_flip(facts: Facts) -> Hit | None:
    if not facts.poses_owner:
        return None
    samples = facts.samples
    motion = samples.motions()[0]
    axes = quat.normalize(np.swapaxes(np.nan_to_num(motion.to_world), 1, 2))
    parent = quat.from_matrix(np.swapaxes(axes, 1, 2) * np.copysign(1.0, np.linalg.det(axes))[:, None, None])
    rotation = quat.multiply(parent, motion.rotation)
    degrees = np.degrees(np.concatenate([[0.0], quat.angle_between(rotation[1:], rotation[:-1])]))
    steady = samples.following & ~_at_origin(facts)
    steady &= samples.inputs.number("extended") > 0.0
    steady &= np.roll(steady, 1)
    if (row := _peak(facts, degrees, (degrees > 90.001) & steady)) is not None:
        return Hit(f"It turns {degrees[row]:.0f}° in one frame.", samples.times[row], degrees[row])
    rolls = np.where(steady, np.abs(_rolls(facts)), 0.0)
    degrees = rolls + np.concatenate([[0.0], rolls[:-1]])
    if (row := _peak(facts, degrees, degrees > 90.001)) is None:
        return None
    return Hit(f"It rolls {degrees[row]:.0f}° in two frames.", samples.times[row], degrees[row])


def _rolls(facts: Facts) -> Floats:
    """Return the degrees by which aiming has rolled the owner since the frame before, without the artist's spin."""
    inputs, pose = facts.samples.inputs, facts.samples.pose
    turn = quat.multiply(pose.joints.rotation[:, 0], quat.conjugate(inputs.delta_rotation))
    step = quat.multiply(quat.conjugate(turn[:-1]), turn[1:])
    step *= np.copysign(1.0, step[:, :1])
    along = quat.dot(step[:, 1:], quat.rotate(inputs.rotation, DIRECTIONS[inputs.axis])[1:])
    return np.concatenate([[0.0], np.degrees(2.0 * np.arctan2(along, step[:, 0]))])


@rule(
    "shear",
    "warning",
    what=f"An unevenly scaled parent skews the owner, or the owner skews a child, by over {_SHEAR_DEGREES:g}°.",
    why="The shape leans, and formats that store only rotation and scale may not lean the same way.",
    cure="Apply the parent's scale, or hang the child from the target instead.",
)
def shear(facts: Facts) -> Hit | None:
    subjects = {"Its parent skews it": facts.shown}
    subjects |= {f"It skews its child {name}": world for name, world in facts.children.items()}
    for words, world in subjects.items():
        degrees = np.degrees(np.arcsin(np.minimum(skew(world), 1.0)))
        if (row := _peak(facts, degrees, degrees > _SHEAR_DEGREES)) is not None:
            return Hit(f"{words} by {degrees[row]:.1f}°.", facts.samples.times[row], degrees[row])
    return None


@rule(
    "off-ground",
    "warning",
    what=f"A ground-facing stretcher's target is above or below it by over {_HEIGHT_SHARE:.0%} of the distance.",
    why="It stays level but takes the full distance as its length, so it overshoots.",
    cure="Keep the target level with the owner, or set Facing to Free.",
)
def off_ground(facts: Facts) -> Hit | None:
    samples = facts.samples
    height = (samples.inputs.target - samples.inputs.origin)[:, 2]
    raised = samples.inputs.is_choice("facing", "GROUND") & (
        np.abs(height) > _HEIGHT_SHARE * samples.pose.distance + 1e-5
    )
    if (row := _peak(facts, np.abs(height), raised)) is None:
        return None
    side = "above" if height[row] > 0.0 else "below"
    return Hit(f"The target is {abs(height[row]):.4g} {side} it.", samples.times[row], abs(height[row]))


@rule(
    "stale-rig",
    "error",
    what="A rig's constraints no longer put the owner where its settings would, on some whole frame.",
    why="The tip leaves the target, with or without the add-on.",
    cure="Convert to Live, then convert it to a rig again, or bake it.",
)
def stale_rig(facts: Facts) -> Hit | None:
    drift = facts.rig_drift
    if drift is None or drift.error <= drift.allowed:
        return None
    return Hit(f"The rig is {drift.error:.4g} from the live pose.", drift.frame, drift.error)
