"""Every vertex that Blender draws, against every vertex that three.js draws from a file."""

import bpy
import numpy as np

from support import three
from support.scenes import go


def blender_draws(frame):
    """Return each mesh and instance as (name, world vertices)."""
    go(frame)
    meshes = []
    for item in bpy.context.evaluated_depsgraph_get().object_instances:
        if item.object.type == "MESH":
            points = np.empty((len(item.object.data.vertices), 3), np.float32)
            item.object.data.vertices.foreach_get("co", points.ravel())
            matrix = np.array(item.matrix_world)
            meshes.append((item.object.name, points @ matrix[:3, :3].T + matrix[:3, 3]))
    return meshes


def misses(path, frames, *, clip=None, zero=0):
    """Return, by name, how far each of Blender's meshes ever is from its nearest namesake in the file.

    The caller has set the scene up to play the clip. `zero` is the frame at time 0.
    """
    render = bpy.context.scene.render
    seconds = [(frame - zero) * render.fps_base / render.fps for frame in frames]
    ((_, drawn),) = three.draw(path, [(clip, seconds)])
    worst = {}
    for frame, theirs in zip(frames, drawn, strict=True):
        for name, points in blender_draws(frame):
            distances = [_apart(points, others) for other, others in theirs if other == name]
            worst[name] = max(worst.get(name, 0.0), min(distances, default=np.inf))
    return worst


def _apart(first, second):
    """A file splits and reorders vertices, so each is measured to the nearest of the other set, both ways."""
    distances = np.linalg.norm(first[:, None] - second[None], axis=2)
    return max(distances.min(axis=0).max(), distances.min(axis=1).max())


def duration(path, clip=None):
    return three.draw(path, [(clip, [])])[0][0]
