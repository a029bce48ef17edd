"""What Godot loses by playing an object's rotation through Euler angles in 32 bits. Bones are spared that.

The angles lock where the node's Z axis lies along its parent's Y. There, a long tether's tip is millimetres off.
"""

import numpy as np

from ..core import quaternions as quat
from ..core.arrays import Floats
from ..core.transforms import place
from ..players import open_players
from ..players.resampling import even_times
from ..players.tree import TreePlayer
from ..scene.movables import Movable, scene_objects
from ..scene.playback import seconds_per_frame
from .matching import Matcher
from .verify import Check

_SNAP = 1e-3
"""Within this angle of the lock, Godot puts the axis right on it."""
_NOISE = 2e-7
"""Further off, the error is this over the angle."""
_LOOKS, _GLANCES = 4, 25
"""Samples in each frame for rotations, and in each clip for sizes."""


def angle_errors(check: Check) -> dict[Movable, dict[Movable, float]]:
    """Give, for each owner, how far each object that carries it or its target may misplace something."""
    found: dict[Movable, dict[Movable, float]] = {tether.owner: {} for tether in check.tethers}
    rate = 1.0 / seconds_per_frame(check.scene)
    with open_players(
        check.path, check.scene.unit_settings.scale_length, fresh=True, godot_rate=rate * _LOOKS
    ) as players:
        player = players[0]
        assert isinstance(player, TreePlayer)
        matcher = Matcher(player, scene_objects(check.scene))
        for clip, extent in enumerate(player.clips):
            seconds, glances = even_times(extent.end, rate * _LOOKS), np.linspace(0.0, extent.end, _GLANCES)
            angles: dict[int, float] = {}
            for tether, item in ((tether, item) for tether in check.tethers for item in tether.subjects):
                for node in matcher.nodes(item.placement):
                    points = place(player.world(node, clip, glances), item.points)
                    links = [link for link in item.placement.lineage() if not link.movable.bone]
                    for link, above in ((link, above) for link in links for above in matcher.nodes(link)):
                        if above not in angles:
                            keyed = any(True for _ in player.tree.tracks(above, clip))
                            angles[above] = _angle_error(player.tree.pose(above, clip, seconds, np.eye(4))) * keyed
                        lever = quat.norm(points - player.world(above, clip, glances)[:, None, :3, 3]).max()
                        errors = found[tether.owner]
                        errors[link.movable] = max(errors.get(link.movable, 0.0), angles[above] * lever / check.size)
    return found


def _angle_error(local: Floats) -> float:
    """Follow the Z axis from each sample to the next, as seen from along the parent's Y."""
    leans = quat.unit(local.reshape(-1, 4, 4)[:, :3, 2])[:, [0, 2]]
    start, step = leans, np.diff(leans, axis=0, append=leans[-1:])
    share = np.clip(-quat.dot(start, step) / np.maximum(quat.dot(step, step), 1e-30), 0.0, 1.0)
    nearest = quat.norm(start + step * share[:, None])
    furthest = np.maximum(quat.norm(start), quat.norm(start + step))
    return float(np.where(nearest < _SNAP, np.minimum(furthest, _SNAP), _NOISE / np.maximum(nearest, _SNAP)).max())
