"""The forces of contact, friction and guides, during one step."""

from typing import NamedTuple

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Floats
from .contacts import Contacts, between_joints

_SINK = 0.01
"""The share of its radius by which a rope sinks in under a steady load. Stiffer contact would fight the stretch."""
_MOST_DEPTH, _MOST_PULL = 0.02, 0.001
"""A solve stands if no free contact is deeper than the first share of the radius, and no pressed one pulls from further
than the second. One that pulled would let its neighbours press, and lock the rope by friction."""
_SUNK = 0.04
"""A contact that is deeper than this share of the radius is stiffened."""
_SHEAR = 0.005
"""The share of its radius that a rope gives sideways before it slides. It springs back, so nothing creeps."""
_EYE = np.eye(3)
BLOCK = 21
"""The numbers in one joint's row of the system: its own block, its force, and its block with the next joint."""


class Grip(NamedTuple):
    """What each joint carries over from the step before. This step's own load would feed back, and blow up."""

    load: Floats
    shear: Floats


class Touch:
    """Contacts as springs. One with no normal is a guide, which holds in every direction.

    `weight`, `radius`, `friction` and `hold` are by rope.
    """

    def __init__(
        self, contacts: Contacts, grip: Grip, weight: Floats, radius: Floats, friction: Floats, hold: Floats
    ) -> None:
        joints, along, normals = contacts.joint, contacts.along, contacts.normal
        self._contacts, self._size = contacts, len(grip.load)
        ropes = joints // (self._size // len(weight))
        self._pairs, self._shares = (
            np.stack([joints, np.minimum(joints + 1, self._size - 1)]),
            np.stack([1.0 - along, along]),
        )
        self._radius, self._is_guide = radius[ropes], ~normals.any(axis=1)
        self._pressed = contacts.gap < _MOST_PULL * self._radius
        near = self._shares * (contacts.gap < 10.0 * _SINK * self._radius) * ~self._is_guide
        loads = grip.load[self._pairs]
        self._limit = friction[ropes] * (loads * near / np.maximum(self._by_joint(near), 1e-30)[self._pairs]).sum(
            axis=0
        )
        self._stiffness = (weight[ropes] + np.minimum(loads.max(axis=0), 1e4 * weight[ropes])) / (_SINK * self._radius)
        self._stiffest = 10.0 * self._stiffness
        self._hold, self._least_force = hold[ropes] * self._is_guide, 0.005 * weight[ropes]
        self._shear = (self._shares[..., None] * grip.shear[self._pairs]).sum(axis=0) * ~self._is_guide[:, None]
        self._outer = normals[:, :, None] * normals[:, None]
        first, second = self._pairs[:, :, None] * BLOCK
        self._places = np.hstack([first + np.arange(BLOCK), second + np.arange(12)]).ravel()
        self._drag: Floats = np.zeros(len(joints))

    def _by_joint(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._pairs.ravel(), values.ravel(), self._size), dtype=np.float64)

    def measure(self, points: Floats) -> bool:
        """Take the joints' latest positions. Return whether those agree with the forces that led to them."""
        contacts = self._contacts
        offsets = between_joints(points.reshape(-1, 3), contacts.joint, contacts.along) - contacts.point
        self._gap, offsets = quat.dot(offsets, contacts.normal), offsets + self._shear
        self._slip = offsets - quat.dot(offsets, contacts.normal)[:, None] * contacts.normal
        self._slid = quat.norm(self._slip)
        wrong = np.where(self._pressed, self._gap / _MOST_PULL, -self._gap / _MOST_DEPTH) > self._radius
        self._sunk = self._pressed & (-self._gap > _SUNK * self._radius) & (self._stiffness < self._stiffest)
        return not (wrong | self._sunk | (self._drag * self._slid > 1.25 * self._limit + self._least_force)).any()

    def system(self, *, first: bool) -> Floats:
        """Return what to add to each joint's row. The `first` try keeps what was pressed before the step."""
        if not first and self._sunk.any():  # A blow is far more than the load of the step before.
            wanted = np.minimum(self._stiffness * -self._gap / (0.5 * _SUNK * self._radius), self._stiffest)
            self._stiffness = np.where(self._sunk, wanted, self._stiffness)
        self._pressed = (self._gap < 0.0) | (self._pressed & first)
        self._drag = self._limit / np.maximum(self._slid, _SHEAR * self._radius)
        push, drag = self._stiffness * self._pressed, self._drag + self._hold
        blocks = ((push - drag)[:, None, None] * self._outer + drag[:, None, None] * _EYE).reshape(-1, 9)
        forces = -(push * self._gap)[:, None] * self._contacts.normal - drag[:, None] * self._slip
        near, far = self._shares[..., None]
        values = np.hstack([near * near * blocks, near * forces, near * far * blocks, far * far * blocks, far * forces])
        return np.asarray(np.bincount(self._places, values.ravel(), self._size * BLOCK), dtype=np.float64)

    def grip(self) -> Grip:
        loads = self._shares * (self._stiffness * self._pressed * np.maximum(-self._gap, 0.0))
        load, kept = self._by_joint(loads), np.minimum(_SHEAR * self._radius / np.maximum(self._slid, 1e-30), 1.0)
        shear = np.stack([self._by_joint(loads * kept * slip) for slip in self._slip.T], axis=1)
        return Grip(load, shear / np.maximum(load, 1e-30)[:, None])
