"""What happens to a tether between an engine's samples, where the engine blends each node on its own."""

from dataclasses import replace
from typing import cast

import numpy as np

from ..blender.clips import Take
from ..core import quaternions as quat
from ..core.arrays import Floats
from ..core.results import Row
from ..core.timing import worst
from ..core.transforms import transform_points
from ..kinds.lookup import posed_by
from .comparison import Comparison, FilePlayback
from .measurement import Verification
from .playback.resampling import ResampledTree, even_times
from .playback.tree import TreePlayer
from .subjects import Tether, tip_point

END_TOLERANCES = 5.0
"""How many tolerances an end may part from its target between samples."""
_BETWEEN = np.array([0.0, 0.25, 0.5, 0.75])
_ROWS = 40_000


def engine_frames(playback: FilePlayback, rate: float, take: Take) -> Floats:
    """Return the frames of a take on which an engine samples it: from time 0 at a rate, and at the end."""
    frames = playback.frames(even_times(float(playback.seconds(np.array(take.last))), rate))
    return np.unique(np.clip(np.round(frames, 6), take.first, take.last))


def with_engine_gaps(row: Row, check: Verification, take: Take, tether: Tether, comparison: Comparison) -> Row:
    """Compare the file as the engine resamples it with the file as it is, which has been compared with the scene."""
    playback, tolerance = comparison.playback, cast(float, check.options.tolerance)
    samples, player = engine_frames(playback, cast(float, check.rate), take), cast(TreePlayer, playback.player)
    resampled = replace(playback, player=replace(player, tree=ResampledTree(player.tree, playback.seconds(samples))))
    gap, frame, stray, size = 0.0, float(take.first), 0.0, max(_ROWS // len(comparison.nodes) // len(_BETWEEN), 1)
    is_moved = [item.role != "target" for item in comparison.subjects]  # A catch's unseen target may jump.
    for start in range(0, len(samples) - 1, size):
        ends = samples[start : start + size + 1]
        times = np.append((ends[:-1, None] + np.diff(ends)[:, None] * _BETWEEN).ravel(), ends[-1])
        errors = comparison.distances(replace(comparison, playback=resampled).played(times), comparison.played(times))
        stray = max(stray, float(errors[:, is_moved].max(initial=0.0)))
        gaps = _end_gaps(tether, comparison, resampled, times)
        # A tip that is flying, limited or let go is not meant to be on its target.
        holds = _end_gaps(tether, comparison, playback, ends) <= 2.0 * tolerance
        gap, frame = max((gap, frame), worst(times[:-1], gaps[:-1] * np.repeat(holds[:-1] & holds[1:], len(_BETWEEN))))
    row = replace(row, end_gap=gap, stray=stray)
    if row.cause or gap <= END_TOLERANCES * tolerance:
        return row
    cure = (
        'Raise the tolerance, slow the motion, or keep it live with "stretcher runtime godot".'
        if check.format.fits_keys
        else "Export as glTF, which keys a straight tether's end by location, or raise the frame rate."
    )
    advice = f"Between the engine's {check.rate:g} samples a second, its end parts from its target. {cure}"
    return replace(row, max_error=gap, worst_frame=frame, cause="resampled", advice=advice)


def _end_gaps(tether: Tether, comparison: Comparison, playback: FilePlayback, times: Floats) -> Floats:
    """Return how far the end is from its target. Where the file lacks either, that is 0."""
    found = list(zip(comparison.subjects, comparison.nodes, strict=True))
    last = posed_by(tether.owner)[-1]
    end = next(((item, node) for item, node in found if item.placement.movable == last), None)
    target = next(
        (
            pair
            for pair in found
            if end and pair[0].role == "target" and pair[0].placement.through == end[0].placement.through
        ),
        None,
    )
    if end is None or target is None:
        return np.zeros(len(times))
    joint = cast(TreePlayer, comparison.playback.player).tree.tip_joint(end[1])
    node, point = (end[1], tip_point(tether.owner)) if joint is None else (joint, np.zeros(3))
    tips = transform_points(playback.world(node, times), point[None])
    return quat.norm(tips - transform_points(playback.world(target[1], times), target[0].points))[:, 0]
