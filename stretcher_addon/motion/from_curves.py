"""Working out motion straight from f-curves, which is several times as fast as evaluating the scene."""

import numpy as np
from bpy.types import FCurve, NlaStrip, Object
from mathutils import Vector

from ..blender.animation import animated_paths, drivers_of, split_path, strip_frames
from ..blender.companions import SETTINGS_PATHS
from ..blender.compat import ActionUser, curves_of
from ..blender.curves import key_values
from ..blender.lookup_cache import cached_lookup
from ..blender.movables import Movable, MovableBone, rotation_channel
from ..core import inputs as columns
from ..core import quaternions as quat
from ..core.arrays import Floats
from ..core.inputs import Inputs
from ..core.motion import Motion
from ..core.transforms import affine, transform_vectors
from ..graph.dependencies import TRANSFORM_PATHS, is_plain
from ..graph.describe import Stretcher
from ..kinds.lookup import pose_store
from ..model.rig_values import settings_row, values_of

_FAST_TURN = 1.0
"""Radians in a frame."""


def is_keyed_only(movable: Movable) -> bool:
    """Return whether plain parenting and the active action's curves are all that move the movable."""
    if not is_plain(movable) or movable.struct.rotation_mode == "AXIS_ANGLE":
        return False
    data = movable.object.animation_data
    if data is None:
        return True
    layered = data.use_nla and any(not track.mute and track.strips for track in data.nla_tracks)
    blended = data.action_blend_type != "REPLACE" or data.action_influence != 1.0 or data.action_extrapolation != "HOLD"
    if layered or blended or data.use_tweak_mode or drivers_of(movable, TRANSFORM_PATHS):
        return False
    if _has_muted_group(movable.object):
        return False
    return not any(path.startswith("delta_") for path in animated_paths(movable))


@cached_lookup
def _has_muted_group(obj: Object) -> bool:
    """Only some versions of Blender play the curves in one."""
    return any(curve.group and curve.group.mute for curve in curves_of(obj.animation_data))


class CurveIndex:
    """Finds each object's curves once."""

    def __init__(self) -> None:
        self._curves: dict[Object, dict[tuple[str, int], FCurve]] = {}
        self._sorted: dict[tuple[Object, ActionUser | None], dict[str, list[tuple[str, FCurve]]]] = {}
        self._key_times: dict[Movable, tuple[Floats, bool]] = {}

    def playing(self, obj: Object) -> dict[tuple[str, int], FCurve]:
        if obj not in self._curves:
            self._curves[obj] = {
                (curve.data_path, curve.array_index): curve
                for curve in curves_of(obj.animation_data)
                if not (curve.mute or curve.is_empty)
            }
        return self._curves[obj]

    def key_times(self, movable: Movable) -> tuple[Floats, bool]:
        """Return the times of a movable's keys, and whether it may do anything between them: noise, or a fast spin."""
        if movable in self._key_times:
            return self._key_times[movable]
        data = movable.object.animation_data
        tracks = [track for track in data.nla_tracks if not track.mute] if data and data.use_nla else []
        times, wild = [np.empty(0)], False
        for user in (data, *(strip for track in tracks for strip in track.strips if strip.action)):
            for name, curve in self._by_movable(movable.object, user).get(movable.bone, ()):
                keys, values = key_values(curve).astype(np.float64).reshape(-1, 2).T
                turns = "rotation_euler" in name and bool((np.abs(np.diff(values)) > _FAST_TURN * np.diff(keys)).any())
                wild |= bool(curve.modifiers) or turns
                times.append(strip_frames(user, keys) if isinstance(user, NlaStrip) else keys)
        self._key_times[movable] = np.unique(np.concatenate(times)), wild
        return self._key_times[movable]

    def _by_movable(self, obj: Object, user: ActionUser | None) -> dict[str, list[tuple[str, FCurve]]]:
        """Sort the curves that bear on a pose by the name of their bone."""
        if (obj, user) not in self._sorted:
            found = self._sorted[obj, user] = {}
            for curve in curves_of(user):
                bone, name = split_path(curve.data_path)
                if name.startswith((*TRANSFORM_PATHS, *SETTINGS_PATHS)):
                    found.setdefault(bone, []).append((name, curve))
        return self._sorted[obj, user]


