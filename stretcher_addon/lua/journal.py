"""Follows every way that a script could go, and keeps only what all the ways agree on.

Each write is logged. A branch is followed, noted and undone, and where branches meet, a slot that they
left with different values becomes a `Choice`.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from .limits import SIMPLIFY, Budget, Refusal
from .values import Key, Rest, Slot, Table, Unknown, Value, join, nth, open_ended, options, same

# A way gives its values, or None if it left by `return` or `break`.
Way: TypeAlias = Callable[[], list[Value] | None]
_Changes: TypeAlias = dict[tuple[Table, Key], Value]

_MAX_ROUNDS = 50


def stay() -> list[Value]:
    """The way on which nothing happens."""
    return []


class Journal:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.conditions: list[str] = []
        self._log: list[tuple[Table, Key, bool, Value]] = []

    def mark(self) -> int:
        return len(self._log)

    def born(self, table: Table) -> Table:
        """Notes a new table, so that ways on which it never existed have no say in its fields."""
        self._log.append((table, Slot.BORN, False, None))
        return table

    def write(self, table: Table, key: Key, value: Value) -> None:
        self._log.append((table, key, key in table.fields, table.get(key)))
        table.fields[key] = value

    def rewind(self, mark: int) -> None:
        while len(self._log) > mark:
            table, key, existed, before = self._log.pop()
            if existed:
                table.fields[key] = before
            else:
                table.fields.pop(key, None)

    def changes(self, mark: int) -> _Changes:
        self.budget.spend((len(self._log) - mark) // 4)
        return {(table, key): table.fields.get(key) for table, key, _, _ in self._log[mark:]}

    def fork(self, ways: Sequence[Way], why: str) -> list[Value] | None:
        """Takes each way from the present state, and merges those that come back."""
        meeting = Meeting(self)
        self.conditions.append(why)
        try:
            for way in ways:
                if (values := way()) is not None:
                    meeting.arrive(values)
                self.rewind(meeting.mark)
        finally:
            self.conditions.pop()
        return meeting.close()

    def repeat(self, way: Way, why: str) -> None:
        """Takes a way any number of times: until another round would make nothing else unknown."""
        for _ in range(_MAX_ROUNDS):
            mark = self.mark()
            self.fork([way, stay], why)
            entries = self._log[mark:]
            new = {table for table, key, _, _ in entries if key is Slot.BORN}
            if all(table in new or isinstance(before, Unknown) for table, _, _, before in entries):
                return
        raise Refusal(self.budget.line, f"has a loop whose effect cannot be worked out. {SIMPLIFY}")


class Meeting:
    """A place that several ways lead to: the end of a branch, of a loop or of a function."""

    def __init__(self, journal: Journal) -> None:
        self.mark = journal.mark()
        self._journal = journal
        self._depth = len(journal.conditions)
        self._why = ""
        self._arrivals: list[tuple[_Changes, list[Value]]] = []
        self._only: list[Value] | None = None

    @property
    def in_doubt(self) -> bool:
        """Whether the present way is one of several that lead here."""
        return bool(self._arrivals) or len(self._journal.conditions) > self._depth

    @property
    def arrivals(self) -> int:
        return len(self._arrivals)

    def arrive(self, values: list[Value], passed: "Sequence[Meeting]" = ()) -> None:
        """`passed` are the meetings that this way jumps over. Ways waiting at them may come here later."""
        waiting = next((meeting for meeting in passed if meeting.arrivals), None)
        if self.in_doubt or waiting:
            self._why = self._why or (waiting._why if waiting else self._journal.conditions[-1])
            self._arrivals.append((self._journal.changes(self.mark), values))
        else:
            self._only = values

    def close(self) -> list[Value] | None:
        """Leaves the state that all arrivals agree on, and gives their values. None if nothing arrived."""
        if not self._arrivals:
            return self._only
        self._journal.rewind(self.mark)
        self._merge([changes for changes, _ in self._arrivals])
        results = [values for _, values in self._arrivals]
        merged = [self._join([nth(values, i) for values in results]) for i in range(max(map(len, results)))]
        return [*merged, Rest(self._why)] if any(map(open_ended, results)) else merged

    def _join(self, values: list[Value]) -> Value:
        self._journal.budget.spend(sum(len(options(value)) for value in values) // 4)
        return join(values, self._why)

    def _merge(self, ways: list[_Changes]) -> None:
        slots = dict.fromkeys(slot for changes in ways for slot in changes)
        self._journal.budget.spend(len(slots) * len(ways) // 4)
        merged: _Changes = {}
        for table, key in slots:
            if key is Slot.BORN:
                self._journal.born(table)
                continue
            birth, before = (table, Slot.BORN), table.get(key)
            witnesses = [changes for changes in ways if birth in changes or birth not in slots]
            value = self._join([changes.get((table, key), before) for changes in witnesses])
            if not same(value, before):
                merged[table, key] = value
        for (table, key), value in merged.items():
            self._journal.write(table, key, value)
