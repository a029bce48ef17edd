"""Copying a runtime, which poses tethers inside an engine, into the user's project."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from ...core.errors import StretcherError
from ...core.files import check_writable, write_file


class Runtime(NamedTuple):
    label: str
    folder: str
    """Where it goes, from the folder that the user gives."""
    next_step: str


RUNTIMES = {
    "godot": Runtime(
        "Godot",
        "addons/stretcher",
        "Enable Stretcher under Project Settings > Plugins, then reimport the glTF files that are already there.",
    ),
    "three": Runtime("three.js", ".", "Make new Tethers(gltf), and call its update() after the mixer's."),
}
_SOURCE = Path(__file__).parents[3] / "runtimes"
_RECORD = ".stretcher-runtime.json"
"""Holds a digest of each file as it was copied, which tells an older runtime from one that the user has changed."""


def copy_runtime(engine: str, project: Path, *, overwrite: bool = False) -> Path:
    """Copy or update a runtime, and return its folder. Nothing is written unless all of it may be."""
    folder = project / RUNTIMES[engine].folder
    files = filter(Path.is_file, sorted((_SOURCE / engine).rglob("[!.]*")))
    shipped = {file.relative_to(_SOURCE / engine).as_posix(): file.read_bytes() for file in files}
    digests = {name: _digest(content) for name, content in shipped.items()}
    present = {name: _digest(_read(folder / name)) for name in shipped if (folder / name).is_file()}
    record = _read_record(folder / _RECORD)
    changed = [name for name, digest in present.items() if digest not in (digests[name], record.get(name))]
    if changed and not overwrite:
        raise StretcherError(
            f"{folder} has changes in {', '.join(changed)}, so nothing was copied. "
            "To lose them, use Overwrite Changes, or --force."
        )
    wanted = {name: content for name, content in shipped.items() if present.get(name) != digests[name]}
    if record != digests:
        wanted[_RECORD] = json.dumps(digests, indent=2).encode() + b"\n"
    for name in wanted:
        check_writable(folder / name)
    for name, content in wanted.items():
        write_file(folder / name, content)
    return folder


def misplacement(engine: str, project: Path) -> str | None:
    """Return a warning if the engine will not look for a runtime there."""
    if engine == "godot" and not (project / "project.godot").is_file():
        return f"{project} has no project.godot. Godot finds the plugin only in a project's own folder."
    return None


def _digest(content: bytes) -> str:
    """Version control may change the line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise StretcherError(f"Cannot read {path}: {error.strerror}. Get permission, or move it away.") from error


def _read_record(path: Path) -> dict[str, object]:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}
