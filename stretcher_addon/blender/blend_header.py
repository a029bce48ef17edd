"""Diagnosing a file that Blender cannot open, from its header."""

import gzip
import importlib
import re
from pathlib import Path

_HEADER = re.compile(rb"BLENDER(?:[_-]|\d\d-\d\d)(?P<order>[vV])(?P<major>\d\d?)(?P<minor>\d\d)")
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_LENGTH = 64
Version = tuple[int, int]


def too_new(path: Path, version: Version, running: Version) -> str:
    return "{} is from Blender {}.{}, which is newer than {}.{}. Use that Blender.".format(path, *version, *running)


def why_unreadable(path: Path, reason: str, running: Version) -> str:
    """Return the cause and its cure. `reason` is what Blender said."""
    try:
        start = _first_bytes(path)
    except OSError as error:
        return f"Cannot read {path}: {error.strerror}. Check its permissions, and that no other program holds it."
    if start.startswith(b"version https://git-lfs"):
        return f"{path} is a Git LFS pointer, not the file itself. Run: git lfs pull"
    if header := _HEADER.match(start):
        version = int(header["major"]), int(header["minor"])
        if version > running:
            return too_new(path, version, running)
        if header["order"] == b"V" and running >= (5, 0):
            return f"{path} is big-endian, which Blender 5 cannot read. Open and save it in Blender 4.5."
    elif not start.startswith((_GZIP, _ZSTD)):
        return f"{path} is {'not a .blend file' if start else 'empty'}. Restore it from a backup."
    cure = "Restore it from a backup" if header else "Restore it from a backup, or use the Blender that saved it"
    return f"Blender cannot open {path}: {reason}. {cure}."


def _first_bytes(path: Path) -> bytes:
    """Return the header, decompressed if possible."""
    with path.open("rb") as file:
        start = file.read(_LENGTH)
        file.seek(0)
        try:
            if start.startswith(_GZIP):
                return gzip.GzipFile(fileobj=file).read(_LENGTH) or start
            if start.startswith(_ZSTD):  # Blender ships this module.
                reader = importlib.import_module("zstandard").ZstdDecompressor().stream_reader(file)
                return bytes(reader.read(_LENGTH)) or start
        except Exception:  # A missing module, or damage, which each library reports in its own way.
            pass
    return start
