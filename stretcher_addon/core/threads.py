"""Pausing the main thread's event loop while another thread works."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class Gate:
    """A loop calls `pass_through` on each turn, and waits there while another thread has the gate `closed`.

    Neither side waits without limit, since each may be in need of something that the other has.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._closers = 0
        self._loop_waits = False
        self._loop_is_away = False

    @contextmanager
    def closed(self, seconds: float, *, insist: bool = False) -> Iterator[None]:
        """Wait for the loop to arrive. One that failed to, and has not come since, is waited for only on `insist`."""
        with self._changed:
            self._closers += 1
            if insist or not self._loop_is_away:
                self._loop_is_away = not self._changed.wait_for(lambda: self._loop_waits, seconds)
        try:
            yield
        finally:
            with self._changed:
                self._closers -= 1
                self._changed.notify_all()

    def pass_through(self, seconds: float) -> bool:
        """Return whether the gate was closed."""
        with self._changed:
            self._loop_is_away = False
            if not self._closers:
                return False
            self._loop_waits = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._closers, seconds)
            self._loop_waits = False
            return True
