"""What a rig should be made of, worked out from its settings and surroundings. Nothing here changes the file."""

from dataclasses import dataclass
from typing import cast

from bpy.types import Constraint, PoseBone
from mathutils import Matrix

from ..blender.movables import Movable, MovableBone, find_movable
from ..core.settings import AXES, SETTINGS
from ..core.stretch import LAST_STRETCH, SCALE_FLOOR
from ..graph.dependencies import active_constraints
from ..graph.direct_reads import KEEP_ORIGIN
from ..graph.links import target_bone
from ..model.rig_values import RIG_NUMBERS, RIG_PREFIX, axis_of
from ..model.settings import settings_of
from ..model.state import OverrideRig
from .numbers import needed_numbers

FACE, ROLL, STRETCH = (f"{RIG_PREFIX} {role}" for role in ("Face", "Roll", "Stretch"))
LETTERS = {name: SETTINGS[name].letter for name in RIG_NUMBERS}
_LONGEST_EXPRESSION = 255


@dataclass(frozen=True)
class Layout:
    """A driver that reads its own owner's world position is one evaluation late. Its location channels are not, so
    the target is brought into the parent's space instead, by an empty where that is not the world.
    """

    owner: Movable
    target: Movable
    up: Movable | None
    numbers: tuple[str, ...]
    movers: list[Constraint]
    """The artist's constraints that move the origin."""
    on_helper: bool
    """The drivers and their numbers are on an empty, because an override cannot store them."""
    loose: bool

    @property
    def has_aim(self) -> bool:
        """An empty follows the target."""
        return self.owner.parent is not None or "head_tail" in self.numbers

    @property
    def has_anchor(self) -> bool:
        """An empty stands at the owner's origin."""
        return bool(self.movers) or self.loose or self.on_helper

    @property
    def offset(self) -> Matrix:
        """The parent inverse under which an empty's channels act as the owner's do."""
        owner = self.owner
        return owner.rest_offset() if isinstance(owner, MovableBone) else owner.offset() or Matrix()

    @property
    def has_unit(self) -> bool:
        """The distance is measured in other units than Resting Length, and the parent's scale, u, converts it."""
        return self.owner.parent is not None and settings_of(self.owner).scale_with_parent == self.loose

    @property
    def loose_unit(self) -> Movable | None:
        unscaled = cast(PoseBone, self.owner.struct).bone.inherit_scale.startswith("NONE")
        return Movable(self.owner.object) if unscaled else self.owner.parent

    @property
    def along(self) -> str:
        return AXES[axis_of(self.owner)][-1]

    def turns(self) -> dict[str, tuple[str, dict[str, str]]]:
        """Return the type and axes of each constraint that turns the owner, by name."""
        along = self.along
        face = {"track_axis": f"TRACK_{'NEGATIVE_' if AXES[axis_of(self.owner)].startswith('-') else ''}{along}"}
        turns = {FACE: ("LOCKED_TRACK" if settings_of(self.owner).facing == "GROUND" else "DAMPED_TRACK", face)}
        if self.up:
            roll = {"track_axis": "TRACK_Y" if along == "Z" else "TRACK_Z", "lock_axis": f"LOCK_{along}"}
            turns[ROLL] = "LOCKED_TRACK", roll
        return turns

    def expressions(self) -> dict[int, str]:
        """Return each axis's scale factor, if it has one, as a simple expression, which Blender runs without Python."""
        along = "XYZ".index(self.along)
        across = [axis for axis in range(3) if axis != along][: 1 if settings_of(self.owner).flat else 2]
        if "extended" not in self.numbers:
            return {along: f"max({self._length()},{SCALE_FLOOR})", **dict.fromkeys(across, self._width(""))}
        thinning = f"min(e/{LAST_STRETCH},1)"
        found = dict.fromkeys(range(3), f"max({thinning},{SCALE_FLOOR})") | dict.fromkeys(across, self._width(thinning))
        return found | {along: f"max(({self._length()})*e,{SCALE_FLOOR})"}

    def _length(self) -> str:
        conversion = "" if not self.has_unit else "/max(abs(u),1e-9)" if self.loose else "*abs(u)"
        # One division by zero would switch a driver off for good.
        reach = self._limited(f"sqrt(pow(a-x,2)+pow(b-y,2)+pow(c-z,2)){conversion}/max(r,1e-9)", "stretch")
        return f"1+i*({reach}-1)" if "influence" in self.numbers else reach

    def _width(self, factor: str) -> str:
        settings, length = settings_of(self.owner), self._length()
        if settings.width_mode == "VOLUME":
            width = f"pow(max({length},{SCALE_FLOOR}),-k{'' if settings.flat else '/2'})"
        else:
            width = f"1+k*({length}-1)"
        width = self._limited(width, "width")
        width = f"({width})*{factor}" if factor else width
        floored = f"{width} if abs({width})>{SCALE_FLOOR} else {SCALE_FLOOR}"
        return floored if len(floored) <= _LONGEST_EXPRESSION else width

    def _limited(self, value: str, what: str) -> str:
        for end, function, off in (("min", "max", "-1e9"), ("max", "min", "1e9")):
            setting = f"{end}_{what}"
            if setting in self.numbers:
                limit = LETTERS[setting]
                if f"use_{setting}" in self.numbers:
                    limit += f" if {LETTERS[f'use_{setting}']} else {off}"
                value = f"{function}({value},{limit})"
        return value


def is_loose(owner: Movable) -> bool:
    """Return whether a bone inherits only part of its parent's transform, so that its rig measures in the world."""
    if not isinstance(owner, MovableBone):
        return False
    bone = owner.struct.bone
    inherits = bone.parent is None or (bone.use_inherit_rotation and bone.inherit_scale == "FULL")
    return not (inherits and bone.use_local_location)


def _movers_of(owner: Movable) -> list[Constraint]:
    constraints = active_constraints(owner)
    return [item for item in constraints if item.type not in KEEP_ORIGIN and not item.name.startswith(RIG_PREFIX)]


def layout_of(owner: Movable) -> Layout | None:
    """Return None for a rig that does nothing: it is switched off, or has no target."""
    settings = settings_of(owner)
    target = find_movable(settings.target, target_bone(owner)) if settings.enabled and settings.target else None
    if target is None:
        return None
    return Layout(
        owner,
        target,
        Movable(settings.up_target) if settings.up_target else None,
        needed_numbers(owner),
        _movers_of(owner),
        on_helper=settings.override_rig == OverrideRig.OWN,
        loose=is_loose(owner),
    )
