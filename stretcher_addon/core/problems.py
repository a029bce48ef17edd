"""The reasons why a stretcher holds its pose or looks wrong, in the words that the panel, errors and findings share."""

from dataclasses import dataclass

from .errors import StretcherError


@dataclass(frozen=True)
class Problem:
    rule: str
    message: str
    cure: str
    fix: str = ""
    """The name of a safe repair, if there is one."""

    def error(self, label: str) -> StretcherError:
        return StretcherError(f"{label}: {self.message} {self.cure}")


NO_TARGET = Problem("no-target", "There is nothing to stretch to.", "Choose a Target.")
CYCLE = Problem(
    "dependency-cycle",
    "The target's position depends on this stretcher's own pose.",
    "Unparent the target from it, remove the constraint or driver that ties them, or choose another target.",
)
NEWER_DATA = Problem("cannot-drive", "A newer Stretcher saved these settings.", "Update the add-on.")
BAD_SETTING = Problem(
    "bad-setting",
    "Resting Length must be above 0, and every setting must be a finite number.",
    "Correct the value, or the key or driver that gives it.",
)
NO_POSE = Problem(
    "bad-setting",
    "The pose is not a finite number: a parent has a scale of 0, or the stretch is vast.",
    "Give the parent a scale, or correct Resting Length and Width Ratio.",
)
STRETCHED_TWICE = Problem(
    "stretched-twice",
    "Its Scale holds the stretch already, as after Blender's Bake Action, so it is stretched twice.",
    "Mute those keys or switch the stretcher off. Bake Stretchers writes the right ones.",
    "STRETCH_ONCE",
)


def tip_misses(what: str, *, too_long: bool) -> Problem:
    side = "passes" if too_long else "stops short of"
    message = f"The {what} is not Resting Length long, so its tip {side} the target."
    return Problem("tip-misses-target", message, "Fit one to the other.", "FIT_MESH")


def missing_bone(target: str, bone: str) -> Problem:
    return Problem("missing-bone", f'"{target}" has no bone "{bone}".', "Choose a bone that exists, or clear Bone.")


def missing_library(name: str, path: str) -> Problem:
    return Problem(
        "missing-library",
        f'"{name}" is linked from {path}, where it cannot be found.',
        "Put the file back, or use File > External Data > Find Missing Files.",
    )
