"""Saving, loading and hashing f-curves, and writing linear keys."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import FCurve
from numpy.typing import NDArray

from ..core.arrays import Flags, Floats
from .compat import Struct

CurveData = dict[str, Any]
PARKED = "parked_by_stretcher"
"""The data path of a curve that a job has taken out, but may yet have to put back."""
_CONSTANT, _LINEAR = 0, 1
# The handle types come first: setting them later would move the handles.
_KEY_CHOICES = ("interpolation", "easing", "type", "handle_left_type", "handle_right_type")
_KEY_FLAGS = ("select_control_point", "select_left_handle", "select_right_handle")
_KEY_NUMBERS = {"co": 2, "handle_left": 2, "handle_right": 2, "back": 1, "amplitude": 1, "period": 1}
_CURVE_OPTIONS = ("extrapolation", "auto_smoothing", "color_mode", "color", "mute", "lock", "hide", "select")
_GROUP_OPTIONS = ("mute", "lock", "color_set", "show_expanded")


def key_values(curve: FCurve, name: str = "co") -> NDArray[Any]:
    kind = np.int32 if name in _KEY_CHOICES else np.bool_ if name in _KEY_FLAGS else np.float32
    values: NDArray[Any] = np.empty(len(curve.keyframe_points) * _KEY_NUMBERS.get(name, 1), dtype=kind)
    curve.keyframe_points.foreach_get(name, values)
    return values


def plain_properties(struct: Struct) -> dict[str, Any]:
    """Return every number, switch, choice and name that can be set on a struct."""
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
        "group_options": {name: getattr(curve.group, name) for name in _GROUP_OPTIONS if curve.group},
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
    _load_modifiers(curve, data)
    if count := len(data["keys"]["interpolation"]):
        curve.keyframe_points.add(count)
        for name, values in data["keys"].items():
            curve.keyframe_points.foreach_set(name, values)
    for name, value in data["options"].items():
        setattr(curve, name, value)


def _load_modifiers(curve: FCurve, data: CurveData) -> None:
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


def pack(curves: list[CurveData]) -> str:
    """Return saved curves as one short text. Blender copies it with each undo step."""
    return base64.b64encode(zlib.compress(json.dumps(curves).encode(), 1)).decode()


def unpack(text: str) -> list[CurveData]:
    curves: list[CurveData] = json.loads(zlib.decompress(base64.b64decode(text)))
    return curves


def merge_keys(curve: FCurve, newer: FCurve) -> None:
    """Add another curve's keys and modifiers. Where both have a key on one frame, the newer wins."""
    for key in newer.keyframe_points:
        point = curve.keyframe_points.insert(key.co.x, key.co.y, options={"FAST"})
        for name in (*_KEY_CHOICES, *_KEY_NUMBERS):
            setattr(point, name, getattr(key, name))
    _load_modifiers(curve, save_curve(newer))
    curve.update()


def is_parked(curve: FCurve) -> bool:
    return curve.data_path == PARKED


def span_of(curves: Iterable[FCurve]) -> tuple[float, float] | None:
    """Return the first and last frame that any of the curves has a key on."""
    ends = [
        end for curve in curves if len(curve.keyframe_points) or len(curve.sampled_points) for end in curve.range()[:]
    ]
    return (min(ends), max(ends)) if ends else None


def fingerprint(curve: FCurve) -> str:
    """Hash a baked curve's keys, the same way in every Blender."""
    total = hashlib.sha256(repr((len(curve.modifiers), curve.extrapolation)).encode())
    for name in ("co", "interpolation"):
        total.update(key_values(curve, name).tobytes())
    return total.hexdigest()[:12]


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
    """Hash some curves, and any other plain values. Selection and order do not count."""
    total = hashlib.sha256(repr(others).encode())
    for curve in sorted(curves, key=lambda curve: (curve.data_path, curve.array_index)):
        modifiers = [plain_properties(modifier) for modifier in curve.modifiers]
        header = [curve.data_path.rpartition(".")[2], curve.array_index, curve.mute, curve.extrapolation, modifiers]
        total.update(repr([*header, curve.driver and curve.driver.expression]).encode())
        for name in (*_KEY_CHOICES, *_KEY_NUMBERS):
            total.update(key_values(curve, name).tobytes())
    return total.hexdigest()
