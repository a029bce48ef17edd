"""The list of stretchers, updated incrementally. Moving an object does not change it."""

from dataclasses import dataclass, field

import bpy
import numpy as np
from bpy.types import Action, Armature, Depsgraph, Object

from ..blender.animation import action_users
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable, original
from ..core import problems
from ..core.problems import Problem
from ..graph.describe import Stretcher, describe, solve_order
from ..graph.links import DeletedTargets
from ..kinds.straight.store import was_applied
from ..model.activity import activity
from ..model.settings import configured, settings_of
from .structure import Structure, structure_of
from .upkeep import update_targets


@dataclass
class Edit:
    objects: set[int] = field(default_factory=set)
    """The session ids of the objects that it changed."""
    reported: list[Object] = field(default_factory=list)
    """All that Blender reported, changed or not."""
    owners: set[Movable] = field(default_factory=set)
    """The stretchers whose inputs it may have changed."""
    may_write: bool = False
    """It came on the main thread and outside a job, so the handlers may change the file to follow it."""
    regrouped: bool = False
    """The stretchers, their order or their visibility may have changed."""


@dataclass
class _Watched:
    """An object that stretchers depend on, as it was when they were described."""

    object: Object
    structure: Structure
    users: int
    owners: set[Movable] = field(default_factory=set)


