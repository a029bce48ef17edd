"""Finding the .blend files that a command line names."""

import glob
import os
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.errors import StretcherError


def find_blend_files(paths: Sequence[Path]) -> list[Path]:
    """Every .blend file in these files, folders and patterns: sorted, once each, and spelled as first reached."""
    found: dict[str, Path] = {}
    for path in paths:
        try:
            files = _files_at(path)
        except OSError as error:
            raise StretcherError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
        for file in files:
            found.setdefault(_identity(file), file)
    return sorted(found.values())


def _files_at(path: Path) -> list[Path]:
    if path.is_dir():
        # A file's own name goes before any link to it.
        files = sorted(_walk(path), key=Path.is_symlink)
        if not files:
            raise StretcherError(f"{path} holds no .blend file. Name a folder that does.")
        return files
    if not path.exists():
        if any(mark in str(path) for mark in "*?["):
            return _matches(path)
        raise StretcherError(f"{path} does not exist. Name a .blend file or a folder.")
    if not (_has_blend_name(path) and path.is_file()):
        raise StretcherError(f"{path} is not a .blend file. Name a .blend file or a folder.")
    # macOS keeps a file's attributes under this name on other systems' disks, and a commit hook may pass it on.
    return [] if path.name.startswith("._") else [path]


def _matches(pattern: Path) -> list[Path]:
    """Expand a pattern, which Windows' shells leave to the program."""
    files: list[Path] = []
    for match in map(Path, sorted(glob.glob(str(pattern), recursive=True))):  # noqa: PTH207 - it may be absolute.
        if _is_hidden(match):
            continue
        if match.is_dir():
            files += _walk(match)
        elif _has_blend_name(match):
            files.append(match)
    if not files:
        raise StretcherError(f"{pattern} matches no .blend file. Name a .blend file or a folder.")
    return files


def _walk(top: Path) -> Iterator[Path]:
    seen: set[str] = set()
    folders = deque([top])
    while folders:
        folder = folders.popleft()
        identity = _identity(folder)
        if identity in seen:
            continue
        seen.add(identity)
        for entry in sorted(folder.iterdir()):
            if _is_hidden(entry):
                continue
            if entry.is_dir():
                # Links wait until last, so a folder that can be reached both ways keeps its own name.
                if entry.is_symlink():
                    folders.append(entry)
                else:
                    folders.appendleft(entry)
            # A broken link stays in, to be reported as unreadable rather than passed over.
            elif _has_blend_name(entry) and (entry.is_file() or not entry.exists()):
                yield entry


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or bool(
        getattr(path.lstat(), "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
    )


def _has_blend_name(path: Path) -> bool:
    return path.name.lower().endswith(".blend")


def _identity(path: Path) -> str:
    return os.path.normcase(os.path.realpath(path))
