"""Turning an obstacle's states over time into a collider for the solver."""

from typing import cast

import numpy as np
from bpy.types import Depsgraph, Scene

from ..core.arrays import Floats
from ..core.errors import StretcherError
from ..kinds.rope.physics.contacts import Capsules, Collider
from ..kinds.rope.physics.surface import Surface, nearest_rotation
from .capsules import BoneCapsules, fit_capsules
from .colliders import Obstacle, ObstacleState, shown_mesh, triangles_of


class ColliderReader:
    """Builds an obstacle's collider from its state on each frame."""

    def __init__(self, obstacle: Obstacle) -> None:
        self._obstacle, self._worlds, self._parts = obstacle, list[Floats](), list[Floats]()
        self._triangles, self._capsules = np.empty((0, 3), dtype=np.intp), BoneCapsules.none()
        self._vertex_frames = 0

    def add(self, state: ObstacleState, depsgraph: Depsgraph) -> None:
        obj, is_first = self._obstacle.object, not self._worlds
        if is_first and self._obstacle.skins:
            self._capsules = fit_capsules(self._obstacle, state, depsgraph)
        elif is_first and len(state.parts):
            with shown_mesh(obj, depsgraph) as mesh:
                self._triangles = triangles_of(mesh)
        elif not is_first and state.parts.shape != self._parts[0].shape:
            frame = cast(Scene, depsgraph.scene_eval).frame_current
            raise StretcherError(f'"{obj.name}" gains or loses vertices on frame {frame}. Collide with a plainer copy.')
        is_same = not is_first and np.array_equal(state.parts, self._parts[-1])
        self._vertex_frames += 0 if is_same else len(state.parts)
        if len(state.parts) > _MOST_VERTICES or self._vertex_frames > _MOST_VERTEX_FRAMES:
            raise StretcherError(
                f'"{obj.name}" is over {_MOST_VERTICES:,} vertices, or {_MOST_VERTEX_FRAMES:,} vertices '
                "times frames on which it deforms. Collide with a coarser copy."
            )
        self._worlds.append(state.world)
        self._parts.append(self._parts[-1] if is_same else state.parts)

    def collider(self) -> Collider | None:
        name, worlds = self._obstacle.object.name, np.array(self._worlds)
        if len(self._capsules.radii):
            ends = [self._capsules.placed(ObstacleState(*pair)) for pair in zip(worlds, self._parts, strict=True)]
            return Capsules(name, np.array(ends), self._capsules.radii)
        if not len(self._triangles):
            return None
        # The tree is built in a space that only turns and moves, so scale goes into the vertices.
        places = np.concatenate([nearest_rotation(worlds[:, :3, :3]), worlds[:, :3, 3:]], axis=2)
        scales, shapes = places[..., :3].swapaxes(1, 2) @ worlds[:, :3, :3], list[Floats]()
        for frame, (scale, parts) in enumerate(zip(scales, self._parts, strict=True)):
            is_same = (
                frame
                and parts is self._parts[frame - 1]
                and np.allclose(scale, scales[frame - 1], atol=1e-6 * np.abs(scale).max())
            )
            shapes.append(shapes[-1] if is_same else parts @ scale.T)
        return Surface(name, places, shapes, self._triangles)


_MOST_VERTICES, _MOST_VERTEX_FRAMES = 1_000_000, 30_000_000
