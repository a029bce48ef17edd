"""The worker's side: call the task on each file that arrives."""

import importlib
import importlib.util
import os
import pickle
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from ..core.errors import StretcherError
from .machine import peak_memory
from .messages import OPENING, Failure, Greeting, Reply, receive, send

_Task = Callable[[Path, Any], object]
_ADDON = __name__.rsplit(".", 2)[0]


def serve(task_name: str) -> None:
    """Answer requests on standard input and output until the input closes."""
    requests, replies = _take_standard_streams()
    replies.write(OPENING)
    try:
        task = _find_task(task_name)
    except StretcherError as error:
        send(replies, Greeting(refusal=str(error)))
        return
    send(replies, Greeting())
    while request := receive(requests):
        send(replies, Reply(_call(task, *request), peak_memory()))


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Keep the two pipes for messages, out of reach of Blender's log and of scripts that print or read."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    return requests, replies


def _find_task(name: str) -> _Task:
    module, _, function = name.partition(":")
    if importlib.util.find_spec(f"{_ADDON}.{module.partition('.')[0]}"):
        module = f"{_ADDON}.{module}"
    task: _Task = getattr(importlib.import_module(module), function)
    return task


def _call(task: _Task, path: str, argument: bytes) -> bytes:
    try:
        return pickle.dumps(task(Path(path), pickle.loads(argument)))
    except StretcherError as error:
        return pickle.dumps(Failure("refused", str(error)))
    except BaseException as error:  # A script in a file may call sys.exit().
        detail = "".join(traceback.format_exception_only(error)).strip()
    return pickle.dumps(Failure("raised", detail))
