"""A quick test of whether a bake still matches the scene. Validation measures it instead."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
from bpy.types import FCurve, NlaStrip, Object, PoseBone

from ..core.results import Options
from ..core.settings import SETTINGS, SOLVED
from ..model.activity import activity
from ..model.dependencies import TRANSFORM_PATHS, active_constraints, dependencies_of, driver_needs
from ..model.describe import SETTINGS_PATHS, aim_needs, aims_of
from ..model.rig_values import custom_path, values_of
from ..model.state import is_rope, is_stretcher
from ..scene.animation import all_curves, split_path
from ..scene.clips import Players, action_players, action_range, baked_player, clip_of, stashed_action
from ..scene.compat import current, curves_in, curves_of
from ..scene.curves import digest, is_parked, plain_properties
from ..scene.index import indexed
from ..scene.movables import Movable, MovableKey
from ..scene.stamps import is_baked_track, is_baked_user
from .record import CHANNELS, record_of

_known: dict[MovableKey, tuple[int, bool]] = {}
_Curves = dict[str, list[tuple[str, FCurve]]]
"""By bone, each curve with the rest of its path."""
_BONE_OPTIONS = ("use_connect", "use_inherit_rotation", "inherit_scale", "use_local_location")


def is_stale(movable: Movable) -> bool:
    if _known.get(movable.key, (None,))[0] != activity.edits:
        record = record_of(movable)
        if not record.digest:  # It is being baked.
            return False
        reader = _Format1Inputs if record.format == 1 else _Inputs
        _known[movable.key] = activity.edits, record.digest != reader(record.options).digest(movable)
    return _known[movable.key][1]


@indexed()
def inputs_digests(owners: Iterable[Movable], options: Options) -> dict[Movable, str]:
    """Sum up all that each baked owner's live pose depends on. Names do not count, and nor does the current frame."""
    inputs = _Inputs(options)
    return {owner: inputs.digest(owner) for owner in owners}


def _by_bone(curves: Iterable[FCurve]) -> _Curves:
    found: _Curves = {}
    for curve in curves:
        bone, path = split_path(curve.data_path)
        if path.startswith((*TRANSFORM_PATHS, *SETTINGS_PATHS)):
            found.setdefault(bone, []).append((path, curve))
    return found


