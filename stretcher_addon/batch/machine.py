"""Cores and memory, which each system reports in its own way."""

import ctypes
import math
import os
import sys
from contextlib import suppress
from pathlib import Path


def usable_cores() -> int:
    """How many cores this process may use."""
    cores = os.cpu_count() or 1
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
        # A container sees all of its host's cores, but may be given time on only a few.
        with suppress(OSError, ValueError):
            quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
            cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def peak_memory() -> int:
    """The most memory that this process has held, in bytes."""
    if sys.platform == "win32":

        class Counters(ctypes.Structure):
            _fields_ = (("header", ctypes.c_uint32 * 2), ("peak", ctypes.c_size_t), ("rest", ctypes.c_size_t * 7))

        counters = Counters()
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.K32GetProcessMemoryInfo(this_process, ctypes.byref(counters), ctypes.sizeof(counters))
        return int(counters.peak)
    else:  # noqa: RET505 - type checkers skip another system's code only when it is in a branch.
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
