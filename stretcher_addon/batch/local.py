"""Running a job on this machine."""

import queue
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from .messages import Assignment
from .pool import Pool

# On Windows, Ctrl+C does not break into a wait.
_WAKE_SECONDS = 0.2


def run_locally(job: Assignment, paths: Sequence[str], jobs: int) -> Generator[tuple[int, bytes], None, None]:
    """Yield each file's index and pickled outcome as it finishes. Closing the generator ends the workers."""
    pool = Pool(job)
    threads = ThreadPoolExecutor(jobs)
    finished: queue.SimpleQueue[Future[tuple[int, bytes]]] = queue.SimpleQueue()

    def run(index: int) -> tuple[int, bytes]:
        return index, pool.run(paths[index])

    try:
        for index in range(len(paths)):
            threads.submit(run, index).add_done_callback(finished.put)
        remaining = len(paths)
        while remaining:
            try:
                future = finished.get(timeout=_WAKE_SECONDS)
            except queue.Empty:
                continue
            remaining -= 1
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()
