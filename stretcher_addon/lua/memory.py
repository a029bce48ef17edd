"""Reading and writing fields, when the table or the key may be unknown."""

from .journal import Journal
from .limits import Budget
from .values import Builtin, Choice, Closure, Slot, Solid, Table, Unknown, Value, doubt, join, options


def _is_vague(key: Value) -> bool:
    # A Python dict takes `true` for 1, so boolean keys are not tracked.
    return isinstance(key, bool) or (isinstance(key, Unknown) and not isinstance(key, Solid))


class Memory:
    """The state of one script."""

    def __init__(self) -> None:
        self.budget = Budget()
        self.journal = Journal(self.budget)
        self.globals = Solid("a global variable", "_G")
        # The methods of entities and of the component, which are found by name on any receiver.
        self.methods: dict[str, Builtin] = {}
        # Functions left with the game for later. None while the script itself is loading.
        self.callbacks: list[Closure] | None = None

    def index(self, holder: Value, key: Value, line: int) -> Value:
        self.budget.spend()
        if isinstance(holder, Choice):
            return join([self.index(option, key, line) for option in holder.options], holder.why)
        if isinstance(key, str) and key in self.methods and not (isinstance(holder, Table) and key in holder.fields):
            return self.methods[key]
        if isinstance(holder, str):
            return self.index(self.globals.get("string"), key, line)
        if not isinstance(holder, Table):
            return Unknown(f"a field of something that is not a table, on line {line}")
        if _is_vague(key):
            self.budget.spend(len(holder.fields))
            unknown = doubt([key], f"a key that cannot be worked out, on line {line}")
            return join([unknown, *(value for _, value in holder.items())], unknown.why)
        return holder.get(key)

    def assign(self, holder: Value, key: Value, value: Value, line: int) -> None:
        for table in options(holder):
            self.budget.spend()
            if not isinstance(table, Table):
                continue
            if _is_vague(key):
                self.blur(table, f"a table that line {line} changes at an unknown key", value)
                continue
            table.lines[key] = line
            certain = not isinstance(holder, Choice)
            why = holder.why if isinstance(holder, Choice) else ""
            self.journal.write(table, key, value if certain else join([table.get(key), value], why))
        if self.callbacks is not None and isinstance(holder, Unknown) and isinstance(value, Closure):
            self.callbacks.append(value)

    def blur(self, table: Table, why: str, stored: Value = None) -> None:
        """Forgets what a table holds, because any of its fields may have changed."""
        unknown = Unknown(why)
        for key, value in table.items():
            self.budget.spend(len(options(value)))
            self.journal.write(table, key, join([value, unknown], why))
        if not isinstance(table, Unknown):
            self.journal.write(table, Slot.OTHERS, join([unknown, stored], why))

    def expose(self, values: list[Value], why: str) -> list[Closure]:
        """Hands values to code that is not in the script. It may change their tables, and call the functions given.

        Entities are left as they are: nearly every prefab passes its own to the game's helpers.
        """
        closures: list[Closure] = []
        seen: set[Table] = set()
        waiting = list(values)
        while waiting:
            self.budget.spend()
            value = waiting.pop()
            if isinstance(value, Closure):
                closures.append(value)
            elif isinstance(value, Choice):
                waiting += value.options
            elif isinstance(value, Table) and not isinstance(value, Unknown) and value not in seen:
                seen.add(value)
                waiting += value.fields.values()
                self.blur(value, why)
        return list(dict.fromkeys(closures))
