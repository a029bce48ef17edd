"""Lengths as users type them."""

import re

_METRES = {"um": 1e-6, "µm": 1e-6, "μm": 1e-6, "mm": 1e-3, "cm": 0.01, "m": 1.0, "in": 0.0254, "ft": 0.3048}
_LENGTH = re.compile(rf"\s*([-+\d.e]+)\s*({'|'.join(_METRES)})?\s*")


def parse_length(text: str, unit: float) -> float | None:
    """Read "2mm" as Blender units, each `unit` metres long. A bare number is in Blender units already."""
    found = _LENGTH.fullmatch(text.lower())
    try:
        return found and float(found[1]) * (_METRES[found[2]] / unit if found[2] else 1.0)
    except ValueError:
        return None
