"""Indexes and deferred clean-up, shared by one job that bakes or clears many owners."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

import bpy
from bpy.types import Action, Object, Scene

from ..blender.animation import action_users
from ..blender.clips import Bindings, action_bindings
from ..blender.compat import slot_name, slot_with
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..blender.slot_curves import SlotCurves
from ..blender.stamps import RECORDS, STAMPS, Stamp, set_entry, stamps_on
from ..model.settings import configured
from ..model.state import is_baked
from .migration import migrate_bakes
from .record import BakeRecord, record_of
from .tidy import tidy


class ActionStamps:
    """The stamps of one action, by bake ID and by bone."""

    def __init__(self, action: Action, rollback: Rollback) -> None:
        self._action, self._rollback = action, rollback
        self.by_token: dict[str, dict[str, Stamp]] = {}
        self.by_bone: dict[str, dict[str, Stamp]] = {}
        for stamp in stamps_on(action):
            self._enter(stamp)

    def _enter(self, stamp: Stamp) -> None:
        self.by_token.setdefault(stamp.token, {})[stamp.key] = stamp
        self.by_bone.setdefault(stamp.bone, {})[stamp.key] = stamp

    def near(self, slot: str, token: str, bone: str) -> list[Stamp]:
        """Return those in a slot that have either the bake ID or the bone's name."""
        stamps = self.by_token.get(token, {}) | self.by_bone.get(bone, {})
        return [stamp for stamp in stamps.values() if slot_with(self._action, stamp.slot) == slot]

    def add(self, stamp: Stamp) -> None:
        set_entry(self._action, STAMPS, stamp.key, json.dumps(vars(stamp)), self._rollback)
        self._enter(stamp)

    def remove(self, stamp: Stamp) -> None:
        if self.by_token.get(stamp.token, {}).pop(stamp.key, None):
            del self.by_bone[stamp.bone][stamp.key]
            set_entry(self._action, STAMPS, stamp.key, None, self._rollback)
            if stamp.token in self._action.get(RECORDS, ()):
                set_entry(self._action, RECORDS, stamp.token, None, self._rollback)


class Workspace:
    """Indexes that are valid while one rollback is open."""

    _open: ClassVar[dict[Rollback, "Workspace"]] = {}

    def __init__(self, rollback: Rollback) -> None:
        self.rollback = rollback
        self.cleared: dict[Object, list[BakeRecord]] = {}
        """The bakes that have been taken off each object or its bones."""
        self.changed: set[Action] = set()
        """The actions that bakes have been taken out of."""
        self._curves: dict[tuple[Action, str], SlotCurves] = {}
        self._stamps: dict[Action, ActionStamps] = {}
        self._owners: dict[Object, dict[str, dict[Movable, BakeRecord]]] = {}
        self._bindings: dict[Scene, dict[str, Bindings]] = {}

    @classmethod
    def of(cls, rollback: Rollback) -> "Workspace":
        """Return the rollback's workspace, creating it if needed."""
        if rollback not in cls._open:
            migrate_bakes()  # Loading a file does this too, but appending from one does not.
            cls._open[rollback] = space = cls(rollback)
            rollback.callback(cls._open.pop, rollback)
            rollback.on_commit(space._finish)
        return cls._open[rollback]

    def _finish(self) -> None:
        del self._open[self.rollback]
        for curves in self._curves.values():
            curves.finish()
        if self.cleared or self.changed:
            tidy(self.cleared, self.changed)

    def curves(self, action: Action, slot: str) -> SlotCurves:
        if (action, slot) not in self._curves:
            self._curves[action, slot] = SlotCurves(action, slot, self.rollback)
        return self._curves[action, slot]

    def played_by(self, obj: Object) -> list[SlotCurves]:
        """Return the curves of an object's active action, and of its strips."""
        users = action_users(obj.animation_data) if obj.animation_data else []
        return list(dict.fromkeys(self.curves(user.action, slot_name(user)) for user in users if user.action))

    def stamps(self, action: Action) -> ActionStamps:
        if action not in self._stamps:
            self._stamps[action] = ActionStamps(action, self.rollback)
        return self._stamps[action]

    @cached_property
    def actions_by_token(self) -> dict[str, list[Action]]:
        found: dict[str, list[Action]] = {}
        for action in bpy.data.actions:
            for token in self.stamps(action).by_token if action.get(STAMPS) else ():
                found.setdefault(token, []).append(action)
        return found

    def baked_in(self, obj: Object) -> dict[str, dict[Movable, BakeRecord]]:
        """Map each bake ID to its owners among an object and its bones. Copies of an owner share its ID."""
        if obj not in self._owners:
            self._owners[obj] = {}
            for owner in filter(is_baked, configured(obj)):
                self._owners[obj].setdefault(record_of(owner).token, {})[owner] = record_of(owner)
        return self._owners[obj]

    def leave(self, owner: Movable, record: BakeRecord) -> None:
        """Note that an owner is baked no longer."""
        baked = self.baked_in(owner.object)
        del baked[record.token][owner]
        if not baked[record.token]:
            del baked[record.token]
        self.cleared.setdefault(owner.object, []).append(record)

    def has_owner(self, token: str) -> bool:
        return token in self._objects_by_token

    def baked_elsewhere(self, obj: Object, token: str) -> list[Movable]:
        """Return the owners in other objects that have this bake ID."""
        others = [other for other in self._objects_by_token.get(token, ()) if other != obj]
        return [owner for other in others for owner in self.baked_in(other).get(token, ())]

    @cached_property
    def _objects_by_token(self) -> dict[str, list[Object]]:
        found: dict[str, list[Object]] = {}
        for obj in bpy.data.objects:
            for token in () if obj.library else self.baked_in(obj):
                found.setdefault(token, []).append(obj)
        return found

    def others_playing(self, obj: Object | None, curves: SlotCurves) -> Iterator[Object]:
        for other in self._objects_by_action.get(curves.action, ()):
            if other != obj and curves in self.played_by(other):
                yield other

    @cached_property
    def _objects_by_action(self) -> dict[Action, set[Object]]:
        found: dict[Action, set[Object]] = {}
        for obj in bpy.data.objects:
            for user in action_users(obj.animation_data) if obj.animation_data else ():
                if user.action:
                    found.setdefault(user.action, set()).add(obj)
        return found

    def bindings(self, scene: Scene) -> dict[str, Bindings]:
        if scene not in self._bindings:
            self._bindings[scene] = action_bindings(scene)
        return self._bindings[scene]

    def forget_bindings(self) -> None:
        self._bindings.clear()
