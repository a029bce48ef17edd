"""Reading and changing the times of an Alembic file's samples, which all come from one short table."""

import mmap
import os
import struct
import sys
from pathlib import Path

import numpy as np

from ....core.arrays import Floats
from ...playback.damage import require
from .checks import DATA_BIT

_TIME_SAMPLINGS = 4
"""Which member of the root group lists them."""
_SAMPLING = struct.Struct("<IdI")
"""The most samples that use it, the time of one cycle, and the number of times that follow."""
_NO_CYCLE = sys.float_info.max / 32.0


def uneven_times(path: Path) -> Floats:
    """Return the times, in seconds, of the samples that are not evenly spaced."""
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        uneven = [times for times in _samplings(content) if _header(content, times)[1] == _NO_CYCLE]
        return np.unique(np.frombuffer(b"".join(content[times] for times in uneven), "<f8"))


def sample_times(path: Path) -> Floats:
    """Return the times, in seconds, of all the samples of whatever moves."""
    found = [np.empty(0)]
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for place in _samplings(content)[1:]:
            (most, cycle, count), times = _header(content, place), np.frombuffer(content[place], "<f8")
            require(most <= len(content), "it has more samples than bytes")
            cycles = np.zeros(1) if cycle == _NO_CYCLE else cycle * np.arange(np.ceil(most / max(count, 1)))
            found.append((cycles[:, None] + times).ravel()[: int(most)])
    return np.unique(np.concatenate(found).round(9))


def set_times(path: Path, seconds: Floats) -> None:
    """Set the time of each sample. The table grows, so it and the root group are written again at the end."""
    with path.open("r+b") as stream:
        with mmap.mmap(stream.fileno(), 0) as content:
            (root,) = struct.unpack_from("<Q", content, 8)
            (count,) = struct.unpack_from("<Q", content, root)
            members = list(struct.unpack_from(f"<{count}Q", content, root + 8))
            first, *others = _samplings(content)
            table = content[first.start - _SAMPLING.size : first.stop]
            for times in others:
                most = _header(content, times)[0]
                table += _SAMPLING.pack(most, _NO_CYCLE, len(seconds)) + seconds.astype("<f8").tobytes()
        members[_TIME_SAMPLINGS] = stream.seek(0, os.SEEK_END) + DATA_BIT
        stream.write(struct.pack("<Q", len(table)) + table)
        root = stream.tell()
        stream.write(struct.pack(f"<{count + 1}Q", count, *members))
        stream.seek(8)
        stream.write(struct.pack("<Q", root))


def move_earlier(path: Path, seconds: float) -> None:
    with path.open("r+b") as stream, mmap.mmap(stream.fileno(), 0) as content:
        for times in _samplings(content)[1:]:
            content[times] = np.maximum(np.frombuffer(content[times], "<f8") - seconds, 0.0).astype("<f8").tobytes()


def _header(content: mmap.mmap, times: slice) -> tuple[float, ...]:
    return _SAMPLING.unpack_from(content, times.start - _SAMPLING.size)


def _samplings(content: mmap.mmap) -> list[slice]:
    """Return where each sampling's times are. The first is the default, for what never moves."""
    (root,) = struct.unpack_from("<Q", content, 8)
    position = struct.unpack_from("<Q", content, root + 8 * (1 + _TIME_SAMPLINGS))[0] % DATA_BIT + 8
    end, found = position + struct.unpack_from("<Q", content, position - 8)[0], []
    while position < end:
        start = position + _SAMPLING.size
        position = start + 8 * _SAMPLING.unpack_from(content, position)[2]
        found.append(slice(start, position))
    return found
