"""The inputs that a job saw, and the one test of whether its result is stale."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.inputs import (
    COLUMN_NAMES,
    DEFAULT_COLUMNS,
    ORIGIN,
    POINTS_PART,
    SETTINGS_PART,
    TARGET,
    TO_WORLD,
    UP,
    Inputs,
)
from ..core.motion import box_distance
from ..core.pose import Joints
from ..core.samples import Samples
from ..model.kind import Kind

_NOISE = 4e-6
"""How far two evaluations of one scene differ, as a share of the numbers' size."""


@dataclass(frozen=True)
class Recording:
    token: str
    """The ID of the result that it belongs to."""
    boxes: Floats
    """For each joint, the corners at which errors were measured."""
    takes: Mapping[str, tuple[int, Floats]]
    """By clip, with "" for the scene: the first frame, and a row of inputs for each whole frame from there."""

    def inputs(self, clip: str | None, frames: Floats) -> Inputs:
        """Return the rows of some frames. One that was not recorded is NaN."""
        first, table = self.takes.get(clip or "", (0, np.empty((0, UP.stop))))
        known = (frames % 1.0 == 0.0) & (frames >= first) & (frames < first + len(table))
        rows = np.full((len(frames), table.shape[1]), np.nan)
        rows[known] = table[frames[known].astype(np.intp) - first]
        return Inputs(rows)

    def dumps(self) -> str:
        takes = {clip: [first, len(table), _pack(table.T)] for clip, (first, table) in self.takes.items()}
        return json.dumps({"token": self.token, "boxes": _pack(self.boxes), "columns": COLUMN_NAMES, "takes": takes})

    @classmethod
    def loads(cls, text: str) -> "Recording":
        stored = json.loads(text)
        takes = {
            clip: (first, _with_present_settings(_unpack(table).reshape(-1, count).T, stored["columns"]))
            for clip, (first, count, table) in stored["takes"].items()
        }
        return cls(stored["token"], _unpack(stored["boxes"]).reshape(-1, 8, 3), takes)


def _with_present_settings(table: Floats, names: list[str]) -> Floats:
    """Settings that are newer than the recording get their defaults."""
    start, settings = SETTINGS_PART.start, np.tile(DEFAULT_COLUMNS, (len(table), 1))
    for column, name in enumerate(names):
        settings[:, COLUMN_NAMES.index(name)] = table[:, start + column]
    return np.hstack([table[:, :start], settings, table[:, start + len(names) :]])


def _pack(values: Floats) -> str:
    return base64.b64encode(zlib.compress(values.astype("<f4").tobytes())).decode()


def _unpack(text: str) -> Floats:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<f4").astype(np.float64)


def is_recorded(inputs: Inputs) -> Flags:
    recorded: Flags = ~np.isnan(inputs.number("mute"))
    return recorded


@np.errstate(all="ignore")
def stale_by(
    kind: Kind,
    now: Inputs,
    recorded: Inputs,
    shown: Joints,
    boxes: Sequence[Floats],
    *,
    edited: bool,
    slack: float = 0.0,
) -> Floats:
    """Measure, for each row, how far the pose that the present inputs call for is from the one that was made.

    What was made is what is `shown`, so a result that no longer plays is stale too. If the artist has `edited` that,
    it is the pose of the recorded inputs instead. Points within `slack` of the recorded ones have not moved.
    The distance is infinite where the stretcher has since woken, fallen asleep or stopped.
    """
    known = is_recorded(recorded)
    if recorded.table.shape != now.table.shape:  # It has gained or lost a point.
        if edited:
            return np.where(known, np.inf, 0.0)
        recorded, known = Inputs(np.full_like(now.table, np.nan)), np.zeros_like(known)
    now = Inputs(np.where(_is_same(now.table, recorded.table, slack), recorded.table, now.table))
    then = Inputs(np.where(known[:, None], recorded.table, now.table))
    wanted, old = (_solved(kind, inputs) for inputs in (now, then))
    errors = np.zeros(len(now))
    for joint, (motion, made, box) in enumerate(zip(wanted.motions(), old.motions(), boxes, strict=True)):
        channels = {
            name: np.where((known & edited)[:, None], getattr(made, name), values[:, joint])
            for name, values in shown._asdict().items()
        }
        errors = np.maximum(errors, box_distance(motion.world(), replace(motion, **channels).world(), box))
    errors = np.where(wanted.following & ~kind.ambiguous(now, wanted.pose), errors, 0.0)
    return np.where(wanted.following == old.following, errors, np.inf)


def _is_same(now: Floats, recorded: Floats, slack: float) -> Flags:
    """Near taut, a rope magnifies the least difference in its ends."""
    limits = np.zeros_like(now)
    limits[:, TO_WORLD] = _NOISE * np.abs(now[:, TO_WORLD]).max(axis=1, keepdims=True)
    size = np.fmax.reduce(np.abs(np.hstack([now[:, ORIGIN], now[:, TARGET], now[:, UP]])), axis=1, keepdims=True)
    limits[:, ORIGIN] = limits[:, POINTS_PART] = _NOISE * size + slack
    same: Flags = np.abs(now - recorded) <= limits
    return same


def _solved(kind: Kind, inputs: Inputs) -> Samples:
    pose = kind.solve(inputs)
    return Samples(np.zeros(len(inputs)), inputs, pose, pose.joints)
