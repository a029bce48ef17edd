"""F-curves as plain data, whole, and linear keys as f-curves."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import FCurve
from numpy.typing import NDArray

from ..core.arrays import Flags, Floats
from .compat import Struct

CurveData = dict[str, Any]
_CONSTANT, _LINEAR = 0, 1
# The handle types come first: setting them later would move the handles.
_KEY_CHOICES = ("interpolation", "easing", "type", "handle_left_type", "handle_right_type")
_KEY_FLAGS = ("select_control_point", "select_left_handle", "select_right_handle")
_KEY_NUMBERS = {"co": 2, "handle_left": 2, "handle_right": 2, "back": 1, "amplitude": 1, "period": 1}
_CURVE_OPTIONS = ("extrapolation", "auto_smoothing", "color_mode", "color", "mute", "lock", "hide", "select")


def key_values(curve: FCurve, name: str = "co") -> NDArray[Any]:
    kind = np.int32 if name in _KEY_CHOICES else np.bool_ if name in _KEY_FLAGS else np.float32
    values: NDArray[Any] = np.empty(len(curve.keyframe_points) * _KEY_NUMBERS.get(name, 1), dtype=kind)
    curve.keyframe_points.foreach_get(name, values)
    return values


def plain_properties(struct: Struct) -> dict[str, Any]:
    """Give every number, switch, choice and name that can be set on a struct."""
    found = {}
    for definition in struct.bl_rna.properties:
        if not definition.is_readonly and definition.type not in {"POINTER", "COLLECTION"}:
            value = getattr(struct, definition.identifier)
            value = sorted(value) if isinstance(value, set) else value
            found[definition.identifier] = value[:] if getattr(definition, "is_array", False) else value
    return found


def save_curve(curve: FCurve) -> CurveData:
    modifiers = [
        {
            "type": modifier.type,
            "options": plain_properties(modifier),
            "points": [plain_properties(point) for point in getattr(modifier, "control_points", ())],
        }
        for modifier in curve.modifiers
    ]
    return {
        "group": curve.group.name if curve.group else "",
        "options": {name: np.array(getattr(curve, name)).tolist() for name in _CURVE_OPTIONS},
        "keys": {name: key_values(curve, name).tolist() for name in (*_KEY_CHOICES, *_KEY_FLAGS, *_KEY_NUMBERS)},
        "samples": [point.co[:] for point in curve.sampled_points],
        "modifiers": modifiers,
    }


def load_curve(curve: FCurve, data: CurveData) -> None:
    """Fill a new, empty curve."""
    if data["samples"]:
        times, values = np.array(data["samples"]).T
        write_linear(curve, times, values)
        curve.convert_to_samples(int(times[0]), int(times[-1]) + 1)
    for saved in data["modifiers"]:
        modifier: Any = curve.modifiers.new(saved["type"])
        for _ in range(2):  # Some options limit or resize others.
            for name, value in saved["options"].items():
                if name in modifier.bl_rna.properties:
                    size = len(getattr(modifier, name)) if isinstance(value, list | tuple) else None
                    setattr(modifier, name, value if size is None else [*value, *[0.0] * size][:size])
        for options in saved["points"]:
            point = modifier.control_points.add(options["frame"])
            point.min, point.max = options["min"], options["max"]
    if count := len(data["keys"]["interpolation"]):
        curve.keyframe_points.add(count)
        for name, values in data["keys"].items():
            curve.keyframe_points.foreach_set(name, values)
    for name, value in data["options"].items():
        setattr(curve, name, value)


def write_linear(curve: FCurve, times: Floats, values: Floats, steps: Flags | None = None) -> None:
    """Fill a new, empty curve with linear keys. Those flagged in `steps` hold their value instead."""
    points = curve.keyframe_points
    points.add(len(times))
    places = np.empty(2 * len(times), dtype=np.float32)
    places[::2], places[1::2] = times, values
    points.foreach_set("co", places)
    kinds = np.full(len(times), _LINEAR) if steps is None else np.where(steps, _CONSTANT, _LINEAR)
    points.foreach_set("interpolation", kinds.astype(np.int32))
    curve.update()


def digest(curves: Iterable[FCurve], *others: object) -> str:
    """Sum up what some curves play, and any other plain values. Selection and order do not count."""
    total = hashlib.sha256(repr(others).encode())
    for curve in sorted(curves, key=lambda curve: (curve.data_path, curve.array_index)):
        modifiers = [plain_properties(modifier) for modifier in curve.modifiers]
        header = [curve.data_path.rpartition(".")[2], curve.array_index, curve.mute, curve.extrapolation, modifiers]
        total.update(repr([*header, curve.driver and curve.driver.expression]).encode())
        for name in (*_KEY_CHOICES, *_KEY_NUMBERS):
            total.update(key_values(curve, name).tobytes())
    return total.hexdigest()
