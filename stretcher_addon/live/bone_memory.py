"""Restoring bones' settings after Paste Pose and Rigify's Generate, which destroy them.

Paste Pose overwrites every property of a pose bone, ours too, from a clipboard in which each pointer is empty. Rigify
generates a rig by deleting all its bones. Neither calls back, so the settings are remembered here and put back.
"""

import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Object, Pose, PoseBone, Scene

from ..blender.animation import animated_paths
from ..blender.compat import has_custom
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable, MovableBone, original
from ..core.settings import SETTINGS
from ..model.activity import activity, tag_update
from ..model.rig_values import RIG_NUMBERS, custom_name
from ..model.settings import configured, group_of, has_settings, settings_of

_AIMS = tuple(name for name, setting in SETTINGS.items() if setting.default is None)
_RIG_VALUES = tuple(map(custom_name, RIG_NUMBERS))
_GONE_WITH_THE_BONE = ("attached", "rig", "override_rig")
_GENERATED = "stretcher_generated"
"""A custom property that marks a rig from the time Rigify starts on it until its stretchers are back."""
_TELLING: tuple[Any, ...] = ("ARMATURE", "ACTION", "SCENE", "COLLECTION")
"""A paste updates the first of these, and a new armature one of them. Dragging an object updates none."""
Fields = dict[str, object]


class _Pointer(NamedTuple):
    """Refers to an object. Unlike a Python reference, it survives undo."""

    session_uid: int


@dataclass
class _Bone:
    settings: Fields
    """The stored fields, hidden ones too."""
    rig_values: Fields


@dataclass
class _Armature:
    names: list[str]
    bones: dict[str, _Bone]
    """Those that have settings."""
    bare: list[str] = field(default_factory=list)
    """Those that have none, but onto which another bone's could be pasted."""


