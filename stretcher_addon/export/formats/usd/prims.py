"""Turns the attributes of USD prims and joints into tracks, which numpy then blends as USD does."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Floats
from ....core.transforms import affine, compose
from ...playback.damage import Unplayable, finite_array, require
from ...playback.tracks import Track, locate


class Mover(Protocol):
    """Whatever gives one node its matrices, relative to its parent."""

    @property
    def tracks(self) -> Sequence[Track]: ...

    def local(self, seconds: Floats | None) -> Floats:
        """With no times, return the pose at rest."""


class Operations:
    """A prim's stack of transform operations."""

    def __init__(self, operations: Sequence[Any], rate: float) -> None:
        self._steps: list[tuple[str, bool, Floats, Track | None]] = []
        for operation in operations:
            attribute = operation.GetAttr()
            kind = attribute.GetName().split(":")[1]
            times, values = samples(attribute, rate)
            track = Track(times, values.reshape(len(times), -1), kind == "orient") if len(times) else None
            if (default := attribute.Get()) is not None:
                self._steps.append((kind, operation.IsInverseOp(), _plain(default).ravel(), track))
            elif track is not None:
                self._steps.append((kind, operation.IsInverseOp(), track.values[0], track))
        self.tracks = [track for *_, track in self._steps if track is not None]

    def local(self, seconds: Floats | None) -> Floats:
        matrices: Floats = np.eye(4)
        for kind, is_inverse, rest, track in self._steps:
            step = _matrix(kind, rest if track is None or seconds is None else track.at(seconds))
            matrices = matrices @ (np.linalg.inv(step) if is_inverse else step)
        return matrices


class Joint:
    def __init__(self, rest: Floats, tracks: Sequence[Track]) -> None:
        self._rest, self.tracks = rest, tracks

    def local(self, seconds: Floats | None) -> Floats:
        if seconds is None or not self.tracks:
            return self._rest
        location, rotation, scale = self.tracks
        return compose(location.at(seconds), rotation.at(seconds), _blend_in_16_bits(scale, seconds))


def _blend_in_16_bits(track: Track, seconds: Floats) -> Floats:
    """USD rounds each step of a blend between two scales, which can double the error of the samples themselves."""
    before, after, share = locate(track.times, seconds)
    weighted = track.values[before] * (1.0 - share[:, None]), track.values[after] * share[:, None]
    return np.add(*(values.astype(np.float16) for values in weighted)).astype(np.float64)


def joints(paths: Sequence[str], rests: Any, animation: Any, rate: float) -> list[Joint]:
    """Return a skeleton's joints. Its animation may hold only some of them, in another order."""
    tracks: dict[str, list[Track]] = {}
    if animation is not None:
        names = ("translations", "rotations", "scales")
        channels = [samples(animation.GetAttribute(name), rate, at_least_one=True) for name in names]
        if all(values.size for _, values in channels):
            for index, path in enumerate(animation.GetAttribute("joints").Get() or ()):
                tracks[path] = [Track(times, values[:, index], values.shape[-1] == 4) for times, values in channels]
    require(rests is not None or all(path in tracks for path in paths), "a skeleton has no rest pose")
    matrices = np.tile(np.eye(4), (len(paths), 1, 1)) if rests is None else finite_array(rests, len(paths), 4, 4)
    return [Joint(matrix.T, tracks.get(path, ())) for path, matrix in zip(paths, matrices, strict=True)]


def samples(attribute: Any, rate: float, *, at_least_one: bool = False) -> tuple[Floats, Floats]:
    """Return an attribute's times in seconds, and its values at them."""
    if hasattr(attribute, "HasSpline") and attribute.HasSpline():
        raise Unplayable("it is animated with USD splines", "Export it with time samples")
    codes = attribute.GetTimeSamples()
    if not codes and at_least_one and attribute.Get() is not None:
        codes = [0.0]
    return finite_array(codes) / rate, np.array([_plain(attribute.Get(code)) for code in codes])


def _plain(value: Any) -> Floats:
    kind = type(value).__name__
    if not kind.startswith("Quat"):
        return finite_array(value)
    if kind.endswith("Array"):
        # In memory the real part comes last.
        return finite_array(value, -1, 4)[:, [3, 0, 1, 2]]
    return finite_array([value.real, *value.imaginary])


def _matrix(kind: str, values: Floats) -> Floats:
    if kind == "transform":
        return np.swapaxes(values.reshape(*values.shape[:-1], 4, 4), -1, -2)
    if kind == "orient":
        return affine(quat.to_matrix(quat.normalize(values)), np.zeros(3))
    action = kind.rstrip("XYZ")
    axes = kind.removeprefix(action)
    if len(axes) == 1:
        values = np.where(np.arange(3) == "XYZ".index(axes), values, 1.0 if action == "scale" else 0.0)
    if action == "translate":
        return affine(np.eye(3), values)
    if action == "scale":
        return affine(np.eye(3) * values[..., None, :], np.zeros(3))
    turn = quat.from_euler(np.radians(values), axes if len(axes) == 3 else "XYZ")
    return affine(quat.to_matrix(turn), np.zeros(3))
