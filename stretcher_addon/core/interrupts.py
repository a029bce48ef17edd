"""Deferring Ctrl+C until it is safe to stop.

Python raises KeyboardInterrupt wherever it happens to be. In a frame handler or an exporter Blender swallows that,
and between a change and its record in a rollback it would lose the change.
"""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .threads import on_main_thread

_waiting: list[int] = []


def stop_if_asked() -> None:
    if _waiting:
        raise KeyboardInterrupt


@contextmanager
def postponed(*others: int, first: Callable[[int], None] = lambda _number: None) -> Iterator[None]:
    """Defer Ctrl+C, and other signals, until `stop_if_asked` or the end of the block. A second one does not wait.

    `first` is called at once, with the signal's number. Where a program has its own handler, that stays in charge.
    """
    if not on_main_thread() or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def postpone(number: int, _frame: object) -> None:
        first(number)
        _waiting.append(number)
        if len(_waiting) > 1:
            raise KeyboardInterrupt

    before = {number: signal.signal(number, postpone) for number in (signal.SIGINT, *others)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        asked = bool(_waiting)
        _waiting.clear()
        if asked:  # This also replaces the error that an interrupted exporter gives.
            raise KeyboardInterrupt


def take_from_blender() -> None:
    """Have Ctrl+C reach Python. The Blender program's own handler only sets a flag, which Python never sees."""
    if on_main_thread() and signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
