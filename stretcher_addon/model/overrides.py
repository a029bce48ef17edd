"""What Blender saves of a library override, and what it does not.

It saves changed values, new constraints and a new action. It forgets new custom properties, and new drivers unless the
library's object has no animation at all. Whatever was removed comes back from the library.
"""

from typing import cast

from bpy.types import AnimData, Constraint, NlaTrack, Object

from ..blender.movables import Movable, find_movable


def is_override(obj: Object) -> bool:
    return obj.override_library is not None and obj.library is None


def reference_of(movable: Movable) -> Movable | None:
    """Return the linked object or bone that a movable overrides."""
    override = movable.object.override_library
    return find_movable(cast(Object, override.reference), movable.bone) if override and override.reference else None


def is_from_library(movable: Movable, constraint: Constraint) -> bool:
    """Blender matches constraints by name. Its own flag, `is_override_data`, can be wrong on 4.2."""
    reference = reference_of(movable) if is_override(movable.object) else None
    return reference is not None and constraint.name in reference.struct.constraints


def is_library_track(obj: Object, track: NlaTrack) -> bool:
    """Return whether an override's track would come back from the library. Those are below its own."""
    reference = reference_of(Movable(obj))
    theirs = reference.object.animation_data if reference else None
    return theirs is not None and track in cast(AnimData, obj.animation_data).nla_tracks[: len(theirs.nla_tracks)]


def remove_constraint(movable: Movable, constraint: Constraint) -> None:
    """Remove a constraint, or switch it off if it would come back from the library."""
    if not is_from_library(movable, constraint):
        movable.struct.constraints.remove(constraint)
    elif constraint.enabled:
        constraint.enabled = False


def has_library_driver(movable: Movable, name: str) -> bool:
    """Return whether a property's driver comes from the library, so that it can be muted but not moved."""
    reference = reference_of(movable)
    data = reference.object.animation_data if reference else None
    return data is not None and data.drivers.find(movable.path(name)) is not None


def pin(movable: Movable, name: str) -> None:
    """Have an array saved even while it equals the library's, which may change.

    Blender saves only what differs, so this changes the library's value slightly. Linked data is never saved.
    """
    reference = reference_of(movable)
    if reference and (theirs := getattr(reference.struct, name))[:] == getattr(movable.struct, name)[:]:
        theirs[0] += 1e-6 * max(1.0, abs(theirs[0]))
