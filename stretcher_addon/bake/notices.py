"""Warnings from functions that give no result."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_listeners: list[list[str]] = []


def warn(texts: Iterable[str]) -> None:
    """Issue Python warnings. Do so before committing, so that a script that makes them errors loses nothing."""
    for text in texts:
        if _listeners:
            _listeners[-1].append(text)
        else:
            # With no registry, the same warning is shown again the next time.
            warnings.warn_explicit(text, UserWarning, str(_ROOT), 0, module="stretcher")


@contextmanager
def collected() -> Iterator[list[str]]:
    """Gather warnings into a list instead, for an operator to report."""
    _listeners.append([])
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()
