"""Caching lookups while the structure of the file cannot change."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_answers: ContextVar[dict[tuple[object, Hashable], Any] | None] = ContextVar("answers", default=None)


@contextmanager
def lookup_cache() -> Iterator[None]:
    """Cache the results of `cached_lookup` functions until the outermost such block ends.

    Inside it, edit no curve, constraint or parent, and do not yield.
    """
    token = _answers.set({}) if _answers.get() is None else None
    try:
        yield
    finally:
        if token:
            _answers.reset(token)


def cached_lookup(look_up: Callable[[K], V]) -> Callable[[K], V]:
    """Memoize a function inside `lookup_cache()`. Outside it, nothing is cached."""

    @wraps(look_up)
    def answer(key: K) -> V:
        answers = _answers.get()
        if answers is None:
            return look_up(key)
        entry = look_up, key
        try:
            found: V = answers[entry]
        except KeyError:
            found = answers[entry] = look_up(key)
        return found

    return answer
