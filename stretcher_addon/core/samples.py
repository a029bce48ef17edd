"""One stretcher over time."""

from dataclasses import dataclass

import numpy as np

from ..kinds.rope.solver import Joints, solve_joints
from ..kinds.straight.solver import Pose
from . import quaternions as quat
from .arrays import Flags, Floats
from .inputs import Inputs
from .motion import Motion

Lead = tuple[Floats, ...]
"""Lead rotations and scales, as a pose writes them. A rope has its joints' rows after those."""


@dataclass(frozen=True)
class Samples:
    times: Floats
    inputs: Inputs
    pose: Pose
    """What the solver made of each row, asleep or not."""
    lead: Lead
    """What the owner shows, with sleep and the other holds taken in."""

    @property
    def following(self) -> Flags:
        return self.pose.valid & ~self.inputs.flag("mute")

    def motion(self) -> Motion:
        """Give the whole local rotation and scale, as ordinary keys would hold them."""
        inputs = self.inputs
        under = quat.multiply(quat.conjugate(inputs.lead_rotation), inputs.rotation)
        share = np.divide(inputs.scale, inputs.lead_scale, out=np.ones((len(inputs), 3)), where=inputs.lead_scale != 0)
        rotation = quat.unit(quat.multiply(self.lead[0], under))
        return Motion(self.times, inputs.frame, inputs.origin, np.zeros_like(share), rotation, self.lead[1] * share)

    def joint_motions(self) -> list[Motion]:
        """Give the motion of each of a rope's joints."""
        inputs, joints = self.inputs, Joints.from_rows(self.lead[2])
        step = inputs.frame[:, :, 1] * (inputs.number("rope_length") / inputs.number("segments"))[:, None]
        return [
            Motion(self.times, inputs.frame, inputs.origin + index * step, *(values[:, index] for values in joints))
            for index in range(joints.location.shape[1])
        ]


def solved_lead(inputs: Inputs, pose: Pose) -> Lead:
    """Give what one stretcher would show if it never held a pose."""
    joints = [solve_joints(inputs, pose).rows()] if inputs.flag("segments").any() else []
    return pose.rotation, pose.scale, *joints


def _updates(inputs: Inputs, pose: Pose) -> tuple[Flags, ...]:
    awake = ~inputs.flag("mute")
    return pose.aimed & awake, pose.valid & awake, pose.valid & awake


def holds(inputs: Inputs, pose: Pose) -> bool:
    return not _updates(inputs, pose)[0].all()


def played(inputs: Inputs, pose: Pose, before: Lead | None) -> Lead:
    """Play whole frames in order: a frame that gives no pose keeps the last one.

    `before` is what the owner holds now. It counts only where the range never gives a pose, since otherwise it
    depends on where the artist last was in the timeline.
    """
    bases = inputs.lead_rotation, inputs.lead_scale, Joints.at_rest(int(inputs.number("segments")[0])).rows()
    parts = zip(
        solved_lead(inputs, pose), bases, _updates(inputs, pose), (pose.aimed, pose.valid, pose.valid), strict=False
    )
    result = []
    for index, (new, base, updates, possible) in enumerate(parts):
        if not updates.any():
            result.append(np.broadcast_to(base if before is None else before[index], new.shape))
            continue
        values = np.concatenate([(new if possible[0] else base)[:1], new])
        result.append(values[np.maximum.accumulate(np.where(updates, np.arange(1, len(values)), 0))])
    return tuple(result)


def between_frames(inputs: Inputs, pose: Pose, held: Lead) -> Lead:
    """Fill rows that give no pose from `held`, which is what the whole frame before each one showed."""
    parts = zip(_updates(inputs, pose), solved_lead(inputs, pose), held, strict=False)
    return tuple(np.where(updates[:, None], new, old) for updates, new, old in parts)
