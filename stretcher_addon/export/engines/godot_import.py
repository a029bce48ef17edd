"""Godot's .import file: the settings under which it keeps a file's keys, among the user's own."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import StretcherError
from ...core.files import decode

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|^[ \t]*;[^\n]*|[^"{}\[\]()\n,:]+|.', re.DOTALL | re.MULTILINE)
_PLAYER = ("nodes", "PATH:AnimationPlayer")


class ImportFile:
    """It is read at once, so that a damaged one stops an export before the work. Values are in Godot's own syntax."""

    def __init__(self, exported: Path) -> None:
        self.path = exported.with_name(f"{exported.name}.import")
        self._is_fbx = exported.suffix.lower() == ".fbx"
        try:
            text = self.path.read_bytes().decode() if self.path.is_file() else ""
            self._line_end = "\r\n" if "\r\n" in text else "\n"
            self._lines = _split(text.replace("\r\n", "\n").rstrip("\n"), "\n") if text.strip() else []
            for name, value in _import_defaults(exported).items() if not self._lines else ():
                _set(self._lines, "remap", "importer", '"scene"')
                _set(self._lines, "params", name.strip('"'), value)
            self.content(1.0, clips=False)
            self.rate = float(_get(list(self._lines), "params", "animation/fps") or 0.0)
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not in Godot's format"
            raise StretcherError(f"Cannot read {self.path}: {reason}. Mend it, or delete it.") from error

    def content(self, rate: float, *, clips: bool) -> bytes:
        lines = list(self._lines)
        for name, value in (("importer", '"scene"'), ("importer_version", "1")):
            _set(lines, "remap", name, _get(lines, "remap", name) or value)
        settings = {"animation/import": "true", "animation/fps": f"{rate:.12g}"}
        if clips:  # Or a tether that is at rest in one clip would keep its pose from the clip before.
            settings["animation/remove_immutable_tracks"] = "false"
        if self._is_fbx:
            settings["fbx/importer"] = "0"
        nested = _get(lines, "params", "_subresources") or "{}"
        for option in ("compression/enabled", "optimizer/enabled"):
            nested = _with(nested, (*_PLAYER, option), "false")
        for name, value in (settings | {"_subresources": nested}).items():
            _set(lines, "params", name, value)
        return "\n".join([*lines, ""]).replace("\n", self._line_end).encode()


def _import_defaults(exported: Path) -> dict[str, str]:
    """Return the project's Import Defaults for scenes. Godot applies them only to a file that has no .import yet."""
    projects = (folder / "project.godot" for folder in exported.absolute().parents)
    project = next(filter(Path.is_file, projects), None)
    lines = _split(decode(project.read_bytes()), "\n") if project else []
    return _entries(_get(lines, "importer_defaults", "scene") or "{}")


def _entries(dictionary: str) -> dict[str, str]:
    if not (dictionary.startswith("{") and dictionary.endswith("}")):
        raise ValueError(dictionary)
    pairs = (_split(entry, ":") for entry in _split(dictionary[1:-1], ",") if entry.strip())
    return {key.strip().lstrip("&"): item.strip() for key, item in pairs}


def _split(text: str, mark: str) -> list[str]:
    """Split where the mark is outside strings and brackets."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("{", "[", "(")) - (token in ("}", "]", ")"))
        if token == '"' or depth < 0:
            raise ValueError(text)
        if token == mark and not depth:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise ValueError(text)
    return parts


def _rows(lines: list[str], section: str) -> range:
    """Return the lines of a section, from its heading to its last setting. It is added if need be."""
    if f"[{section}]" not in map(str.strip, lines):
        lines += [*[""] * bool(lines), f"[{section}]"]
    first = [line.strip() for line in lines].index(f"[{section}]")
    end = next((row for row in range(first + 1, len(lines)) if lines[row].lstrip().startswith("[")), len(lines))
    return range(first, max(row for row in range(first, end) if lines[row].strip()) + 1)


def _find(lines: list[str], section: str, name: str) -> int | None:
    return next((row for row in _rows(lines, section)[::-1] if lines[row].partition("=")[0].strip() == name), None)


def _get(lines: list[str], section: str, name: str) -> str:
    row = _find(lines, section, name)
    return "" if row is None else lines[row].partition("=")[2].strip()


def _set(lines: list[str], section: str, name: str, value: str) -> None:
    row = _find(lines, section, name)
    if row is None:
        lines.insert(_rows(lines, section).stop, f"{name}={value}")
    else:
        lines[row] = f"{name}={value}"


def _with(dictionary: str, keys: Sequence[str], value: str) -> str:
    """Set a value in nested dictionaries, and keep the text of all else."""
    if not keys:
        return value
    entries = _entries(dictionary)
    entries[f'"{keys[0]}"'] = _with(entries.get(f'"{keys[0]}"', "{}"), keys[1:], value)
    return "{\n" + ",\n".join(f"{key}: {item}" for key, item in entries.items()) + "\n}"
