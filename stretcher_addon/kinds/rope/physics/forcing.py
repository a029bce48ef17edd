"""Turning a rope's inputs into what acts on it."""

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Floats
from ....core.inputs import COLUMN, TO_WORLD, Inputs
from ..gravity import Gravity
from ..layout import Layout
from ..route import held_ends, weighted_routes
from ..solver import RopeSizes, Shape, still_shape
from .stepper import Forcing
from .track import Track

EARTH = 9.81
_GIVE = 1e-4
"""The strain of a rope under its own weight and its load."""
_AIR = 0.06
"""A rope's acceleration in a wind, over the square of the wind's speed, by the metre."""
_HOSE = 0.4
"""The metres that a rope of stiffness 1 can stick out before it droops, if it is at least four times that long."""
_FOLD = 2.0
"""The same for a sharp bend in any rope, in links."""
_RIPPLE = 0.1
"""A wave whose length over 2 pi is this share of the rope dies twice as fast as a swing."""
_OVERFEED = 0.08
"""The slack that a reel throws out while its hook flies, so that the line trails."""
_BREATH = 1e-4
"""A sideways force, as a share of the weight. Without it a straight rope would stand on its end like a rod."""
_STEPPED = [COLUMN[name] for name in ("hold_start", "hold_end", "use_floor", "pay_out", "segments")]


class Shot:
    """One rope over some whole frames. Lengths are in Blender units, each `unit` metres long."""

    def __init__(self, inputs: Inputs, layout: Layout, radius: float, unit: float) -> None:
        self.inputs, self.layout, self.radius, self.unit = inputs, layout, radius, unit
        # A matrix shrinks as it is interpolated, so its scale goes into the lengths.
        table, scale = inputs.table.copy(), RopeSizes(inputs).unit
        for name in ("resting_length", "rope_length"):
            table[:, COLUMN[name]] *= scale
        table[:, COLUMN["scale_with_parent"]] = 0.0
        self._table, self._track = table, Track(np.nan_to_num(table, posinf=0.0, neginf=0.0))
        self.length = float(table[:, COLUMN["rope_length"]].max())

    def part(self, first: int, last: int) -> "Shot":
        return Shot(Inputs(self.inputs.table[first : last + 1]), self.layout, self.radius, self.unit)

    def inputs_at(self, frames: Floats) -> Inputs:
        whole, table = self._table[(frames + 1e-9).astype(np.intp)], self._track.over(frames)
        table = np.where(np.isfinite(whole), table, whole)
        table[:, _STEPPED], table[:, TO_WORLD] = whole[:, _STEPPED], whole[:, TO_WORLD]
        return Inputs(table)

    @np.errstate(all="ignore")
    def forcing(self, frames: Floats, *, sag: bool = False) -> Forcing:
        """Return a row for each time, in place of one for each rope. Without `sag`, `still` may be straight."""
        inputs, earth = self.inputs_at(frames), EARTH / self.unit
        sizes, gravity = RopeSizes(inputs), Gravity.of(inputs)
        shape = still_shape(inputs, self.layout, sizes, gravity, sag=sag)
        still, held = shape.points + inputs.origin[:, None], held_ends(inputs)
        guided = _guided_places(inputs, self.layout, gravity, shape)
        rests, count = _rest_lengths(inputs, shape, guided), shape.shares.shape[1] - 1
        link = np.maximum(sizes.whole, rests.sum(axis=1))[:, None] / count

        halves = np.maximum(rests / link, 0.02) / (2.0 * count)
        own = (np.pad(halves, ((0, 0), (1, 0))) + np.pad(halves, ((0, 0), (0, 1))))[..., None]
        mass, load = own.copy(), np.maximum(inputs.number("end_weight"), 0.0)
        mass[np.arange(len(mass)), np.where(held[:, 1], 0, -1), 0] += load
        damping, wind = np.maximum(inputs.number("damping"), 0.0)[:, None, None], inputs.vector("wind")[:, None]
        air = _AIR * self.unit * quat.norm(wind)[..., None]
        breath = _BREATH * np.sin(np.outer(np.linspace(0.0, 2.0 * np.pi, count + 1), (1.0, 2.0, 3.0)))
        pull = inputs.vector("gravity")[:, None]
        force = earth * (mass * pull + own * breath * quat.norm(pull)[..., None]) + own * (damping + air) * wind

        weight, whole = earth * (1.0 + load), link * count
        overhang = np.clip(inputs.number("stiffness"), 0.0, 1.0)[:, None] * np.minimum(_HOSE / self.unit, whole / 4.0)
        return Forcing(
            still[:, [0, -1]],
            held,
            rests,
            link,
            mass,
            damping * mass + air * own,
            force,
            weight[:, None] / (_GIVE * link),
            earth * (overhang / link) ** 3 / whole,
            earth * _FOLD**3 / whole,
            damping[:, 0] * count * _RIPPLE**2,
            weight,
            np.maximum(inputs.number("friction"), 0.0),
            gravity.floor + inputs.origin[:, 2],
            guided,
            still,
        )


def _rest_lengths(inputs: Inputs, shape: Shape, guided: Floats) -> Floats:
    """Held ends always win: where they are too far apart, the rope is as much longer."""
    extended = np.clip(inputs.number("extended"), 0.0, 1.0)
    spare = 1.0 + _OVERFEED * np.sin(np.pi * extended) * inputs.flag("pay_out")
    rests = np.diff(shape.shares, axis=1) * (np.maximum(shape.out * spare, shape.distance) * extended)[:, None]
    # Straight segments cannot turn a corner with their own lengths. Beside a guide, they take the still shape's.
    near = np.pad(~np.isnan(guided[..., 0]), ((0, 0), (1, 1)))
    return np.where(near[:, :-2] | near[:, 1:-1] | near[:, 2:], quat.norm(np.diff(shape.points, axis=1)), rests)


def _guided_places(inputs: Inputs, layout: Layout, gravity: Gravity, shape: Shape) -> Floats:
    """A guide holds the parts of the rope that touch it in the still shape, so the rope slides as that does."""
    starts, sizes = shape.shares[:, :-1, None], np.diff(shape.shares, axis=1)[..., None]
    places = np.full((*sizes.shape[:2], 2), np.nan)
    for rows, _, route in weighted_routes(inputs, layout, gravity) if layout.guides else ():
        spans = route.contact_shares(shape.out[rows]) / inputs.number("extended")[rows, None, None]
        first, last = ((spans[:, None, :, side] - starts[rows]) / sizes[rows] for side in (0, 1))
        touches = (first < 1.0) & (last >= 0.0) & (sizes[rows] > 0.0)
        found = [
            np.where(touches, first, np.inf).min(axis=2, initial=np.inf),
            np.where(touches, last, -np.inf).max(axis=2, initial=-np.inf),
        ]
        if len(route.guides):  # A later route of a row has more of its guides.
            places[rows] = np.where(touches.any(axis=2)[..., None], np.clip(np.stack(found, axis=2), 0.0, 1.0), np.nan)
    return places