class _Format1Inputs:
    """Digests as format 1 stored them. Any change here makes those bakes stale, so add to `_Inputs` instead."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._curves: dict[Object, _Curves] = {}
        self._digests: dict[tuple[Movable, str], str] = {}

    def digest(self, owner: Movable) -> str:
        target, up = aims_of(owner)
        needs = [(owner, False), *driver_needs(owner, SETTINGS_PATHS), *aim_needs(target, True, up)]
        options, scene = self._options, current().scene
        frames = None if options.clips else list(options.frames or (scene.frame_start, scene.frame_end))
        roles = {target: "target", up: "up", owner: "owner"}
        sources = [(movable, roles.get(movable, "")) for movable in dependencies_of(needs).movables]
        for source in sources:
            if source not in self._digests:
                self._digests[source] = self._digest(*source)
        return digest([], frames, sorted(self._digests[source] for source in sources))

    def _all_curves(self, obj: Object) -> Iterable[FCurve]:
        return all_curves(obj)

    def _curves_of(self, movable: Movable) -> list[tuple[str, FCurve]]:
        if movable.object not in self._curves:
            self._curves[movable.object] = _by_bone(self._all_curves(movable.object))
        return self._curves[movable.object].get(movable.bone, [])

    def _digest(self, movable: Movable, role: str) -> str:
        if movable.bone and is_rope(Movable(movable.object)):  # Its channels hold the rope's pose.
            return role + movable.bone
        is_owner = role == "owner" and not is_rope(movable)
        curves = [(path, curve) for path, curve in self._curves_of(movable) if not (is_owner and path in CHANNELS)]
        keyed = {(path, curve.array_index) for path, curve in curves}
        paths = {path for path, _ in keyed}
        struct = movable.struct
        channels = ("location",) if is_owner else ("location", *CHANNELS)
        values: list[object] = [role, tuple(getattr(struct, "delta_location", ())), struct.rotation_mode]
        values += self._placement(movable)
        values += [
            value
            for name in channels
            for index, value in enumerate(getattr(struct, name))
            if (name, index) not in keyed
        ]
        if is_stretcher(movable):
            still = [name for name in SOLVED if not {f"stretcher.{name}", custom_path(name)} & paths]
            for name in still:  # A later setting counts only once it has been changed.
                value, setting = getattr(values_of(movable), name), SETTINGS[name]
                value = value[:] if isinstance(setting.default, tuple) else value
                values += [value] if setting.since == 1 else [(name, value)] if value != setting.default else []
        for constraint in active_constraints(movable):
            prefix = f'constraints["{constraint.name}"].'
            values += [
                isinstance(getattr(constraint, "target", None), Object),
                [
                    value
                    for name, value in plain_properties(constraint).items()
                    if name not in {"active", "show_expanded"} and prefix + name not in paths
                ],
            ]
        values += self._playback(movable, curves, is_owner=is_owner)
        return digest([], values, sorted([path, curve.array_index, digest([curve])] for path, curve in curves))

    def _placement(self, movable: Movable) -> list[object]:
        offset = movable.offset()
        return [offset[row][:] for row in range(3)] if offset else []

    def _playback(self, movable: Movable, curves: list[tuple[str, FCurve]], *, is_owner: bool) -> list[object]:
        data = movable.object.animation_data
        values: list[object] = []
        for track in data.nla_tracks if data else ():
            if not is_baked_track(track):
                values += [track.name if self._options.clips else track.mute, _timing(track.strips)]
        return values


def _timing(strips: Iterable[NlaStrip]) -> list[object]:
    return [(strip.frame_start, strip.frame_end, strip.scale, strip.repeat, strip.mute) for strip in strips]


class _Inputs(_Format1Inputs):
    """Adds the rest pose, muted groups, stashes, actions as clips, and whether the baked keys still play."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._tracks: dict[Object, list[object]] = {}
        self._clips: dict[Object, list[tuple[tuple[int, int], _Curves]]] = {}

    @cached_property
    def _players(self) -> Mapping[str, Players]:
        return action_players(current().scene)

    @cached_property
    def _ranges(self) -> dict[str, tuple[int, int]]:
        return {name: action_range(next(iter(players.values()))[0]) for name, players in self._players.items()}

    def _clips_of(self, obj: Object) -> list[tuple[tuple[int, int], _Curves]]:
        """Give each action's range, and the object's curves in it. Which action is active does not count."""
        if obj not in self._clips:
            self._clips[obj] = []
            for name, players in self._players.items():
                ours = obj.animation_data and baked_player(obj.animation_data, name)
                played = [player for player in (players.get(obj), ours) if player]
                curves = _by_bone(curve for player in played for curve in curves_in(*player))
                self._clips[obj].append((self._ranges[name], curves))
        return self._clips[obj]

    def _all_curves(self, obj: Object) -> Iterable[FCurve]:
        if self._options.clips != "actions":
            return all_curves(obj)
        keyed = [curve for _, bones in self._clips_of(obj) for curves in bones.values() for _, curve in curves]
        return [*keyed, *(obj.animation_data.drivers if obj.animation_data else ())]

    def _placement(self, movable: Movable) -> list[object]:
        offset, struct = movable.offset(), movable.struct
        numbers = [value for row in range(3) for value in offset[row][:]] if offset else []
        options = []
        if isinstance(struct, PoseBone):
            numbers += [struct.bone.length, *np.ravel(np.array(struct.bone.matrix_local))]
            options = [getattr(struct.bone, name) for name in _BONE_OPTIONS]
        # A visit to Edit Mode changes the last digits.
        return [(np.round(numbers, 4) + 0.0).tolist(), options]

    def _playback(self, movable: Movable, curves: list[tuple[str, FCurve]], *, is_owner: bool) -> list[object]:
        muted = sorted((path, curve.array_index) for path, curve in curves if curve.group and curve.group.mute)
        if self._options.clips == "actions":
            clips = [(span, bones.get(movable.bone, [])) for span, bones in self._clips_of(movable.object)]
            # For the owner, this tells whether each action has its bake. It keys the same channels in all.
            return [muted, sorted((span, self._sum(own, is_owner=is_owner)) for span, own in clips)]
        baked = is_owner and any(path == "rotation_quaternion" for path, _ in self._curves_of(movable))
        return [muted, baked, self._tracks_of(movable.object)]

    @staticmethod
    def _sum(curves: list[tuple[str, FCurve]], *, is_owner: bool) -> str:
        baked = is_owner and any(path == "rotation_quaternion" for path, _ in curves)
        return digest([curve for path, curve in curves if not (is_owner and path in CHANNELS)], baked)

    def _tracks_of(self, obj: Object) -> list[object]:
        if obj not in self._tracks:
            self._tracks[obj] = []
            for track in obj.animation_data.nla_tracks if obj.animation_data else ():
                strips = [strip for strip in track.strips if not is_baked_user(strip) and _plays(strip)]
                if strips and (self._options.clips or not track.mute):
                    name = clip_of(track) if self._options.clips else ""
                    self._tracks[obj] += [name, [] if stashed_action(track) else _timing(strips)]
        return self._tracks[obj]


def _plays(strip: NlaStrip) -> bool:
    """Tell whether a strip is more than what a cleared bake left, which will be removed."""
    return strip.action is None or not all(map(is_parked, curves_of(strip)))
