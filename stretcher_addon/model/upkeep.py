"""Adding and removing a stretcher's helper constraints as its settings change."""

from typing import cast

import bpy
from bpy.types import CopyLocationConstraint, Object

from ..scene.movables import Movable, find_movable
from .dependencies import TARGET_LINK, UP_LINK, dependencies_of
from .pose import pose_store
from .settings import DATA_VERSION, configured, has_settings, settings_of
from .state import State, state_of


def reconcile(owner: Movable) -> None:
    """Attach or release the owner, and add or drop its links. Nothing is written when all is in order."""
    settings = settings_of(owner)
    live = settings.enabled and state_of(owner) is State.LIVE
    if settings.version > DATA_VERSION:
        return
    if owner.object.override_library:
        _make_overridable(owner)
    if settings.enabled and not settings.version:
        settings.version = DATA_VERSION
    if live and (owner.bone or not settings.attached):
        pose_store(owner).attach()
    elif settings.attached and not live:
        pose_store(owner).release()
        settings.posed = 0
    if settings.attached != live:
        settings.attached = live
    _link(owner, TARGET_LINK, settings.target if settings.enabled else None, settings.subtarget)
    _link(owner, UP_LINK, settings.up_target if settings.enabled else None, "")


def forget_settings(owner: Movable) -> None:
    """Take a switched-off stretcher's settings out of the file. Those of a library would come back, so they stay."""
    override = owner.object.override_library
    original = find_movable(cast(Object, override.reference), owner.bone) if override and override.reference else None
    if not (original and has_settings(original) and settings_of(original).version):
        owner.struct.property_unset("stretcher")


def keep_overrides() -> None:
    for obj in bpy.data.objects:
        for owner in configured(obj) if obj.override_library else ():
            _make_overridable(owner)


def _make_overridable(owner: Movable) -> None:
    """Where the linked original has no settings, Blender 5 overrides the group as a whole, and loses it on loading."""
    override = owner.object.override_library
    original = find_movable(cast(Object, override.reference), owner.bone) if override and override.reference else None
    if override and original and not has_settings(original):
        settings_of(original)  # Reading them makes them, in memory only.
        for whole in [item for item in override.properties if item.rna_path == owner.path("stretcher")]:
            override.properties.remove(whole)


def _link(owner: Movable, name: str, target: Object | None, bone: str) -> None:
    """Point a constraint with no influence at a target.

    It makes Blender evaluate the target when hidden, follow its bone's name, and export the owner as animated.
    """
    constraints = owner.struct.constraints
    link = cast(CopyLocationConstraint | None, constraints.get(name))
    if (
        target is None
        or owner in dependencies_of([(find_movable(target, bone) or Movable(target), True)], links=True).movables
    ):
        if link:
            constraints.remove(link)
        return
    if link is None:
        link = cast(CopyLocationConstraint, constraints.new("COPY_LOCATION"))
        link.name, link.influence, link.show_expanded = name, 0.0, False
    if (link.target, link.subtarget) != (target, bone):
        link.target = target
        link.subtarget = bone


def target_bone(owner: Movable) -> str:
    """Give the target bone's name. Blender renames it in the link, but not in the settings."""
    settings = settings_of(owner)
    link = cast(CopyLocationConstraint | None, owner.struct.constraints.get(TARGET_LINK))
    if settings.subtarget and link and link.target and link.target == settings.target:
        renamed: str = link.subtarget
        if renamed and find_movable(link.target, renamed):
            return renamed
    return settings.subtarget


class DeletedTargets:
    """Notices deleted targets.

    The X key leaves a target alive, in no collection, for as long as a stretcher points at it. An object that a
    script has not linked yet looks the same, so only one that was once seen in a collection counts as deleted.
    """

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._placed: set[Object] | None = None

    def forget_collections(self) -> None:
        self._placed = None

    def trust_all(self) -> None:
        self._seen = {obj.session_uid for obj in bpy.data.objects}

    def is_deleted(self, target: Object | None) -> bool:
        if target is None or target.library or target.use_fake_user:
            return False
        if self._placed is None:
            collections = [*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)]
            self._placed = {obj for collection in collections for obj in collection.objects}
        if target in self._placed:
            self._seen.add(target.session_uid)
            return False
        return target.session_uid in self._seen


def tidy(owner: Movable, deleted: DeletedTargets) -> None:
    """Catch up with what the artist did elsewhere: deleted targets, renamed bones and new parents."""
    settings = settings_of(owner)
    if settings.enabled:
        for name in ("target", "up_target"):
            if deleted.is_deleted(getattr(settings, name)):
                setattr(settings, name, None)
        if (bone := target_bone(owner)) != settings.subtarget:
            settings.subtarget = bone
    reconcile(owner)
