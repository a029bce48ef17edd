"""Finding a file's format. Code outside a format's folder gets at it through here."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...core.errors import StretcherError
from ..format import Format, PlayOptions
from ..playback.damage import file_errors, require
from ..playback.player import Player
from .alembic.format import Alembic
from .fbx.format import Fbx
from .gltf.format import Gltf
from .usd.format import Usd

_BY_SUFFIX: dict[str, Format] = {suffix: item for item in (Gltf(), Fbx(), Usd(), Alembic()) for suffix in item.suffixes}
SUFFIXES = tuple(_BY_SUFFIX)


def format_of(path: Path, verb: str = "export") -> Format:
    if path.suffix.lower() not in _BY_SUFFIX:
        raise StretcherError(f"Cannot {verb} {path}. Give a file that ends in one of {', '.join(SUFFIXES)}.")
    return _BY_SUFFIX[path.suffix.lower()]


@contextmanager
def open_players(
    path: Path, unit_scale: float = 1.0, *, fresh: bool = False, short_turns: bool = False
) -> Iterator[Sequence[Player]]:
    """Call `Format.play`, with a clear error for a file that is missing or damaged."""
    file_format = format_of(path, "play")
    with ExitStack() as stack:
        with file_errors(path):
            if not path.is_file():
                raise StretcherError(f"There is no file at {path}. Check the path, or export it first.")
            require(path.stat().st_size > 0, "it is empty")
            players = stack.enter_context(file_format.play(path, PlayOptions(unit_scale, fresh, short_turns)))
        yield players
