"""How much the reader takes on, and how it says no."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MAX_SEARCHED_BYTES = 64_000_000
MAX_CODE_CHARACTERS = 250_000
MAX_OPERATORS = 1_000
MAX_NESTING = 50
MAX_CALL_DEPTH = 50
MAX_STRING = 10_000
MAX_STEPS = 200_000
MAX_SCRIPT_STEPS = 2_000_000

_STACK_FRAMES = 5_000
_ONE_READER = threading.Lock()

SIMPLIFY = "Move the prefab to a shorter, simpler script."
TOO_LONG = f"chains too many operators or calls in one expression. {SIMPLIFY}"


class Refusal(Exception):
    """Something at a line of a script stops the reader. The text gives the problem, then the cure."""

    def __init__(self, line: int, text: str) -> None:
        super().__init__(text)
        self.line = line

    def message(self, path: str, subject: str) -> str:
        return f"{path}:{self.line}: {subject} {self}"


class Budget:
    """Counts steps for each task, so that one endless prefab leaves enough for the others, and for the script."""

    def __init__(self) -> None:
        self.line = 1
        self._spent = 0
        self._task_ends = MAX_STEPS

    def start_task(self, steps: int = MAX_STEPS) -> None:
        self._task_ends = self._spent + steps

    def spend(self, steps: int = 1) -> None:
        self._spent += steps
        if self._spent > MAX_SCRIPT_STEPS:
            raise Refusal(self.line, f"is past the limit of {MAX_SCRIPT_STEPS:,} steps for a whole script. {SIMPLIFY}")
        if self._spent > self._task_ends:
            raise Refusal(self.line, f"takes more than {MAX_STEPS:,} steps to work out. Look for an endless loop.")


@contextmanager
def deep_stack() -> Iterator[None]:
    """Room for `MAX_NESTING`, as luaparser spends some 30 frames on a level.

    One thread at a time: the recursion limit and antlr's caches belong to the whole process.
    """
    with _ONE_READER:
        before = sys.getrecursionlimit()
        sys.setrecursionlimit(max(before, _STACK_FRAMES))
        try:
            yield
        finally:
            sys.setrecursionlimit(before)
