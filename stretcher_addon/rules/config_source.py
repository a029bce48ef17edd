"""From the bytes of stretcher.toml to its tables, and from a key back to its line."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import StretcherError
from ..core.files import decode

MAX_BYTES = 256_000
MAX_NESTING = 20

# The keys and list positions that lead to a value.
Place = tuple[str | int, ...]

_TOKEN = re.compile(
    r"""\#[^\n]*
      | \"\"\"(?:[^\\]|\\.)*?(?:\"{3,5}|\\?\Z) | '''.*?(?:'{3,5}|\Z)
      | "(?:[^"\\\n]++|\\.)*+"? | '[^'\n]*+'?
      | [^ \t]""",
    re.VERBOSE | re.DOTALL,
)
_BACKSLASH_CURE = "Write paths with / or in 'single quotes'."


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    tables: dict[str, Any]
    # The first line and the text of each header and each `key = value`.
    statements: tuple[tuple[int, str], ...]

    def error(self, place: Place, text: str) -> StretcherError:
        return StretcherError(f"{self.path}:{self._line(place)}: {text}")

    def _line(self, place: Place) -> int:
        """tomllib keeps no positions, so this finds the shortest start of the file that holds the place."""
        low, high = 0, len(self.statements) - 1
        while low < high:
            middle = (low + high) // 2
            value: Any = tomllib.loads("\n".join(text for _, text in self.statements[: middle + 1]))
            try:
                for step in place:
                    value = value[step]
                high = middle
            except LookupError:
                low = middle + 1
        return self.statements[low][0]


def read_document(path: Path) -> ConfigFile:
    text = decode(_bytes(path))  # U+FFFD is harmless in comments, and refused elsewhere.
    statements = _statements(path, text)
    try:
        tables = tomllib.loads(text)
    except ValueError as error:
        raise _syntax_error(path, text, error) from error
    return ConfigFile(path, tables, statements)


def _bytes(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise OSError(0, "not a regular file")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise StretcherError(f"{path}: cannot be read ({reason}). Give the path of a stretcher.toml.") from error
    if len(data) > MAX_BYTES:
        raise StretcherError(f"{path}: is larger than {MAX_BYTES // 1000} kB. Use patterns in place of long lists.")
    return data


def _statements(path: Path, text: str) -> tuple[tuple[int, str], ...]:
    """Splits the file where no bracket or string is open, and refuses nesting that would exhaust tomllib."""
    statements = []
    start = depth = dots = 0
    line = first_line = 1
    for match in _TOKEN.finditer(text + "\n"):
        token = match[0]
        if token[0] != "#" and "\ufffd" in token:
            raise StretcherError(f"{path}:{line}: has text that is not UTF-8. Save the file as UTF-8.")
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        dots = 0 if token in ("\n", ",", "=") else dots + (token == ".")
        if depth + dots > MAX_NESTING:
            raise StretcherError(f"{path}:{line}: nests more than {MAX_NESTING} deep. No setting needs that.")
        line += token.count("\n")
        if token == "\n" and depth <= 0:
            statements.append((first_line, text[start : match.start()]))
            start, first_line = match.end(), line
    return tuple(statements)


def _syntax_error(path: Path, text: str, error: ValueError) -> StretcherError:
    lines = text.rstrip("\n").split("\n")
    problem, _, position = str(error).partition(" (at ")
    found = re.match(r"line (\d+)", position)
    line = min(int(found[1]), len(lines)) if found else len(lines)
    source = lines[line - 1]
    if "\\" in source:
        cure = _BACKSLASH_CURE
    elif re.search("[\u2018\u2019\u201c\u201d\u00a0]", source):
        cure = "Use straight quotes and plain spaces."
    elif re.search(r"=\s*-?(\d*,|\.)\d", source):
        cure = "Write numbers as in 0.5, with a point and a digit before it."
    else:
        cure = 'Write each setting once, as key = 1.5 or key = "text".'
    return StretcherError(f"{path}:{line}: is not valid TOML ({problem[:200]}). {cure}")
