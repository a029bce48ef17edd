"""Reads stretcher settings from the game's prefab scripts, without running them."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import StretcherError
from ..core.files import decode
from .limits import MAX_SEARCHED_BYTES, SIMPLIFY, Refusal
from .script import read_script


@dataclass(frozen=True)
class Prefab:
    """A prefab's stretcher as it spawns. `path` and `line` locate the call to `Prefab`."""

    name: str
    resting_length: float
    width_ratio: float
    path: str
    line: int


@dataclass(frozen=True)
class Catalogue:
    """All that a script or a mod says. Each message starts with `file:line` and ends with a cure."""

    prefabs: dict[str, Prefab] = field(default_factory=dict)
    # By name, the prefabs whose numbers cannot be worked out. None of them is in `prefabs`.
    unreadable: dict[str, str] = field(default_factory=dict)
    # Scripts that could not be parsed, or whose prefabs' names are not known.
    failures: tuple[str, ...] = ()


def read_prefabs(path: str | Path) -> dict[str, Prefab]:
    """The prefabs with a stretcher in a script or a mod's folder, by name.

    Raises `StretcherError`, with `file:line`, if any of them cannot be worked out.
    """
    catalogue = scan_prefabs(path)
    if problems := [*catalogue.unreadable.values(), *catalogue.failures]:
        raise StretcherError("\n".join(problems))
    return catalogue.prefabs


def scan_prefabs(path: str | Path) -> Catalogue:
    """Like `read_prefabs`, but lists what it cannot work out and goes on. Raises only if `path` cannot be read."""
    root = Path(path)
    prefabs: dict[str, Prefab] = {}
    unreadable: dict[str, str] = {}
    failures: list[str] = []
    for script in _scripts(root, failures):
        try:
            readings = read_script(_text(script))
        except OSError as error:
            if script == root:
                raise _cannot_open(root, error) from error
            failures.append(_skipped(script, error))
            continue
        except Refusal as refusal:
            failures.append(refusal.message(str(script), "the script"))
            continue
        for reading in readings:
            name, outcome = reading.name, reading.outcome
            if isinstance(outcome, Refusal):
                if name is None:
                    failures.append(outcome.message(str(script), "the script"))
                else:
                    unreadable.setdefault(name, outcome.message(str(script), f"prefab {name!r}"))
            elif name is not None:
                prefab = Prefab(name, *outcome, str(script), reading.line)
                first = prefabs.setdefault(name, prefab)
                if (first.resting_length, first.width_ratio) != outcome:
                    unreadable.setdefault(name, _conflict(first, prefab))
    readable = {name: prefab for name, prefab in prefabs.items() if name not in unreadable}
    return Catalogue(readable, unreadable, tuple(dict.fromkeys(failures)))


def _scripts(root: Path, failures: list[str]) -> list[Path]:
    """In a fixed order. Hidden folders, such as an editor's history, hold no scripts that the game loads."""
    try:
        if not stat.S_ISDIR(root.stat().st_mode):
            return [root]
    except (OSError, ValueError) as error:
        raise _cannot_open(root, error) from error

    def skip(error: OSError) -> None:
        if Path(error.filename) == root:
            raise _cannot_open(root, error) from error
        failures.append(_skipped(Path(error.filename), error))

    scripts: list[Path] = []
    visited: set[Path] = set()
    for folder, subfolders, names in os.walk(root, onerror=skip, followlinks=True):
        real = Path(folder).resolve()
        if real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        scripts += [Path(folder, name) for name in sorted(names) if name.lower().endswith(".lua") and name[0] != "."]
    return scripts


def _text(script: Path) -> str:
    status = script.stat()
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "not a regular file")
    if status.st_size > MAX_SEARCHED_BYTES:
        raise Refusal(1, f"is larger than {MAX_SEARCHED_BYTES // 1_000_000} MB. {SIMPLIFY}")
    # Lua's syntax is ASCII, so in a legacy encoding only comments and captions can come out wrong.
    return decode(script.read_bytes())


def _cannot_open(root: Path, error: Exception) -> StretcherError:
    reason = getattr(error, "strerror", None) or error
    return StretcherError(f"{root}: cannot be read ({reason}). Give the path of a prefab script or of a mod's folder.")


def _skipped(path: Path, error: OSError) -> str:
    return f"{path}:1: cannot be read ({error.strerror}). Make it readable, or move it out of the mod."


def _conflict(first: Prefab, second: Prefab) -> str:
    return (
        f"{second.path}:{second.line}: prefab {second.name!r} has resting length {second.resting_length} and "
        f"width ratio {second.width_ratio} here, but {first.resting_length} and {first.width_ratio} at "
        f"{first.path}:{first.line}. Keep one definition, or give the path of one script."
    )
