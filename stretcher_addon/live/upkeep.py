"""Catching up with what the artist did to a stretcher's targets."""

from collections.abc import Collection

from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable
from ..graph.links import DeletedTargets, has_right_links, reconcile, target_bone
from ..kinds.lookup import kind_of
from ..model.settings import settings_of
from ..rig.status import rig_status


def update_targets(owners: Collection[Movable], deleted: DeletedTargets) -> None:
    """Catch up with what the artist did elsewhere: deleted targets, renamed bones and new parents."""
    for owner in owners:
        kind_of(owner).tidy(owner, deleted.is_deleted)
    with lookup_cache():  # Looking for cycles is the slow part, and most links need no change.
        right = set(filter(has_right_links, owners))
    for owner in owners:
        _tidy(owner, deleted, links=owner not in right)


def _tidy(owner: Movable, deleted: DeletedTargets, *, links: bool) -> None:
    settings = settings_of(owner)
    with rig_status.paused():  # `follow` rebuilds a rig, and has the scene evaluated again.
        for name in ("target", "up_target") if settings.enabled else ():
            if deleted.is_deleted(getattr(settings, name)):
                setattr(settings, name, None)
                links = True
        if settings.enabled and (bone := target_bone(owner)) != settings.subtarget:
            settings.subtarget = bone
    reconcile(owner, links=links)
    rig_status.notice(owner)
