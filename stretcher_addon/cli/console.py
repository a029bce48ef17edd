"""Standard output for the result alone, and progress on a terminal."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ..core.steps import Steps, finish
from ..reports.wording import visible

T = TypeVar("T")


class Console:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        sys.stdout.flush()
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # Blender and its exporters log to standard output.

    def write(self, text: str) -> None:
        self._output.write(text.encode("utf-8", "backslashreplace"))
        self._output.flush()

    def line(self, text: str) -> None:
        self.write(f"{visible(text)}\n")

    def note(self, text: str) -> None:
        """Tell the user something that is no part of the result."""
        print(visible(text), file=sys.stderr, flush=True)

    def warn(self, text: str) -> None:
        self.warnings.append(text)
        self.note(f"stretcher: warning: {text}")

    def finish(self, label: str, steps: Steps[T]) -> T:
        with self.progress(label) as report:
            return finish(steps, lambda done: report(round(100 * done), 100))

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        """Return a function that takes how much is done, and of how much."""
        if not sys.stderr.isatty():
            yield lambda _done, _total: None
        elif importlib.util.find_spec("tqdm") is None:  # Blender does not ship it.
            yield lambda done, total: print(f"{label}: {done}/{total}", end="\r", file=sys.stderr, flush=True)
            print(file=sys.stderr)
        else:
            tqdm = importlib.import_module("tqdm").tqdm
            tqdm.monitor_interval = 0  # It would start a thread, and Python's threads can crash Blender.
            with tqdm(desc=label, leave=False, unit="") as bar:
                yield lambda done, total: _advance(bar, done, total)


def _advance(bar: Any, done: int, total: int) -> None:
    bar.total = total
    bar.update(done - bar.n)
