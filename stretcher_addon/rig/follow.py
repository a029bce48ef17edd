"""Keeping rigs right when the artist duplicates, parents or deletes.

This runs on every edit, so all that a mere move costs is a comparison with what each rig on the moved objects was.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Object, PoseBone
from mathutils import Matrix

from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable, find_movable
from ..core.errors import StretcherError
from ..graph.links import DeletedTargets, drop_stray_limits
from ..model.activity import activity, tag_update
from ..model.rig_values import RIG_PREFIX
from ..model.settings import DATA_VERSION, configured, has_settings, settings_of
from ..model.state import State, has_rig, state_of
from . import numbers
from .as_built import recover_rig
from .build import drop_leftovers, is_out_of_step, rebuild_rigs
from .helpers import remove_unused_helpers
from .parts import Parts, parts_of, update_copies
from .status import rig_status
from .unapply import Parenting, parenting_of, unapply_stretch


@dataclass
class _Known:
    """A rig as it was when it last fitted."""

    space: object
    channels: Matrix
    parenting: Parenting | None
    still_numbers: tuple[str, ...]
    helpers: set[int]
    anchor: Object | None
    holder: Object | None


class RigFollower:
    def __init__(self) -> None:
        self._rigs: dict[int, dict[Movable, _Known]] = {}
        """By the object's session id."""
        self._totals = (0, 0)

    def follow(self, updated: Collection[int], deleted: DeletedTargets) -> bool:
        if rig_status.pauses or activity.pauses or not (self._rigs or rig_status.noticed):
            return False
        with rig_status.paused():
            noticed, rig_status.noticed = rig_status.noticed, set()
            before, self._totals = self._totals, _totals()
            shrunk = self._totals[0] < before[0] or self._totals[1] < before[1]
            if shrunk:
                noticed.update(owner for rigs in self._rigs.values() for owner in rigs)
            changed = False
            for uid in self._rigs.keys() & updated:
                changed |= self._catch_quiet_edits(uid, noticed)
            if noticed:
                changed |= self._mend(noticed, deleted)
            if shrunk:
                changed |= remove_unused_helpers(deleted.is_deleted)
            if changed:
                self._totals = _totals()
        return changed

    def before_saving(self) -> None:
        """Bring copies up to date, as a script may save straight after an edit, and leave mirrors out of the file.

        Without the add-on they would be invalid drivers. The next update brings them back.
        """
        for obj in bpy.data.objects:
            for owner in () if obj.library else filter(has_rig, configured(obj)):
                if _is_editable_rig(owner):
                    parts = parts_of(owner)
                    update_copies(owner, parts.anchor, parts.holder)
                if numbers.remove_mirrors(owner):
                    tag_update(obj)

    def _catch_quiet_edits(self, uid: int, noticed: set[Movable]) -> bool:
        """Catch the edits of an object's rigs that Blender reports as it does a move. `tidy_all` notices the rest."""
        changed = False
        for owner, known in self._rigs[uid].items():
            if owner in noticed:
                continue
            try:
                struct = owner.struct
                if _space(struct) != known.space:
                    noticed.add(owner)
                    continue
            except (ReferenceError, KeyError, AttributeError):  # It is gone, or a pose bone that has lost its bone.
                noticed.add(owner)
                continue
            if struct.matrix_basis != known.channels:
                known.channels, known.parenting = struct.matrix_basis.copy(), parenting_of(owner)
                changed |= update_copies(owner, known.anchor, known.holder)
            if known.still_numbers:
                changed |= numbers.show_in_settings(owner, known.still_numbers)
        return changed

    def _mend(self, noticed: set[Movable], deleted: DeletedTargets) -> bool:
        # In Edit Mode, an armature's bones are not yet what they will be.
        rig_status.noticed |= {owner for owner in noticed if _is_alive(owner.object) and _is_in_edit_mode(owner.object)}
        noticed = noticed - rig_status.noticed
        known = {owner: was for owner in noticed if (was := self._rigs.get(owner.key[0], {}).pop(owner, None))}
        self._rigs = {uid: rigs for uid, rigs in self._rigs.items() if rigs}
        owners = sorted(filter(_exists, noticed), key=lambda owner: owner.key)  # An original is older than its copy.
        linked = [owner for owner in owners if owner.object.library and state_of(owner) is State.RIG]
        owners = [owner for owner in owners if not owner.object.library]
        lost = [owner for owner in known if not (_exists(owner) and has_rig(owner))]
        changed = _clear_up(owners, lost)

        rigs = [owner for owner in owners if _is_editable_rig(owner) and not deleted.is_deleted(owner.object)]
        for owner in rigs:
            if owner in known and (parenting := known[owner].parenting):
                changed |= unapply_stretch(owner, parenting)
        if stale := self._stale(rigs):
            rebuild_rigs(stale)
            rig_status.noticed.difference_update(stale)
        changed |= numbers.mirror_animated([*rigs, *linked])
        for owner in rigs:
            changed |= self._remember(owner)
        for owner in linked:
            changed |= numbers.show_in_settings(owner, numbers.still_numbers(owner))
        return changed or bool(stale)

    @lookup_cache()
    def _stale(self, rigs: list[Movable]) -> list[Movable]:
        """Return the rigs that no longer fit, or that use another's helpers, as a duplicate does."""
        taken = {uid for others in self._rigs.values() for other in others.values() for uid in other.helpers}
        stale = []
        for owner in rigs:
            helpers = _uids(parts_of(owner))
            if (not taken.isdisjoint(helpers) or is_out_of_step(owner)) and _can_rebuild(owner):
                stale.append(owner)
            else:
                taken |= helpers
        return stale

    def _remember(self, owner: Movable) -> bool:
        """Return whether any of the rig's values had to be passed on."""
        struct, parts, still = owner.struct, parts_of(owner), numbers.still_numbers(owner)
        self._rigs.setdefault(owner.key[0], {})[owner] = _Known(
            _space(struct),
            struct.matrix_basis.copy(),
            parenting_of(owner),
            still,
            _uids(parts),
            parts.anchor,
            parts.holder,
        )
        return numbers.show_in_settings(owner, still) | update_copies(owner, parts.anchor, parts.holder)


