"""Advancing ropes in time, as chains of point masses on stiff springs.

Each step is implicit (BDF2), so it is stable however stiff they are. Stretch, contact and friction are solved together,
by Newton's method. A whole rope has a mass of 1.
"""

import math
from typing import NamedTuple

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Flags, Floats
from .contacts import Contacts
from .touch import BLOCK, Grip, Touch
from .tridiagonal import solve_blocks

_MOST_TRIES = 12
_LENGTH_ERROR = 6e-3
"""Newton's method stops once the segments' lengths are what it predicted, to this share of a link in all."""
_FOLD_START = 0.75
"""Even a chain resists a bend whose cosine is below this, or it would pile up in zigzags."""
_VISCOSITY = 0.03
"""Damping along the rope, as a share of its stiffness in one step, so that a snap does not ring."""
_CATCH_SECONDS = 0.03
"""An end that is suddenly held comes to its place in about this time."""
_EYE = np.eye(3)


class Forcing(NamedTuple):
    """What acts on R ropes of N segments and J joints, at one time."""

    ends: Floats
    """Shape (R, 2, 3)."""
    held: Flags
    rests: Floats
    """Each segment's length. One that is in the reel has none."""
    link: Floats
    """The length of a whole segment, shape (R, 1)."""
    mass: Floats
    """Shape (R, J, 1), as is `drag`."""
    drag: Floats
    force: Floats
    stiffness: Floats
    """Of a segment against stretch, shape (R, 1), as are `bending` and `folding`."""
    bending: Floats
    folding: Floats
    rubbing: Floats
    """Damping between neighbouring joints, which stills ripples sooner than swings."""
    weight: Floats
    """Of the rope and its load under Earth's gravity, as a scale for forces."""
    friction: Floats
    floor: Floats
    guided: Floats
    """The two places on each segment that a guide holds, from 0 to 1 or NaN, shape (R, N, 2)."""
    still: Floats
    """The joints of the still shape."""


