"""Writing and removing an owner's bake, without losing the artist's keys."""

import json
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import cast

from bpy.types import AnimData, FCurve, Object

from ..blender import actions
from ..blender.clips import Take, check_not_tweaking
from ..blender.compat import current, slot_name
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable, find_movable
from ..blender.rollback import Rollback
from ..blender.stamps import RECORDS, Stamp, assign_entry
from ..core.errors import StretcherError
from ..graph.links import reconcile
from ..kinds.lookup import kind_of, pose_store
from ..model.activity import tag_update
from ..model.overrides import is_override
from ..model.rig_values import rig_constraints
from ..model.settings import DATA_VERSION, group_of, settings_of
from ..model.state import has_rig, is_attached, is_baked, is_stretcher
from .clearing import take_out
from .record import CHANNELS, NO_DELTAS, BakeRecord, parse_record, record_of
from .workspace import Workspace
from .writing import Keys, in_active_action, in_clip_action, on_own_track, replace_curves


def _set_record(owner: Movable, name: str, text: str, rollback: Rollback) -> None:
    """Change the owner's state, and with it whether it carries a live pose."""
    if is_attached(owner):
        pose_store(owner).keep(rollback)
    rollback.callback(reconcile, owner)
    rollback.set(group_of(owner), name, text)
    reconcile(owner)
    tag_update(owner.object)


def _set_channels(owner: Movable, mode: str, values: Mapping[str, Iterable[float]], rollback: Rollback) -> None:
    struct = owner.struct
    rollback.keep(struct, *CHANNELS)  # A change of mode converts them.
    rollback.set(struct, "rotation_mode", mode)
    for name, value in values.items():
        rollback.keep(struct, name)
        setattr(struct, name, value)


def _drivers(owner: Movable, data: AnimData, channels: Iterable[str]) -> dict[tuple[str, int], FCurve]:
    """Return the working drivers of some of the owner's properties, by name and index."""
    places = [(name, index) for name in channels for index in range(4)] if data.drivers else []
    found = {place: data.drivers.find(owner.path(place[0]), index=place[1]) for place in places}
    return {place: driver for place, driver in found.items() if driver and not driver.mute}


def write_bake(owner: Movable, keys: Mapping[Movable, Mapping[Take, Keys]], rollback: Rollback) -> list[str]:
    """Key an unbaked owner's joints.

    Return any warnings.
    """
    obj, struct, space = owner.object, owner.struct, Workspace.of(rollback)
    takes, poses_owner = next(iter(keys.values())), kind_of(owner).poses_owner
    held = pose_store(owner).read() if is_attached(owner) else None
    rest = pose_store(owner).shown() if is_attached(owner) else pose_store(owner).base()[:2]
    # What the object was like before any bake: only the first of an armature's bones sees that for itself.
    baked = space.baked_in(obj)
    earlier = [*space.cleared.get(obj, [])[:1], *next(iter(baked.values()), {}).values()]
    had_animation = obj.animation_data is not None and all(record.had_animation for record in earlier)
    data = actions.ensure_animation(obj, rollback)
    had_nla = data.use_nla and all(record.had_nla for record in earlier)
    if any(take.clip is None for take in takes) and data.use_nla and any(track.is_solo for track in data.nla_tracks):
        raise StretcherError(f"{owner.label} has a solo NLA track, which would hide the bake. Switch Solo off first.")
    channels = CHANNELS if poses_owner else ()
    drivers = _drivers(owner, data, channels)
    _set_record(owner, "bake", "{}", rollback)
    deltas = NO_DELTAS if poses_owner and not owner.bone else {}
    record = BakeRecord(
        mode=struct.rotation_mode,
        values={name: getattr(struct, name)[:] for name in (*channels, *deltas)},
        held=None if held is None else [held],
        drivers=list(drivers),
        had_animation=had_animation,
        token=uuid.uuid4().hex,
        object=obj.name,
        bone=owner.bone,
        had_nla=had_nla,
    )
    record.store(owner)
    baked[record.token] = {owner: record}
    for muted in (*drivers.values(), *rig_constraints(owner)):
        rollback.set(muted, "mute", True)
    if poses_owner:
        _set_channels(owner, "QUATERNION", {"rotation_quaternion": rest[0][:], "scale": rest[1][:], **deltas}, rollback)
    elif held:
        pose_store(owner).write(held)
    written = [_write_keys(movable, own, record.token, space) for movable, own in keys.items()]
    stamps, warnings = [stamp for own, _ in written for stamp in own], [text for _, said in written for text in said]
    rollback.set(group_of(owner), "bake_curves", json.dumps([vars(stamp) for stamp in stamps]))
    rollback.set(group_of(owner), "version", DATA_VERSION)
    if is_override(obj):
        action = space.actions_by_token[record.token][0]
        rollback.on_commit(lambda: assign_entry(action, RECORDS, record.token, settings_of(owner).bake))
    return warnings


