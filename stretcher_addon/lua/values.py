"""What the reader knows about a Lua value, which may be nothing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias

from .syntax import Node


class Slot(Enum):
    """Keys that no script can spell."""

    VARIABLE = "the value of a local"
    OTHERS = "what absent keys may hold, once a table has been changed in unknown ways"
    BORN = "in the journal, that the table was made"


class Table:
    """A Lua table, or the cell of a local. After it is made, only the journal changes `fields`."""

    def __init__(self, fields: "dict[Key, Value] | None" = None) -> None:
        self.fields: dict[Key, Value] = fields or {}
        self.lines: dict[Key, int] = {}

    def get(self, key: "Key") -> "Value":
        return self.fields[key] if key in self.fields else self.fields.get(Slot.OTHERS)

    def items(self) -> "list[tuple[Value, Value]]":
        return [(key, value) for key, value in self.fields.items() if not isinstance(key, Slot) and value is not None]


class Component(Table):
    """A stretcher that the script added."""


class Unknown(Table):
    """A value from outside the script. It remembers what the script stores in it, as `TUNING` does.

    `why` finishes the sentence "it depends on". `name` is how the script spells it, if it has a name.
    """

    def __init__(self, why: str, name: str = "", *, is_field: bool = False) -> None:
        super().__init__()
        self.why = why
        self.name = name
        self.is_field = is_field
        self._children: dict[Key, Unknown] = {}

    def get(self, key: "Key") -> "Value":
        if key in self.fields:
            return self.fields[key]
        if key not in self._children:
            self._children[key] = self._child(key)
        return self._children[key]

    def _child(self, key: "Key") -> "Unknown":
        if self.name and isinstance(key, str):
            name = f"{self.name}.{key}".removeprefix("_G.")[:80]
            return Unknown(f"{name}, which this script does not define", name, is_field=True)
        return Unknown(self.why, is_field=True)


class Solid(Unknown):
    """Certainly a table, such as a new entity, though not all of its fields are known."""


class Rest(Unknown):
    """At the end of a list of values: any number of unknown ones."""


class Choice(Unknown):
    """One of several values."""

    def __init__(self, why: str, options: "Iterable[Value]") -> None:
        super().__init__(why)
        self.options = tuple(options)


@dataclass(frozen=True, eq=False)
class Closure:
    node: Node
    scope: "Scope"


@dataclass(frozen=True, eq=False)
class Builtin:
    """A function of Lua or the game that the reader models. It takes the arguments and the line of the call."""

    run: "Callable[[list[Value], int], list[Value]]"


@dataclass(frozen=True, eq=False)
class Walk:
    """What `pairs` and `ipairs` give a `for` loop."""

    table: "Value"
    in_order: bool


Value: TypeAlias = bool | float | str | Table | Closure | Builtin | Walk | None
Key: TypeAlias = Value | Slot
Scope: TypeAlias = dict[str, Table]


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def same(a: Value, b: Value) -> bool:
    """Python's `==` alone takes `true` for 1."""
    return type(a) is type(b) and a == b


def join(values: Sequence[Value], why: str) -> Value:
    """The value that stands for any of these."""
    if all(same(value, values[0]) for value in values):
        return values[0]
    distinct = {(type(option), option): option for value in values for option in options(value)}
    return Choice(why, distinct.values())


def truth(value: Value) -> bool | None:
    """Whether Lua takes the value as true, or None if that is not known."""
    if isinstance(value, Choice):
        answers = {truth(option) for option in value.options}
        return answers.pop() if len(answers) == 1 else None
    if isinstance(value, Unknown) and not isinstance(value, Solid):
        return None
    return value is not None and value is not False


def open_ended(values: Sequence[Value]) -> bool:
    return bool(values) and isinstance(values[-1], Rest)


def nth(values: Sequence[Value], index: int) -> Value:
    """One of a list of arguments or results, padded as Lua does."""
    if values and index >= len(values) - 1 and isinstance(last := values[-1], Rest):
        return Unknown(last.why)
    return values[index] if index < len(values) else None


def doubt(values: Iterable[Value], why: str) -> Unknown:
    """An unknown result, blamed on the first unknown input, or else on `why`."""
    return Unknown(next((value.why for value in values if isinstance(value, Unknown)), why))


def length(table: Value) -> int | None:
    """Lua's `#`, or None where holes or unknown items leave it open."""
    if not isinstance(table, Table) or isinstance(table, Unknown) or table.get(Slot.OTHERS) is not None:
        return None
    items = {key: value for key, value in table.items() if isinstance(key, float)}
    present = (items.get(float(index + 1)) for index in range(len(items)))
    return len(items) if all(value is False or truth(value) for value in present) else None
