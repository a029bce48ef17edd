"""How simulated segments turn about themselves.

Each keeps its roll through time, and twist between neighbours unwinds. A rule that sees one frame alone must flip
somewhere, and in a pile it would twist the rope by half a turn.
"""

import math

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Floats
from ..orientation import swing_from_down, twist_between
from .run import cross_fade

_UNWIND_SECONDS, _UPRIGHT_SECONDS = 0.012, 0.5


def swings_of(points: Floats, axes: Floats, seconds: float, *, loop: bool) -> Floats:
    """Return the turns from straight down to each segment, in the world, shape (times, R, N, 4).

    `points` are `seconds` apart. `axes` are the ropes' hanging axes: at rest, each has the still shape's roll in those.
    """
    chords = np.diff(points, axis=2) @ axes.swapaxes(1, 2)
    lengths = quat.norm(chords)
    # A segment in the reel points as the first one that is out.
    is_out = lengths > 0.01 * lengths.max(axis=2, keepdims=True)
    chords = np.where(
        is_out[..., None], chords, np.take_along_axis(chords, is_out.argmax(axis=2)[..., None, None], axis=2)
    )
    end = chords.sum(axis=2, keepdims=True) / np.maximum(lengths.sum(axis=2), 1e-30)[..., None, None]
    ways = quat.normalize(chords - 1e-30 * np.eye(3)[2])
    plain = swing_from_down(ways, end)
    rolls = _rolls(
        *(np.concatenate([own[:-1], own[:-1], own]) if loop else own for own in (plain, ways)), seconds=seconds
    )
    if loop:
        earlier, rolls = rolls[len(plain) - 1 : 2 * len(plain) - 1], rolls[-len(plain) :]
        rolls = cross_fade(rolls + _wrapped(earlier - rolls), rolls)
    swings = quat.multiply(
        quat.from_matrix(axes.swapaxes(1, 2))[:, None], quat.multiply(plain, quat.from_axis_angle(np.eye(3)[2], rolls))
    )
    flips = np.cumprod(np.copysign(1.0, quat.dot(swings[1:], swings[:-1])), axis=0)
    swings[1:] *= flips[..., None]
    return swings


def _rolls(plain: Floats, ways: Floats, *, seconds: float) -> Floats:
    spins, twists = twist_between(plain[:-1], plain[1:]), twist_between(plain[:, :, :-1], plain[:, :, 1:])
    # Across a fold, twist has no meaning.
    firmness = np.minimum(2.0 * (1.0 + quat.dot(ways[:, :, :-1], ways[:, :, 1:])), 1.0)
    unwind, upright = (1.0 - math.exp(-seconds / time) for time in (_UNWIND_SECONDS, _UPRIGHT_SECONDS))
    rolls, turn, mean = (
        np.zeros(plain.shape[:3]),
        np.zeros(plain.shape[1:3]),
        np.full((plain.shape[2], 1), 1 / plain.shape[2]),
    )
    for time, roll in enumerate(rolls):
        if time:
            roll[:] = rolls[time - 1] - spins[time - 1]
        np.cumsum(_wrapped(twists[time] + roll[:, 1:] - roll[:, :-1]) * firmness[time], axis=1, out=turn[:, 1:])
        roll -= (unwind if time else 1.0) * (turn - turn @ mean) + upright * np.sin(roll) @ mean
    return rolls


def _wrapped(angles: Floats) -> Floats:
    return (angles + np.pi) % (2.0 * np.pi) - np.pi
