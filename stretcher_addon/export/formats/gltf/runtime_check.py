"""Posing a tether from a glTF file as a runtime will, to see whether that gives the file's own keys."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Flags, Floats
from ....core.inputs import COLUMN, DELTA_ROTATION, DELTA_SCALE, ORIGIN, ROTATION, SCALE, TARGET, TO_WORLD, UP, Inputs
from ....core.stretch import DIRECTIONS, UP_DIRECTIONS
from ....core.transforms import affine, compose, transform_points, transform_vectors
from ....model.kind import Kind
from ...playback.tree import TreePlayer

Start = Literal["BASE", "KEYS"]
"""The rotation that a runtime turns from: one that the extras hold, or that of the tether's keys."""
_KEY_ERRORS = 4.0
"""Keys are within the tolerance, but so are those of the target and the parent, and the errors add up."""
_ROUNDING, _UNSEEN = 1e-4, 0.01
"""Shares of a tether's size."""
_NEAR = 20.0
"""Within this many tolerances of its origin, the direction of a target's keys means little."""


@dataclass(frozen=True)
class RuntimeScene:
    """A glTF file, with its nodes in Blender's axes."""

    player: TreePlayer
    bones: Collection[int]
    times: Mapping[int | None, Floats]
    """The sample times in seconds, for each clip."""
    tolerance: float

    def basis(self, node: int) -> Floats:
        return self.player.basis(self._number(node))[:3, :3]

    def world(self, node: int, clip: int | None) -> Floats:
        return self.player.world(self._number(node), clip, self.times[clip])

    def parent_to_world(self, node: int, clip: int | None) -> Floats:
        """This one is from the parent node's own axes."""
        parent = self.player.parents[node]
        above = np.eye(4) if parent is None else self.player.tree.world(parent, clip, self.times[clip])
        return (self.player.space @ above)[..., :3, :3]

    def _number(self, node: int) -> int:
        """The player has a second number for each node, which stands for it as a bone."""
        return node + len(self.player.parents) // 2 * (node in self.bones)


@dataclass(frozen=True)
class Ends:
    """The nodes that one tether poses and reads."""

    node: int
    joints: Sequence[int]
    target: int | None
    point: Floats
    """In the target's own space."""
    up: int | None
    space: int | None


@dataclass(frozen=True)
class RuntimeCheck:
    scene: RuntimeScene
    kind: Kind
    ends: Ends
    inputs: Inputs
    """One row, which gives the settings and the base pose."""
    offset: Floats
    """Takes the space of the owner's channels to that of its node's parent."""
    moved: Mapping[int, Floats]
    """Nodes that it may move, each with points in its own space."""

    def best_start(self) -> Start | None:
        """Return None if neither start reproduces the keys."""
        from_base, size = self._error("BASE")
        noise = _KEY_ERRORS * self.scene.tolerance + _ROUNDING * size
        from_keys = math.inf if from_base <= noise or self.ends.joints else self._error("KEYS")[0]
        if min(from_base, from_keys) > noise + _UNSEEN * size:
            return None
        return "KEYS" if from_keys + noise < from_base else "BASE"

    def _error(self, start: Start) -> tuple[float, float]:
        """Return how far the points are from where their keys put them, at worst, and how far they reach."""
        scene, error, size = self.scene, 0.0, 0.0
        inverse = cache(lambda link, clip: np.linalg.pinv(scene.world(link, clip)))
        for clip in scene.times:
            posed, counted = self._pose(start, clip)
            origin = scene.world(self.ends.node, clip)[counted, None, :3, 3]
            for node, points in self.moved.items():
                for link in posed.keys() & scene.player.tree.parent_chain(node):
                    keyed = transform_points(scene.world(node, clip)[counted], points)
                    change = posed[link][counted] @ inverse(link, clip)[counted]
                    error = max(error, quat.norm(transform_points(change, keyed) - keyed).max(initial=0.0))
                    size = max(size, quat.norm(keyed - origin).max(initial=0.0))
        return error, size

    def _pose(self, start: Start, clip: int | None) -> tuple[dict[int, Floats], Flags]:
        """Return the world matrices of the nodes that it poses, and the times at which they mean something."""
        scene, ends = self.scene, self.ends
        space = np.eye(4)[None] if ends.space is None else scene.world(ends.space, clip)
        inputs = self._inputs(start, clip, np.linalg.pinv(space))
        pose = self.kind.solve(inputs)
        counted = pose.aimed & (pose.distance > _NEAR * scene.tolerance)
        to_world = space @ affine(inputs.to_world, inputs.origin)
        location, rotation, scale = pose.joints
        worlds = to_world @ compose(pose.heads + location, rotation, scale).swapaxes(0, 1)
        return dict(zip(ends.joints or [ends.node], worlds, strict=True)), counted

    def _inputs(self, start: Start, clip: int | None, to_space: Floats) -> Inputs:
        scene, ends = self.scene, self.ends
        assert ends.target is not None
        own = to_space @ scene.world(ends.node, clip)
        to_world = to_space[:, :3, :3] @ scene.parent_to_world(ends.node, clip) @ self.offset
        table = np.repeat(self.inputs.table, len(own), axis=0)
        table[:, TO_WORLD], table[:, ORIGIN] = (
            (own[:, :3, :3] if ends.joints else to_world).reshape(-1, 9),
            own[:, :3, 3],
        )
        table[:, TARGET] = transform_points(to_space @ scene.world(ends.target, clip), ends.point[None])[:, 0]
        table[:, UP] = np.nan if ends.up is None else (to_space @ scene.world(ends.up, clip))[:, :3, 3]
        table[:, COLUMN["gravity"] :][:, :3] = transform_vectors(to_space[:, :3, :3], self.inputs.vector("gravity"))
        if start == "KEYS":
            table[:, ROTATION] = self._rotation_in(np.linalg.pinv(to_world) @ own[:, :3, :3])
        table[:, DELTA_ROTATION], table[:, DELTA_SCALE] = table[:, ROTATION], table[:, SCALE]
        return Inputs(table)

    def _rotation_in(self, shown: Floats) -> Floats:
        """Return the rotations that, with the base scale, point the axes as these local matrices do."""
        axes = [table[self.inputs.axis[0]] for table in (DIRECTIONS, UP_DIRECTIONS)]
        forward, up = (quat.normalize(shown @ (axis * np.sign(self.inputs.scale[0]))) for axis in axes)
        turned = np.stack([forward, up, quat.cross(forward, up)], axis=2)
        return quat.from_matrix(turned @ np.stack([*axes, quat.cross(*axes)]))
