"""The engines: how to recognise a project, and what each does to a file's keys."""

import os
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from ...core.errors import StretcherError
from .godot_import import ImportFile

MOST_RATE = 120.0
_DEFAULT_RATE = 30.0


class Engine(StrEnum):
    GODOT, UNITY, UNREAL = "godot", "unity", "unreal"

    def import_rate(self, path: Path, scene_rate: float) -> float | None:
        """Return the samples a second that its default import takes of a file. None means that it keeps the keys."""
        if self is Engine.GODOT:
            return None if path.suffix.lower() == ".fbx" else ImportFile(path).rate or _DEFAULT_RATE
        return scene_rate if self is Engine.UNITY else _DEFAULT_RATE


def engine_at(path: Path) -> Engine | None:
    """Return the engine of the nearest project that a file lies in."""
    for folder in Path(os.path.normpath(path.absolute())).parents:
        with suppress(OSError):
            if (folder / "project.godot").is_file():
                return Engine.GODOT
            if (folder / "ProjectSettings" / "ProjectVersion.txt").is_file():
                return Engine.UNITY
            if any(folder.glob("*.uproject")):
                return Engine.UNREAL
    return None


def choose_engine(name: str | None, path: Path, *, in_engines: bool) -> Engine | None:
    """With no name, go by where the file is. `in_engines` is that of its format."""
    if name is None:
        return engine_at(path) if in_engines else None
    if name == "none":
        return None
    if name not in list(Engine):
        raise StretcherError(
            f'The engine cannot be {name!r}. Give "godot", "unity", "unreal" or "none", or leave it out.'
        )
    if not in_engines:
        raise StretcherError(f"{name.title()} cannot be measured on {path}. Export as glTF or FBX.")
    return Engine(name)
