"""Running one task over many files, so that no file can stop the rest."""

import pickle
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ..core.blender import IS_EXTENSION
from ..core.errors import StretcherError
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
    on_outcome: Callable[[Path, Any], object] = lambda _path, _outcome: None,
) -> list[Any | Failure]:
    """Call `task(absolute_path, argument)` in worker processes, and return each result or Failure in order.

    `task` is "module:function". The module is looked for in `stretcher_addon` first, and only workers import it.
    `jobs` is the most files under way at once: by default one for each core, or all that the cluster can take.
    `timeout` is the seconds allowed for one file. `progress(done, total)` is called on this thread, from 0 up, and
    `on_outcome` as each file is done.
    """
    if jobs is not None and jobs < 1:
        raise StretcherError(f"The number of jobs must be 1 or more, not {jobs}.")
    if not timeout > 0:
        raise StretcherError(f"The time limit must be above 0 seconds, not {timeout:g}.")
    if scheduler is not None and not scheduler.strip():
        raise StretcherError("The scheduler's address is empty. Write tcp://HOST:PORT.")
    if scheduler is not None and IS_EXTENSION:
        raise StretcherError(
            "The extension never uses the network, so it cannot reach a cluster. Use the `stretcher` command: "
            'in a copy of the source, run: pip install ".[bpy,cluster]"'
        )
    if not paths:
        return []
    job = Assignment(task, pickle.dumps(argument), timeout)
    absolute = [str(path.absolute()) for path in paths]
    if scheduler is None:
        outcomes = run_locally(job, absolute, min(jobs or usable_cores(), len(paths)))
    else:
        from .cluster import run_on_cluster

        outcomes = run_on_cluster(job, absolute, scheduler, jobs)
    results: list[Any] = [None] * len(paths)
    progress(0, len(paths))
    with closing(outcomes):
        for done, (index, outcome) in enumerate(outcomes, 1):
            results[index] = pickle.loads(outcome)
            on_outcome(paths[index], results[index])
            progress(done, len(paths))
    return results
