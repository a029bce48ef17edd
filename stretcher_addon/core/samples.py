"""One stretcher over time, with the poses that it holds while it sleeps or cannot be solved."""

from dataclasses import dataclass

import numpy as np

from . import quaternions as quat
from .arrays import Flags, Floats
from .inputs import Inputs
from .motion import Motion
from .pose import Joints, Pose


@dataclass(frozen=True)
class Samples:
    times: Floats
    inputs: Inputs
    pose: Pose
    """The solver's result for each row, asleep or not."""
    shown: Joints
    """The same, with held poses filled in."""

    @property
    def following(self) -> Flags:
        return self.pose.valid & ~self.inputs.flag("mute")

    def motions(self) -> list[Motion]:
        """Return each joint's whole local transform, as ordinary keys would hold it."""
        inputs, (location, rotation, scale) = self.inputs, self.shown
        own_rotation = quat.multiply(quat.conjugate(inputs.delta_rotation), inputs.rotation)
        if (own_rotation != quat.IDENTITY).any():
            rotation = quat.multiply(rotation, own_rotation[:, None])
        own_scale = np.divide(
            inputs.scale, inputs.delta_scale, out=np.ones((len(inputs), 3)), where=inputs.delta_scale != 0
        )
        anchors = inputs.origin[:, None] + self.pose.heads @ inputs.to_world.swapaxes(1, 2)
        channels = anchors, location, quat.normalize(rotation), scale * own_scale[:, None]
        return [
            Motion(self.times, inputs.to_world, *(values[:, joint] for values in channels))
            for joint in range(location.shape[1])
        ]


def _solved(pose: Pose) -> tuple[Flags, Flags, Flags]:
    """Flag the rows that have a location, a rotation and a scale."""
    return pose.valid, pose.aimed, pose.valid


def holds(inputs: Inputs, pose: Pose) -> bool:
    return not (pose.aimed & ~inputs.flag("mute")).all()


def play_with_holds(inputs: Inputs, pose: Pose, before: Joints | None) -> Joints:
    """Play whole frames in order, so that a frame with no pose keeps the previous one.

    `before` is the owner's present pose. It depends on where the artist last was in the timeline, so it is used only
    if no frame has a pose.
    """
    base = Joints(np.zeros((1, 1, 3)), inputs.delta_rotation[:, None], inputs.delta_scale[:, None])
    channels = []
    for new, rest, present, solved in zip(pose.joints, base, before or base, _solved(pose), strict=True):
        updates = solved & ~inputs.flag("mute")
        if updates.any():
            values = np.concatenate([np.broadcast_to(new if solved[0] else rest, new.shape)[:1], new])
            channels.append(values[np.maximum.accumulate(np.where(updates, np.arange(1, len(values)), 0))])
        else:
            channels.append(np.broadcast_to(present, new.shape))
    return Joints(*channels)


def between_frames(inputs: Inputs, pose: Pose, held: Joints) -> Joints:
    """Fill the rows that have no pose from `held`, the pose of the whole frame before each."""
    channels = zip(_solved(pose), pose.joints, held, strict=True)
    return Joints(
        *(np.where((solved & ~inputs.flag("mute"))[:, None, None], new, old) for solved, new, old in channels)
    )
