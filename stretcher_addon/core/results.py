"""What baking, export and verification are asked, and what they answer."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal

from .errors import StretcherError
from .lengths import parse_length

Clips = bool | Literal["actions"]
"""True makes a clip of each NLA track name, and "actions" of each action."""
Only = str | Sequence[str] | None
"""Names or patterns of clips: a list, or text with commas."""
MAX_SAMPLES = 5_000_000
"""The most frames times joints that one job takes on. A straight stretcher is one joint."""
DEFAULT_TOLERANCE = "1mm"
LAST_FRAME = 1_048_574
CURES = {
    "key spacing": "Keys cannot be closer together. Raise the tolerance, or slow the motion.",
    "missing": "The file has no such object, bone or clip. Export it too, and keep it visible.",
    "frozen": "It moves in the scene and not in the file. Export with Stretcher, or bake first.",
    "in another clip": "The tether and its target move in different clips. Export them as one.",
    "shifted in time": "The motion is there, but early, late or at another rate. Check the range and frame rate.",
    "between frames": "It is right on whole frames only. Export with Stretcher as glTF, or raise the tolerance.",
    "rounding": "The file's numbers are too coarse or too few. Raise the tolerance, or export as glTF.",
    "shear": "The format cannot store its skew. Apply the parent's scale.",
    "child": "Something that hangs from it is misplaced. Let that inherit scale, or hang it from the target.",
    "out of date": "The file holds other motion than the scene. Export it again.",
    "in clips": "The file holds the scene's clips, and is right for those. Verify it clip by clip.",
    "scaled": "The motion is right, at another size. Export it with a scale of 1.",
    "resampled": "It is right on its own keys only, which are too far apart. Export with Stretcher, and keep its keys.",
    "skinned": "Engines move a skinned mesh by its bones alone. Parent it to its armature, and move a bone instead.",
    "deformed": "Blender bends its mesh in a way that the format cannot store. Export as Alembic.",
    "not repeatable": (
        "Blender plays it differently from the keys, even on their own frames. "
        "Bake any simulation that it follows, and switch off other add-ons that move it."
    ),
    "inside a collider": "It is squeezed or pulled too hard there. Make it longer, or move the collider away.",
    "unexplained": "Blender's exporter wrote other motion, for no known reason. Try another format, or fewer options.",
}
"""Each cause that a row may give, and what to do about it."""


@dataclass(frozen=True)
class Options:
    frames: tuple[int, int] | None = None
    tolerance: float | None = 0.001
    subframes: bool = True
    clips: Clips = False
    only: tuple[str, ...] = ()
    """The names or patterns of the clips to take. With none, all are."""

    @classmethod
    def checked(
        cls, frames: Any, tolerance: Any, subframes: bool, clips: Clips, unit: float = 1.0, only: Any = None
    ) -> "Options":
        """`unit` is the length of a Blender unit in metres, for a tolerance that is given as text."""
        length: Any = parse_length(tolerance, unit) if isinstance(tolerance, str) else tolerance
        if tolerance is not None and not (isinstance(length, numbers.Real) and 0.0 < float(length) < math.inf):
            raise StretcherError(f'The tolerance cannot be {tolerance!r}. Give a length above 0, such as "2mm".')
        if frames is not None:
            try:
                first, last = frames
                sound = -LAST_FRAME <= first <= last <= LAST_FRAME
            except (TypeError, ValueError):
                sound = False
            if not sound:
                raise StretcherError(f"The frames cannot be {frames!r}. Give the first frame, then the last.")
            frames = (math.floor(first), math.ceil(last))
        names = only.split(",") if isinstance(only, str) else () if only is None else only
        if not (isinstance(names, list | tuple | set) and all(isinstance(name, str) for name in names)):
            raise StretcherError(f'only cannot be {only!r}. Give names of clips, such as "Walk,Run*".')
        patterns = tuple(filter(None, map(str.strip, names)))
        clips = "actions" if clips == "actions" or (patterns and not clips) else bool(clips)
        return cls(frames, None if tolerance is None else float(length), bool(subframes), clips, patterns)

    def takes_clip(self, name: str) -> bool:
        return not self.only or name in self.only or any(fnmatchcase(name, pattern) for pattern in self.only)

    @property
    def between_frames(self) -> bool:
        return self.subframes and self.tolerance is not None


def check_size(scene: str, frames: int, joints: int) -> None:
    if frames * joints > MAX_SAMPLES:
        raise StretcherError(
            f'Scene "{scene}": {frames:,} frames times {joints:,} joints is over the limit of '
            f"{MAX_SAMPLES:,}. Shorten the frame range, or split the scene."
        )


@dataclass(frozen=True)
class Row:
    """One stretcher in one clip. `cause` is None unless it missed the tolerance."""

    object: str
    bone: str | None
    clip: str | None
    keys: int
    max_error: float | None
    worst_frame: float | None
    cause: str | None
    advice: str = field(default="", repr=False, compare=False)
    """Takes the place of the cause's usual cure, where more is known."""
    end_gap: float | None = None
    """For an engine: how far the end parts from its target between the engine's samples."""
    stray: float | None = None
    """For an engine: how far the rest strays from its keys between those."""

    @property
    def cure(self) -> str:
        """Describe what is wrong and what to do about it. Empty if nothing is."""
        return (self.advice or CURES[self.cause]) if self.cause else ""

    def __str__(self) -> str:
        name = " ".join(filter(None, [self.object, self.bone and f"bone {self.bone}", self.clip and f"in {self.clip}"]))
        text = f"{name}: {self.keys} keys"
        if self.max_error is not None and self.worst_frame is not None and math.isfinite(self.max_error):
            text += f", worst error {self.max_error:.3g} on frame {self.worst_frame:.6g}"
        if self.end_gap is not None and self.stray is not None:
            text += f"; between samples its end parts by {self.end_gap:.3g}, and the rest strays by {self.stray:.3g}"
        return f"{text}: {self.cause}. {self.cure}" if self.cause else text


@dataclass(frozen=True)
class Result:
    rows: tuple[Row, ...]
    warnings: list[str] = field(default_factory=list, hash=False)
    """What the user would want to know, even where all is `ok`."""

    @property
    def ok(self) -> bool:
        return not any(row.cause for row in self.rows)

    @property
    def max_error(self) -> float | None:
        return max((row.max_error for row in self.rows if row.max_error is not None), default=None)

    @property
    def stray(self) -> float | None:
        return max((row.stray for row in self.rows if row.stray is not None), default=None)

    @property
    def worst_frame(self) -> float | None:
        worst = self.max_error
        return None if worst is None else next(row.worst_frame for row in self.rows if row.max_error == worst)


@dataclass(frozen=True)
class ExportedFile:
    """One file of a folder."""

    path: str
    output: str
    result: Result | None = None
    error: str = ""
    """Why it has no result."""
    skipped: bool = False
    """Nothing had changed, and the result is that of the earlier export."""

    @property
    def ok(self) -> bool:
        return self.result is not None and self.result.ok

    @property
    def status(self) -> str:
        return "failed" if self.result is None else "skipped" if self.skipped else "exported" if self.ok else "missed"
