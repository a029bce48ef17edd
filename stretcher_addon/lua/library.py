"""The part of Lua's standard library that prefab scripts use to work out names and numbers."""

import math
import re
from collections.abc import Callable
from functools import partial

from .arithmetic import calculate, to_number, to_text
from .limits import MAX_STRING
from .statements import Evaluator
from .values import Builtin, Closure, Rest, Solid, Table, Unknown, Value, Walk, doubt, length, nth, open_ended

_MATH: dict[str, Callable[..., float]] = {
    "abs": abs,
    "ceil": math.ceil,
    "cos": math.cos,
    "deg": math.degrees,
    "exp": math.exp,
    "floor": math.floor,
    "fmod": math.fmod,
    "max": lambda *numbers: max(numbers),
    "min": lambda *numbers: min(numbers),
    "pow": math.pow,
    "rad": math.radians,
    "sin": math.sin,
    "sqrt": math.sqrt,
    "tan": math.tan,
}
_TYPES = {type(None): "nil", bool: "boolean", float: "number", str: "string", Closure: "function", Table: "table"}
_FORMAT = re.compile(r"%(\d{0,2}d|.?)", re.DOTALL)


def install(evaluator: Evaluator) -> None:
    def module(name: str, functions: dict[str, Callable[[list[Value], int], list[Value]]]) -> Table:
        table = evaluator.globals if name == "_G" else Solid(f"Lua's {name} library", name)
        table.fields.update((key, Builtin(function)) for key, function in functions.items())
        evaluator.globals.fields[name] = table
        return table

    module("math", {name: partial(_math, function) for name, function in _MATH.items()}).fields["pi"] = math.pi
    module("string", {"format": _format, "lower": partial(_case, str.lower), "upper": partial(_case, str.upper)})
    module("table", {"insert": partial(_insert, evaluator), "unpack": partial(_unpack, evaluator)})
    module(
        "_G",
        {
            "assert": lambda arguments, line: arguments,
            "ipairs": lambda arguments, line: [Walk(nth(arguments, 0), in_order=True)],
            "pairs": lambda arguments, line: [Walk(nth(arguments, 0), in_order=False)],
            "print": lambda arguments, line: [],
            "tonumber": _tonumber,
            "tostring": _tostring,
            "type": lambda arguments, line: [_TYPES.get(type(nth(arguments, 0))) or _unknown(arguments, line)],
            "unpack": partial(_unpack, evaluator),
        },
    )


def _unknown(arguments: list[Value], line: int) -> Unknown:
    return doubt(arguments, f"the call on line {line}")


def _math(function: Callable[..., float], arguments: list[Value], line: int) -> list[Value]:
    return [calculate(function, arguments, line)]


def _tonumber(arguments: list[Value], line: int) -> list[Value]:
    number = to_number(arguments[0]) if len(arguments) == 1 else None
    return [_unknown(arguments, line) if number is None else number]


def _tostring(arguments: list[Value], line: int) -> list[Value]:
    text = to_text(nth(arguments, 0))
    return [_unknown(arguments, line) if text is None else text]


def _case(change: Callable[[str], str], arguments: list[Value], line: int) -> list[Value]:
    text = to_text(nth(arguments, 0))
    return [change(text) if text is not None and text.isascii() else _unknown(arguments, line)]


def _format(arguments: list[Value], line: int) -> list[Value]:
    """`string.format` with `%s` and `%d`, which is enough for names."""
    pattern, waiting = nth(arguments, 0), iter(arguments[1:])

    def fill(field: re.Match[str]) -> str:
        if field[1] == "%":
            return "%"
        value = next(waiting, None)
        if field[1] == "s" and (text := to_text(value)) is not None:
            return text
        if field[1].endswith("d") and (number := to_number(value)) is not None:
            return field[0] % number
        raise ValueError(field[0])

    try:
        if isinstance(pattern, str) and len(arguments) <= 20 and len(text := _FORMAT.sub(fill, pattern)) <= MAX_STRING:
            return [text]
    except ValueError:
        pass
    return [_unknown(arguments, line)]


def _size(evaluator: Evaluator, table: Value) -> int | None:
    evaluator.budget.spend(len(table.fields) // 8 if isinstance(table, Table) else 0)
    return length(table)


def _insert(evaluator: Evaluator, arguments: list[Value], line: int) -> list[Value]:
    table = nth(arguments, 0)
    size = _size(evaluator, table) if len(arguments) == 2 and not open_ended(arguments) else None
    key = _unknown([], line) if size is None else float(size + 1)
    evaluator.assign(table, key, nth(arguments, max(1, len(arguments) - 1)), line)
    return []


def _unpack(evaluator: Evaluator, arguments: list[Value], line: int) -> list[Value]:
    size = _size(evaluator, arguments[0]) if len(arguments) == 1 else None
    if size is None:
        return [Rest(_unknown(arguments, line).why)]
    return [evaluator.index(arguments[0], float(index + 1), line) for index in range(size)]
