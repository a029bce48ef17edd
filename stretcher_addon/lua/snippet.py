"""The text of Copy as Lua."""

import numpy as np

from ..core.errors import StretcherError


def setup_lines(resting_length: float, width_ratio: float) -> str:
    """The lines that give `inst` this stretcher, for a prefab's function."""
    return (
        'inst:AddComponent("stretcher")\n'
        f"inst.components.stretcher:SetRestingLength({_shortest(resting_length, 'resting length')})\n"
        f"inst.components.stretcher:SetWidthRatio({_shortest(width_ratio, 'width ratio')})\n"
    )


def _shortest(number: float, label: str) -> str:
    """Blender's properties are float32, so any further digits are noise."""
    with np.errstate(over="ignore"):
        single = np.float32(number or 0.0)
    if not np.isfinite(single):
        raise StretcherError(f"A {label} of {number} cannot be written as Lua. Set it to a finite number.")
    return np.format_float_positional(single, unique=True, trim="-")
