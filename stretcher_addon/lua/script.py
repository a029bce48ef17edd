"""Finds one script's prefabs, and the numbers that each has when it spawns."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from .arithmetic import to_number
from .game import FIELDS, Definition, Game
from .journal import stay
from .limits import MAX_STEPS, SIMPLIFY, Refusal, deep_stack
from .source import mentions_component, prepare
from .syntax import parse
from .values import Choice, Closure, Component, Rest, Solid, Table, Unknown, Value, nth, options

_LABELS = {"restinglength": "resting length", "widthratio": "width ratio"}
_SHARED = "a variable that the script changes while the game runs"
_NAME_IT = "Call Prefab in this script, with the name as a string."


@dataclass(frozen=True)
class Reading:
    """A prefab with a stretcher: its resting length and width ratio, or why not. An unknown name is None."""

    name: str | None
    line: int
    outcome: tuple[float, float] | Refusal


def read_script(text: str) -> list[Reading]:
    """Raises `Refusal` if the script as a whole cannot be followed."""
    if not mentions_component(text):
        return []
    code = prepare(text)
    if not mentions_component(code.text):
        return []
    with deep_stack():
        block = parse(code.text)
        game = Game()
        with _guarded(game):
            returned = game.load(block)
        readings = []
        if game.additions and any(type(value) in (Unknown, Rest, Choice) for value in returned):
            problem = f"adds a stretcher to a prefab that is made in another script. {_NAME_IT}"
            readings.append(Reading(None, game.additions[0], Refusal(game.additions[0], problem)))
        elif not game.definitions and {"Prefab", "AddComponent"} <= code.words.keys():
            line = code.words["Prefab"]
            problem = f"makes prefabs only when another script calls it, so their names are not known. {_NAME_IT}"
            readings.append(Reading(None, line, Refusal(line, problem)))
        _forget_shared_state(game)
        return readings + [reading for definition in game.definitions if (reading := _read(game, definition))]


@contextmanager
def _guarded(game: Game, steps: int = MAX_STEPS) -> Iterator[None]:
    """One task with its own steps. If it is refused, it leaves no trace."""
    game.budget.start_task(steps)
    mark = game.journal.mark()
    try:
        yield
    except RecursionError:
        game.journal.rewind(mark)
        raise Refusal(game.budget.line, f"nests blocks, calls and operators too deeply. {SIMPLIFY}") from None
    except Refusal:
        game.journal.rewind(mark)
        raise
    finally:
        game.budget.start_task()


def _spawn(game: Game, definition: Definition) -> Value:
    game.callbacks = []
    game.additions = []
    game.budget.line = definition.line
    if definition.is_patch:
        entity = Solid("the entity", "inst")
        game.call(definition.function, [entity], definition.line)
        return entity
    return nth(game.call(definition.function, [Unknown("the simulation")], definition.line), 0)


def _follow_callbacks(game: Game, entity: Value, line: int) -> None:
    """Lets each callback that the spawn left, and each that those leave, run or not."""
    followed: set[int] = set()
    while game.callbacks:
        callback = game.callbacks.pop()
        if id(callback.node) not in followed:
            followed.add(id(callback.node))
            # Gameplay code is often past following, and that says nothing about the numbers at spawn.
            with suppress(Refusal), _guarded(game, MAX_STEPS // 10):
                run = partial(game.call, callback, [entity, Rest("the arguments of a callback")], line)
                game.journal.fork([run, stay], _SHARED)


def _forget_shared_state(game: Game) -> None:
    """Makes unknown whatever an earlier spawn or callback could have changed, such as a counter."""
    hopeless: set[int] = set()

    def live(definition: Definition) -> list[Value]:
        with _guarded(game):
            entity = _spawn(game, definition)
        _follow_callbacks(game, entity, definition.line)
        return []

    def everything() -> list[Value]:
        for index, definition in enumerate(game.definitions):
            if index not in hopeless:
                try:
                    with _guarded(game):
                        game.journal.fork([partial(live, definition), stay], _SHARED)
                except Refusal:
                    hopeless.add(index)
        return []

    game.journal.repeat(everything, _SHARED)


def _read(game: Game, definition: Definition) -> Reading | None:
    name = definition.name.rpartition("/")[2] if isinstance(definition.name, str) else None
    mark = game.journal.mark()
    outcome: tuple[float, float] | Refusal | None
    try:
        with _guarded(game):
            outcome = _numbers(game, definition)
    except Refusal as refusal:
        outcome = refusal
    game.journal.rewind(mark)
    if outcome is None:
        return None
    if not name:
        why = f"depends on {definition.name.why}" if isinstance(definition.name, Unknown) else "is empty or not text"
        outcome = Refusal(definition.line, f"has a prefab whose name {why}. {_NAME_IT}")
    return Reading(name or None, definition.line, outcome)


def _numbers(game: Game, definition: Definition) -> tuple[float, float] | None:
    """None if the prefab has no stretcher."""
    line = definition.line
    if not all(isinstance(function, Closure) for function in options(definition.function)):
        raise Refusal(line, "has a function that this script does not define. Define it here, above the Prefab call.")
    entity = _spawn(game, definition)
    stretcher = game.stretcher_of(entity, line)
    found = _stretchers(stretcher)
    if found and isinstance(stretcher, Choice) and len(found) < len(stretcher.options):
        problem = f"has a stretcher or not, depending on {stretcher.why}. Add it in every case."
        raise Refusal(game.additions[0] if game.additions else line, problem)
    if not found and game.additions and not all(isinstance(option, Solid) for option in options(entity)):
        problem = "adds a stretcher, but returns something else than a new entity. End its function with `return inst`."
        raise Refusal(game.additions[0], problem)

    numbers = [_number(game.index(stretcher, key, line), key, _line(found, key) or line) for key in FIELDS if found]
    unset = [key for key in FIELDS if _line(found, key) is None]
    if unset:
        game.additions = []
        _follow_callbacks(game, entity, line)
        later = _stretchers(game.stretcher_of(entity, line))
        cure = "Do that in the prefab's own function too."
        if not found and game.additions and later:
            raise Refusal(game.additions[0], f"gets its stretcher only in a callback. {cure}")
        for key in unset:
            if found and (set_at := _line(later, key)):
                raise Refusal(set_at, f"sets its {_LABELS[key]} only in a callback. {cure}")
    return (numbers[0], numbers[1]) if found else None


def _stretchers(value: Value) -> list[Table]:
    """Those of the options that the script added or set up."""
    tables = [option for option in options(value) if isinstance(option, Table)]
    return [table for table in tables if isinstance(table, Component) or table.lines.keys() & FIELDS]


def _line(stretchers: list[Table], key: str) -> int | None:
    return next((table.lines[key] for table in stretchers if key in table.lines), None)


def _number(value: Value, key: str, line: int) -> float:
    if (number := to_number(value)) is not None:
        return number
    problem = f"depends on {value.why}" if isinstance(value, Unknown) else "is not a number"
    cure = "Set it once, to a number or to a constant defined in this script."
    raise Refusal(line, f"has a {_LABELS[key]} that {problem}. {cure}")
