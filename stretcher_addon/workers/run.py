"""Running one task over many files, so that no file can stop the rest."""

import pickle
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ..core.errors import StretcherError
from .cluster import run_on_cluster
from .local import run_locally
from .machine import usable_cores
from .messages import Assignment, Failure

__all__ = ["Failure", "run_files"]


def run_files(
    task: str,
    paths: Sequence[Path],
    argument: object,
    *,
    jobs: int | None,
    timeout: float,
    scheduler: str | None,
    progress: Callable[[int, int], None],
) -> list[Any | Failure]:
    """Call `task(absolute_path, argument)` in worker processes, and give each result or Failure in order.

    `task` is "module:function". The module is looked for in `stretcher_addon` first, and only workers import it.
    `jobs` is the most files under way at once: by default one for each core, or all that the cluster can take.
    `timeout` is the seconds allowed for one file. `progress(done, total)` is called on this thread, from 0 up.
    """
    if jobs is not None and jobs < 1:
        raise StretcherError(f"The number of jobs must be 1 or more, not {jobs}.")
    if not timeout > 0:
        raise StretcherError(f"The time limit must be above 0 seconds, not {timeout:g}.")
    if scheduler is not None and not scheduler.strip():
        raise StretcherError("The scheduler's address is empty. Write tcp://HOST:PORT.")
    if not paths:
        return []
    _take_over_interrupts()
    job = Assignment(task, pickle.dumps(argument), timeout)
    absolute = [str(path.absolute()) for path in paths]
    if scheduler is None:
        outcomes = run_locally(job, absolute, min(jobs or usable_cores(), len(paths)))
    else:
        outcomes = run_on_cluster(job, absolute, scheduler, jobs)
    results: list[Any] = [None] * len(paths)
    progress(0, len(paths))
    with closing(outcomes):
        for done, (index, outcome) in enumerate(outcomes, 1):
            results[index] = pickle.loads(outcome)
            progress(done, len(paths))
    return results


def _take_over_interrupts() -> None:
    """The Blender program's own Ctrl+C handler only sets a flag, which Python never sees."""
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT) is None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
