"""Ctrl+C, taken where it is safe to stop.

Python raises KeyboardInterrupt wherever it happens to be. In a frame handler or an exporter Blender swallows that,
and between a change and its record in a rollback it would lose the change.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_waiting: list[int] = []


@contextmanager
def handling(handler: Callable[[int, object], None], *numbers: int) -> Iterator[None]:
    """Give these signals another handler for a while. Only the main thread can, so on others this does nothing."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in numbers if on_main_thread}
    try:
        yield
    finally:
        for number, old in before.items():
            # None stands for the Blender program's own handler, which Python cannot put back.
            signal.signal(number, signal.default_int_handler if old is None else old)


def postpone(number: int, _frame: object = None) -> None:
    """Have the next `stop_if_asked` stop. A second Ctrl+C does not wait for it."""
    _waiting.append(number)
    if len(_waiting) > 1:
        raise KeyboardInterrupt


def stop_if_asked() -> None:
    if _waiting:
        raise KeyboardInterrupt


@contextmanager
def postponed() -> Iterator[None]:
    """Keep Ctrl+C until `stop_if_asked`, or the end of the block. A program's own handler is left in charge."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    try:
        with handling(postpone, signal.SIGINT):
            yield
        stop_if_asked()
    finally:
        _waiting.clear()