class BoneMemory:
    def __init__(self) -> None:
        self._armatures: dict[int, _Armature] = {}
        self._pasted: dict[int, tuple[dict[str, _Bone], _Armature]] = {}
        """What the last paste left, and what was there before. Blender takes the undo step before it is mended."""
        self._generated: dict[int, _Armature] = {}
        """What each rig held before Rigify last generated it."""
        self._waiting: set[int] = set()
        self._paused, self._pause = False, ExitStack()
        self._edited: set[int] = set()
        self._names: set[str] = set()

    def note(self, owner: Movable, name: str) -> None:
        """Remember a field that was just assigned."""
        uid = owner.key[0]
        known = self._armatures.get(uid)
        if known is None:
            self._read(owner.object)
        elif owner.bone in known.bones:
            known.bones[owner.bone].settings[name] = _plain(group_of(owner).get(name))
        else:
            known.bones[owner.bone] = _bone(owner)
            known.bare = [bare for bare in known.bare if bare != owner.bone]
        self._edited.add(uid)
        if name in _AIMS and getattr(settings_of(owner), name) is None:
            self._pasted.pop(uid, None)

    def pause_handlers(self, paused: bool) -> None:
        """Rigify evaluates the scene between its steps, and fails if the handlers tidy up what it is working on."""
        if paused != self._paused:
            self._paused = paused
            activity.invalidate()
            self._pause.close()
            if paused:
                self._pause.enter_context(activity.paused())

    def after_edit(self, depsgraph: Depsgraph) -> None:
        rig = _being_generated()
        self.pause_handlers(rig is not None)
        if rig and (known := self._armatures.get(rig.session_uid)) and known.bones:
            self._generated[rig.session_uid], rig[_GENERATED] = known, True
            self._waiting.add(rig.session_uid)
        if activity.pauses or not (self._waiting or self._edited or any(map(depsgraph.id_type_updated, _TELLING))):
            return
        for obj in [obj for obj in bpy.data.objects if obj.session_uid in self._waiting] if self._waiting else ():
            self._bring_back(obj, depsgraph)
        self._waiting.clear()
        rekeyed = depsgraph.id_type_updated("ACTION")  # A setting whose keys are gone keeps the value that they gave.
        for update in depsgraph.updates:
            if isinstance(block := update.id, Object) and block.pose:
                self._check(original(block), depsgraph, rekeyed=rekeyed)
        self._edited.clear()

    def after_undo(self) -> None:
        self.pause_handlers(False)
        self._armatures.clear()
        for obj in bpy.data.objects:
            if obj.pose and not obj.library:
                self._bring_back(obj, None)
                pasted, before = self._pasted.get(obj.session_uid, (None, None))
                if before and pasted == _bones_of(obj):
                    _put_back(obj, before, None)
                self._read(obj)

    def after_load(self) -> None:
        for known in (self._pasted, self._generated, self._waiting, self._edited, self._names):
            known.clear()
        self.after_undo()

    def _check(self, obj: Object, depsgraph: Depsgraph, *, rekeyed: bool) -> None:
        uid, bones = obj.session_uid, cast(Pose, obj.pose).bones
        known = self._armatures.get(uid)
        if obj.library or obj.mode == "EDIT":
            self._armatures.pop(uid, None)
        elif known is None or known.names != bones.keys():
            self._read(obj)
        elif _was_pasted_on(obj, known):
            self._pasted[uid] = _bones_of(obj), known
            _put_back(obj, known, depsgraph)
            self._read(obj)
        elif rekeyed or uid in self._edited:
            self._read(obj)
        else:
            for name, bone in known.bones.items():
                if bone.rig_values:  # Custom properties have no callback.
                    bone.rig_values = _rig_values(bones[name])

    def _read(self, obj: Object) -> None:
        known = self._armatures[obj.session_uid] = _Armature(cast(Pose, obj.pose).bones.keys(), _bones_of(obj))
        self._edited.discard(obj.session_uid)
        new = known.bones.keys() - self._names
        self._names |= {*new, *map(bpy.utils.flip_name, new)}
        for other in self._armatures.values() if new else [known]:
            other.bare = [name for name in self._names.intersection(other.names) if name not in other.bones]

    def _bring_back(self, obj: Object, depsgraph: Depsgraph | None) -> None:
        """Restore the stretchers of a newly generated Rigify rig.

        A rig's constraints went with the bones, so it comes back live.
        """
        if not has_custom(obj, _GENERATED):
            return
        del obj[_GENERATED]
        before, bones = self._generated.get(obj.session_uid), cast(Pose, obj.pose).bones
        for name, bone in before.bones.items() if before else ():
            if name in bones and not has_settings(owner := MovableBone(obj, name)):
                numbers = {
                    key: bone.rig_values[custom_name(key)] for key in RIG_NUMBERS if custom_name(key) in bone.rig_values
                }
                kept = {key: value for key, value in bone.settings.items() if key not in _GONE_WITH_THE_BONE}
                _write(owner, _Bone(kept | numbers, {}), depsgraph)
        self._read(obj)
        tag_update(obj)


def _being_generated() -> Object | None:
    generator = getattr(sys.modules.get("rigify.base_generate"), "BaseGenerator", None)
    return getattr(getattr(generator, "instance", None), "obj", None)


def _plain(value: Any) -> object:
    if isinstance(value, Object):
        return _Pointer(value.session_uid)
    if hasattr(value, "to_dict"):  # Reading an empty pointer stores an empty group for it.
        return None
    return value.to_list() if hasattr(value, "to_list") else value


def _object(pointer: _Pointer) -> Object | None:
    return next((obj for obj in bpy.data.objects if obj.session_uid == pointer.session_uid), None)


def _rig_values(bone: Object | PoseBone) -> Fields:
    return {name: bone[name] for name in _RIG_VALUES if has_custom(bone, name)}


def _bone(owner: Movable) -> _Bone:
    return _Bone({name: _plain(value) for name, value in group_of(owner).items()}, _rig_values(owner.struct))


