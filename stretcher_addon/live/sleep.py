"""Keyed sleep: the pose of the last whole frame awake, in whatever order the frames are shown."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

from bpy.types import Depsgraph, Scene

from ..blender.movables import Movable
from ..core.arrays import Flags
from ..graph.describe import Stretcher
from ..graph.sleep import SleepSchedule
from ..kinds.lookup import pose_store
from ..model.pose import StoredPoses
from ..model.settings import settings_of
from ..model.state import is_scene_asleep
from .replay import Replay
from .scene_poser import ScenePoser

_MOST_SPANS = 32


class _Span(NamedTuple):
    """Whole frames on which an owner shows one pose. With no pose, it keeps whatever it has."""

    first: float
    last: float
    pose: StoredPoses | None


class SleepMemory:
    """The poses of whole frames that were shown or looked up since the last edit."""

    def __init__(self) -> None:
        self._spans: dict[Movable, list[_Span]] = {}

    def clear(self) -> None:
        self._spans.clear()

    def forget(self, owners: Iterable[Movable]) -> None:
        for owner in owners:
            self._spans.pop(owner, None)

    def add(self, owner: Movable, span: _Span) -> None:
        spans = self._spans.setdefault(owner, [])
        if spans and spans[-1].pose is span.pose and spans[-1].first <= span.first <= spans[-1].last + 1:
            span = _Span(spans[-1].first, max(span.last, spans.pop().last), span.pose)
        spans[:] = *spans[1 - _MOST_SPANS :], span

    def held(self, owner: Movable, frame: float) -> _Span | None:
        """Return what an owner that sleeps at this time holds, if that is known."""
        before, whole = math.ceil(frame) - 1, math.floor(frame)
        spans = reversed(self._spans.get(owner, ()))
        return next((span for span in spans if span.first <= whole and before <= span.last), None)


@dataclass(frozen=True)
class SleepState:
    """Which stretchers sleep at one time of one scene, and in what pose."""

    scene: Scene
    poser: ScenePoser
    memory: SleepMemory
    frame: float
    all_asleep: bool
    retime: bool
    """The frame has just been set, so the scene shows no unkeyed edits."""
    woken: Collection[Movable] = field(default=())
    """Owners that are posed even if asleep."""
    sought: frozenset[Movable] = frozenset()
    """Owners whose held pose is being looked for. Where they depend on each other, the search ends with them."""

    @property
    def is_by_hand(self) -> bool:
        return not (self.all_asleep or self.poser.sleepers or self.woken)

    def sleeping(self, stretchers: Sequence[Stretcher], muted: Flags) -> Flags:
        asleep = muted | [not item.is_rig for item in stretchers] if self.all_asleep else muted
        return asleep & [item.owner not in self.woken for item in stretchers] if self.woken else asleep

    def settle(self, stretchers: Sequence[Stretcher], wanted: StoredPoses, sleeping: Flags) -> None:
        if not self.poser.sleepers:
            return
        rows = {item.owner: row for row, item in enumerate(stretchers) if item.owner in self.poser.sleepers}
        self._look_back([owner for owner, row in rows.items() if sleeping[row]])
        for owner, row in rows.items():
            pose: StoredPoses | None = wanted[row].copy()
            if sleeping[row]:
                span = self.memory.held(owner, self.frame)
                if span is None or (pose := span.pose) is None:
                    continue
                wanted[row] = pose
            if self.retime and not self.sought and self.frame.is_integer():
                self.memory.add(owner, _Span(self.frame, self.frame, pose))

    def prepare(self, depsgraph: Depsgraph) -> None:
        """Look up all the held poses at once, which costs much less than doing so for each level."""
        if self.poser.sleepers:
            self._look_back([owner for owner in self.poser.sleepers if _sleeps(owner, depsgraph)])

    def replayed(self, frame: int, depsgraph: Depsgraph, woken: Collection[Movable] = ()) -> "SleepState":
        """Return the state at the frame that a replay has evaluated."""
        asleep = is_scene_asleep(cast(Scene, depsgraph.scene_eval))
        return replace(self, frame=float(frame), all_asleep=asleep, woken=woken, sought=self.sought.union(woken))

    def _look_back(self, owners: list[Movable]) -> None:
        """Find the held poses that are not known, by going back to the last whole frame awake."""
        start = math.floor(self.frame)
        schedules = {}
        for owner in owners:
            if owner in self.sought or self.memory.held(owner, self.frame):
                continue
            item, schedule = self.poser.sleepers[owner], SleepSchedule(self.scene, owner)
            if (settings_of(owner).mute and not item.sleep_keyed) or not schedule.ever_wakes():
                self.memory.add(owner, _Span(-math.inf, math.inf, None))
            else:
                schedules[owner] = schedule
        if not schedules:
            return
        due = {owner: _next_chance(schedule, start) for owner, schedule in schedules.items()}
        with Replay(self.scene, self.poser.levels, schedules, retime=self.retime) as replay:
            while due:
                frame = max(due.values())
                depsgraph = replay.go(frame)
                group = [owner for owner, chance in due.items() if chance == frame]
                awake = [owner for owner in group if frame == schedules[owner].first or not _sleeps(owner, depsgraph)]
                if awake:
                    replay.pose(awake, self.replayed(frame, depsgraph, awake))
                due |= {owner: _next_chance(schedules[owner], frame - 1) for owner in group}
                for owner in awake:
                    pose = pose_store(owner).read_row()
                    self.memory.add(owner, _Span(min(frame, start), start, pose))
                    del due[owner]


def _next_chance(schedule: SleepSchedule, latest: int) -> int:
    return next(filter(schedule.may_be_awake, range(latest, schedule.first, -1)), schedule.first)


def _sleeps(owner: Movable, depsgraph: Depsgraph) -> bool:
    return is_scene_asleep(cast(Scene, depsgraph.scene_eval)) or settings_of(owner.evaluated(depsgraph)).mute
