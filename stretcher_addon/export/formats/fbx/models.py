"""How an FBX model's properties make its matrix."""

from collections.abc import Callable, Mapping

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Floats
from ....core.transforms import affine, transform_vectors
from ...playback.damage import finite_array, require
from ...playback.resampling import blended
from .data import Properties

TRANSLATION, ROTATION, SCALING = CHANNELS = (b"Lcl Translation", b"Lcl Rotation", b"Lcl Scaling")
_ORDERS = ("XYZ", "XZY", "YZX", "YXZ", "ZXY", "ZYX", "XYZ")
_SCALE_AFTER_TURN, _WHOLE_PARENT, _NO_PARENT_SCALE = range(3)


class Model:
    def __init__(self, properties: Properties) -> None:
        def vector(name: bytes, default: float = 0.0) -> Floats:
            return finite_array(properties.get(name, [default] * 3), 3)

        self.rest = {name: vector(name, 1.0 if name == SCALING else 0.0) for name in CHANNELS}
        self.inheritance = properties.get(b"InheritType", [_SCALE_AFTER_TURN])[0]
        self.drops_parent_scale = self.inheritance == _NO_PARENT_SCALE
        self._order, self._pre, self._post = "XYZ", np.eye(3), np.eye(3)
        if properties.get(b"RotationActive", [0])[0]:
            order = properties.get(b"RotationOrder", [0])[0]
            require(0 <= order < len(_ORDERS), "a node has an unknown rotation order")
            self._order, self._pre = _ORDERS[order], _turn(vector(b"PreRotation"))
            self._post = _turn(vector(b"PostRotation")).T
        self._turn_pivot, self._scale_pivot = vector(b"RotationPivot"), vector(b"ScalingPivot")
        self._turn_offset, self._scale_offset = vector(b"RotationOffset"), vector(b"ScalingOffset")

    def blended_angles(self, angles_at: Callable[[Floats], Floats], keys: Floats, seconds: Floats) -> Floats:
        """Return the angles of rotations that go the short way from each key to the next."""
        turns = blended(
            lambda times: quat.from_euler(np.radians(angles_at(times)), self._order), keys, seconds, is_rotation=True
        )
        degrees: Floats = np.degrees(quat.to_euler(turns, self._order))
        return degrees

    def pose(self, values: Mapping[bytes, Floats], parent: Floats, dropped_scale: Floats) -> Floats:
        """Return world matrices. `dropped_scale` is the part of the parent's scale that the model does not inherit."""
        turn, scale = self._pre @ _turn(values[ROTATION], self._order) @ self._post, values[SCALING]
        scaled_origin = self._scale_offset + self._scale_pivot * (1.0 - scale)
        origin = self._turn_offset + self._turn_pivot + transform_vectors(turn, scaled_origin - self._turn_pivot)
        world = parent @ affine(turn * scale[..., None, :], values[TRANSLATION] + origin)
        if self.inheritance == _WHOLE_PARENT:
            return world
        # The parent's scale acts along the model's own axes, so it never shears.
        axes = parent[..., :3, :3]
        sizes = np.linalg.norm(axes, axis=-2) * np.where(np.linalg.det(axes) < 0.0, -1.0, 1.0)[..., None]
        parent_turn = axes / _not_zero(sizes)[..., None, :]
        return affine(parent_turn @ turn * (sizes / _not_zero(dropped_scale) * scale)[..., None, :], world[..., :3, 3])


def geometric_transform(properties: Properties) -> Floats:
    """Return the transform that acts on a model's mesh, and not on its children."""
    location, degrees, scale = (
        finite_array(properties.get(b"Geometric" + name, [default] * 3), 3)
        for name, default in ((b"Translation", 0.0), (b"Rotation", 0.0), (b"Scaling", 1.0))
    )
    return affine(_turn(degrees) * scale, location)


def _turn(degrees: Floats, order: str = "XYZ") -> Floats:
    return quat.to_matrix(quat.from_euler(np.radians(degrees), order))


def _not_zero(values: Floats) -> Floats:
    return np.where(values == 0.0, 1.0, values)
