"""Workers that are reused from file to file, and replaced when they fail or wear out."""

import pickle
import threading

from ..core.errors import StretcherError
from .messages import Assignment, Failure
from .worker import Worker


class Pool:
    """Holds as many workers as there have been threads in `run` at once."""

    def __init__(self, job: Assignment) -> None:
        self._job = job
        self._lock = threading.Lock()
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._closed = False

    def run(self, path: str) -> bytes:
        """The pickled result, or the pickled Failure, for one file."""
        with self._lock:
            worker = self._idle.pop() if self._idle else None
        outcome = self._attempt(worker or self._start(), path)
        if isinstance(outcome, Failure) and outcome.kind == "crashed":
            # The damage may have been done by an earlier file.
            outcome = self._attempt(self._start(), path)
        return pickle.dumps(outcome) if isinstance(outcome, Failure) else outcome

    def close(self) -> None:
        """End every worker, busy or not, and start no more."""
        with self._lock:
            self._closed = True
            workers = list(self._workers)
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            self._retire(worker)

    def _start(self) -> Worker:
        with self._lock:
            if self._closed:
                raise StretcherError("The run was stopped.")
            worker = Worker(self._job)
            self._workers.add(worker)
        try:
            worker.wait_until_ready()
        except BaseException:
            self._retire(worker)
            raise
        return worker

    def _attempt(self, worker: Worker, path: str) -> bytes | Failure:
        outcome = worker.run(path)
        if worker.worn_out:
            self._retire(worker)
        else:
            with self._lock:
                self._idle.append(worker)
        return outcome

    def _retire(self, worker: Worker) -> None:
        worker.stop()
        with self._lock:
            self._workers.discard(worker)
