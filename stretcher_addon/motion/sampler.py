"""The one sampler: what live stretchers, and the movables around them, do at any times."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import cast

import numpy as np
from bpy.types import Scene

from ..blender.clips import Take
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..core.arrays import Floats, Indices
from ..core.inputs import COLUMN, SETTINGS_PART, TARGET, Inputs
from ..core.motion import Motion
from ..core.ordering import upstream_of
from ..core.pose import Joints, Pose
from ..core.problems import NO_TARGET
from ..core.samples import Samples, between_frames, holds, play_with_holds
from ..core.steps import Steps, finish, scale_progress
from ..core.timing import grid
from ..graph.dependencies import dependencies_of, is_plain
from ..graph.describe import Stretcher, describe, solve_order
from ..graph.reader import InputReader
from ..graph.sleep import SleepSchedule
from ..kinds.lookup import kind_of, pose_store
from ..model.kind import Kind
from ..model.state import has_rig_values, is_live, is_scene_asleep, is_sleep_keyed
from .from_curves import CurveIndex, CurveReader, is_keyed_only
from .from_scene import SceneStepper, plays_plainly
from .sample_times import times_around_keys, with_corners

Times = Mapping[Movable, Floats]
Read = Callable[[InputReader, Movable], Iterable[float]]
_ROWS_AT_ONCE = 2500


class Sampler(Rollback):
    """Samples one take. Use it in a `with` block, inside `without_handlers()`; the scene is as it was afterwards.

    `movables` are all that it will be asked about. It takes the fastest of three ways that is known to be right:
    reading f-curves, evaluating a temporary scene, or playing the open one. `check_playback` makes sure of that.
    """

    @lookup_cache()
    def __init__(
        self,
        scene: Scene,
        take: Take,
        movables: Iterable[Movable],
    ) -> None:
        super().__init__()
        self.scene, self.take = scene, take
        self.stretchers: dict[Movable, Stretcher] = {}
        self._sources: dict[Movable, set[Movable]] = {}
        self._upstream: dict[Movable, set[Movable]] = {}
        self._unknown_inputs: set[Movable] = set()
        """Those that may depend on more than is known."""
        waiting = list(movables)
        while waiting:
            movable = waiting.pop()
            if movable in self._sources:
                continue
            found = dependencies_of([(movable, True)])
            self._sources[movable], self._upstream[movable] = found.movables, found.posed - {movable}
            # What hangs from an owner that poses only its bones needs no pose.
            bones = {source.object for source in found.movables if source.bone}
            self._upstream[movable] -= {
                item for item in found.posed if not (item.object in bones or kind_of(item).poses_owner)
            }
            if is_live(movable):
                stretcher = self.stretchers[movable] = describe(movable)
                self._sources[movable] |= stretcher.sources
                self._upstream[movable] |= stretcher.upstream
            if found.unknown_inputs or (movable in self.stretchers and stretcher.unknown_inputs):
                self._unknown_inputs.add(movable)
            waiting += self._upstream[movable]
        levels, self.problems = solve_order(self.stretchers.values())
        """The stretchers that hold their pose throughout, and why."""
        self._needs = {
            movable: () if movable in self.problems else wanted for movable, wanted in self._upstream.items()
        }
        scene_keyed = is_sleep_keyed(scene)
        self._asleep = is_scene_asleep(scene) and not scene_keyed
        self._order = {item.owner: index for index, level in enumerate(levels) for item in level}
        self.uses_shortcuts = plays_plainly(scene)
        self._curves = CurveIndex()
        self._keyed_only = {
            source for source in set().union(*self._sources.values()) if self.uses_shortcuts and is_keyed_only(source)
        }
        self._joints = {owner: item.kind.posed(owner) for owner, item in self.stretchers.items()}
        self._owners = {joint: owner for owner, joints in self._joints.items() for joint in joints}
        self._plain = set(filter(is_plain, self._owners))
        self._quick: dict[Movable, bool] = {}
        self._stepper: SceneStepper | None = None
        self._before = {movable: _present_pose(movable) for movable in self.stretchers}
        sleepers = [owner for owner, item in self.stretchers.items() if item.sleep_keyed or scene_keyed]
        self._first_held = min([take.first, *(SleepSchedule(scene, owner).first for owner in sleepers)])
        """A sleep that began before the take holds a pose from before it."""
        self.recorded: dict[Movable, Floats] = {}
        """Inputs on the whole frames of the take that the caller keeps anyway. They are not read again."""
        self._first_times: dict[Movable, dict[Movable, Floats]] = {}
        self._whole_frames: dict[Movable, Joints] = {}

    def check_posable(self, owners: Collection[Movable] | None = None) -> None:
        """Refuse broken stretchers: all, or these and what moves them. One with no target just holds its pose."""
        needed = self.problems.keys() if owners is None else {*owners, *self._posers(owners)}
        for owner, problem in self.problems.items():
            if problem is not NO_TARGET and owner in needed:
                raise problem.error(owner.label)

    def sources(self, movable: Movable) -> set[Movable]:
        """Return every movable that a movable's motion depends on, through other stretchers too."""
        return set().union(self._sources[movable], *map(self._sources.__getitem__, self._posers([movable])))

    def is_quick(self, movable: Movable) -> bool:
        """Return whether a movable's motion can be computed from f-curves alone."""
        if movable not in self._quick:
            posers = [
                self.stretchers[other] for other in (movable, *self._posers([movable])) if other in self.stretchers
            ]
            self._quick[movable] = (
                self.uses_shortcuts
                and self._unknown_inputs.isdisjoint([movable, *(item.owner for item in posers)])
                and not any(item.settings_move or item.root or item.owner in self.problems for item in posers)
                and self.sources(movable) <= self._keyed_only
            )
        return self._quick[movable]

    def shows_its_pose(self, movable: Movable) -> bool:
        """Return whether a live stretcher poses the movable, and nothing acts on it after that."""
        return movable in self._plain and self._owners[movable] not in self.problems

    def groups(self, movables: Collection[Movable]) -> list[list[Movable]]:
        """Split work to save memory: quick movables go a few at a time, and the rest share each evaluation."""
        quick = [movable for movable in movables if self.is_quick(movable)]
        slow = [movable for movable in movables if not self.is_quick(movable)]
        size = max(1, _ROWS_AT_ONCE // (self.take.last - self.take.first + 1))
        groups: list[list[Movable]] = []
        for movable in quick:
            owner = self._owners.get(movable, movable)  # One tether's joints are solved together.
            if not groups or (len(groups[-1]) >= size and self._owners.get(groups[-1][-1]) != owner):
                groups.append([])
            groups[-1].append(movable)
        return groups + ([slow] if slow else [])

    def first_times(self, movable: Movable, *, subframes: bool) -> Floats:
        """Return times so close together that no movement can hide between two of them."""
        if not subframes:
            return grid(self.take.first, self.take.last)
        owner = self._owners.get(movable, movable)
        if owner not in self._first_times:
            keys = [self._curves.key_times(source) for source in self.sources(owner)]
            is_timed = any(
                item.kind.is_timed for item in map(self.stretchers.get, [owner, *self._posers([owner])]) if item
            )
            times = times_around_keys(self.scene, self.take, keys, keys_tell_all=self.is_quick(owner) and not is_timed)
            self._first_times[owner] = {owner: times}
            if self._joints.get(owner, [owner]) != [owner] and owner not in self.problems:
                corners = with_corners(self.take, times, partial(self._corner_signals, owner))
                self._first_times[owner] |= zip(self._joints[owner], corners, strict=True)
        return self._first_times[owner].get(movable, self._first_times[owner][owner])

    def samples(self, wanted: Times) -> Steps[dict[Movable, Samples]]:
        """Sample live stretchers."""
        return (yield from self._solve(wanted, (yield from self.inputs(wanted))))

    def inputs(self, wanted: Times) -> Steps[dict[Movable, Floats]]:
        whole = grid(self.take.first, self.take.last)
        tables = {
            owner: table
            for owner, times in wanted.items()
            if (table := self.recorded.get(owner)) is not None and np.array_equal(times, whole)
        }
        quick = {
            movable: times for movable, times in wanted.items() if movable not in tables and self.is_quick(movable)
        }
        tables |= {
            movable: reader.inputs(self.stretchers[movable]).table[rows]
            for movable, (reader, rows) in self._curve_readers(quick).items()
        }
        slow = {movable: times for movable, times in wanted.items() if movable not in tables}
        return tables | (yield from self._step(slow, self._read_inputs, posed=bool(self._posers(slow))))

    def _solve(self, wanted: Times, tables: Mapping[Movable, Floats]) -> Steps[dict[Movable, Samples]]:
        for movable, table in tables.items():
            if self._asleep and not has_rig_values(movable):
                table[:, COLUMN["mute"]] = 1.0
            if movable in self.problems:
                table[:, TARGET] = table[:, COLUMN["extended"]] = np.nan  # It has no pose, even with a free end.
        kinds = [self.stretchers[movable].kind for movable in tables]
        solved = dict(zip(tables, _solve_together(kinds, list(tables.values())), strict=True))

        whole = grid(self._first_held, self.take.last)
        holding = [movable for movable in wanted if holds(*solved[movable])]
        for movable in holding:
            if np.array_equal(wanted[movable], whole):
                self._whole_frames[movable] = play_with_holds(*solved[movable], self._before[movable])
        if unknown := [movable for movable in holding if movable not in self._whole_frames]:
            for movable, found in (yield from self.samples(dict.fromkeys(unknown, whole))).items():
                self._whole_frames[movable] = found.shown
        result = {}
        for movable, times in wanted.items():
            inputs, pose = solved[movable]
            if movable in holding:
                rows = np.clip(np.floor(times).astype(int) - self._first_held, 0, len(whole) - 1)
                shown = between_frames(inputs, pose, self._whole_frames[movable].subset(rows))
            else:
                shown = pose.joints
            result[movable] = Samples(times, inputs, pose, shown)
        return result

    def motions(self, wanted: Times) -> Steps[dict[Movable, Motion]]:
        """Return the local motion of live stretchers' joints."""
        owners = {movable: self._owners[movable] for movable in wanted}
        requests: dict[Movable, list[Floats]] = {}
        for movable, owner in owners.items():
            requests.setdefault(owner, []).append(wanted[movable])
        times = {owner: own[0] if len(own) == 1 else np.unique(np.concatenate(own)) for owner, own in requests.items()}
        found: dict[Movable, Motion] = {}
        for owner, samples in (yield from self.samples(times)).items():
            found |= zip(self._joints[owner], samples.motions(), strict=False)
        return {
            movable: found[movable]
            if len(found[movable]) == len(own)
            else found[movable].subset(np.searchsorted(found[movable].times, own))
            for movable, own in wanted.items()
        }

    def worlds(self, wanted: Times) -> Steps[dict[Movable, tuple[Floats, Floats]]]:
        """Return any movables' world matrices as Blender shows them, with the signs of their local scales."""
        quick = {movable: times for movable, times in wanted.items() if self.is_quick(movable)}
        solved = {movable: times for movable, times in wanted.items() if self.shows_its_pose(movable)}
        motions = yield from scale_progress(self.motions(solved), 0.0, 0.5)
        found = {movable: (motion.world(), motion.scale) for movable, motion in motions.items()}
        for movable, (reader, rows) in self._curve_readers(
            {item: quick[item] for item in quick if item not in found}
        ).items():
            world, scale = reader.world(movable)
            found[movable] = world[rows] if len(world) > 1 else world, scale[rows] if len(scale) > 1 else scale
        slow = {movable: times for movable, times in wanted.items() if movable not in found}
        posed_too = bool(self._posers(slow) or not self._owners.keys().isdisjoint(slow))
        for movable, table in (
            yield from scale_progress(self._step(slow, _read_world, posed=posed_too), 0.5, 1.0)
        ).items():
            found[movable] = table[:, :16].reshape(-1, 4, 4), table[:, 16:]
        return {
            movable: (np.broadcast_to(world, (count, 4, 4)), np.broadcast_to(np.copysign(1.0, scale), (count, 3)))
            for movable, (world, scale) in found.items()
            for count in [len(wanted[movable])]
        }

    def read(self, wanted: Times, read: Read) -> Steps[dict[Movable, Floats]]:
        """Return a row of whatever `read` finds in the evaluated scene, for each movable at each of its times."""
        return self._step(wanted, read, posed=bool(self.stretchers))

    def _posers(self, movables: Collection[Movable]) -> set[Movable]:
        return upstream_of(movables, self._needs)

    def _curve_readers(self, wanted: Times) -> dict[Movable, tuple[CurveReader, Indices | slice]]:
        """Return each quick movable a reader, and its rows of that reader's times.

        Those that other stretchers move share one, so that each of those is solved once.
        """
        moved = [movable for movable in wanted if self._needs[movable]]
        found: dict[Movable, tuple[CurveReader, Indices | slice]] = {
            movable: (CurveReader(self._curves, times), slice(None)) for movable, times in wanted.items()
        }
        if moved:
            shared = CurveReader(self._curves, np.unique(np.concatenate([wanted[movable] for movable in moved])))
            for owner in sorted(self._posers(moved), key=self._order.__getitem__):
                table = shared.inputs(self.stretchers[owner]).table
                samples = finish(self._solve({owner: shared.times}, {owner: table}))[owner]
                for joint, motion in zip(self._joints[owner], samples.motions(), strict=False):
                    shared.set_pose(joint, motion)
            found |= {movable: (shared, np.searchsorted(shared.times, wanted[movable])) for movable in moved}
        return found

    def _read_inputs(self, reader: InputReader, movable: Movable) -> Iterable[float]:
        stretcher = self.stretchers[movable]
        settings = reader.settings(stretcher)
        if is_scene_asleep(cast(Scene, reader.depsgraph.scene_eval)) and not has_rig_values(movable):
            settings[COLUMN["mute"] - SETTINGS_PART.start] = True
        return (*reader.owner(stretcher), *settings, *reader.points(stretcher))

    def _step(self, wanted: Times, read: Read, *, posed: bool) -> Steps[dict[Movable, Floats]]:
        """Evaluate the scene at each time. With `posed`, what is read depends on live poses."""
        if not wanted:
            return {}
        if self._stepper is None:
            sources = set().union(*self._sources.values())
            self._stepper = SceneStepper(
                self.scene, self.take.last, sources, self, alone=self.uses_shortcuts and not self._unknown_inputs
            )
        times = np.unique(np.concatenate(list(wanted.values())))
        due: list[list[Movable]] = [[] for _ in times]
        for movable, own in wanted.items():
            for index in np.searchsorted(times, own).tolist():
                due[index].append(movable)
        tables: dict[Movable, Floats] = {}
        filled = dict.fromkeys(wanted, 0)
        for index, time in enumerate(times.tolist()):
            reader = InputReader(self._stepper.at(time, posed=posed))
            for movable in due[index]:
                row = tuple(read(reader, movable))
                if movable not in tables:
                    tables[movable] = np.empty((len(wanted[movable]), len(row)))
                tables[movable][filled[movable]] = row
                filled[movable] += 1
            yield index / len(times)
        return tables

    def _corner_signals(self, owner: Movable, times: Floats) -> Floats:
        samples = finish(self.samples({owner: times}))[owner]
        return self.stretchers[owner].kind.corner_signals(samples.inputs, samples.pose)

    def drop_shortcuts(self) -> None:
        """Play the open scene from now on."""
        self.uses_shortcuts, self._stepper = False, None
        self._quick, self._whole_frames, self._first_times = {}, {}, {}


def _solve_together(kinds: list[Kind], tables: list[Floats]) -> list[tuple[Inputs, Pose]]:
    """One call for several tables costs much less than one for each."""
    if len(set(kinds)) != 1 or sum(map(len, tables)) > 8 * _ROWS_AT_ONCE:
        return [(Inputs(table), _solve_in_pieces(kind, table)) for kind, table in zip(kinds, tables, strict=True)]
    pose, ends = (
        _solve_in_pieces(kinds[0], np.concatenate(tables)),
        np.cumsum([len(table) for table in tables]).tolist(),
    )
    return [(Inputs(table), pose.subset(slice(end - len(table), end))) for table, end in zip(tables, ends, strict=True)]


def _read_world(reader: InputReader, original: Movable) -> Iterable[float]:
    movable = original.evaluated(reader.depsgraph)
    world = movable.world()
    return (*world[0][:], *world[1][:], *world[2][:], *world[3][:], *pose_store(movable).shown()[1][:])


def _present_pose(owner: Movable) -> Joints | None:
    store = pose_store(owner)
    pose = store.read()
    return None if pose is None else store.decode(pose)


def _solve_in_pieces(kind: Kind, table: Floats) -> Pose:
    """A solver needs many times the memory of its result."""
    size = 8 * _ROWS_AT_ONCE // (int(Inputs(table).number("segments").max(initial=0)) + 1)
    return Pose.joined([kind.solve(Inputs(table[start : start + size])) for start in range(0, len(table) or 1, size)])
