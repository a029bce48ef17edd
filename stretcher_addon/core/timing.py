"""Choosing the times at which to look at a motion."""

import numpy as np

from .arrays import Flags, Floats

KEY_SPACING = 1 / 64
"""The least time between keys, in frames. Blender merges keys that are within 0.01 of each other."""
FINEST = KEY_SPACING / 2
"""The least time between samples, so that there is one between any two keys."""
JUMP_MARGIN = 0.05
"""No key can follow a jump exactly, so errors this many frames around one do not count."""


def grid(first: int, last: int, step: float = 1.0, hints: Floats | None = None) -> Floats:
    """Give evenly spaced times, and the samples on either side of each hinted time."""
    times = np.arange(first, last + step / 2, step, dtype=np.float64)
    if hints is None or not len(hints):
        return times
    hints = hints[(hints > first) & (hints < last)] / KEY_SPACING
    return np.unique(np.concatenate([times, np.floor(hints) * KEY_SPACING, np.ceil(hints) * KEY_SPACING]))


def halfway(times: Floats, split: Flags | None = None) -> Floats:
    """Give the middles of the chosen gaps, where they are wide enough to have one."""
    wide = np.diff(times) > FINEST * 1.5
    gaps = np.flatnonzero(wide if split is None else wide & split)
    middles: Floats = np.rint((times[gaps] + times[gaps + 1]) / (2 * FINEST)) * FINEST
    return middles


def finer(times: Floats, roughness: Floats, threshold: float) -> Floats:
    """Give new times on both sides of each inner sample that is too rough."""
    rough = np.concatenate([[False], roughness > threshold, [False]])[: len(times)]
    return halfway(times, rough[:-1] | rough[1:])


def near_jumps(times: Floats, points: Floats, least: float, margin: float = JUMP_MARGIN - FINEST) -> Flags:
    """Flag the samples around each jump of points, shape (T, K, 3).

    A jump is a move of more than `least` between the closest samples, at over four times the speed just beside it.
    """
    gaps = np.diff(times)
    moves = np.linalg.norm(np.diff(points, axis=0), axis=2).max(axis=1)
    speeds = np.pad(moves / gaps, 2)
    sudden = (gaps < FINEST * 1.5) & (moves > least) & (speeds[2:-2] > 4.0 * np.maximum(speeds[:-4], speeds[4:]))
    jumps = np.concatenate([[-np.inf], times[1:][sudden] - FINEST / 2, [np.inf]])
    after = np.searchsorted(jumps, times)
    near: Flags = np.minimum(jumps[after] - times, times - jumps[after - 1]) < margin
    return near


def worst(times: Floats, errors: Floats, ignored: Flags | None = None) -> tuple[float, float]:
    """Give the largest error and its time."""
    errors = np.where(np.isnan(errors), np.inf, errors)
    row = int(np.argmax(errors if ignored is None else np.where(ignored, -1.0, errors)))
    return float(errors[row]), float(times[row])
