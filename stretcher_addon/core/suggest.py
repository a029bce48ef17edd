"""The right name for a mistyped one."""

import difflib
from collections.abc import Collection


def nearest(word: str, names: Collection[str]) -> str | None:
    """The name most like `word`, whatever its case and separators, or None if none is near."""
    plain = {_plain(name): name for name in sorted(names)}
    close = difflib.get_close_matches(_plain(word[:200]), plain, n=1)
    return plain[close[0]] if close else None


def _plain(name: str) -> str:
    return name.casefold().replace("_", "-").replace(" ", "-")
