"""Running a job on a Dask cluster."""

import asyncio
import importlib
import pickle
import queue
import time
import uuid
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from typing import Any

from ..core.errors import StretcherError
from .messages import Assignment, Failure

CONNECT_SECONDS = 5
NO_WORKERS_SECONDS = 120

_WAKE_SECONDS = 1
_NODE = f"{__package__}.on_cluster"


def run_on_cluster(
    job: Assignment, paths: Sequence[str], address: str, jobs: int | None
) -> Generator[tuple[int, bytes], None, None]:
    """Yield each file's index and pickled outcome as it finishes, with at most `jobs` files under way."""
    distributed = _import_distributed()
    client = _connect(distributed, address)
    run_id = uuid.uuid4().hex
    run_file = _on_node("run_file")
    waiting = enumerate(paths)
    running: dict[Any, int] = {}
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def submit(count: int) -> None:
        for index, path in islice(waiting, count):
            key = f"stretcher-{run_id}-{index}"
            future = client.submit(run_file, run_id, job.task, job.argument, job.timeout, path, key=key)
            running[future] = index
            future.add_done_callback(finished.put)

    try:
        submit(jobs or len(paths))
        while running:
            future, outcome = _next_outcome(distributed, client, finished)
            index = running.pop(future)
            # Otherwise the cluster would work the file again when the node that holds its result is lost.
            future.release()
            submit(1)
            yield index, outcome
    except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
        raise StretcherError(f"The run on the Dask scheduler at {address} broke off: {error}") from error
    finally:
        # The nodes also end idle workers by themselves, so a cluster that is out of reach is no further error.
        with suppress(Exception):
            if client.status == "running":
                client.cancel(list(running))
                client.run(_on_node("end_run"), run_id, on_error="ignore", callback_timeout=CONNECT_SECONDS)
        client.close()


def _import_distributed() -> Any:
    try:
        return importlib.import_module("distributed")
    except ImportError as error:
        raise StretcherError(f'A scheduler needs Dask ({error}). Run: pip install "distributed>=2025.7"') from error


def _connect(distributed: Any, address: str) -> Any:
    async def greet() -> None:
        security = distributed.Security().get_connection_args("client")
        connection = await asyncio.wait_for(distributed.comm.connect(address, **security), CONNECT_SECONDS)
        await connection.close()

    try:
        # Client's own time limit leaves out the handshake, so a port that is open but silent would hang it.
        asyncio.run(greet())
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise StretcherError(
            f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} s. Check the address, and that it runs."
        ) from error
    except Exception as error:  # A malformed address, or another kind of server, fails in many ways.
        raise StretcherError(f"Cannot use {address!r} as a scheduler ({error}). Write tcp://HOST:PORT.") from error


def _on_node(name: str) -> Callable[..., Any]:
    """A caller of a function in on_cluster.py. Being nested, it travels by value, so the scheduler needs no package."""
    module = _NODE

    def call(*arguments: object) -> object:
        return getattr(importlib.import_module(module), name)(*arguments)

    return call


def _next_outcome(distributed: Any, client: Any, finished: queue.SimpleQueue[Any]) -> tuple[Any, bytes]:
    staffed_at = time.monotonic()
    while True:
        try:
            future = finished.get(timeout=_WAKE_SECONDS)
            return future, future.result(timeout=CONNECT_SECONDS)
        except queue.Empty:
            pass
        except TimeoutError:
            # The result went down with its node, and is being worked out again.
            finished.put(future)
        except distributed.KilledWorker:
            return future, pickle.dumps(Failure("crashed", "Every cluster worker that took the file died"))
        except ImportError as error:
            raise StretcherError(
                f"A cluster worker lacks the package ({error}). On each, in a copy of Stretcher's source, "
                'run: pip install ".[bpy,cluster]"'
            ) from error
        if client.status != "running":
            raise ConnectionError("the connection was lost")
        if client.nthreads():
            staffed_at = time.monotonic()
        elif time.monotonic() - staffed_at > NO_WORKERS_SECONDS:
            raise StretcherError(f"The Dask cluster has had no workers for {NO_WORKERS_SECONDS} s. Start some.")
