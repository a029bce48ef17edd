"""Long jobs as generators, so that one piece of code serves a script, a progress bar and a cancellable operator."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar

from .interrupts import postponed, stop_if_asked

T = TypeVar("T")
Steps = Generator[float, None, T]
"""Yields how far it has come, from 0 to 1, and returns its result. Closing it undoes what it began."""


def finish(steps: Steps[T], progress: Callable[[float], object] = lambda _done: None) -> T:
    """Run a job to its end. Ctrl+C stops it between two steps."""
    results: list[T] = []

    def keeping_the_result() -> Steps[None]:
        results.append((yield from steps))

    with postponed(), closing(keeping_the_result()) as running:
        for done in running:
            stop_if_asked()
            progress(done)
    return results[0]


def scale_progress(steps: Steps[T], start: float, end: float) -> Steps[T]:
    """Run steps as part of a longer job, with their progress mapped into `start` to `end`."""
    with closing(steps):
        while True:
            try:
                done = next(steps)
            except StopIteration as stop:
                result: T = stop.value
                return result
            yield start + (end - start) * done


def as_part(steps: Steps[T], index: int, count: int) -> Steps[T]:
    return scale_progress(steps, index / count, (index + 1) / count)
