"""The parent's side of one worker process."""

import os
import queue
import signal
import site
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from ..core.blender import IS_EXTENSION
from ..core.errors import StretcherError
from .messages import OPENING, Assignment, Failure, Greeting, Reply, receive, send

START_SECONDS = 300
MAX_FILES = 300
MAX_GROWTH_BYTES = 256 << 20

_STOP_SECONDS = 10
_LINES_KEPT = 20
_LINE_BYTES = 2000
_PACKAGE = __name__.rsplit(".", 3)[0]


def _command(task: str) -> list[str]:
    folder = Path(__file__).absolute().parent
    guard = [sys.executable, "-I", "-S", str(folder / "guard.py")]
    boot = str(folder / "boot.py")
    # The Blender program has always imported bpy, and as a module from pip it has no program to name.
    bpy = sys.modules.get("bpy")
    if bpy is not None and bpy.app.binary_path:
        blender = [bpy.app.binary_path, "-b", "--factory-startup", "--disable-crash-handler"]
        blender += [] if IS_EXTENSION else ["--python-use-system-env"]
        return [*guard, *blender, "--python", boot, "--", _PACKAGE, task]
    return [*guard, sys.executable, "-P", boot, _PACKAGE, task]


def _environment() -> dict[str, str]:
    """Let a worker find a package that is not installed, but lies in the current folder or on a script's own path."""
    package = Path(__file__).absolute().parents[2]
    installed = package.parent in map(Path, [*site.getsitepackages(), site.getusersitepackages()])
    if IS_EXTENSION or installed or package.name != _PACKAGE:
        return dict(os.environ)
    path = os.pathsep.join(filter(None, [str(package.parent), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "PYTHONPATH": path}


class Worker:
    """A Blender that takes one file at a time. One thread drives it, and any thread may dismiss it."""

    def __init__(self, job: Assignment) -> None:
        self._job = job
        self._files = 0
        self._memory_limit = 0
        self.worn_out = False
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._last_lines: deque[bytes] = deque(maxlen=_LINES_KEPT)
        try:
            # In a session of its own, the guard outlives a signal to the whole group and can still clean up.
            self._process = subprocess.Popen(
                _command(job.task),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=_environment(),
                start_new_session=True,
            )
        except OSError as error:
            raise StretcherError(f"A worker process could not start: {error}") from error
        self._requests = cast(IO[bytes], self._process.stdin)
        self._log_reader = threading.Thread(target=self._read_log, args=(self._process.stderr,), daemon=True)
        self._log_reader.start()
        threading.Thread(target=self._read_messages, args=(self._process.stdout,), daemon=True).start()

    def wait_until_ready(self) -> None:
        """Raise StretcherError, with what the worker said, if it does not start."""
        try:
            greeting: Greeting | None = self._inbox.get(timeout=START_SECONDS)
        except queue.Empty:
            reason = f"no answer in {START_SECONDS} s"
        else:
            if greeting is not None and greeting.refusal is None:
                return
            if greeting is not None:
                raise StretcherError(greeting.refusal)
            reason = self._ending()
        self.stop()
        self._log_reader.join(_STOP_SECONDS)
        said = b"".join(self._last_lines.copy()).decode(errors="replace").strip()
        raise StretcherError(f"A worker process could not start ({reason}).\n{said}".strip())

    def run(self, path: str) -> bytes | Failure:
        """The task's pickled outcome, or the Failure that this worker did not survive."""
        # If the worker has gone, the inbox says so.
        with suppress(OSError, ValueError):
            send(self._requests, (path, self._job.argument))
        try:
            reply: Reply | None = self._inbox.get(timeout=min(self._job.timeout, threading.TIMEOUT_MAX))
        except queue.Empty:
            self.worn_out = True
            return Failure("timed-out", f"Blender did not finish within {self._job.timeout:g} s")
        if reply is None:
            self.worn_out = True
            return Failure("crashed", f"Blender crashed ({self._ending()})")
        self._files += 1
        if self._files == 1:
            # Growth counts from here, or a library of large files would cost a fresh Blender for each.
            self._memory_limit = reply.peak_memory + max(MAX_GROWTH_BYTES, reply.peak_memory // 2)
        self.worn_out = self._files >= MAX_FILES or reply.peak_memory > self._memory_limit
        return reply.outcome

    def dismiss(self) -> None:
        """Have the guard kill the worker, whatever it is doing."""
        with suppress(OSError):
            self._requests.close()

    def stop(self) -> None:
        """Dismiss the worker, and wait until it and its temporary files are gone."""
        self.dismiss()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)

    def _ending(self) -> str:
        # A dying process closes its pipes a moment before it has a status.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        status = self._process.returncode
        if status is None:
            return "no exit status"
        with suppress(ValueError):
            return signal.Signals(status - 128).name
        return f"exit status {status}"

    def _read_messages(self, stream: IO[bytes]) -> None:
        try:
            with stream:
                while (line := stream.readline()) and not line.endswith(OPENING):
                    self._last_lines.append(line[:_LINE_BYTES])
                while message := receive(stream):
                    self._inbox.put(message)
        finally:
            self._inbox.put(None)

    def _read_log(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(_LINE_BYTES):
                self._last_lines.append(line)
