"""Finding out why a file differs from the scene. Each cause has a test, and is only given when that passes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core import quaternions as quat
from ..core.arrays import Flags, Floats
from ..core.motion import Motion, skew
from ..core.results import CURES
from ..core.timing import KEY_SPACING
from ..core.transforms import transform_points
from .comparison import Comparison
from .format import Format
from .matching import Matcher
from .placements import Placement, instance_shift

_SHEAR = 0.01
_ROUNDING, _BONE_ROUNDING = 1e-5, 1e-3
"""The share of its size by which a file's numbers can misplace an owner. USD has 16 bits for a bone's scale."""
_FAR_ROUNDING = 4e-7
"""The same, as a share of the distance from the origin."""
_FLAT_BONES, _FLAT_OBJECTS = "export_hierarchy_flatten_bones", "export_hierarchy_flatten_objs"


class Verdict(NamedTuple):
    cause: str
    advice: str = ""


@dataclass(frozen=True)
class Mismatch:
    """A comparison that is over the tolerance."""

    comparison: Comparison
    tolerance: float
    counted: Flags
    """The times that are not beside a jump."""
    frame: float
    """The worst."""
    links: Mapping[Placement, Floats]
    """The world matrices of all that the subjects hang from, on that frame and a few others."""
    matcher: Matcher
    format: Format
    fresh: bool
    """The file has just been exported from this scene."""


def diagnose(miss: Mismatch) -> Verdict:
    comparison = miss.comparison
    errors = comparison.errors()[miss.counted].max(axis=0)
    wrong = [item for item, error in zip(comparison.subjects, errors, strict=True) if error > miss.tolerance]
    tests = (_between_frames, _rounding, _stillness, _shift, _scale, _resampling, _shear)
    # Skew may show between frames only, and no closer keys would cure it.
    verdicts = (test(miss) for test in ((_shear, _between_frames, _rounding) if miss.fresh else tests))
    verdict = next(filter(None, verdicts), Verdict("unexplained" if miss.fresh else "out of date"))
    if verdict.cause == "between frames":
        verdict = _shear(miss) or verdict
    if any(item.role != "follower" for item in wrong) or not wrong:
        return verdict
    advice = f"{wrong[0].placement.label} follows it, and is misplaced. {verdict.advice or CURES[verdict.cause]}"
    return Verdict("child" if verdict.cause == "shear" else verdict.cause, advice)


def _whole(miss: Mismatch) -> Flags:
    whole: Flags = miss.comparison.times % 1.0 == 0.0
    return whole


def _worst(errors: Floats) -> float:
    return float(errors.max(initial=0.0))


def _between_frames(miss: Mismatch) -> Verdict | None:
    comparison, errors = miss.comparison, miss.comparison.errors()
    # Where rounding uses up much of the tolerance on whole frames already, no closer samples would help.
    room = 0.0 if _is_coarse(miss) and _rounding(miss) else miss.tolerance
    if _worst(errors[_whole(miss)]) > max(room, _worst(errors[miss.counted]) / 4.0):
        return None
    keys = np.unique(np.concatenate([comparison.playback.key_frames(node) for node in comparison.nodes]))
    if miss.format.fits_keys and (np.abs(keys - miss.frame) < 2.0 * KEY_SPACING).sum() > 1:
        return Verdict("key spacing")
    if miss.format.fits_keys and miss.fresh:
        return Verdict("between frames", "It is right on whole frames only. Raise the tolerance, or slow the motion.")
    return Verdict("between frames")


def _is_coarse(miss: Mismatch) -> bool:
    return not miss.format.fits_keys and any(item.placement.movable.bone for item in miss.comparison.subjects)


def _rounding(miss: Mismatch) -> Verdict | None:
    comparison = miss.comparison
    noise = (_BONE_ROUNDING if _is_coarse(miss) else _ROUNDING) * comparison.size()
    if _worst(comparison.errors()[_whole(miss)]) > noise + _FAR_ROUNDING * np.abs(comparison.wanted()).max():
        return None
    return Verdict("rounding", "The file's numbers have 32 bits. Raise the tolerance." if miss.format.fits_keys else "")


def _stillness(miss: Mismatch) -> Verdict | None:
    comparison, playback = miss.comparison, miss.comparison.playback
    errors = comparison.errors()[miss.counted].max(axis=0)
    for subject, node, live, error in zip(comparison.subjects, comparison.nodes, comparison.live, errors, strict=True):
        if error <= miss.tolerance or not _moves(live, subject.points, miss.tolerance):
            continue
        # A parent may carry an owner that is itself frozen.
        movers = [node] if subject.role == "owner" else miss.matcher.parent_chain(node)
        clips = range(len(playback.player.clips))
        moving = [clip for clip in clips if any(playback.player.is_animated(mover, clip) for mover in movers)]
        if playback.clip not in moving:
            return Verdict("in another clip" if moving else "frozen")
    return None


def _moves(world: Floats, points: Floats, tolerance: float) -> bool:
    return bool(np.ptp(transform_points(world, points), axis=0).max() > tolerance)


def _explains(miss: Mismatch, errors: Floats) -> bool:
    """Return whether a correction removed nearly all of the error, and so names its cause."""
    return _worst(errors) <= max(miss.tolerance, _worst(miss.comparison.errors()[_whole(miss)]) / 20.0)


def _shift(miss: Mismatch) -> Verdict | None:
    """Play the file with each likely time offset, where the clip still has keys."""
    comparison, playback, whole = miss.comparison, miss.comparison.playback, _whole(miss)
    if playback.clip is None:
        return None
    times, clip = comparison.times, playback.player.clips[playback.clip]
    start, end = playback.frames(np.array([clip.start, clip.end]))
    flag = "Start at Zero (from_zero, or --from-zero)"
    guesses = [
        (times + playback.zero, f"The file keeps the scene's frames. Verify it without {flag}.")
        if playback.zero
        else (times - times[0], f"The file starts at time 0. Verify it with {flag}."),
        *((times + shift, "") for shift in (start - times[0], end - times[-1], *range(-5, 0), *range(1, 6))),
        (np.interp(times, times[[0, -1]], [start, end]), ""),
    ]
    for frames, advice in guesses:
        rows = whole & (frames > start - 1e-3) & (frames < end + 1e-3)
        if rows.sum() > whole.sum() / 2 and _explains(miss, comparison.errors(frames)[rows]):
            return Verdict("shifted in time", advice)
    return None


def _scale(miss: Mismatch) -> Verdict | None:
    played, wanted = miss.comparison.played()[_whole(miss)], miss.comparison.wanted()[_whole(miss)]
    factor = float((played * wanted).sum() / max((wanted * wanted).sum(), 1e-30))
    if factor <= 0.0 or not _explains(miss, quat.norm(played / factor - wanted)):
        return None
    return Verdict("scaled", f"The file is {factor:.4g} times the scene's size. Export it with a global_scale of 1.")


def _resampling(miss: Mismatch) -> Verdict | None:
    """A file that was sampled at another rate has even keys, and is right on those."""
    comparison = miss.comparison
    keys = comparison.key_frames()
    gaps = np.diff(keys)[:-1]  # The last may be cut short.
    if len(gaps) < 2 or np.ptp(gaps) > 0.01 * gaps.max():
        return None
    rows = np.abs(comparison.times[:, None] - keys[:: len(keys) // 200 + 1]).min(axis=1) < KEY_SPACING / 3.0
    errors = comparison.errors()
    on_keys = rows.any() and _worst(errors[rows]) <= max(miss.tolerance, _worst(errors[_whole(miss)]) / 4.0)
    return Verdict("resampled") if on_keys else None


def _shear(miss: Mismatch) -> Verdict | None:
    """Take the skew out of each link, as a file must, in the file's hierarchy and in flatter ones."""
    comparison = miss.comparison
    lines = []
    for subject, node in zip(comparison.subjects, comparison.nodes, strict=True):
        above = set(miss.matcher.parent_chain(node))
        lines.append(
            [link for link in subject.placement.parent_chain() if above.intersection(miss.matcher.nodes(link))]
        )

    def error(*flatten: Callable[[list[Placement]], list[Placement]]) -> float:
        kept = lines
        for step in flatten:
            kept = list(map(step, kept))
        stored = comparison.points([_without_skew(line, miss.links) for line in kept])
        return _worst(quat.norm(stored - comparison.points([miss.links[line[0]] for line in lines])))

    if error() <= max(miss.tolerance, _worst(comparison.errors()[miss.counted]) / 4.0):
        live, played = skew(comparison.live[0]), skew(comparison.playback.world(comparison.nodes[0], comparison.times))
        return Verdict("shear") if live.max() > _SHEAR and played.max() < live.max() / 2.0 else None
    cures = {
        f"the option {_FLAT_BONES}": [_flat_bones],
        f"the option {_FLAT_OBJECTS}": [_flat_objects],
        f"the options {_FLAT_BONES} and {_FLAT_OBJECTS}": [_flat_bones, _flat_objects],
    }
    for options, steps in cures.items():
        if error(*steps) <= miss.tolerance / 2.0:
            how = "Export with" if miss.format.has_option(_FLAT_BONES) else "Export as glTF with"
            return Verdict(
                "shear", f"The format cannot store its skew against an unevenly scaled parent. {how} {options}."
            )
    return Verdict("shear", "The format cannot store its skew. Scale evenly whatever it hangs from or copies.")


