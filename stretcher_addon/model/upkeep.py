"""Keeping what a stretcher adds to its owner in step with its settings."""

from typing import Any

import bpy

from ..scene.movables import Node, configured, find_node
from .dependencies import TARGET_LINK, UP_LINK, reach

DATA_VERSION = 1


def reconcile(node: Node) -> None:
    """Attach or release the owner, and add or drop its links. Nothing is written when all is in order."""
    settings = node.settings
    live = settings.enabled and settings.state == "LIVE"
    if settings.version > DATA_VERSION:
        return
    if node.object.override_library:
        _make_overridable(node)
    if settings.enabled and not settings.version:
        settings.version = DATA_VERSION
    if live and (node.bone or not settings.attached):
        node.attach()
    elif settings.attached and not live:
        node.release()
        settings.posed = 0
    if settings.attached != live:
        settings.attached = live
    _link(node, TARGET_LINK, settings.target if settings.enabled else None, settings.subtarget)
    _link(node, UP_LINK, settings.up_target if settings.enabled else None, "")


def keep_overrides() -> None:
    for owner in bpy.data.objects:
        for node in configured(owner) if owner.override_library else ():
            _make_overridable(node)


def _make_overridable(node: Node) -> None:
    """Where the linked original has no settings, Blender 5 overrides the group as a whole, and loses it on loading."""
    override = node.object.override_library
    original = override.reference and find_node(override.reference, node.bone)
    if original and not original.has_settings:
        _ = original.settings  # Reading them makes them, in memory only.
        for whole in [item for item in override.properties if item.rna_path == node.path("stretcher")]:
            override.properties.remove(whole)


def _link(node: Node, name: str, target: Any, bone: str) -> None:
    """Point a constraint with no influence at a target.

    It makes Blender evaluate the target when hidden, follow its bone's name, and export the owner as animated.
    """
    constraints = node.struct.constraints
    link = constraints.get(name)
    if target is None or node in reach([(find_node(target, bone) or Node(target), True)], links=True).nodes:
        if link:
            constraints.remove(link)
        return
    if link is None:
        link = constraints.new("COPY_LOCATION")
        link.name, link.influence, link.show_expanded = name, 0.0, False
    if (link.target, link.subtarget) != (target, bone):
        link.target = target
        link.subtarget = bone


def target_bone(node: Node) -> str:
    """Give the target bone's name. Blender renames it in the link, but not in the settings."""
    settings = node.settings
    link = node.struct.constraints.get(TARGET_LINK)
    if settings.subtarget and link and link.target and link.target == settings.target:
        renamed: str = link.subtarget
        if renamed and find_node(link.target, renamed):
            return renamed
    return settings.subtarget


class Watch:
    """Notices deleted targets.

    The X key leaves a target alive, in no collection, for as long as a stretcher points at it. An object that a
    script has not linked yet looks the same, so only one that was once seen in a collection counts as deleted.
    """

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._placed: set[Any] | None = None

    def start(self) -> None:
        self._placed = None

    def trust_all(self) -> None:
        self._seen = {owner.session_uid for owner in bpy.data.objects}

    def is_deleted(self, target: Any) -> bool:
        if target is None or target.library or target.use_fake_user:
            return False
        if self._placed is None:
            collections = [*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)]
            self._placed = {owner for collection in collections for owner in collection.objects}
        if target in self._placed:
            self._seen.add(target.session_uid)
            return False
        return target.session_uid in self._seen


def tidy(node: Node, watch: Watch) -> None:
    """Catch up with what the artist did elsewhere: deleted targets, renamed bones and new parents."""
    settings = node.settings
    if settings.enabled:
        for name in ("target", "up_target"):
            if watch.is_deleted(getattr(settings, name)):
                setattr(settings, name, None)
        if (bone := target_bone(node)) != settings.subtarget:
            settings.subtarget = bone
    reconcile(node)
