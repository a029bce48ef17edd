"""Lua 5.1's operators. Every number is a double."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from .limits import MAX_STRING
from .values import Solid, Unknown, Value, doubt, length, same, truth

_DECIMAL = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_HEX = re.compile(r"[-+]?0x([\da-f]+(\.[\da-f]*)?|\.[\da-f]+)(p[-+]?\d+)?", re.ASCII | re.IGNORECASE)

_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "AddOp": operator.add,
    "SubOp": operator.sub,
    "MultOp": operator.mul,
    "FloatDivOp": operator.truediv,
    "ModOp": lambda a, b: a - math.floor(a / b) * b,
    "ExpoOp": math.pow,
}
_ORDER: dict[str, Callable[[Any, Any], bool]] = {
    "LessThanOp": operator.lt,
    "GreaterThanOp": operator.gt,
    "LessOrEqThanOp": operator.le,
    "GreaterOrEqThanOp": operator.ge,
}


def to_number(value: Value) -> float | None:
    """A finite number, or the one that a string spells."""
    if isinstance(value, str):
        text = value.strip()
        try:
            value = float.fromhex(text) if _HEX.fullmatch(text) else float(text) if _DECIMAL.fullmatch(text) else None
        except (OverflowError, ValueError):
            return None
    return value if isinstance(value, float) and math.isfinite(value) else None


def to_text(value: Value) -> str | None:
    if isinstance(value, float):
        return f"{value:.14g}"
    return value if isinstance(value, str) else None


def calculate(function: Callable[..., float], inputs: list[Value], line: int) -> Value:
    numbers = [to_number(value) for value in inputs]
    if None in numbers:
        return doubt(inputs, f"arithmetic on something that is not a number, on line {line}")
    try:
        result = float(function(*numbers))
    except ZeroDivisionError:
        return Unknown(f"a division by zero on line {line}")
    except (OverflowError, TypeError, ValueError):
        result = math.nan
    return result if math.isfinite(result) else Unknown(f"arithmetic with no finite result, on line {line}")


def unary(name: str, value: Value, line: int) -> Value:
    if name == "UMinusOp":
        return calculate(operator.neg, [value], line)
    if name == "ULNotOp" and (known := truth(value)) is not None:
        return not known
    if name == "ULengthOP":
        size = len(value.encode()) if isinstance(value, str) else length(value)
        if size is not None:
            return float(size)
    return doubt([value], f"an operator that cannot be worked out, on line {line}")


def binary(name: str, left: Value, right: Value, line: int) -> Value:
    if name in _ARITHMETIC:
        return calculate(_ARITHMETIC[name], [left, right], line)
    if name in _ORDER and type(left) is type(right) and isinstance(left, float | str):
        return _ORDER[name](left, right)
    if name in ("EqToOp", "NotEqToOp") and (equal := _equal(left, right)) is not None:
        return equal == (name == "EqToOp")
    if name == "Concat":
        start, end = to_text(left), to_text(right)
        if start is not None and end is not None and len(start) + len(end) <= MAX_STRING:
            return start + end
    return doubt([left, right], f"an operator that cannot be worked out, on line {line}")


def _equal(left: Value, right: Value) -> bool | None:
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Unknown) and not (isinstance(one, Solid) and not isinstance(other, Unknown)):
            return True if one is other else None
    return same(left, right)
