"""Choosing few linear keys that keep a motion within a tolerance."""

import numpy as np

from .arrays import Floats, Indices
from .motion import Motion
from .timing import KEY_SPACING, keyable

UNSEEN_SHARE = 0.1
"""The share of the tolerance that is reserved for the error between samples."""
_SCALE_SHARE = 0.02


def noise_floor(motion: Motion, box: Floats) -> float:
    """Return the error that Blender's 32-bit numbers make anyway. A smaller tolerance would only key that noise."""
    size = np.abs(motion.to_world).max() * (
        np.abs(motion.scale).max() * np.abs(box).max() + np.abs(motion.location).max()
    )
    return float(2e-7 * (size + np.abs(motion.anchor).max()))


def fit(motion: Motion, box: Floats, tolerance: float, spacing: float = KEY_SPACING) -> Indices:
    """Return the indices of the samples to key. Where the tolerance cannot be met, keys are `spacing` apart."""
    if len(motion) < 3:
        return np.arange(len(motion))
    noise = noise_floor(motion, box)
    fitter = _Fitter(motion, box, max(tolerance * (1.0 - UNSEEN_SHARE), noise), spacing)
    # Spreading suits smooth arcs, splitting then finds corners and jumps, and pruning drops the keys that missed them.
    return fitter.prune(fitter.split(fitter.spread(noise)))


class _Fitter:
    def __init__(self, motion: Motion, box: Floats, limit: float, spacing: float) -> None:
        self._meter, self._limit, self._times = motion.meter(box), limit, motion.times
        self._keyable = keyable(motion.times, spacing)
        self._span_errors = np.zeros(len(motion))
        """By the sample at which each span starts."""

    def _errors(self, starts: Indices, ends: Indices) -> tuple[Indices, Indices, Floats]:
        """Measure spans. Return every sample of each, where each span's samples begin, and their errors."""
        sizes = ends - starts
        firsts = np.cumsum(sizes) - sizes
        rows = np.arange(sizes.sum()) + np.repeat(starts - firsts, sizes)
        return rows, firsts, self._meter.error(rows, np.repeat(starts, sizes), np.repeat(ends, sizes))

    def split(self, keys: Indices) -> Indices:
        """Add keys until each span is within the tolerance."""
        starts, ends = keys[:-1], keys[1:]
        found = [keys]
        while len(starts):
            rows, firsts, errors = self._errors(starts, ends)
            self._span_errors[starts] = np.maximum.reduceat(errors, firsts)
            too_far = self._span_errors[starts] > self._limit
            if not too_far.any():
                break
            sizes = ends - starts
            # Among equal errors, as beside a jump, prefer the middle, so that the work stays balanced.
            middling = 1.0 - 1e-6 * np.abs(rows - np.repeat(starts + ends, sizes) / 2) / np.repeat(sizes, sizes)
            scores = np.where(self._keyable[rows], errors * middling, -1.0)
            scores[firsts] = -1.0
            best = np.maximum.reduceat(scores, firsts)
            chosen = np.maximum.reduceat(np.where(scores == np.repeat(best, sizes), rows, 0), firsts)
            bad = too_far & (best >= 0.0)
            found.append(chosen[bad])
            starts, ends = np.concatenate([starts[bad], chosen[bad]]), np.concatenate([chosen[bad], ends[bad]])
        return np.sort(np.concatenate(found))

    def spread(self, noise: float) -> Indices:
        """Space keys so that all spans have the same error, which grows with the square of a span's length."""
        gaps = np.diff(self._times)
        bends = np.maximum(self._meter.roughness - noise / 16.0, 0.0) / (4.0 * self._limit * gaps[:-1] * gaps[1:])
        bends = np.concatenate([bends[:1], bends, bends[-1:]])
        steps = np.minimum(gaps * np.sqrt((bends[:-1] + bends[1:]) / 2.0), 1.0) + 1e-9
        effort = np.concatenate([[0.0], np.cumsum(steps)])
        count = int(np.ceil(effort[-1] * 1.1))
        wanted = np.interp(np.linspace(0.0, effort[-1], count + 1), effort, self._times)
        places = np.flatnonzero(self._keyable)
        return np.unique(places[np.rint(np.interp(wanted, self._times[places], np.arange(len(places)))).astype(int)])

    def prune(self, keys: Indices) -> Indices:
        """Remove each key without which its span is still within the tolerance."""
        while len(keys) > 2:
            # Two spans that together use up the limit would be well over it as one.
            own = self._span_errors[keys[:-1]]
            spare = np.flatnonzero(own[:-1] + own[1:] < self._limit) + 1
            if len(spare):
                _, firsts, errors = self._errors(keys[spare - 1], keys[spare + 1])
                spare = spare[np.maximum.reduceat(errors, firsts) <= self._limit]
            if not len(spare):
                break
            # Of a run of spare keys, only every other one can go at once.
            run_start = np.maximum.accumulate(np.where(np.diff(spare, prepend=-1) > 1, spare, 0))
            keys = np.delete(keys, spare[(spare - run_start) % 2 == 0])
        return keys


def thin(times: Floats, values: Floats, limit: Floats | float) -> Indices:
    """Return the keys that one channel needs to stay within a limit of the line through all of them."""
    kept = np.unique([0, len(times) - 1])
    while True:
        line = np.column_stack([np.interp(times, times[kept], column) for column in values[kept].T])
        errors = (np.abs(line - values) / limit).max(axis=1)
        peaks = np.repeat(np.maximum.reduceat(errors, kept), np.diff(kept, append=len(times)))
        worst = np.flatnonzero((errors > 1.0) & (errors == peaks))
        if not len(worst):
            return kept
        kept = np.union1d(kept, worst)


def scale_keys(motion: Motion, box: Floats, tolerance: float) -> Indices:
    """Return those of a fitted motion's keys that its scale needs. A rope's seldom changes while it turns."""
    reach = np.abs(box).max(axis=0) * np.abs(motion.to_world).sum(axis=2).max()
    return thin(motion.times, motion.scale, _SCALE_SHARE * tolerance / np.maximum(reach, 1e-30))
