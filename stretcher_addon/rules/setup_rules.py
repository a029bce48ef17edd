"""Rules on how a stretcher is set up."""

import numpy as np

from ..core import problems
from ..core.findings import Severity
from ..core.stretch import allowed
from .facts import Facts, Hit
from .rule import Rule, rule


def _stopped(name: str, severity: Severity, *, what: str, why: str, cure: str) -> Rule:
    """Make a rule of one of the problems that the panel shows."""

    def check(facts: Facts) -> Hit | None:
        problem = facts.problem
        return Hit(problem.message, cure=problem.cure, fix=problem.fix) if problem and problem.rule == name else None

    return Rule(name, severity, what, why, cure, check)


unreadable_file = _stopped(
    "unreadable-file",
    "error",
    what="A file is damaged, is from a newer Blender, or crashes or stalls it.",
    why="Nothing in it can be checked.",
    cure="Restore the file, check it with a newer Blender, or raise --timeout.",
)
missing_library = _stopped(
    "missing-library",
    "error",
    what="The scene uses a linked file, or something in one, that is gone.",
    why="Blender puts an empty stand-in in its place, so bakes and exports are refused.",
    cure="Put the linked file back, or point the library at its new place.",
)
no_target = _stopped(
    "no-target",
    "warning",
    what=problems.NO_TARGET.message,
    why="The owner holds whatever pose it last had.",
    cure=problems.NO_TARGET.cure,
)
missing_bone = _stopped(
    "missing-bone",
    "error",
    what="The Bone setting names no bone of the target.",
    why="The owner holds whatever pose it last had.",
    cure="Choose a bone that exists, or clear Bone.",
)
dependency_cycle = _stopped(
    "dependency-cycle",
    "error",
    what="The target's position depends on the owner's pose.",
    why="Each stretch would move the target again, without end, so the owner holds its pose.",
    cure=problems.CYCLE.cure,
)
cannot_drive = _stopped(
    "cannot-drive",
    "error",
    what="The owner has keyed deltas or Axis Angle rotation, or its stretch was applied into its mesh; or a rope's "
    "joints were edited or joined to another armature.",
    why="A live pose goes into an object's delta rotation and scale, or into a rope's joints, and needs those free.",
    cure="Follow the finding: it names which it is.",
)


@rule(
    "blocked-script",
    "error",
    what="A stretcher needs a Python driver that was not trusted to run.",
    why="The driver gives no value, so the motion that was checked is not the real one.",
    cure="Rewrite the driver as a simple expression, or pass --trust-scripts for files that you trust.",
)
def blocked_script(facts: Facts) -> Hit | None:
    return Hit(f"The driver on {facts.blocked_driver} needs Python.") if facts.blocked_driver else None


@rule(
    "bad-setting",
    "error",
    what="A value, key or driver gives a length or ratio that is not allowed.",
    why="The owner holds its pose on those frames.",
    cure=problems.BAD_SETTING.cure,
)
def bad_setting(facts: Facts) -> Hit | None:
    samples = facts.samples
    if facts.problem or samples.pose.valid.all():
        return None
    bad = ~allowed(samples.inputs)
    if not bad.any():
        return Hit(problems.NO_POSE.message, samples.times[np.argmin(samples.pose.valid)], cure=problems.NO_POSE.cure)
    resting = samples.inputs.number("resting_length")
    row = int(np.argmin(np.where(bad, np.nan_to_num(resting, nan=-np.inf), np.inf)))
    if resting[row] > 0.0:
        return Hit(problems.BAD_SETTING.message, samples.times[row])
    return Hit(f"Resting Length is {resting[row]:.4g}, and must be above 0.", samples.times[row], resting[row])


