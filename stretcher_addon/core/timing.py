"""Choosing the times at which to sample a motion."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .arrays import Flags, Floats, Indices

KEY_SPACING = 1 / 64
"""The least time between keys, in frames. Blender merges keys that are within 0.01 of each other."""
_LEAST_ROOM = 0.75
_CROSSING_STEPS = 10
_SAME_TIME, _ASIDE = 1e-4, 1e-3
FINEST = KEY_SPACING / 2
"""The least time between samples, so that there is one between any two keys."""
_ROWS_IN_WINDOW = 200_000
JUMP_MARGIN = 0.05
"""No key can follow a jump exactly, so errors between frames do not count this near to one."""


def grid(first: int, last: int, step: float = 1.0, hints: Floats | None = None) -> Floats:
    """Return evenly spaced times, each hinted time, and the samples on either side of it."""
    times = np.arange(first, last + step / 2, step, dtype=np.float64)
    if hints is None or not len(hints):
        return times
    hints = hints[(hints > first) & (hints < last)]
    places = hints / KEY_SPACING
    odd = hints[np.abs(hints - np.rint(places) * KEY_SPACING) > _SAME_TIME]
    # A hint must not pass for the sample between two keys, which may hold no key.
    middles = np.rint(odd / FINEST) * FINEST
    odd = np.where(np.abs(odd - middles) < _SAME_TIME, middles + np.copysign(_SAME_TIME, odd - middles), odd)
    return np.unique(np.concatenate([times, odd, np.floor(places) * KEY_SPACING, np.ceil(places) * KEY_SPACING]))


def keyable(times: Floats, spacing: float) -> Flags:
    """Flag the times that may hold a key: hinted ones, at corners, and evenly spaced ones that are clear of those."""
    even: Flags = times % spacing == 0.0
    odd = np.flatnonzero(times % FINEST != 0.0)
    if len(odd):
        room = _LEAST_ROOM * spacing
        odd = odd[(np.diff(times[odd], prepend=times[0]) >= room) & (times[-1] - times[odd] >= room)]
        even &= ~_near(times, times[odd], room)
        even[odd] = True
    even[[0, -1]] = True
    return even


def _near(times: Floats, marks: Floats, margin: float) -> Flags:
    marks = np.concatenate([[-np.inf], marks, [np.inf]])
    after = np.searchsorted(marks, times)
    near: Flags = np.minimum(marks[after] - times, times - marks[after - 1]) < margin
    return near


def halfway(times: Floats, split: Flags | None = None) -> Floats:
    """Return the middles of the chosen gaps, where they are wide enough to have one."""
    wide = np.diff(times) > FINEST * 1.5
    gaps = np.flatnonzero(wide if split is None else wide & split)
    middles: Floats = np.rint((times[gaps] + times[gaps + 1]) / (2 * FINEST)) * FINEST
    return middles


def with_end_middles(times: Floats) -> Floats:
    """Split the first and last gap. Each has only one inner sample to show a bend, which may be an inflection."""
    return np.union1d(times, np.concatenate([halfway(times[:2]), halfway(times[-2:])]))


def finer(times: Floats, roughness: Floats, threshold: float) -> Floats:
    """Return new times on both sides of each inner sample whose interpolation error is too large."""
    gaps = np.diff(times)
    # A close neighbour hides how much the motion bends on the other side.
    roughness = roughness * np.maximum(gaps[:-1] / gaps[1:], gaps[1:] / gaps[:-1])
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
    return _near(times, (times[1:] - gaps / 2.0)[sudden], margin)


def beside_jumps(times: Floats, points: Floats, least: float) -> Flags:
    """Flag the samples whose error does not count: those beside a jump, but never a whole frame, which is rendered."""
    flags: Flags = near_jumps(times, points, least) & (times % 1.0 != 0.0)
    return flags


def worst(times: Floats, errors: Floats, ignored: Flags | None = None) -> tuple[float, float]:
    """Return the largest error and its time."""
    errors = np.where(np.isnan(errors), np.inf, errors)
    row = int(np.argmax(errors if ignored is None else np.where(ignored, -1.0, errors)))
    return float(errors[row]), float(times[row])


def crossings(signals_at: Callable[[Floats], Floats], times: Floats) -> tuple[Indices, Floats]:
    """Find where signals, shape (T, S), pass through 0 between the given times. Return each one's column and time.

    A signal that jumps over 0 does not count: a key there would take the place of those on either side of the jump.
    """
    values = signals_at(times)
    rows, columns = np.nonzero(values[:-1] * values[1:] < -1e-14)
    low, high, at_low, at_high = times[rows], times[rows + 1], values[rows, columns], values[rows + 1, columns]
    found = low + (high - low) * at_low / (at_low - at_high)
    # False position, in which an end that stays counts half each time. Otherwise a bent signal would hold it up.
    going = np.arange(len(rows))
    for _ in range(_CROSSING_STEPS):
        if not len(going):
            break
        guess = found[going]
        asked, places = np.unique(guess, return_inverse=True)
        value = signals_at(asked)[places, columns[going]]
        crossed = value * at_high < 0.0
        low, at_low = np.where(crossed, high, low), np.where(crossed, at_high, at_low / 2.0)
        better = np.where(np.isfinite(value), guess + (low - guess) * value / (value - at_low), guess)
        found[going], far = better, np.abs(better - guess) > _SAME_TIME / 2.0
        going, low, at_low, high, at_high = going[far], low[far], at_low[far], guess[far], value[far]
    if len(found):
        asked, places = np.unique(
            np.concatenate([found - _ASIDE, found + _ASIDE]).clip(*times[[0, -1]]), return_inverse=True
        )
        before, after = signals_at(asked)[places, np.tile(columns, 2)].reshape(2, -1)
        change = np.abs(values[rows + 1, columns] - values[rows, columns])
        steady = (before * after <= 0.0) & (np.abs(after - before) < change / 2.0)
        columns, found = columns[steady], found[steady]
    return columns, found


def windows(first: int, last: int, things: int) -> list[tuple[int, int]]:
    """Split a range into pieces in which that many things can be sampled as finely as need be, in little memory."""
    size = max(_ROWS_IN_WINDOW * FINEST // max(things, 1), 2)
    return list(pairwise([*range(first, max(last, first + 1), int(size)), last]))


def within(times: Floats, first: float, last: float) -> Floats:
    return times[np.searchsorted(times, first) : np.searchsorted(times, last, side="right")]