def _clear_up(owners: list[Movable], lost: list[Movable]) -> bool:
    """Remove what is left of lost rigs, and what Blender's tools have copied astray. Return whether there was any."""
    changed = False
    for armature in {owner.object for owner in (*owners, *lost) if owner.bone and _is_alive(owner.object)}:
        changed |= drop_stray_limits(armature) | _drop_dead_drivers(armature)
    for owner in owners:
        changed |= recover_rig(owner) | (state_of(owner) is State.LIVE and drop_leftovers(owner))
    return (bool(lost or changed) and remove_unused_helpers()) or changed


def _totals() -> tuple[int, int]:
    """Count the objects and their users. A deleted object that something points at only loses a user."""
    users = np.empty(len(bpy.data.objects), dtype=np.int32)
    bpy.data.objects.foreach_get("users", users)
    return len(users), int(users.sum())


def _space(struct: Object | PoseBone) -> object:
    """Return what sets the space of the owner's channels, apart from who its parent is."""
    if isinstance(struct, Object):
        return struct.matrix_parent_inverse.copy()
    bone = struct.bone
    return bone.inherit_scale, bone.use_inherit_rotation, bone.use_local_location


def _uids(parts: Parts) -> set[int]:
    return {helper.session_uid for helper in parts.helpers}


def _is_alive(obj: Object) -> bool:
    with suppress(ReferenceError):
        return bool(obj.name)
    return False


def _is_in_edit_mode(obj: Object) -> bool:
    return obj.mode == "EDIT" and obj.pose is not None


def _exists(owner: Movable) -> bool:
    return _is_alive(owner.object) and find_movable(owner.object, owner.bone) is not None and has_settings(owner)


def _is_editable_rig(owner: Movable) -> bool:
    return state_of(owner) is State.RIG and settings_of(owner).version <= DATA_VERSION and not owner.object.library


def _can_rebuild(owner: Movable) -> bool:
    try:
        numbers.check_movable(owner)
    except StretcherError as error:
        rig_status.refusals[owner.key] = str(error)
        return False
    return True


def _drop_dead_drivers(armature: Object) -> bool:
    """Remove the drivers of rigs whose bones or constraints have been deleted. Return whether there were any."""
    data, dead = armature.animation_data, []
    for curve in data.drivers if data and not armature.override_library else ():
        if f'constraints["{RIG_PREFIX}' in curve.data_path:
            try:
                armature.path_resolve(curve.data_path)
            except ValueError:
                dead.append(curve)
    for curve in dead:
        if data:
            data.drivers.remove(curve)
    return bool(dead)
