"""The one sampler: what live stretchers, and the nodes around them, do at any times."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from ..core import quaternions as quat
from ..core.arrays import Floats
from ..core.inputs import COLUMN, TARGET, Inputs
from ..core.motion import Motion
from ..core.ordering import upstream_of
from ..core.results import check_size
from ..core.samples import Lead, Samples, between_frames, holds, played
from ..core.solver import Pose, solve
from ..core.steps import Steps, finish, part
from ..core.timing import grid, halfway
from ..model.dependencies import reach
from ..model.describe import Stretcher, arrange, describe
from ..model.reading import Reader
from ..model.rig_values import is_rigged
from ..model.writing import as_held, stored_form
from ..scene.animation import is_sleep_keyed
from ..scene.clips import Take
from ..scene.movables import Node
from ..scene.rollback import Journal
from .from_curves import Curves, is_keyed_only
from .from_scene import Stepper, time_scale

Times = Mapping[Node, Floats]
_ROWS_AT_ONCE = 2500


class Sampler(Journal):
    """Samples one take. Use it in a `with` block, inside `working()`; the scene is as it was afterwards.

    `nodes` are all that it will be asked about. With `use_curves` off it always evaluates the scene.
    """

    def __init__(self, scene: Any, take: Take, nodes: Iterable[Node], *, use_curves: bool = True) -> None:
        super().__init__()
        self.scene, self.take = scene, take
        self.stretchers: dict[Node, Stretcher] = {}
        self._sources: dict[Node, set[Node]] = {}
        self._upstream: dict[Node, set[Node]] = {}
        waiting = list(nodes)
        while waiting:
            node = waiting.pop()
            if node in self._sources:
                continue
            found = reach([(node, True)])
            self._sources[node], self._upstream[node] = found.nodes, found.posed - {node}
            if node.is_live:
                stretcher = self.stretchers[node] = describe(node)
                self._sources[node] |= stretcher.sources
                self._upstream[node] |= stretcher.upstream
            waiting += self._upstream[node]
        check_size(scene.name, take.last - take.first + 1, len(self.stretchers))
        self.problems = arrange(self.stretchers.values())[1]
        """The stretchers that hold their pose throughout, and why."""
        self._needs = {node: () if node in self.problems else wanted for node, wanted in self._upstream.items()}
        self._asleep = scene.is_property_set("stretcher") and scene.stretcher.mute
        self._use_curves = use_curves and time_scale(scene) == 1.0 and not is_sleep_keyed(scene)
        self._curves = Curves(self._posed)
        self._quick: dict[Node, bool] = {}
        self._stepper: Stepper | None = None
        self._before = {node: _lead_of(node) for node in self.stretchers}
        self._whole_frames: dict[Node, Lead] = {}

    def sources(self, node: Node) -> set[Node]:
        """Give every node that a node's motion depends on, through other stretchers too."""
        return set().union(self._sources[node], *map(self._sources.__getitem__, self._posers([node])))

    def is_quick(self, node: Node) -> bool:
        """Tell whether a node's motion can be had from f-curves alone."""
        if node not in self._quick:
            posers = [self.stretchers[other] for other in (node, *self._posers([node])) if other in self.stretchers]
            self._quick[node] = (
                self._use_curves
                and not any(item.settings_move or item.owner in self.problems for item in posers)
                and all(map(is_keyed_only, self.sources(node)))
            )
        return self._quick[node]

    def groups(self, nodes: Collection[Node]) -> list[list[Node]]:
        """Split work so that memory stays small: quick nodes go a few at a time, and the rest share each evaluation."""
        quick = [node for node in nodes if self.is_quick(node)]
        slow = [node for node in nodes if not self.is_quick(node)]
        size = max(1, _ROWS_AT_ONCE // (self.take.last - self.take.first + 1))
        return [quick[start : start + size] for start in range(0, len(quick), size)] + ([slow] if slow else [])

    def first_times(self, node: Node, *, subframes: bool) -> Floats:
        """Give times that no movement of the node slips between."""
        first, last = self.take.first, self.take.last
        if not subframes:
            return grid(first, last)
        found = [self._curves.key_times(source) for source in self.sources(node)]
        keys = np.unique(np.concatenate([times for times, _ in found]))
        # An eased move passes through the middle of a straight one, so look at the quarters between keys too.
        keys = keys / time_scale(self.scene)
        for _ in range(2 if (np.diff(keys) < 4.0).any() else 0):
            keys = np.union1d(keys, halfway(keys, np.diff(keys) < 4.0))
        known = self.is_quick(node) and not any(modified for _, modified in found)
        return grid(first, last, 1.0 if known and last - first > 3 else 0.25, keys)

    def samples(self, wanted: Times) -> Steps[dict[Node, Samples]]:
        """Sample live stretchers."""
        tables = {
            node: self._curves.inputs(self.stretchers[node], times).table
            for node, times in wanted.items()
            if self.is_quick(node)
        }
        tables |= yield from self._step(
            {node: wanted[node] for node in wanted if node not in tables}, self._read_inputs
        )
        for node, table in tables.items():
            if self._asleep and not (is_sleep_keyed(self.scene) or is_rigged(node)):
                table[:, COLUMN["asleep"]] = 1.0
            if node in self.problems:
                table[:, TARGET] = np.nan
        solved = dict(zip(tables, _solve_together(list(tables.values())), strict=True))

        whole = grid(self.take.first, self.take.last)
        holding = [node for node in wanted if holds(*solved[node])]
        for node in holding:
            if np.array_equal(wanted[node], whole):
                self._whole_frames[node] = played(*solved[node], self._before[node])
        if unknown := [node for node in holding if node not in self._whole_frames]:
            for node, found in (yield from self.samples(dict.fromkeys(unknown, whole))).items():
                self._whole_frames[node] = found.lead
        result = {}
        for node, times in wanted.items():
            inputs, pose = solved[node]
            lead = pose.rotation, pose.scale
            if node in holding:
                rows = np.clip(np.floor(times).astype(int) - self.take.first, 0, len(whole) - 1)
                rotations, scales = self._whole_frames[node]
                lead = between_frames(inputs, pose, (rotations[rows], scales[rows]))
            result[node] = Samples(times, inputs, pose, lead)
        return result

    def worlds(self, wanted: Times) -> Steps[dict[Node, tuple[Floats, Floats]]]:
        """Give any nodes' world matrices as Blender shows them, with the signs of their local scales."""
        quick = {node: times for node, times in wanted.items() if self.is_quick(node)}
        posed = finish(self.samples({node: times for node, times in quick.items() if node in self.stretchers}))
        motions = {node: samples.motion() for node, samples in posed.items()}
        found = {node: (motion.world(), motion.scale) for node, motion in motions.items()}
        found |= {node: self._curves.world(node, times) for node, times in quick.items() if node not in found}
        slow = {node: times for node, times in wanted.items() if node not in found}
        for node, rows in (yield from self._step(slow, _read_world, pose_too=True)).items():
            found[node] = rows[:, :16].reshape(-1, 4, 4), rows[:, 16:]
        return {
            node: (np.broadcast_to(world, (count, 4, 4)), np.broadcast_to(np.copysign(1.0, scale), (count, 3)))
            for node, (world, scale) in found.items()
            for count in [len(wanted[node])]
        }

    def _posers(self, nodes: Collection[Node]) -> set[Node]:
        return upstream_of(nodes, self._needs)

    def _posed(self, node: Node, times: Floats) -> Motion | None:
        return finish(self.samples({node: times}))[node].motion() if node in self.stretchers else None

    def _read_inputs(self, reader: Reader, node: Node) -> Iterable[float]:
        stretcher = self.stretchers[node]
        settings = reader.settings(stretcher)
        scene: Any = reader.depsgraph.scene_eval
        if scene.stretcher.mute and not is_rigged(node):
            settings = settings._replace(asleep=True)
        return (*reader.owner(stretcher), *reader.aim(stretcher), *settings)

    def _step(
        self, wanted: Times, read: Callable[[Reader, Node], Iterable[float]], *, pose_too: bool = False
    ) -> Steps[dict[Node, Floats]]:
        """Evaluate the scene at each time. The poses upstream are solved first and written ahead of it."""
        if not wanted:
            return {}
        if self._stepper is None:
            for node in self.stretchers:
                self.keep_pose(node)
            self._stepper = Stepper(self.scene, set().union(*self._sources.values()), self)
        times = np.unique(np.concatenate(list(wanted.values())))
        posers = self._posers(wanted) | (wanted.keys() & self.stretchers.keys() if pose_too else set())
        poses = yield from part(self.samples(dict.fromkeys(posers - self.problems.keys(), times)), 0, 2)
        stored = {node: stored_form(*found.lead, node.pose_mode) for node, found in poses.items()}
        due: list[list[Node]] = [[] for _ in times]
        for node, own in wanted.items():
            for index in np.searchsorted(times, own).tolist():
                due[index].append(node)
        tables: dict[Node, Floats] = {}
        filled = dict.fromkeys(wanted, 0)
        for index, time in enumerate(times.tolist()):
            for node, rows in stored.items():
                node.write(*as_held(rows[index].tolist(), node.pose_mode))
            reader = Reader(self._stepper.at(time))
            for node in due[index]:
                row = tuple(read(reader, node))
                if node not in tables:
                    tables[node] = np.empty((len(wanted[node]), len(row)))
                tables[node][filled[node]] = row
                filled[node] += 1
            yield (bool(poses) + index / len(times)) / (1 + bool(poses))
        return tables


def _solve_together(tables: list[Floats]) -> list[tuple[Inputs, Pose]]:
    """One call for several tables costs much less than one for each."""
    if len(tables) < 2 or sum(map(len, tables)) > 8 * _ROWS_AT_ONCE:
        return [(Inputs(table), solve(Inputs(table))) for table in tables]
    pose, ends = solve(Inputs(np.concatenate(tables))), np.cumsum([len(table) for table in tables]).tolist()
    return [(Inputs(table), pose.take(slice(end - len(table), end))) for table, end in zip(tables, ends, strict=True)]


def _read_world(reader: Reader, original: Node) -> Iterable[float]:
    node = original.evaluated(reader.depsgraph)
    world = node.world()
    return (*world[0][:], *world[1][:], *world[2][:], *world[3][:], *node.shown()[1][:])


def _lead_of(node: Node) -> Lead | None:
    held = node.held()
    if held is None:
        return None
    rotation = np.array(held[0])
    return rotation if len(rotation) == 4 else quat.from_euler(rotation, node.pose_mode), np.array(held[1])
