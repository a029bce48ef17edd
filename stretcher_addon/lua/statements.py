"""Follows statements and calls. Nothing outside the evaluator's own tables is ever touched."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from .arithmetic import to_number
from .expressions import Expressions, condition
from .journal import Meeting, stay
from .limits import MAX_CALL_DEPTH, Refusal
from .syntax import Node, kind
from .values import Builtin, Choice, Closure, Rest, Scope, Slot, Table, Unknown, Value, Walk, nth, truth

# A block gives an empty list if it ran to its end, and None if it left by `return` or `break`.
Flow = list[Value] | None


@dataclass
class _Frame:
    closure: Closure
    varargs: list[Value]
    end: Meeting
    loops: list[Meeting] = field(default_factory=list)


class Evaluator(Expressions):
    def __init__(self) -> None:
        super().__init__()
        self._frames: list[_Frame] = []

    def load(self, block: Node) -> list[Value]:
        """What the script returns."""
        return self._enter(Closure(block, {}), block, {}, [Rest("the arguments of the script")])

    def varargs(self) -> list[Value]:
        return list(self._frames[-1].varargs)

    def call(self, function: Value, arguments: list[Value], line: int, method: str = "") -> list[Value]:
        self.budget.spend()
        if isinstance(function, Builtin):
            return function.run(arguments, line)
        if isinstance(function, Closure):
            return self._call_closure(function, arguments, line)
        if isinstance(function, Choice):
            ways = [partial(self.call, option, arguments, line, method) for option in function.options]
            return self.journal.fork(ways, function.why) or []
        name = method or (function.name if isinstance(function, Unknown) else "") or "a function"
        why = f"the call to {name} on line {line}"
        for closure in self.expose(arguments, f"a table that {why} may change"):
            # The game's methods keep a function for later. Any other function may call it at once.
            if self.callbacks is not None:
                self.callbacks.append(closure)
            if self.callbacks is None or not method:
                self.journal.repeat(partial(self.call, closure, [Rest(why)], line), why)
        return [Rest(why)]

    def _call_closure(self, closure: Closure, arguments: list[Value], line: int) -> list[Value]:
        if sum(frame.closure.node is closure.node and frame.end.in_doubt for frame in self._frames) >= 2:
            return [Rest(f"the recursion on line {line}")]
        if len(self._frames) > MAX_CALL_DEPTH:
            raise Refusal(line, f"nests calls more than {MAX_CALL_DEPTH} deep. Look for an endless recursion.")
        names = ["self"] if kind(closure.node) == "Method" else []
        names += [parameter.id for parameter in closure.node.args if kind(parameter) == "Name"]
        extra = arguments[len(names) :] or [value for value in arguments[-1:] if isinstance(value, Rest)]
        return self._enter(closure, closure.node.body, self._declare(closure.scope, names, arguments), extra)

    def _enter(self, closure: Closure, block: Node, scope: Scope, varargs: list[Value]) -> list[Value]:
        frame = _Frame(closure, varargs, Meeting(self.journal))
        self._frames.append(frame)
        try:
            if self._block(block, scope) is not None:
                frame.end.arrive([])
        finally:
            self._frames.pop()
        return frame.end.close() or []

    def _declare(self, scope: Scope, names: list[str], values: list[Value]) -> Scope:
        """A new scope, since functions made earlier must not see the new locals."""
        self.budget.spend(len(names) + len(scope) // 100)
        cells = {name: self.journal.born(Table({Slot.VARIABLE: nth(values, i)})) for i, name in enumerate(names)}
        return scope | cells

    def _block(self, block: Node, scope: Scope) -> Flow:
        return None if self._statements(block, scope) is None else []

    def _statements(self, block: Node, scope: Scope) -> Scope | None:
        """The scope at the end of a block, if it gets there."""
        self.budget.spend()
        for node in block.body:
            line = self.budget.line = node.line or self.budget.line
            self.budget.spend()
            if kind(node) == "LocalAssign":
                scope = self._declare(scope, [name.id for name in node.targets], self.values(node.values, scope))
            elif kind(node) == "LocalFunction":
                scope = self._declare(scope, [node.name.id], [])
                self.journal.write(scope[node.name.id], Slot.VARIABLE, Closure(node, scope))
            elif self._statement(node, scope, line) is None:
                return None
        return scope

    def _statement(self, node: Node, scope: Scope, line: int) -> Flow:
        match kind(node):
            case "Call" | "Invoke":
                self.results(node, scope)
            case "Assign":
                places = [self._place(target, scope, line) for target in node.targets]
                values = self.values(node.values, scope)
                for index, store in reversed(list(enumerate(places))):
                    store(nth(values, index))
            case "Function":
                self._place(node.name, scope, line)(Closure(node, scope))
            case "Method":
                self.assign(self.value(node.source, scope), node.name.id, Closure(node, scope), line)
            case "Do":
                return self._block(node.body, scope)
            case "If":
                return self._branch(node, scope)
            case "While" | "Repeat" | "Fornum" | "Forin":
                return self._loop(node, scope, f"the loop on line {line}")
            case "Return":
                self._frames[-1].end.arrive(self.values(node.values, scope), self._frames[-1].loops)
                return None
            case "Break" if self._frames[-1].loops:
                self._frames[-1].loops[-1].arrive([])
                return None
            case "Break" | "Goto":
                raise Refusal(line, "has a jump that the game's Lua 5.1 does not allow. Use `if` instead.")
        return []

    def _place(self, target: Node, scope: Scope, line: int) -> Callable[[Value], None]:
        """How to store into a variable or a field."""
        if kind(target) == "Index":
            return partial(self.assign, self.value(target.value, scope), self.key(target, scope), line=line)
        if target.id in scope:
            return partial(self.journal.write, scope[target.id], Slot.VARIABLE)
        return partial(self.journal.write, self.globals, target.id)

    def _branch(self, node: Node, scope: Scope) -> Flow:
        if node is None:
            return []
        if kind(node) == "Block":
            return self._block(node, scope)
        known = truth(self.value(node.test, scope))
        ways = [partial(self._block, node.body, scope), partial(self._branch, node.orelse, scope)]
        return self.journal.fork(ways, condition(node.line)) if known is None else ways[not known]()

    def _loop(self, node: Node, scope: Scope, why: str) -> Flow:
        loops = self._frames[-1].loops
        loops.append(end := Meeting(self.journal))
        run = {"Fornum": self._count, "Forin": self._walk}.get(kind(node), self._while)
        if run(node, scope, why) is not None:
            end.arrive([])
        loops.pop()
        return end.close()

    def _while(self, node: Node, scope: Scope, why: str) -> Flow:
        frame = self._frames[-1]
        end, returns = frame.loops[-1], frame.end.arrivals

        def leave() -> Flow:
            end.arrive([])
            return None

        def test(seen: Scope, wanted: bool) -> Flow:
            known = truth(self.value(node.test, seen))
            if known is None:
                return self.journal.fork([leave, stay], why)
            return [] if known == wanted else leave()

        def turn() -> Flow:
            if kind(node) == "While":
                return None if test(scope, True) is None else self._block(node.body, scope)
            inner = self._statements(node.body, scope)
            return None if inner is None else test(inner, False)

        # Turn by turn, for as long as it is certain that the loop goes on.
        while not end.arrivals and frame.end.arrivals == returns:
            if turn() is None:
                return None
        self.journal.repeat(turn, why)
        return []

    def _turn(self, node: Node, scope: Scope, values: list[Value]) -> Flow:
        names = [node.target] if kind(node) == "Fornum" else node.targets
        return self._block(node.body, self._declare(scope, [name.id for name in names], values))

    def _count(self, node: Node, scope: Scope, why: str) -> Flow:
        bounds = (node.start, node.stop, node.step)
        at, stop, step = (1.0 if isinstance(part, int) else to_number(self.value(part, scope)) for part in bounds)
        if at is None or stop is None or not step:
            self.journal.repeat(partial(self._turn, node, scope, [Rest(why)]), why)
            return []
        while at <= stop if step > 0 else at >= stop:
            if self._turn(node, scope, [at]) is None:
                return None
            at += step
        return []

    def _walk(self, node: Node, scope: Scope, why: str) -> Flow:
        walk = nth(self.values(node.iter, scope), 0)
        table = walk.table if isinstance(walk, Walk) else Unknown(why)
        if isinstance(walk, Walk) and type(table) is Table and table.get(Slot.OTHERS) is None:
            return self._walk_known(node, scope, table, walk.in_order, why)

        def any_turn() -> Flow:
            if isinstance(walk, Walk):
                return self._turn(node, scope, [Unknown(why), self.index(table, Unknown(why), node.line)])
            return self._turn(node, scope, self.call(walk, [Rest(why)], node.line))

        self.journal.repeat(any_turn, why)
        return []

    def _walk_known(self, node: Node, scope: Scope, table: Table, in_order: bool, why: str) -> Flow:
        def visit(keys: list[Value]) -> Flow:
            certain = True
            for key in keys:
                value = table.get(key)
                present = value is False or truth(value) is True
                certain = present and (certain or not in_order)
                turn = partial(self._turn, node, scope, [key, value])
                if value is not None and (turn() if certain else self.journal.fork([turn, stay], why)) is None:
                    return None
            return []

        self.budget.spend(len(table.fields))
        listed: list[Value] = []
        while table.get(float(len(listed) + 1)) is not None:
            listed.append(float(len(listed) + 1))
        keys = [key for key, _ in table.items()]
        if in_order or len(keys) == len(listed):
            return visit(listed)
        # `pairs` promises no order, so only what comes out the same both ways is known.
        return self.journal.fork([partial(visit, keys), partial(visit, keys[::-1])], why)
