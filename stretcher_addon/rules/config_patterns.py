"""The patterns of stretcher.toml."""

import os
import posixpath
import unicodedata
from fnmatch import fnmatchcase
from pathlib import Path


def name_matches(pattern: str, name: str) -> bool:
    """A name with brackets matches itself too. macOS spells accents in another way than an editor does."""
    pattern, name = unicodedata.normalize("NFC", pattern), unicodedata.normalize("NFC", name)
    return name == pattern or fnmatchcase(name, pattern)


def path_matches(pattern: str, folder: Path, file: Path) -> bool:
    """Whether a pattern, taken from `folder`, names `file` or a folder that holds it. Links match by either name."""
    wanted = Path(posixpath.normpath(pattern.replace("\\", "/")))
    spellings = {(os.path.normpath(folder.absolute()), os.path.normpath(file.absolute()))}
    spellings.add((os.path.realpath(folder), os.path.realpath(file)))
    for base, full in spellings:
        try:
            relative = full if wanted.is_absolute() else os.path.relpath(full, base)
        except ValueError:  # On Windows, the file is on another drive.
            continue
        if _covers(wanted.parts, Path(relative).parts):
            return True
    return False


def _covers(pattern: tuple[str, ...], parts: tuple[str, ...]) -> bool:
    """Tracks how many parts the pattern may have used up, so that many `**` cost no more than one."""
    # Only a pattern that climbs out of the folder as far as the file does can match it.
    climbs = parts.count("..")
    if pattern.count("..") != climbs:
        return False
    used = {0}
    for piece in pattern:
        if piece == "**":
            used = set(range(min(used), len(parts) + 1))
        else:
            used = {count + 1 for count in used if count < len(parts) and name_matches(piece, parts[count])}
        if not used:
            return False
    return True