class Stepper:
    def __init__(self, points: Floats, radii: Floats, now: Forcing) -> None:
        self.points, self._radii = points, radii
        self._tension = np.zeros_like(now.rests)
        self._grip = Grip(np.zeros(points.size // 3), np.zeros((points.size // 3, 3)))
        self._held, self._lag = now.held, np.zeros_like(now.ends)
        self.stop(now)

    def stop(self, now: Forcing) -> None:
        self._earlier, self.velocity = self.points, np.zeros_like(self.points)
        self._earlier_velocity = self.velocity
        self._excess = self._earlier_excess = quat.norm(np.diff(self.points, axis=1)) - now.rests

    def shift(self, offsets: Floats) -> None:
        self.points, self._earlier = self.points + offsets[:, None], self._earlier + offsets[:, None]

    def advance(self, seconds: float, now: Forcing, contacts: Contacts | None) -> None:
        step = 2.0 * seconds / 3.0
        base = (4.0 * self.points - self._earlier) / 3.0
        inertia = (now.mass / step + now.drag) / step
        momentum = now.mass * (4.0 * self.velocity - self._earlier_velocity) / (3.0 * step)
        push = inertia * base + momentum + now.force
        points = self.points + seconds * self.velocity
        self._hold_ends(points, now, seconds)
        touch = (
            Touch(contacts, self._grip, now.weight, self._radii, now.friction, now.stiffness[:, 0])
            if contacts
            else None
        )
        excess = self._solve(points, now, inertia, push, step, touch)
        self._grip = touch.grip() if touch else Grip(0.0 * self._grip.load, self._grip.shear)
        self._earlier, self._earlier_velocity, self._earlier_excess = self.points, self.velocity, self._excess
        self.points, self.velocity, self._excess = points, (points - base) / step, excess

    def _hold_ends(self, points: Floats, now: Forcing, seconds: float) -> None:
        ends = points[:, :: points.shape[1] - 1]
        if (caught := now.held > self._held).any():
            self._lag[caught] = (ends - now.ends)[caught]
        self._held, self._lag = now.held, self._lag * math.exp(-seconds / _CATCH_SECONDS)
        np.copyto(ends, now.ends + self._lag, where=now.held[..., None])

    def _solve(
        self, points: Floats, now: Forcing, inertia: Floats, push: Floats, step: float, touch: Touch | None
    ) -> Floats:
        """Move the points to where the forces balance. Return how much too long each segment is."""
        viscosity, base_chords = _VISCOSITY / step, np.diff(4.0 * self.points - self._earlier, axis=1) / 3.0
        stiffness = now.stiffness * (1.0 + viscosity)
        allowed = _LENGTH_ERROR * now.link * stiffness
        relief = now.stiffness * viscosity * (4.0 * self._excess - self._earlier_excess) / 3.0
        for attempt in range(_MOST_TRIES + 1):
            chords = points[:, 1:] - points[:, :-1]
            lengths = np.maximum(quat.norm(chords), 1e-9 * now.link)
            tension, agrees = stiffness * (lengths - now.rests) - relief, not touch or touch.measure(points)
            if attempt == _MOST_TRIES or (
                attempt and agrees and (np.abs(tension - self._tension).sum(axis=1, keepdims=True) < allowed).all()
            ):
                break
            ways = chords / lengths[..., None]
            # Sideways stiffness comes from the last solve's tension. The present stretch is too noisy for that.
            sideways = np.where(
                now.rests > 0.0, np.minimum(np.maximum(self._tension, 0.0) / lengths, stiffness), stiffness
            )
            pulls = tension[..., None] * ways + (now.rubbing / step)[..., None] * (chords - base_chords)
            system = _springs(now, ways, pulls, stiffness - sideways, sideways + now.rubbing / step)
            system[..., :9:4] += inertia
            system[..., 9:12] += push - inertia * points
            if touch:
                system += touch.system(first=not attempt).reshape(system.shape)
            moves = _moves(system, now.held)
            self._tension = tension + stiffness * quat.dot(ways, moves[:, 1:] - moves[:, :-1])
            points += moves
        return lengths - now.rests


def _springs(now: Forcing, ways: Floats, pulls: Floats, lengthwise: Floats, sideways: Floats) -> Floats:
    """Return the rows of the system for stretch and bending alone. See `BLOCK`."""
    blocks = ((lengthwise[..., None] * ways)[..., None] * ways[:, :, None]).reshape(*sideways.shape, 9)
    blocks[..., ::4] += (sideways + 4.0 * now.bending)[..., None]  # A bound on bending's true stiffness.
    folds = _FOLD_START - quat.dot(ways[:, 1:], ways[:, :-1])
    if (folding := now.folding * (folds > _FOLD_START - 0.95)).any() or now.bending.any():
        blocks[:, 1:, ::4] += 3.0 * folding[..., None]
        blocks[:, :-1, ::4] += 3.0 * folding[..., None]
        bending = now.bending + folding * np.maximum(folds, 0.0)
        moments = (bending * now.rests[:, :-1])[..., None] * (ways[:, 1:] - ways[:, :-1])
        pulls[:, 1:] += moments
        pulls[:, :-1] -= moments
    system = np.zeros((len(ways), ways.shape[1] + 1, BLOCK))
    system[:, :-1] = np.concatenate([blocks, pulls, -blocks], axis=2)
    system[:, 1:, :9] += blocks
    system[:, 1:, 9:12] -= pulls
    return system


def _moves(system: Floats, held: Flags) -> Floats:
    """Solve the system. A held end does not move."""
    system[held[:, 0], 0] = system[held[:, 1], -1] = (*_EYE.ravel(), *[0.0] * 12)
    system[held[:, 1], -2, 12:] = 0.0
    blocks = system.reshape(*system.shape[:2], 7, 3)
    return solve_blocks(blocks[:, :, :3], blocks[:, :-1, 4:], blocks[:, :, 3, :, None])[..., 0]