def _flat_bones(line: list[Placement]) -> list[Placement]:
    return [
        link
        for link, below in zip(line, [None, *line], strict=False)
        if not (link.movable.bone and below and below.movable.bone)
    ]


def _flat_objects(line: list[Placement]) -> list[Placement]:
    return line[: next((place + 1 for place, link in enumerate(line) if not link.movable.bone), len(line))]


def _without_skew(line: Sequence[Placement], worlds: Mapping[Placement, Floats]) -> Floats:
    """Return the world matrices that a line of nodes can hold, the last being the root."""
    count = len(worlds[line[0]])
    stored = above = np.broadcast_to(np.eye(4), (count, 4, 4))
    for link, parent in reversed(list(zip(line, [*line[1:], None], strict=True))):
        if parent and len(parent.through) < len(link.through):
            stored, above = (world @ instance_shift(parent.movable) for world in (stored, above))
        elif parent and not link.movable.bone and link.movable.parent == parent.movable:
            offset = np.array(link.movable.offset() or np.eye(4))  # An export gives this a node of its own.
            stored, above = stored @ offset, above @ offset
        motion = Motion.between(np.zeros(count), above, worlds[link], np.ones((count, 3)))
        stored, above = replace(motion, to_world=stored[:, :3, :3], anchor=stored[:, :3, 3]).world(), worlds[link]
    return stored
