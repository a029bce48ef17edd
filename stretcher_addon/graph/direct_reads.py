"""What one constraint, driver or piece of geometry reads. Whatever is not listed here counts as an unknown input."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from bpy.types import ID, Constraint, DriverTarget, FCurve, Object

from ..blender.animation import drivers_by_bone, drivers_of, split_path
from ..blender.lookup_cache import cached_lookup
from ..blender.movables import Movable, MovableBone, find_movable, movables_of

_TRACKING = {"DAMPED_TRACK", "LOCKED_TRACK", "TRACK_TO", "STRETCH_TO"}
KEEP_ORIGIN = _TRACKING | {"COPY_ROTATION", "COPY_SCALE", "LIMIT_ROTATION", "LIMIT_SCALE", "MAINTAIN_VOLUME"}
"""Constraints that turn or scale their owner and never move it."""
_READ_ORIGIN = _TRACKING | {"COPY_LOCATION", "LIMIT_DISTANCE"}
_READ_TRANSFORMS = {
    *KEEP_ORIGIN,
    *_READ_ORIGIN,
    *("COPY_TRANSFORMS", "TRANSFORM", "CHILD_OF", "ARMATURE", "LIMIT_LOCATION", "FLOOR", "PIVOT", "IK", "ACTION"),
}
_STORED = re.compile(
    r'(\["(?:[^"\\]|\\.)*"\]|stretcher\.\w+|(?:delta_)?location|rotation_\w+|scale)(\[\d+\]|\.[wxyz])?'
)
"""Properties that only the artist, keys and drivers set."""

Dependency = tuple[Movable, bool]
"""A movable, and whether its rotation and scale matter as well as its origin."""


@dataclass
class Reads:
    certain: list[Dependency] = field(default_factory=list)
    likely: list[Dependency] = field(default_factory=list)
    """What it probably reads, such as each bone of the armature that deforms a mesh."""
    unknown_inputs: bool = False
    """It may read anything else too."""

    def add_geometry(self, obj: Object) -> None:
        self.unknown_inputs = True
        self.likely += _shapers(obj)

    def add_constraint(self, constraint: Constraint) -> None:
        kind = constraint.type
        whole = kind not in _READ_ORIGIN or getattr(constraint, "head_tail", 0.0) > 0.0
        pairs = [(entry.target, entry.subtarget) for entry in getattr(constraint, "targets", ())]
        for obj, part in (("target", "subtarget"), ("pole_target", "pole_subtarget")):
            pairs.append((getattr(constraint, obj, None), getattr(constraint, part, "")))
        if "CUSTOM" in (constraint.owner_space, constraint.target_space):
            pairs.append((constraint.space_object, constraint.space_subtarget))
        self.unknown_inputs |= kind not in _READ_TRANSFORMS
        bends = kind == "ARMATURE" or getattr(constraint, "use_bbone_shape", False)
        for target, name in pairs:
            if target is None:
                continue
            movable, on_vertices = find_movable(target, name) or Movable(target), bool(name) and not target.pose
            self.certain.append((movable, whole or on_vertices))
            bendy = bends and isinstance(movable, MovableBone) and movable.struct.bone.bbone_segments > 1
            if on_vertices or bendy or kind not in _READ_TRANSFORMS:
                self.add_geometry(target)

    def add_drivers(self, curves: Iterable[FCurve]) -> None:
        """Add drivers, and then those of the properties that they read."""
        waiting, seen = [(curve, self.certain) for curve in curves], set[FCurve]()
        while waiting:
            curve, needs = waiting.pop()
            if curve in seen or not (driver := curve.driver):
                continue
            seen.add(curve)
            self.unknown_inputs |= driver.type == "SCRIPTED" and not driver.is_simple_expression
            for variable in driver.variables:
                self.unknown_inputs |= variable.type == "CONTEXT_PROP"
                for target in variable.targets:
                    if isinstance(target.id, Object):
                        other = find_movable(target.id, target.bone_target) or Movable(target.id)
                        needs.append((other, _reads_whole(variable.type, target, other)))
                    if target.id and variable.type == "SINGLE_PROP":
                        waiting += [
                            (further, self.likely) for further in self._add_property(target.id, target.data_path)
                        ]

    def _add_property(self, block: ID, data_path: str) -> list[FCurve]:
        """Add a property that a driver reads, and return that property's own drivers."""
        bone, path = split_path(data_path)
        if not isinstance(block, Object):
            self.unknown_inputs = True
        elif not _STORED.fullmatch(path):
            self.likely.append((find_movable(block, bone) or Movable(block), True))
            self.unknown_inputs = True
            if not (bone or path.startswith("matrix_")):
                self.add_geometry(block)
        return [curve for driven, curve in drivers_by_bone(block).get(bone, ()) if path.startswith(driven)]


def driver_reads(movable: Movable, prefixes: tuple[str, ...]) -> Reads:
    """Return what the drivers of those of the movable's properties read whose names start so."""
    reads = Reads()
    reads.add_drivers(drivers_of(movable, prefixes))
    return reads


def _reads_whole(kind: str, target: DriverTarget, other: Movable) -> bool:
    if kind == "SINGLE_PROP":
        return target.data_path.startswith(("matrix_", "dimensions"))
    if kind == "TRANSFORMS":  # An object's Transform Space takes in its deltas. A bone's leaves out its constraints.
        raw = target.transform_space == "TRANSFORM_SPACE" and bool(other.bone)
        return not (raw or target.transform_type.startswith("LOC"))
    return kind == "ROTATION_DIFF"


@cached_lookup
def _shapers(obj: Object) -> list[Dependency]:
    """Return the objects that an object's modifiers refer to, transitively, with all their bones."""
    found, waiting = {obj}, [obj]
    while waiting:
        for modifier in waiting.pop().modifiers:
            for definition in modifier.bl_rna.properties:
                other = getattr(modifier, definition.identifier) if definition.type == "POINTER" else None
                if isinstance(other, Object) and other not in found:
                    found.add(other)
                    waiting.append(other)
    return [(movable, True) for other in found for movable in movables_of(other)]
