"""Taking baked curves out of actions, and putting the artist's back."""

from collections.abc import Sequence
from dataclasses import replace

import bpy

from ..blender import actions
from ..blender.animation import split_path
from ..blender.compat import add_slot, curves_in, slot_with
from ..blender.curves import CurveData, key_values, merge_keys, unpack
from ..blender.movables import Movable, MovableBone, find_movable
from ..blender.slot_curves import SlotCurves
from ..blender.stamps import Stamp, channel_name
from .finding import Site, is_baked_at, sites_of
from .record import BakeRecord, record_of, spare_stamps
from .workspace import Workspace


def edit_warnings(owner: Movable, sites: Sequence[Site]) -> list[str]:
    """Return a warning if the owner's baked keys have been edited."""
    edited = [site for site in sites if site.is_edited()]
    names = ", ".join(sorted({f'"{site.curves.action.name}"' for site in edited}))
    text = f"The baked keys of {owner.label} were edited by hand, in {names}. Those edits go with the bake."
    return [text] if edited else []


def take_out(owner: Movable, space: Workspace) -> list[str]:
    """Remove all of an owner's baked curves, and restore the artist's. Return any warnings."""
    record, sites = record_of(owner), sites_of(owner, space)
    warnings = edit_warnings(owner, sites)
    copies: dict[bpy.types.Action, bpy.types.Action] = {}
    for site in sites:
        action = site.curves.action
        if action not in copies and _is_anothers_too(owner, site, space):
            copies[action] = actions.switch_to_copy(owner.object, action, space.rollback)
            space.forget_bindings()
    for site in sites:
        copy = copies.get(site.curves.action)
        if copy is None:
            restore(site, owner, space)
        elif slot_with(copy, site.stamp.slot) is not None or site.curves.slot in getattr(copy, "slots", ()):
            restore(replace(site, curves=space.curves(copy, site.curves.slot)), owner, space)
    found = {site.stamp.key for site in sites}
    for stamp in spare_stamps(owner):
        if stamp.key not in found:
            warnings += _rescue(owner, record, stamp, space)
    space.leave(owner, record)
    return warnings


def _is_anothers_too(owner: Movable, site: Site, space: Workspace) -> bool:
    if actions.is_linked(site.curves.action):
        return True
    others = space.others_playing(owner.object, site.curves)
    return any(is_baked_at(other, owner.bone) for other in others)


def restore(site: Site, owner: Movable | None, space: Workspace) -> None:
    """Swap the baked curves at a site for the artist's. Keys made on those channels since are the artist's too."""
    curves, stamp, action = site.curves, site.stamp, site.curves.action
    for curve in site.baked().values():
        curves.remove(curve)
    if owner:
        _load(curves, owner, site.bone, stamp)
    space.stamps(action).remove(stamp)
    space.changed.add(action)
    action.update_tag()


def _load(curves: SlotCurves, owner: Movable, bone: str, stamp: Stamp) -> None:
    movable = MovableBone(owner.object, bone) if bone else Movable(owner.object)
    for saved in unpack(stamp.kept):
        newer = curves.of(bone).get(channel_name(saved["name"], saved["index"]))
        if newer:
            curves.remove(newer)
        group = bone if bone and saved["group"] == stamp.bone else saved["group"]
        curve = curves.load(movable.path(saved["name"]), saved | {"group": group})
        if newer:
            merge_keys(curve, newer)


def _rescue(owner: Movable, record: BakeRecord, stamp: Stamp, space: Workspace) -> list[str]:
    """Move the artist's curves to a new action if theirs was deleted, unless a copy exists."""
    for action in space.actions_by_token.get(stamp.token, ()):
        if stamp.key in space.stamps(action).by_token[stamp.token]:
            if slot_with(action, stamp.slot) is not None:
                return []
            if not actions.is_linked(action):
                space.stamps(action).remove(stamp)
    kept = unpack(stamp.kept)
    if not kept or _is_copy(owner, record) or _exist(kept):
        return []
    name = " ".join(filter(None, [owner.object.name, owner.bone]))
    action = actions.new_action(f"{name} Keys Before Bake", space.rollback)
    actions.disown(action)
    action.use_fake_user = True
    _load(space.curves(action, add_slot(action, owner.object)), owner, owner.bone or stamp.bone, stamp)
    return [
        f'The action "{stamp.action}" is gone, so the keys that {owner.label} had in it before the bake are now in '
        f'the action "{action.name}".'
    ]


def _is_copy(owner: Movable, record: BakeRecord) -> bool:
    """Return whether this owner is a duplicate of one that still exists."""
    if record.bone != owner.bone and record.bone and find_movable(owner.object, record.bone):
        return True
    return record.object != owner.object.name and (record.object, None) in bpy.data.objects


def _exist(kept: Sequence[CurveData]) -> bool:
    """Return whether one action has the keys of all these curves."""
    wanted = {(saved["name"], saved["index"], tuple(saved["keys"]["co"])) for saved in kept}
    names = {name for name, *_ in wanted}
    for action in bpy.data.actions:
        curves = [(split_path(curve.data_path)[1], curve) for curve in curves_in(action)]
        present = {
            (name, curve.array_index, tuple(key_values(curve).tolist())) for name, curve in curves if name in names
        }
        if wanted <= present:
            return True
    return False
