"""Telling whether a file of a folder must be exported again.

Each good export leaves a stamp in the output folder, with digests of contents, since a checkout changes every date.
"""

import hashlib
import json
import os
from argparse import Namespace
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path

from ..core.files import write_file
from ..core.results import Result, Row
from ..core.version import VERSION
from ..export.engines.engine import engine_at
from .export_plan import DEFAULTS

_FOLDER = ".stretcher"


def digests(source: Path, paths: Iterable[Path]) -> dict[str, str]:
    """Return them by path from the source's folder, so that the project may move. A missing file has ""."""
    found = {}
    for path in paths:
        name = os.path.relpath(path, source.parent) if path.drive == source.drive else str(path)
        try:
            status = path.stat()
            found[name] = _digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError:
            found[name] = ""
    return found


@cache
def _digest(path: Path, *_version: int) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class ExportStamp:
    def __init__(self, arguments: Namespace, folder: Path) -> None:
        self._source, self._output = arguments.blend, arguments.output
        self._path = folder / _FOLDER / f"{self._output.relative_to(folder)}.json"
        options = {name: getattr(arguments, name) for name in (*DEFAULTS, "trust_scripts") if name != "force"}
        self._made_with = json.loads(
            json.dumps({"version": VERSION, "found_engine": engine_at(self._output), **options})
        )

    def _outputs(self) -> dict[str, str]:
        beside = [self._output.with_suffix(".bin")] if self._output.suffix == ".gltf" else []
        return digests(self._output, [self._output, *beside])

    def earlier_result(self) -> Result | None:
        """Return the last export's result, if nothing has changed since. A damaged stamp counts as none."""
        try:
            stamp = json.loads(self._path.read_bytes())
            sources = digests(self._source, [self._source, *(self._source.parent / name for name in stamp["sources"])])
            if (stamp["options"], stamp["sources"], stamp["outputs"]) != (self._made_with, sources, self._outputs()):
                return None
            return Result(tuple(Row(**row) for row in stamp["rows"]), list(stamp["warnings"]))
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def write(self, result: Result, sources: Mapping[str, str]) -> None:
        stamp = {"options": self._made_with, "sources": sources, "outputs": self._outputs(), **asdict(result)}
        write_file(self._path, json.dumps(stamp, indent=1).encode())