class CurveReader:
    """Gives the motion, at some times, of whatever `is_keyed_only`. Tell it of live poses with `set_pose`."""

    def __init__(self, index: CurveIndex, times: Floats) -> None:
        self._index, self.times = index, times
        self._worlds: dict[Movable, tuple[Floats, Floats]] = {}

    def set_pose(self, owner: Movable, motion: Motion) -> None:
        self._worlds[owner] = motion.world(), motion.scale

    def _channel(self, movable: Movable, name: str) -> Floats:
        """Return a row for each time, or one row if the channel is not keyed."""
        values = np.array([getattr(movable.struct, name)[:]])
        playing, path = self._index.playing(movable.object), movable.path(name)
        keyed = [(index, playing[path, index]) for index in range(values.shape[1]) if (path, index) in playing]
        if keyed:
            values, frames = np.repeat(values, len(self.times), axis=0), self.times.tolist()
            for index, curve in keyed:
                values[:, index] = np.fromiter(map(curve.evaluate, frames), np.float64, len(frames))
        return values

    def _base(self, movable: Movable) -> tuple[Floats, Floats, Floats, Floats]:
        """Same as `PoseStore.base`, over time."""
        playing = self._index.playing(movable.object)
        if not any(
            (movable.path(name), index) in playing
            for name in (rotation_channel(movable.struct), "scale")
            for index in range(4)
        ):
            rotation, scale, delta_rotation, delta_scale = (
                np.array([value[:]]) for value in pose_store(movable).base()
            )
            return rotation, scale, delta_rotation, delta_scale
        channel = self._channel(movable, rotation_channel(movable.struct))
        mode = movable.struct.rotation_mode
        rotation = quat.normalize(channel) if mode == "QUATERNION" else quat.from_euler(channel, mode)
        scale = self._channel(movable, "scale")
        if movable.bone:
            return rotation, scale, rotation, scale
        delta_rotation, delta_scale = (np.array([value[:]]) for value in pose_store(movable).base()[2:])
        return quat.multiply(delta_rotation, rotation), delta_scale * scale, delta_rotation, delta_scale

    def _placed(self, movable: Movable) -> tuple[Floats, Floats]:
        """Return the 3 by 3 space of the movable's channels, and its origin."""
        parent = movable.parent
        location = np.array([movable.location()[:]])
        if not (isinstance(movable, MovableBone) and movable.struct.bone.use_connect):
            location = location - movable.struct.location[:] + self._channel(movable, "location")
        if parent is None:
            return np.eye(3)[None], location
        space = self.world(parent)[0] @ np.array(movable.offset())
        return space[:, :3, :3], space[:, :3, 3] + transform_vectors(space[:, :3, :3], location)

    def world(self, movable: Movable) -> tuple[Floats, Floats]:
        """Return world matrices and local scales, for each time or once for all."""
        unknown: list[Movable] = []
        link: Movable | None = movable
        while link is not None and link not in self._worlds:
            unknown.append(link)
            link = link.parent
        for link in reversed(unknown):
            self._worlds[link] = self._unposed(link)
        return self._worlds[movable]

    def _unposed(self, movable: Movable) -> tuple[Floats, Floats]:
        to_world, origin = self._placed(movable)
        rotation, scale, _, _ = self._base(movable)
        return affine(to_world @ (quat.to_matrix(rotation) * scale[:, None, :]), origin), scale

    def _point(self, movable: Movable | None, local: Vector) -> Floats:
        if movable is None:
            return np.full(3, np.nan)
        if not local.length_squared:
            return self._placed(movable)[1]
        world = self.world(movable)[0]
        return world[:, :3, 3] + world[:, :3, :3] @ local[:]

    def inputs(self, stretcher: Stretcher) -> Inputs:
        settings = np.tile(settings_row(stretcher.owner), (len(self.times), 1))
        return Inputs(np.hstack([self.owner(stretcher), settings, self.points(stretcher)]))

    def owner(self, stretcher: Stretcher) -> Floats:
        owner = stretcher.owner
        table = np.empty((len(self.times), columns.OWNER_PART.stop))
        if not stretcher.kind.poses_owner:
            world = self._unposed(owner)[0]
            to_world, table[:, columns.ORIGIN] = world[:, :3, :3], world[:, :3, 3]
            table[:, columns.ROTATION.start :] = columns.NO_BASE
        else:
            to_world, table[:, columns.ORIGIN] = self._placed(owner)
            parts = (columns.ROTATION, columns.SCALE, columns.DELTA_ROTATION, columns.DELTA_SCALE)
            for part, values in zip(parts, self._base(owner), strict=True):
                table[:, part] = values
        table[:, columns.TO_WORLD] = to_world.reshape(-1, 9)
        return table

    def points(self, stretcher: Stretcher) -> Floats:
        head_tail = values_of(stretcher.owner).head_tail
        parts = [self._point(point.movable, point.local(head_tail)) for point in stretcher.points]
        parts.append(np.array(stretcher.kind.parameters(stretcher.owner, None)))
        if stretcher.kind.is_timed:
            parts.append(np.array([stretcher.kind.at_time(stretcher.owner, time) for time in self.times.tolist()]))
        return np.hstack([np.broadcast_to(part, (len(self.times), part.shape[-1])) for part in parts])
