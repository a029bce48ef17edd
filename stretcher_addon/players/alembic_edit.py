"""Moves the start of an Alembic file that Blender has just written."""

import mmap
import struct
from pathlib import Path

import numpy as np

_DATA_BIT = 1 << 63
_TIME_SAMPLINGS = 4
"""Which member of the root group lists them."""
_SAMPLING = struct.Struct("<IdI")
"""The most samples that use it, the time of one cycle, and the number of times that follow."""


def move_earlier(path: Path, seconds: float) -> None:
    """Every sample takes its time from one short table, so only that changes."""
    with path.open("r+b") as stream, mmap.mmap(stream.fileno(), 0) as content:
        (root,) = struct.unpack_from("<Q", content, 8)
        position = struct.unpack_from("<Q", content, root + 8 * (1 + _TIME_SAMPLINGS))[0] % _DATA_BIT + 8
        end = position + struct.unpack_from("<Q", content, position - 8)[0]
        position += _SAMPLING.size + 8  # The first is the default, for what never moves.
        while position < end:
            start = position + _SAMPLING.size
            position = start + 8 * _SAMPLING.unpack_from(content, position)[2]
            times = np.frombuffer(content[start:position], "<f8") - seconds
            content[start:position] = np.maximum(times, 0.0).astype("<f8").tobytes()
