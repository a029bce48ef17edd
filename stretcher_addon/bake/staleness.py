"""A quick test of whether a bake still matches the scene. Validation measures it instead."""

from bpy.types import Object

from ..core.results import Options
from ..core.settings import SETTINGS, SOLVED
from ..model.activity import activity
from ..model.dependencies import TRANSFORM_PATHS, active_constraints, dependencies_of, driver_needs
from ..model.describe import SETTINGS_PATHS, aim_needs, aims_of
from ..model.rig_values import custom_path, values_of
from ..model.state import is_stretcher
from ..scene.animation import all_curves
from ..scene.clips import is_baked_track
from ..scene.compat import current
from ..scene.curves import digest, plain_properties
from ..scene.movables import Movable, MovableKey
from .keys import CHANNELS
from .record import record_of

_known: dict[MovableKey, tuple[int, bool]] = {}


def is_stale(movable: Movable) -> bool:
    if _known.get(movable.key, (None,))[0] != activity.edits:
        record = record_of(movable)
        if not record.digest:  # It is being baked.
            return False
        _known[movable.key] = activity.edits, record.digest != inputs_digest(movable, record_of(movable).options)
    return _known[movable.key][1]


def inputs_digest(owner: Movable, options: Options) -> str:
    """Sum up all that a baked owner's live pose depends on. Names do not count, and nor does the current frame."""
    target, up = aims_of(owner)
    sources = dependencies_of(
        [(owner, False), *driver_needs(owner, SETTINGS_PATHS), *aim_needs(target, True, up)]
    ).movables
    by_clip, scene = bool(options.clips), current().scene
    frames = None if by_clip else list(options.frames or (scene.frame_start, scene.frame_end))
    roles = {target: "target", up: "up", owner: "owner"}
    return digest([], frames, sorted(_digest(movable, roles.get(movable, ""), by_clip=by_clip) for movable in sources))


def _digest(movable: Movable, role: str, *, by_clip: bool) -> str:
    is_owner = role == "owner"
    curves = {}
    for index, curve in enumerate(all_curves(movable.object)):
        path = movable.own_path(curve.data_path) or ""
        if path.startswith((*TRANSFORM_PATHS, *SETTINGS_PATHS)) and not (is_owner and path in CHANNELS):
            curves[path, curve.array_index, index] = curve
    keyed = {key[:2] for key in curves}
    struct = movable.struct
    channels = ("location",) if is_owner else ("location", *CHANNELS)
    offset = movable.offset()
    values: list[object] = [role, tuple(getattr(struct, "delta_location", ())), struct.rotation_mode]
    values += [offset[row][:] for row in range(3)] if offset else []
    values += [
        value for name in channels for index, value in enumerate(getattr(struct, name)) if (name, index) not in keyed
    ]
    if is_stretcher(movable):
        paths = {path for path, _ in keyed}
        still = [name for name in SOLVED if not {f"stretcher.{name}", custom_path(name)} & paths]
        for name in still:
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
                if name not in {"active", "show_expanded"} and not any(path == prefix + name for path, _ in keyed)
            ],
        ]
    data = movable.object.animation_data
    for track in data.nla_tracks if data else ():
        if not is_baked_track(track):
            timing = [(item.frame_start, item.frame_end, item.scale, item.repeat, item.mute) for item in track.strips]
            values += [track.name if by_clip else track.mute, timing]
    return digest([], values, sorted([*key[:2], digest([curve])] for key, curve in curves.items()))
