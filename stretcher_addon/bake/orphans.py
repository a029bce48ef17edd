"""Baked curves whose owner was deleted, and which stay behind in actions that others still play."""

import bpy

from ..blender.actions import is_linked
from ..blender.compat import slot_with
from ..blender.movables import Movable, find_movable
from ..blender.stamps import ADDED_SLOTS, STAMPS
from .clearing import restore
from .finding import Site
from .workspace import Workspace


def orphaned_sites(space: Workspace) -> list[tuple[Site, Movable | None]]:
    """Return each with the armature that plays it, if any does.

    A baked action that was merely brought in without its owner is left alone: its keys are why it was brought.
    """
    found: list[tuple[Site, Movable | None]] = []
    for action in (action for action in bpy.data.actions if action.get(STAMPS) and not is_linked(action)):
        for token, stamps in space.stamps(action).by_token.items():
            for stamp in () if space.has_owner(token) else stamps.values():
                if (slot := slot_with(action, stamp.slot)) is None:
                    continue
                site = Site(space.curves(action, slot), stamp.bone, stamp)
                players = list(space.others_playing(None, site.curves))
                if not players and (str(stamp.slot) in action.get(ADDED_SLOTS, {}) or not action.users):
                    found.append((site, None))
                elif stamp.bone and players and not any(find_movable(obj, stamp.bone) for obj in players):
                    found.append((site, Movable(players[0])))
    return found


def remove_orphans(space: Workspace) -> None:
    for site, armature in orphaned_sites(space):
        restore(site, armature, space)
