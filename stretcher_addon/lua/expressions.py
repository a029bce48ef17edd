"""Works out expressions, as far as the script alone decides them."""

from abc import ABC, abstractmethod

from .arithmetic import binary, to_number, unary
from .memory import Memory
from .syntax import Node, kind
from .values import Closure, Key, Rest, Scope, Slot, Table, Unknown, Value, nth, truth

_CONSTANTS: dict[str, Value] = {"Nil": None, "TrueExpr": True, "FalseExpr": False}


def condition(line: int) -> str:
    return f"the condition on line {line}"


class Expressions(Memory, ABC):
    @abstractmethod
    def call(self, function: Value, arguments: list[Value], line: int, method: str = "") -> list[Value]:
        """The results of a call. `method` is the name after the colon, if there is one."""

    @abstractmethod
    def varargs(self) -> list[Value]:
        """What `...` holds in the present function."""

    def value(self, node: Node, scope: Scope) -> Value:
        self.budget.spend()
        line = node.line or self.budget.line
        match name := kind(node):
            case "Name":
                return scope[node.id].get(Slot.VARIABLE) if node.id in scope else self.globals.get(node.id)
            case "Number":
                number = to_number(node.n)
                return Unknown(f"a number that is too large, on line {line}") if number is None else number
            case "String":
                text: str = node.s.decode("utf-8", "replace")
                return text.removeprefix("\n") if node.delimiter.name == "DOUBLE_SQUARE" else text
            case "Index":
                return self.index(self.value(node.value, scope), self.key(node, scope), line)
            case "Call" | "Invoke" | "Dots":
                return nth(self.results(node, scope), 0)
            case "AnonymousFunction":
                return Closure(node, scope)
            case "Table":
                return self._table(node, scope, line)
            case "AndLoOp" | "OrLoOp":
                return self._logic(node, scope, line)
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if hasattr(node, "operand"):
            return unary(name, self._sized(node.operand, scope), line)
        return binary(name, self.value(node.left, scope), self.value(node.right, scope), line)

    def values(self, nodes: list[Node], scope: Scope) -> list[Value]:
        """A list of expressions, in which only the last may give several values."""
        if nodes and kind(nodes[-1]) in ("Call", "Invoke", "Dots") and not nodes[-1].wrapped:
            return [self.value(node, scope) for node in nodes[:-1]] + self.results(nodes[-1], scope)
        return [self.value(node, scope) for node in nodes]

    def key(self, index: Node, scope: Scope) -> Value:
        return str(index.idx.id) if index.notation.name == "DOT" else self.value(index.idx, scope)

    def results(self, node: Node, scope: Scope) -> list[Value]:
        line = node.line or self.budget.line
        if kind(node) == "Dots":
            self.budget.spend(len(self.varargs()))
            return self.varargs()
        if kind(node) == "Call":
            return self.call(self.value(node.func, scope), self.values(node.args, scope), line)
        receiver = self.value(node.source, scope)
        function = self.index(receiver, node.func.id, line)
        return self.call(function, [receiver, *self.values(node.args, scope)], line, node.func.id)

    def _sized(self, node: Node, scope: Scope) -> Value:
        """An operand, paid for by size because `#` looks at every item."""
        value = self.value(node, scope)
        self.budget.spend(len(value.fields) // 8 if isinstance(value, Table) else 0)
        return value

    def _logic(self, node: Node, scope: Scope, line: int) -> Value:
        left = self.value(node.left, scope)
        known = truth(left)
        is_and = kind(node) == "AndLoOp"
        if known is not None:
            return self.value(node.right, scope) if known == is_and else left
        why = left.why if isinstance(left, Unknown) and left.name else condition(line)
        # An `and` that stops early is false whatever its left side was, which may settle an `if`.
        ways = [lambda: [False if is_and else left], lambda: [self.value(node.right, scope)]]
        if is_and:
            ways.append(lambda: [None])
        return nth(self.journal.fork(ways, why) or [], 0)

    def _table(self, node: Node, scope: Scope, line: int) -> Table:
        fields: dict[Key, Value] = {}
        vague: list[tuple[Value, Value]] = []
        items: list[Value] = []
        for field in node.fields:
            if field.key is None:
                is_last = field is node.fields[-1]
                items += self.values([field.value], scope) if is_last else [self.value(field.value, scope)]
                continue
            key = self.value(field.key, scope) if field.between_brackets else field.key.id
            value = self.value(field.value, scope)
            if isinstance(key, bool | Unknown):
                vague.append((key, value))
            else:
                fields[key] = value
        if items and isinstance(items[-1], Rest):
            fields[Slot.OTHERS] = nth([items.pop()], 0)
        fields.update((float(index), item) for index, item in enumerate(items, 1))
        table = self.journal.born(Table(fields))
        for key, value in vague:
            self.assign(table, key, value, line)
        return table
