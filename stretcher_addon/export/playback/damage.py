"""Turns whatever a bad file provokes into the one error that users see."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import StretcherError


class Unplayable(Exception):
    """Why a file cannot be played, and the cure if it is not damaged. `file_errors` adds the file's name."""

    def __init__(self, reason: str, cure: str = "") -> None:
        super().__init__(f"{reason}. {cure}.")
        self.reason, self.cure = reason, cure


class DamagedFile(StretcherError):
    """A file that is not whole, or breaks its format's rules."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"Cannot play {path}: {reason}. Export it again.")
        self.reason = reason


def require(condition: Any, reason: str) -> None:
    if not condition:
        raise Unplayable(reason)


def finite_array(values: Any, *shape: int) -> Floats:
    """Make an array of finite numbers, of the given shape if there is one."""
    array = np.array(values, dtype=np.float64)
    require(np.isfinite(array).all(), "it holds a number that is not finite")
    return array.reshape(shape) if shape else array


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    """Guard code that trusts the file's structure."""
    try:
        with np.errstate(all="ignore"):
            yield
    except StretcherError:
        raise
    except Unplayable as error:
        if error.cure:
            raise StretcherError(f"Cannot play {path}: {error}") from None
        raise DamagedFile(path, error.reason) from None
    except OSError as error:
        raise StretcherError(f"Cannot read {path}: {error}. Check that it can be read, or export it again.") from error
    except Exception as error:
        # Any field may be absent or of any type, and the parsers of Blender and USD have errors of their own.
        detail = " ".join(str(error).split())[:200]
        raise DamagedFile(path, f"it is damaged ({type(error).__name__}: {detail})") from error
