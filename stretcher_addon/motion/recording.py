"""The inputs that a job saw, and the one test of whether its result is stale."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.inputs import AIM_PART, FRAME, ORIGIN, WIDTH, Inputs
from ..core.motion import Motion, apart
from ..core.samples import Samples, solved_lead
from ..kinds.rope.solver import Joints
from ..kinds.straight.solver import Pose, ambiguous_turns, solve

_NOISE = 4e-6
"""How far two evaluations of one scene differ, as a share of the numbers' size."""
_PLACES = np.r_[ORIGIN, AIM_PART]


@dataclass(frozen=True)
class Recording:
    token: str
    """That of the result which it belongs to."""
    boxes: Floats
    """For each joint, the corners at which errors were measured."""
    takes: Mapping[str, tuple[int, Floats]]
    """By clip, with "" for the scene: the first frame, and a row of inputs for each whole frame from there."""

    def inputs(self, clip: str | None, frames: Floats) -> Inputs:
        """Give the rows of some frames. One that was not recorded is NaN."""
        first, table = self.takes.get(clip or "", (0, np.empty((0, WIDTH))))
        known = (frames % 1.0 == 0.0) & (frames >= first) & (frames < first + len(table))
        rows = np.full((len(frames), WIDTH), np.nan)
        rows[known] = table[frames[known].astype(np.intp) - first]
        return Inputs(rows)

    def dumps(self) -> str:
        takes = {clip: [first, _pack(table.T)] for clip, (first, table) in self.takes.items()}
        return json.dumps({"token": self.token, "boxes": _pack(self.boxes), "takes": takes})

    @classmethod
    def loads(cls, text: str) -> "Recording":
        stored = json.loads(text)
        takes = {clip: (first, _unpack(table).reshape(WIDTH, -1).T) for clip, (first, table) in stored["takes"].items()}
        return cls(stored["token"], _unpack(stored["boxes"]).reshape(-1, 8, 3), takes)


def _pack(values: Floats) -> str:
    return base64.b64encode(zlib.compress(values.astype("<f4").tobytes())).decode()


def _unpack(text: str) -> Floats:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<f4").astype(np.float64)


def is_recorded(inputs: Inputs) -> Flags:
    recorded: Flags = ~np.isnan(inputs.number("segments"))
    return recorded


def stale_by(
    now: Inputs, recorded: Inputs, shown: Joints, boxes: Sequence[Floats], *, edited: bool, slack: float = 0.0
) -> Floats:
    """Give, for each row, how far the pose that the present inputs call for is from the one that was made.

    What was made is what is `shown`, so a result that no longer plays is stale too. If the artist has `edited` that,
    it is the pose of the recorded inputs instead. Ends that are within `slack` of the recorded ones have not moved.
    The distance is infinite where the stretcher has since woken, fallen asleep or stopped.
    """
    known = is_recorded(recorded)
    with np.errstate(all="ignore"):
        now = Inputs(np.where(_is_same(now.table, recorded.table, slack), recorded.table, now.table))
        then = Inputs(np.where(known[:, None], recorded.table, now.table))
        pose, old_pose = solve(now), solve(then)
        wanted, errors = _motions(now, pose), np.zeros(len(now))
        made = _motions(then, old_pose) if edited else wanted
        for joint, (motion, old, box) in enumerate(zip(wanted, made, boxes, strict=True)):
            channels = {
                name: np.where((known & edited)[:, None], getattr(old, name), values[:, joint])
                for name, values in shown._asdict().items()
            }
            errors = np.maximum(errors, apart(motion.world(), replace(motion, **channels).world(), box))
        follows, followed = pose.valid & ~now.flag("mute"), old_pose.valid & ~then.flag("mute")
        errors = np.where(follows & ~ambiguous_turns(now, pose), errors, 0.0)
    return np.where(follows == followed, errors, np.inf)


def _is_same(now: Floats, recorded: Floats, slack: float) -> Flags:
    """Near taut, a rope magnifies the least difference in its ends."""
    limits = np.zeros_like(now)
    limits[:, FRAME] = _NOISE * np.abs(now[:, FRAME]).max(axis=1, keepdims=True)
    limits[:, _PLACES] = _NOISE * np.fmax.reduce(np.abs(now[:, _PLACES]), axis=1, keepdims=True) + slack
    same: Flags = np.abs(now - recorded) <= limits
    return same


def _motions(inputs: Inputs, pose: Pose) -> list[Motion]:
    samples = Samples(np.zeros(len(inputs)), inputs, pose, solved_lead(inputs, pose))
    return samples.joint_motions() if inputs.flag("segments").any() else [samples.motion()]
