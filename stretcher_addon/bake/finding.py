"""Finding an owner's baked curves again, after renaming, copying, mirroring, pushing down or unlinking."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bpy.types import FCurve, Object

from ..blender.actions import is_linked
from ..blender.compat import has_custom, slot_with
from ..blender.curves import fingerprint
from ..blender.movables import Movable, find_movable
from ..blender.slot_curves import SlotCurves
from ..blender.stamps import BAKED_TRACK, Stamp
from ..model.settings import has_settings
from ..model.state import is_baked
from .record import BakeRecord, record_of, spare_stamps
from .workspace import Workspace


@dataclass(frozen=True)
class Site:
    """A bake stamp, with the slot and bone that have its curves now."""

    curves: SlotCurves
    bone: str
    stamp: Stamp

    def baked(self) -> dict[str, FCurve]:
        present = self.curves.of(self.bone)
        return {channel: present[channel] for channel in self.stamp.baked if channel in present}

    def untouched(self) -> int:
        """Count the curves that are just as the bake wrote them."""
        return sum(fingerprint(curve) == self.stamp.baked[channel] for channel, curve in self.baked().items())

    def is_edited(self) -> bool:
        """Return whether curves were changed, muted or deleted. With all of them gone, there is no edit to keep."""
        muted = any(curve.mute or (curve.group and curve.group.mute) for curve in self.baked().values())
        return bool(self.baked()) and (muted or self.untouched() < len(self.stamp.baked))


def is_baked_at(obj: Object, bone: str) -> bool:
    movable = find_movable(obj, bone)
    return movable is not None and has_settings(movable) and is_baked(movable)


def sites_of(owner: Movable, space: Workspace) -> list[Site]:
    """Return the sites that hold this owner's bake, and not that of its original or its copy."""
    record, played = record_of(owner), space.played_by(owner.object)
    sites = [site for curves in played for site in sites_in(curves, owner, record.token, space)]
    for action in space.actions_by_token.get(record.token, ()):
        slots = {slot_with(action, stamp.slot) for stamp in space.stamps(action).by_token[record.token].values()}
        for curves in (space.curves(action, slot) for slot in slots if slot is not None):
            if curves not in played and _may_take_shelved(owner, record, curves, space):
                sites += sites_in(curves, owner, record.token, space)
    return [*sites, *_moved(owner, sites, played)]


def sites_in(curves: SlotCurves, owner: Movable, token: str, space: Workspace) -> Iterator[Site]:
    """Return the sites in one slot that belong to the owner, including its own whose bone is gone."""
    obj = owner.object
    for stamp in space.stamps(curves.action).near(curves.slot, token, owner.bone):
        site = _locate(stamp, curves, owner, space)
        alone = stamp.token == token and len(space.baked_in(obj)[token]) == 1
        if site.bone == owner.bone or (alone and not is_baked_at(obj, site.bone)):
            yield site


def _locate(stamp: Stamp, curves: SlotCurves, owner: Movable, space: Workspace) -> Site:
    """Find a stamp's bone after renames: by its curves' fingerprints, or else by name."""
    recorded, obj = Site(curves, stamp.bone, stamp), owner.object
    if not stamp.bone:
        return recorded
    heirs = [other.bone for other in space.baked_in(obj).get(stamp.token, ()) if other.bone]
    if heirs == [stamp.bone]:
        return recorded

    def evidence(site: Site) -> tuple[int, bool, bool, bool]:
        is_heir = site.bone in heirs
        return site.untouched(), is_heir and site.bone == stamp.bone, bool(site.baked()), is_heir

    sites = [replace(recorded, bone=bone) for bone in heirs]
    if len(sites) > 1:  # The stamp may have no baked curves, so let those that are baked somewhere come first.
        sites.sort(key=lambda site: not _has_baked_strip(site.bone, obj, space))
    if not heirs or recorded.untouched() or not find_movable(obj, stamp.bone) or is_baked_at(obj, stamp.bone):
        sites.append(recorded)
    best = max(sites, key=evidence)
    if stamp.baked and not best.baked():  # It was renamed, and again while the action was away.
        anywhere = (replace(recorded, bone=bone) for bone in curves.bones)
        return next((site for site in anywhere if site.untouched() == len(stamp.baked)), best)
    return best


def _has_baked_strip(bone: str, obj: Object, space: Workspace) -> bool:
    return any(has_custom(curves.action, BAKED_TRACK) and curves.of(bone) for curves in space.played_by(obj))


def _may_take_shelved(owner: Movable, record: BakeRecord, curves: SlotCurves, space: Workspace) -> bool:
    """Return whether the owner should clear an unlinked action: the original does, or else the last copy."""
    if is_linked(curves.action):
        return False
    if any(is_baked_at(other, owner.bone) for other in space.others_playing(owner.object, curves)):
        return False
    return owner.object.name == record.object or not space.baked_elsewhere(owner.object, record.token)


def _moved(owner: Movable, sites: list[Site], played: list[SlotCurves]) -> Iterator[Site]:
    """Return baked curves that Blender took to another slot or action, where their stamp did not follow."""
    stamped = {site.curves for site in sites}
    bare = [curves for curves in played if curves not in stamped and curves.of(owner.bone)]
    for stamp in spare_stamps(owner) if bare else ():
        still_in = {site.curves.action for site in sites if site.stamp.key == stamp.key and site.baked()}
        for curves in list(bare):
            site = Site(curves, owner.bone, stamp)
            if (not still_in or curves.action in still_in) and 2 * site.untouched() > len(stamp.baked):
                bare.remove(curves)
                yield site
