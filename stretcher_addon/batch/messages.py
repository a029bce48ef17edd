"""What passes between a worker and the process that drives it."""

import pickle
from dataclasses import dataclass
from typing import IO, Any, Literal

# Blender prints before any script can stop it. The messages begin after this line.
OPENING = b"\0stretcher worker\0\n"

_HEADER_BYTES = 8


@dataclass(frozen=True)
class Failure:
    """Why a file has no result."""

    kind: Literal["crashed", "timed-out", "raised", "refused"]
    detail: str


@dataclass(frozen=True)
class Assignment:
    """What is done to every file. The argument stays pickled until it reaches the task."""

    task: str
    argument: bytes
    timeout: float


@dataclass(frozen=True)
class Greeting:
    """A worker's first message. It is ready unless it gives a refusal."""

    refusal: str | None = None


@dataclass(frozen=True)
class Reply:
    """One file's pickled result or Failure, and the most memory that the worker has held so far, in bytes."""

    outcome: bytes
    peak_memory: int


def send(stream: IO[bytes], message: object) -> None:
    data = pickle.dumps(message)
    stream.write(len(data).to_bytes(_HEADER_BYTES) + data)
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """The next message, or None once the other side is gone."""
    header = stream.read(_HEADER_BYTES)
    if len(header) < _HEADER_BYTES:
        return None
    size = int.from_bytes(header)
    data = stream.read(size)
    return pickle.loads(data) if len(data) == size else None