class Registry:
    def __init__(self) -> None:
        self.deleted = DeletedTargets()
        self.stretchers: dict[Movable, Stretcher] = {}
        """Every enabled stretcher in the file, whatever its state."""
        self.levels: list[list[Stretcher]] = []
        """The live ones that can be posed, in the order to pose them."""
        self.problems: dict[Movable, Problem] = {}
        self._watched: dict[int, _Watched] = {}
        self._has_chains = False
        self._object_ids = np.empty(0, dtype=np.int32)

    def forget(self) -> None:
        """Drop every reference to Blender's data, which undo and loading free."""
        self.stretchers, self.levels, self.problems, self._watched = {}, [], {}, {}
        activity.invalidate()

    def refresh(self, depsgraph: Depsgraph, *, may_write: bool) -> Edit:
        """Process an edit: describe again the stretchers whose dependencies it changed."""
        self.deleted.forget_collections()
        if activity.everything:
            self.forget()
            self._count_objects()
            objects = list(bpy.data.objects)
            self._describe(objects, set(), may_write=may_write)
            return Edit(set(self._object_ids.tolist()), objects, set(self.stretchers), may_write, regrouped=True)
        # Whenever Blender rebuilds its relations, it reports the scene and every object as updated.
        relinked = depsgraph.id_type_updated("SCENE") or depsgraph.id_type_updated("COLLECTION")
        stale = set(activity.touched)
        if relinked or len(bpy.data.objects) != len(self._object_ids):
            stale |= self._count_objects()
        edit = Edit(may_write=may_write, regrouped=relinked)
        stale |= self._read_updates(depsgraph, edit, stale)
        edit.objects |= stale
        edit.owners = self._watchers(edit.objects)
        # A stretcher that has stopped is looked at after every edit, which may be the cure.
        stopped = [owner for owner, problem in self.problems.items() if problem is not problems.NO_TARGET]
        stale |= {owner.key[0] for owner in edit.owners.intersection(stopped)}
        if stale:
            stale |= self._count_objects()  # Renaming an object changes its place.
            stale_owners = stale | {owner.key[0] for owner in self._watchers(stale)}
            places = np.flatnonzero(np.isin(self._object_ids, list(stale_owners))).tolist()
            described = self._describe(_objects_at(places), stale_owners, may_write=may_write)
            edit.owners |= described
            edit.regrouped |= bool(described)
        return edit

    def _count_objects(self) -> set[int]:
        """Return the objects that are new, or gone."""
        before, self._object_ids = self._object_ids, np.empty(len(bpy.data.objects), dtype=np.int32)
        bpy.data.objects.foreach_get("session_uid", self._object_ids)
        same = np.array_equal(before, self._object_ids)
        return set() if same else set(np.setxor1d(before, self._object_ids).tolist())

    def _read_updates(self, depsgraph: Depsgraph, edit: Edit, stale: set[int]) -> set[int]:
        """Add the updated objects to the edit, and return those whose structure may have changed."""
        moved, relinked = edit.objects, edit.regrouped
        rebuilt, actions, armatures, placed = set(), set(), set(), []
        for update in depsgraph.updates:
            block = update.id
            if isinstance(block, Object):
                edit.reported.append(obj := original(block))
                transform, geometry = update.is_updated_transform, update.is_updated_geometry
                # A mesh is also updated along with any other object that shares it.
                if relinked and not (transform or (geometry and (obj.pose or obj.modifiers))):
                    continue
                moved.add(uid := obj.session_uid)
                if relinked:
                    rebuilt.add(uid)
                elif transform and geometry and obj.pose:
                    placed.append(obj)
                elif geometry and (owner := Movable(obj)) in self.stretchers and was_applied(owner):
                    rebuilt.add(uid)
            elif isinstance(block, Action):
                actions.add(block.original)
            elif isinstance(block, Armature):
                armatures.add(block.original)
        # Posing updates an armature's data and geometry. Editing a bone's constraint updates the transform too.
        rebuilt.update(obj.session_uid for obj in placed if obj.data in armatures)
        suspects = self._watched.keys() if relinked or actions else self._watched.keys() & moved
        return rebuilt | {
            uid for uid in suspects - stale - rebuilt if self._has_changed(self._watched[uid], actions, relinked)
        }

    def _has_changed(self, watched: _Watched, actions: set[Action | None], relinked: bool) -> bool:
        obj = watched.object
        if structure_of(obj, chains=self._has_chains) != watched.structure or (actions and _plays(obj, actions)):
            return True
        if relinked and obj.users != watched.users:
            watched.users = obj.users
            return self.deleted.is_deleted(obj)
        return False

    def _watchers(self, uids: set[int]) -> set[Movable]:
        return set().union(*(self._watched[uid].owners for uid in uids if uid in self._watched))

    def _describe(self, objects: list[Object], stale: set[int], *, may_write: bool) -> set[Movable]:
        """Replace the stretchers of the stale objects by those now on these. Return the owners of both."""
        dropped = {owner for owner in self._watchers(stale) if owner.key[0] in stale}
        for owner in dropped:
            for uid in {source.key[0] for source in self.stretchers.pop(owner).sources}:
                self._watched[uid].owners.remove(owner)
                if not self._watched[uid].owners:
                    del self._watched[uid]
        found = [owner for obj in objects for owner in configured(obj)]
        if may_write:
            update_targets(found, self.deleted)
        activity.caught_up()
        with lookup_cache():
            new = {owner: describe(owner) for owner in found if settings_of(owner).enabled}
        if new or dropped:
            self.stretchers |= new
            levels, self.problems = solve_order(self.stretchers.values())
            self.levels = [live for level in levels if (live := [item for item in level if item.live])]
            self._has_chains = len(levels) > 1
        for owner, stretcher in new.items():
            for uid, obj in {source.key[0]: source.object for source in stretcher.sources}.items():
                if uid not in self._watched:
                    self._watched[uid] = _Watched(obj, structure_of(obj, chains=self._has_chains), obj.users)
                self._watched[uid].owners.add(owner)
        return dropped | new.keys()


def _plays(obj: Object, actions: set[Action | None]) -> bool:
    data = obj.animation_data
    return data is not None and any(user.action in actions for user in action_users(data))


def _objects_at(places: list[int]) -> list[Object]:
    # Each lookup by place walks Blender's list from its start.
    objects = list(bpy.data.objects) if len(places) > 50 else bpy.data.objects
    return [objects[place] for place in places]


registry = Registry()
