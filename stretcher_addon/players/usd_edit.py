"""Corrects joints' scales, and the start, in a USD file that Blender has just written."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .usd import UsdTree


def set_scales(
    path: Path, joints: Sequence[int], codes: range, scales_at: Callable[[int], Sequence[Sequence[float]]]
) -> None:
    """Give these nodes a scale at every time code. USD's writer leaves out any change of less than 0.01."""
    from pxr import Gf, Usd

    stage = Usd.Stage.Open(str(path))
    tree = UsdTree(path, stage)
    found = [tree.joint_homes.get(joint) for joint in joints]
    attributes = {home[0]: home[0].GetAttribute("scales") for home in found if home}
    old = {prim: [attribute.Get(code) for code in codes] for prim, attribute in attributes.items()}
    for row, code in enumerate(codes):
        for home, scale in zip(found, scales_at(code), strict=True):
            # A mirrored joint has its signs in its rotation too, so it stays as it was written.
            if home and min(old[home[0]][row][home[1]]) > 0.0:
                old[home[0]][row][home[1]] = Gf.Vec3h(*scale)
        for prim, attribute in attributes.items():
            attribute.Set(old[prim][row], code)
    stage.GetRootLayer().Save()


def start_at_zero(path: Path) -> None:
    """Move every time sample, so that the range begins at 0."""
    from pxr import Sdf

    layer = Sdf.Layer.FindOrOpen(str(path))
    start, places = layer.startTimeCode, list[Any]()
    layer.Traverse(Sdf.Path.absoluteRootPath, places.append)
    with Sdf.ChangeBlock():
        for place in places:
            for code in layer.ListTimeSamplesForPath(place) if place.IsPropertyPath() else ():
                value = layer.QueryTimeSample(place, code)
                layer.SetTimeSample(place, code - start, value)
                if start:
                    layer.EraseTimeSample(place, code)
    layer.startTimeCode, layer.endTimeCode = 0.0, layer.endTimeCode - start
    layer.Save()
