"""What runs inside a Dask worker. Blender stays in child processes, so a bad file cannot take the node down."""

import threading
from dataclasses import dataclass

from .messages import Assignment
from .pool import Pool

# A client that was killed never says that its run is over.
IDLE_SECONDS = 20


@dataclass
class _Run:
    pool: Pool
    busy: int = 0
    expiry: threading.Timer | None = None


_lock = threading.Lock()
_runs: dict[str, _Run] = {}


def run_file(run_id: str, task: str, argument: bytes, timeout: float, path: str) -> bytes:
    """One file's pickled outcome, from the workers that this node keeps for the run."""
    with _lock:
        if run_id not in _runs:
            _runs[run_id] = _Run(Pool(Assignment(task, argument, timeout)))
        run = _runs[run_id]
        run.busy += 1
        if run.expiry is not None:
            run.expiry.cancel()
    try:
        return run.pool.run(path)
    finally:
        with _lock:
            run.busy -= 1
            if not run.busy:
                run.expiry = threading.Timer(IDLE_SECONDS, end_run, (run_id, True))
                run.expiry.daemon = True
                run.expiry.start()


def end_run(run_id: str, only_if_idle: bool = False) -> None:
    """End the run's workers on this node."""
    with _lock:
        run = _runs.get(run_id)
        if run is None or (only_if_idle and run.busy):
            return
        del _runs[run_id]
    run.pool.close()
