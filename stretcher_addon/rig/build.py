"""Making a live stretcher a rig, building a rig again, and making it live."""

import json
from collections.abc import Collection, Sequence

from bpy.types import Object

from ..blender import actions
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..graph.links import reconcile
from ..kinds.lookup import pose_store
from ..model.activity import tag_update
from ..model.overrides import is_override, reference_of
from ..model.settings import group_of, has_settings, settings_of
from ..model.state import OverrideRig, State, has_rig, is_attached, state_of
from . import numbers
from .helpers import remove_unused_helpers
from .layout import Layout, layout_of
from .parts import fits
from .status import rig_status
from .wiring import unwire, wire


def build_rigs(owners: Collection[Movable], rollback: Rollback, *, bare: Collection[Object] = ()) -> None:
    """Make live stretchers rigs. The rollback takes every step back. The `bare` objects had no animation data."""
    for owner in owners:
        if is_attached(owner):
            pose_store(owner).keep(rollback)
        rollback.callback(reconcile, owner)
    _place_numbers(owners, rollback)
    for owner in owners:
        rollback.set(group_of(owner), "rig", json.dumps({"had_animation": owner.object not in bare}))
        reconcile(owner)
        tag_update(owner.object)
    for layout in filter(None, _layouts(owners).values()):
        wire(layout, {}, rollback)
    rollback.on_commit(lambda: numbers.mirror_animated(owners))


@lookup_cache()
def _layouts(owners: Collection[Movable]) -> dict[Movable, Layout | None]:
    return {owner: layout_of(owner) for owner in owners}


def _place_numbers(owners: Collection[Movable], rollback: Rollback) -> None:
    """Put the numbers where the drivers will read them: in custom properties, unless an override cannot save those."""
    overrides = [owner for owner in owners if is_override(owner.object)]
    numbers.move_to_customs([owner for owner in owners if not is_override(owner.object)], rollback)
    numbers.move_to_settings([owner for owner in overrides if not settings_of(owner).override_rig], rollback)
    for owner in overrides:
        rollback.set(group_of(owner), "override_rig", OverrideRig.OWN)


def is_out_of_step(owner: Movable) -> bool:
    """Return whether a rig must be rebuilt to match its settings, parent and constraints."""
    settings = settings_of(owner)
    if state_of(owner) is not State.RIG or owner.object.library:
        return False
    layout = layout_of(owner)
    if not is_override(owner.object):
        return bool(settings.override_rig) or not fits(owner, layout)
    if settings.override_rig:
        return not fits(owner, layout)
    return settings.enabled and not fits(owner, layout)  # `reconcile` switches a library's rig off.


def rebuild_rig(owner: Movable) -> None:
    if is_out_of_step(owner):
        rebuild_rigs([owner])


def rebuild_rigs(owners: Collection[Movable]) -> None:
    """Build rigs again where they stand, each with helpers of its own."""
    with rig_status.paused(), Rollback() as rollback:
        for owner in owners:
            drop_leftovers(owner)
        _place_numbers(owners, rollback)
        rollback.commit()
        for owner in owners:
            reconcile(owner)
            tag_update(owner.object)
        layouts = _layouts(owners)
        spares = {owner: unwire(owner, layout) for owner, layout in layouts.items()}
        remove_unused_helpers()
        with Rollback() as wiring:
            for layout in filter(None, layouts.values()):
                wire(layout, spares[layout.owner], wiring)
            wiring.commit()
        numbers.mirror_animated(owners)
        rig_status.noticed.update(owners)


def drop_leftovers(owner: Movable) -> bool:
    """Take away what an override that was made local still has of its library's rig. Return whether it had any."""
    settings = settings_of(owner)
    if not settings.override_rig or owner.object.override_library or owner.object.library:
        return False
    unwire(owner)
    numbers.remove_mirrors(owner)
    numbers.remove_customs(owner)
    settings.override_rig = OverrideRig.AS_SAVED
    return True


def remove_rigs(owners: Sequence[Movable]) -> None:
    """Make rigs live stretchers, with the values and keys that they have now."""
    with rig_status.paused():
        with Rollback() as rollback:
            for owner in owners:
                drop_leftovers(owner)
            numbers.move_to_settings([owner for owner in owners if not settings_of(owner).override_rig], rollback)
            rollback.commit()
        # Of an armature's rigs, the first knows how it was before.
        bare = {owner.object for owner in owners if not json.loads(settings_of(owner).rig)["had_animation"]}
        for owner in owners:
            settings, reference = settings_of(owner), reference_of(owner)
            inherited = reference and has_settings(reference) and has_rig(reference)
            settings.override_rig = OverrideRig.REMOVED if inherited else OverrideRig.AS_SAVED
            unwire(owner)
            numbers.remove_customs(owner)
            settings.rig = ""
            rig_status.refusals.pop(owner.key, None)
            reconcile(owner)
            tag_update(owner.object)
        remove_unused_helpers()
        numbers.point_readers_at_settings(owners)
        for obj in {owner.object for owner in owners}:
            actions.drop_unneeded_action(obj)
            if obj in bare:
                actions.drop_empty_animation(obj)
