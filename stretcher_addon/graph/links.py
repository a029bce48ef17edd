"""Adding and removing a stretcher's helper constraints as its settings change."""

from contextlib import suppress
from typing import cast

import bpy
from bpy.types import CopyLocationConstraint, Object

from ..blender.movables import Movable, find_movable
from ..kinds.lookup import kind_of, pose_store
from ..kinds.straight.store import DELTAS, POSE_CONSTRAINTS
from ..model.kind import POINT_LINK
from ..model.overrides import is_from_library, is_override, pin, reference_of, remove_constraint
from ..model.rig_values import RIG_PREFIX
from ..model.settings import DATA_VERSION, configured, has_settings, settings_of
from ..model.state import State, is_attached, state_of
from .dependencies import TARGET_LINK, UP_LINK, dependencies_of

_HELPERS = (*POSE_CONSTRAINTS, TARGET_LINK, UP_LINK)
_last_linked: dict[str, Movable] = {}


def reconcile(owner: Movable, *, links: bool = True) -> None:
    """Make the owner's pose store and links match its settings. Nothing is written if they already do."""
    settings = settings_of(owner)
    live = settings.enabled and state_of(owner) is State.LIVE
    if settings.version > DATA_VERSION:
        return
    if is_override(owner.object):
        _make_overridable(owner)
        _switch_library_rig(owner)
    if settings.enabled and not settings.version:
        settings.version = DATA_VERSION
    _drop_doubles(owner)
    # Blender's tools copy a bone's settings and its constraints separately, so `attached` does not speak for those.
    if live and (owner.bone or not settings.attached):
        pose_store(owner).attach()
    elif not live and (owner.bone or settings.attached):
        pose_store(owner).release()
    if settings.attached != live:
        settings.attached = live
        if not live:
            settings.posed = 0
    for name, (target, bone) in _wanted_links(owner).items() if links else ():
        _link(owner, name, target, bone)


def _drop_doubles(owner: Movable) -> None:
    """Copy Constraints adds a second set of helpers, with or without numbers after their names."""
    seen = set()
    for constraint in list(owner.struct.constraints):
        name, _, number = constraint.name.partition(".")
        if name in _HELPERS and (name in seen or number.isdigit()):
            remove_constraint(owner, constraint)
        else:
            seen.add(constraint.name)


def drop_stray_limits(armature: Object) -> bool:
    """Remove pose constraints that were copied to bones with no stretcher. Return whether there were any."""
    strays = [
        bone.name
        for bone in (armature.pose.bones if armature.pose else ())
        if (limit := bone.constraints.get(POSE_CONSTRAINTS[1])) and limit.enabled
    ]
    bones = [bone for name in strays if (bone := find_movable(armature, name)) and not has_settings(bone)]
    for bone in bones:
        for constraint in list(bone.struct.constraints):
            if constraint.name.partition(".")[0] in _HELPERS:
                remove_constraint(bone, constraint)
    return bool(bones)


def forget_settings(owner: Movable) -> None:
    """Delete a disabled stretcher's settings. Those of a library would come back, so they stay."""
    reference = reference_of(owner)
    if reference and has_settings(reference) and settings_of(reference).version:
        return
    # The reference's are those that `_make_overridable` made. Blender could not load an override that only lacks them.
    for movable in filter(None, (owner, reference)):
        movable.struct.property_unset("stretcher")


def keep_overrides() -> None:
    """Make sure that Blender saves all that matters of the stretchers in overrides."""
    for obj in bpy.data.objects:
        for owner in configured(obj) if is_override(obj) else ():
            _make_overridable(owner)
            reference = reference_of(owner)
            # The library's deltas are whatever pose it was last saved in.
            if not owner.bone and reference and is_attached(reference) and not is_attached(owner):
                for name in DELTAS:
                    pin(owner, name)


def _make_overridable(owner: Movable) -> None:
    """Where the linked original has no settings, Blender 5 overrides the group as a whole, and loses it on loading."""
    override, reference = owner.object.override_library, reference_of(owner)
    if override and reference and not has_settings(reference):
        settings_of(reference)  # Reading them makes them, in memory only.
        for whole in [item for item in override.properties if item.rna_path == owner.path("stretcher")]:
            override.properties.remove(whole)


def _switch_library_rig(owner: Movable) -> None:
    """Let the constraints of a library's rig act only while the override is that rig."""
    settings = settings_of(owner)
    acts = settings.enabled and state_of(owner) is State.RIG and not settings.override_rig
    for constraint in owner.struct.constraints:
        if constraint.name.startswith(RIG_PREFIX) and is_from_library(owner, constraint) and constraint.enabled != acts:
            constraint.enabled = acts


def _wanted_links(owner: Movable) -> dict[str, tuple[Object | None, str]]:
    """Return each link's target and bone. One that is not needed, or would close a cycle, has none."""
    settings = settings_of(owner)
    wanted = {
        item.name: (cast(Object | None, None), "")
        for item in owner.struct.constraints
        if item.name.startswith(POINT_LINK)
    }
    ends = {TARGET_LINK: (settings.target, settings.subtarget), UP_LINK: (settings.up_target, "")}
    for name, (target, bone) in (ends | kind_of(owner).links(owner)).items():
        aim = (find_movable(target, bone) or Movable(target)) if target and settings.enabled else None
        sound = aim is not None and owner not in dependencies_of([(aim, True)], links=True).movables
        wanted[name] = (target, bone) if sound else (None, "")
    return wanted


def has_right_links(owner: Movable) -> bool:
    return all(
        (link.target, link.subtarget) == wanted if (link := link_of(owner, name)) else wanted[0] is None
        for name, wanted in _wanted_links(owner).items()
    )


def _link(owner: Movable, name: str, target: Object | None, bone: str) -> None:
    """Add or update a link: a constraint with no influence that points at a target.

    It makes Blender evaluate the target when hidden, follow its bone's name, and export the owner as animated.
    """
    link = link_of(owner, name)
    if target is None:
        if link and link.target:
            link.target = None
        if link:
            remove_constraint(owner, link)
        return
    if link is None:
        link = _new_link(owner, name)
    if (link.target, link.subtarget) != (target, bone):
        link.target, link.enabled = target, True
        link.subtarget = bone


def _new_link(owner: Movable, name: str) -> CopyLocationConstraint:
    """Naming a constraint makes Blender go through all animation in the file, so copy the last link if it is there."""
    constraints, last, model = owner.struct.constraints, _last_linked.get(name), None
    with suppress(ReferenceError, KeyError):
        model = link_of(last, name) if last else None
    _last_linked[name] = owner
    if isinstance(model, CopyLocationConstraint):
        link = cast(CopyLocationConstraint, constraints.copy(model))
    else:
        link = cast(CopyLocationConstraint, constraints.new("COPY_LOCATION"))
        link.name = name
    link.influence, link.show_expanded, link.enabled = 0.0, False, True
    return link


def link_of(owner: Movable, name: str) -> CopyLocationConstraint | None:
    return cast(CopyLocationConstraint | None, owner.struct.constraints.get(name))


def target_bone(owner: Movable) -> str:
    """Return the target bone's name. Blender renames it in the link, but not in the settings."""
    settings = settings_of(owner)
    link = link_of(owner, TARGET_LINK)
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
