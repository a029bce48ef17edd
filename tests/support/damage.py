"""Playing a file that may be damaged."""

import numpy as np

from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.export.formats.lookup import open_players


def is_refused(path):
    """A file must either raise our own error, or play with finite numbers."""
    try:
        with open_players(path) as (player, *_):
            node = player.find("Thing") or player.find("Base")
            matrices = player.world(node, 0 if player.clips else None, np.arange(5.0))
    except StretcherError:
        return True
    assert np.isfinite(matrices).all()
    return False
