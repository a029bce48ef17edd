"""Corrects joints' poses, and the times, in a USD file that Blender has just written."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Floats
from .player import UsdTree

_CHANNELS = ("translations", "rotations", "scales")
_NO_LENGTH = 1e-9


def set_poses(path: Path, codes: range, poses_at: Callable[[int], Mapping[int, Floats]]) -> None:
    """Return joints their matrices, by node, at every time code.

    USD's writer leaves out any change of scale under 0.01, and every sample in which a joint has no size.
    """
    from pxr import Gf, Usd

    stage = Usd.Stage.Open(str(path))
    homes = UsdTree(path, stage).joint_homes
    samples: dict[Any, dict[int, list[Any]]] = {}
    turns: dict[int, Floats] = {}
    for code in codes:
        for node, matrix in poses_at(code).items():
            if node not in homes:
                continue
            prim, place = homes[node]
            if code not in samples.setdefault(prim, {}):
                count = len(prim.GetAttribute("joints").Get())
                rests = Gf.Vec3f(0.0), Gf.Quatf(1.0), Gf.Vec3h(1.0)
                found = (prim.GetAttribute(name).Get(code) for name in _CHANNELS)
                samples[prim][code] = [list(old or [rest] * count) for old, rest in zip(found, rests, strict=True)]
            turns[node], scale = _turn_and_scale(matrix, turns.get(node, np.array([1.0, 0.0, 0.0, 0.0])))
            pose = Gf.Vec3f(*matrix[:3, 3].tolist()), Gf.Quatf(*turns[node].tolist()), Gf.Vec3h(*scale.tolist())
            for values, value in zip(samples[prim][code], pose, strict=True):
                values[place] = value
    for prim, found_at in samples.items():
        for code, channels in found_at.items():
            for name, values in zip(_CHANNELS, channels, strict=True):
                prim.GetAttribute(name).Set(values, code)
    stage.GetRootLayer().Save()


def _turn_and_scale(matrix: Floats, last_turn: Floats) -> tuple[Floats, Floats]:
    """An axis with no length shows no direction, so the turn stays as near the last one as the others let it."""
    axes = matrix[:3, :3]
    scale = np.linalg.norm(axes, axis=0) * (-1.0 if np.linalg.det(axes) < -(_NO_LENGTH**2) else 1.0)
    known = np.abs(scale) > _NO_LENGTH
    left, _, right = np.linalg.svd(
        np.where(known, axes / np.where(known, scale, 1.0), 1e-6 * quat.to_matrix(last_turn))
    )
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    return quat.from_matrix((left @ right)[None])[0], scale


def set_times(path: Path, codes: Floats) -> None:
    """Move the samples at the file's whole time codes, counted from its start, to these."""
    from pxr import Sdf

    layer = Sdf.Layer.FindOrOpen(str(path))
    written, places = layer.startTimeCode + np.arange(len(codes)), list[Any]()
    layer.Traverse(Sdf.Path.absoluteRootPath, places.append)
    with Sdf.ChangeBlock():
        for place in places:
            old = layer.ListTimeSamplesForPath(place) if place.IsPropertyPath() else []
            values = [layer.QueryTimeSample(place, code) for code in old]
            for code in reversed(old):
                layer.EraseTimeSample(place, code)
            for code, value in zip(np.interp(old, written, codes).tolist(), values, strict=True):
                layer.SetTimeSample(place, code, value)
    layer.startTimeCode, layer.endTimeCode = codes[[0, -1]].tolist()
    layer.Save()