def adopt_bake(obj: Object, text: str) -> None:
    """Restore a stored bake record to its object or bone, unless that still has it."""
    record = parse_record(text)
    owner = find_movable(obj, record.bone) if obj.name == record.object else None
    if owner is None or not is_stretcher(owner) or settings_of(owner).version > DATA_VERSION:
        return
    if not is_baked(owner) or record_of(owner).token != record.token:
        with Rollback() as rollback:
            _set_record(owner, "bake", text, rollback)
            rollback.set(group_of(owner), "bake_curves", "")
            rollback.set(group_of(owner), "version", DATA_VERSION)
            _set_channels(owner, "QUATERNION", {} if owner.bone else NO_DELTAS, rollback)
            rollback.commit()


def _write_keys(
    movable: Movable, takes: Mapping[Take, Keys], token: str, space: Workspace
) -> tuple[list[Stamp], list[str]]:
    """Key one movable: the owner of the bake that has this ID, or one of its bones."""
    obj = movable.object
    data = cast(AnimData, obj.animation_data)
    overrides = (data.action_blend_type, data.action_influence, data.action_extrapolation) == ("REPLACE", 1.0, "HOLD")
    stamps, warnings = [], []
    for take, keys in takes.items():
        if take.by_action:
            curves, said = in_clip_action(movable, take, space.bindings(current().scene)[str(take.clip)], space)
            warnings += said
        elif take.clip is None and overrides:
            curves = in_active_action(obj, space)
        else:
            # The active action plays over every track.
            if data.action and space.curves(data.action, slot_name(data)).named(movable.bone, keys.channels):
                stamps.append(replace_curves(in_active_action(obj, space), movable, keys.channels, None, token, space))
            curves = on_own_track(obj, take, keys, space)
            space.rollback.set(data, "use_nla", True)
        stamps.append(replace_curves(curves, movable, keys.channels, keys, token, space))
    return stamps, warnings


def remove_bake(owner: Movable, rollback: Rollback) -> list[str]:
    """Restore a baked owner's own rotation and scale, and its earlier state: live, or a rig.

    Return any warnings.
    """
    space = Workspace.of(rollback)
    obj, record = owner.object, record_of(owner)
    check_not_tweaking(obj)
    warnings = take_out(owner, space)
    data = obj.animation_data
    for name, index in record.drivers:
        if data and (driver := data.drivers.find(owner.path(name), index=index)):
            rollback.set(driver, "mute", False)
    for constraint in rig_constraints(owner):
        rollback.set(constraint, "mute", False)
    if kind_of(owner).poses_owner:
        _set_channels(owner, record.mode, record.values, rollback)
    else:
        pose_store(owner).keep(rollback)
    for name in ("bake_curves", "recording"):
        rollback.set(group_of(owner), name, "")
    _set_record(owner, "bake", "", rollback)
    if record.held and is_attached(owner):
        pose_store(owner).write(list(chain(*record.held)))
    return warnings


@contextmanager
def as_live(owners: Iterable[Movable]) -> Iterator[None]:
    """Temporarily convert baked owners and rigs to live stretchers."""
    with Rollback() as rollback:
        with lookup_cache():  # Nothing here changes what depends on what.
            for owner in owners:
                if is_baked(owner):
                    remove_bake(owner, rollback)
                if has_rig(owner):
                    for constraint in rig_constraints(owner):
                        rollback.set(constraint, "mute", True)
                    _set_record(owner, "rig", "", rollback)
        yield