def _bones_of(obj: Object) -> dict[str, _Bone]:
    found = {owner.bone: _bone(owner) for owner in configured(obj) if owner.bone}
    return {name: bone for name, bone in found.items() if bone.settings}


def _has_pasted_settings(bone: Any) -> bool:
    """Blender copies all the properties of the clipboard's bone to one that has none."""
    if bone.is_property_set("stretcher") and bone.stretcher.version:
        return bone.stretcher.target is None
    return has_custom(bone, _RIG_VALUES[0])


def _was_pasted_on(obj: Object, known: _Armature) -> bool:
    """Only a paste empties the pointer to an object that still exists, and does not call back."""
    bones: Any = cast(Pose, obj.pose).bones
    for name, bone in known.bones.items():
        target, struct = bone.settings.get("target"), bones[name]
        if isinstance(target, _Pointer) and struct.is_property_set("stretcher"):
            settings = struct.stretcher
            if settings.target is None and settings.is_property_set("target") and _object(target):
                return True
    return any(_has_pasted_settings(bones[name]) for name in known.bare)


def _put_back(obj: Object, known: _Armature, depsgraph: Depsgraph | None) -> None:
    """Revert what a paste did to the settings. Those that are keyed are part of the pose, and stay as pasted."""
    for name in known.bare:
        struct = MovableBone(obj, name).struct
        if _has_pasted_settings(struct):
            struct.property_unset("stretcher")
            for custom in _rig_values(struct):
                del struct[custom]
    with lookup_cache():
        animated = {name: animated_paths(MovableBone(obj, name)) for name in known.bones}
    for name, bone in known.bones.items():
        owner, keyed = MovableBone(obj, name), animated[name]
        if has_settings(owner):
            pasted = _bone(owner)
            settings = {key: value for key, value in pasted.settings.items() if f"stretcher.{key}" in keyed}
            rig_values = {key: value for key, value in pasted.rig_values.items() if f'["{key}"]' in keyed}
            _write(owner, _Bone(bone.settings | settings, bone.rig_values | rig_values), depsgraph)
    tag_update(obj)


def _write(owner: Movable, bone: _Bone, depsgraph: Depsgraph | None) -> None:
    """Store just these fields, with no callback. The evaluated copy, about to be posed, gets them too."""
    present = _bone(owner)
    copies = [owner, owner.evaluated(depsgraph)] if depsgraph else [owner]
    for name, value in bone.settings.items():
        if value is None or value == present.settings.get(name):
            continue
        if isinstance(value, _Pointer):
            group_of(owner).property_unset(name)
            group_of(owner)[name] = _object(value)
        else:
            for copy in copies:
                group_of(copy)[name] = value
    for copy in copies:
        for name in present.settings.keys() - bone.settings.keys():  # From 5.3 on, a paste adds fields too.
            group_of(copy).property_unset(name)
        for name in _rig_values(copy.struct).keys() - bone.rig_values.keys():
            del copy.struct[name]
        for name, value in bone.rig_values.items():
            copy.struct[name] = value


_memory = BoneMemory()
note = _memory.note


def _after_edit(_scene: Scene, depsgraph: Depsgraph) -> None:
    if not (depsgraph.mode == "RENDER" or bpy.app.is_job_running("RENDER")):
        _memory.after_edit(depsgraph)


def _after_undo(*_arguments: object) -> None:
    _memory.after_undo()


def _after_load(*_arguments: object) -> None:
    _memory.after_load()


_HANDLERS = (
    ("depsgraph_update_post", _after_edit),
    ("undo_post", _after_undo),
    ("redo_post", _after_undo),
    ("load_post", _after_load),
)


def register() -> None:
    """These come first, so that the handlers that pose never see a bone without its settings."""
    for name, handler in _HANDLERS:
        getattr(bpy.app.handlers, name).insert(0, persistent(handler))


def unregister() -> None:
    _memory.pause_handlers(False)
    for name, handler in _HANDLERS:
        if handler in getattr(bpy.app.handlers, name):
            getattr(bpy.app.handlers, name).remove(handler)
