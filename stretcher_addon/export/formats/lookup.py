"""Plays exported files as an engine would, and gives their poses back in Blender's terms."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...core.errors import StretcherError
from ..playback.damage import reading, require
from ..playback.player import Clip, Player
from .fbx import player as fbx
from .gltf import player as gltf
from .usd import player as usd

__all__ = ["GLTF_SUFFIXES", "SUFFIXES", "Clip", "Player", "keeps_skins", "open_players"]

GLTF_SUFFIXES = (".glb", ".gltf")
SUFFIXES = (*GLTF_SUFFIXES, ".fbx", ".usd", ".usda", ".usdc", ".abc")


def keeps_skins(path: Path) -> bool:
    """Tell whether a format holds bones and weights. Alembic holds the bent vertices instead."""
    return path.suffix.lower() != ".abc"


@contextmanager
def open_players(
    path: Path, unit_scale: float = 1.0, *, fresh: bool = False, godot_rate: float | None = None
) -> Iterator[Sequence[Player]]:
    """Give one player for each convention that the file may follow and does not record, the most likely first.

    They share their clips and node numbers, and work until the block ends. `unit_scale` is the number of metres
    in a Blender unit. `fresh` says that this Blender has just written the file, which spares the slowest checks.
    With `godot_rate`, glTF and FBX play as they do once Godot has imported them at that rate.
    """
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise StretcherError(f"Cannot play {path}. Give a file that ends in one of {', '.join(SUFFIXES)}.")
    with ExitStack() as stack:
        with reading(path):
            if not path.is_file():
                raise StretcherError(f"There is no file at {path}. Check the path, or export it first.")
            require(path.stat().st_size > 0, "it is empty")
            players: Sequence[Player]
            if suffix in GLTF_SUFFIXES:
                players = gltf.players(path, godot_rate)
            elif suffix == ".fbx":
                players = fbx.players(path, unit_scale, as_in_godot=bool(godot_rate))
            elif suffix == ".abc":
                # Imported late, so that glTF plays where there is no Blender.
                from .alembic import player as alembic

                players = stack.enter_context(alembic.players(path, fresh=fresh))
            else:
                players = stack.enter_context(usd.players(path, unit_scale))
        yield players