@rule(
    "stretched-twice",
    "error",
    what="The owner's own Scale follows its stretch, as after Blender's Bake Action.",
    why="The stretcher multiplies that scale, so the tip is far from the target.",
    cure=problems.STRETCHED_TWICE.cure,
)
def stretched_twice(facts: Facts) -> Hit | None:
    samples = facts.samples
    inputs, length = samples.inputs, samples.pose.length
    if facts.problem or facts.state == "BAKED":
        return None
    scale = np.abs(inputs.scale[np.arange(len(length)), inputs.axis % 3])
    keyed, posed = np.diff(np.log(scale)), np.diff(np.log(length))
    changing = samples.following[1:] & (np.abs(keyed) > 1e-4)
    alike = changing & (np.abs(keyed - posed) < 0.25 * np.abs(keyed))
    in_step = alike.sum() >= max(3, 0.6 * changing.sum()) and np.abs(keyed[alike]).sum() > 0.02
    # With a target that stands still, only the geometry shows it: the unposed tip is on the target already.
    share = scale * (facts.tip or np.nan) / inputs.number("resting_length")
    there = (np.abs(share - length) < 1e-4 * length) & (np.abs(length - 1.0) > 0.02) & samples.following
    if not (in_step or there.all()):
        return None
    row = int(np.argmax(np.where(samples.following, np.abs(np.log(length)), -np.inf)))
    problem = problems.STRETCHED_TWICE
    return Hit(problem.message, samples.times[row], scale[row], fix=problem.fix)


@rule(
    "keyed-sleep",
    "warning",
    what="Sleep is keyed, and the pose that it holds cannot be worked out from the keys alone.",
    why="It is asleep before its first key, so it holds the pose of the Start frame; or a simulation, geometry, a "
    "Python driver or another add-on moves it, which may play differently after a jump. A render farm may get another "
    "pose.",
    cure="Key it awake on an earlier frame, or bake the stretcher.",
)
def keyed_sleep(facts: Facts) -> Hit | None:
    if not facts.order_matters or facts.state == "BAKED":
        return None
    asleep = facts.samples.inputs.flag("mute")
    message = "The pose held in keyed sleep may depend on the frames played before."
    return Hit(message, facts.samples.times[np.argmax(asleep)], fix="BAKE")


@rule(
    "not-baked",
    "info",
    what="The stretcher is live.",
    why="The file needs the add-on to play.",
    cure="Bake it, or convert it to a rig, before the file goes where the add-on is not.",
)
def not_baked(facts: Facts) -> Hit | None:
    if facts.state != "LIVE" or facts.problem:
        return None
    message = "It needs the add-on to play."
    if facts.is_linked:
        return Hit(message, cure="Bake it in its library, or make a library override and bake that.")
    return Hit(
        message, cure="" if facts.poses_owner else "Bake it before the file goes where the add-on is not.", fix="BAKE"
    )


@rule(
    "stale-simulation",
    "warning",
    what="A rope's ends, guides, settings or colliders are not what was simulated, or the range or clips have grown.",
    why="Its ends still hold, but between them it plays the old motion.",
    cure="Simulate it again.",
)
def stale_simulation(facts: Facts) -> Hit | None:
    stale = facts.stale_simulation
    return Hit("The scene is not what was simulated.", stale.frame, fix="SIMULATE", clip=stale.clip) if stale else None


@rule(
    "stale-bake",
    "error",
    what="On some whole frame, the target, the settings or the animation are not what was baked, or the bake's keys no "
    "longer play. Editing those keys by hand does not count.",
    why="The file plays the old motion.",
    cure="Rebake. If you have edited the bake, put back what changed, or fit the keys to it by hand.",
)
def stale_bake(facts: Facts) -> Hit | None:
    drift = facts.drift
    if drift is None:
        return None
    if not np.isfinite(drift.error):
        message = "It sleeps, wakes or stops on other frames than when it was baked."
    else:
        message = f"The live pose is {drift.error:.4g} from the one that was baked."
    if drift.edited:
        cure = "The bake holds your edits, so put back what changed, or fit the keys to it by hand."
        return Hit(message, drift.frame, drift.error, cure, clip=drift.clip)
    return Hit(message, drift.frame, drift.error, "Rebake.", "REBAKE", drift.clip)
