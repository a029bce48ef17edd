"""The list of stretchers, kept up to date without looking at every object."""

import bpy
import numpy as np
from bpy.types import Object

from ..core.problems import Problem
from ..model.activity import activity
from ..model.describe import Stretcher, arrange, describe
from ..model.settings import configured, settings_of
from ..model.upkeep import DeletedTargets, tidy
from ..scene.movables import Movable


class Registry:
    def __init__(self) -> None:
        self.deleted = DeletedTargets()
        self.stretchers: dict[Movable, Stretcher] = {}
        """Every enabled stretcher in the file, whatever its state."""
        self.levels: list[list[Stretcher]] = []
        """The live ones that can be posed, in the order to pose them."""
        self.problems: dict[Movable, Problem] = {}
        self._watchers: dict[int, set[Movable]] = {}
        self._object_ids = np.empty(0, dtype=np.int32)

    def forget(self) -> None:
        """Drop every reference to Blender's data, which undo and loading free."""
        self.stretchers, self.levels, self.problems, self._watchers = {}, [], {}, {}
        activity.everything = True

    def refresh(self, updated: list[Object], *, may_edit: bool) -> bool:
        """Describe again the stretchers that depend on these objects. Tell whether there were any."""
        objects = bpy.data.objects
        ids = np.empty(len(objects), dtype=np.int32)
        objects.foreach_get("session_uid", ids)
        everything = activity.everything
        stale: set[int] = set()
        if everything:
            self.forget()
            candidates = list(objects)
        else:
            changed = activity.touched | {obj.session_uid for obj in updated}
            if not np.array_equal(ids, self._object_ids):
                changed.update(np.setxor1d(ids, self._object_ids).tolist())
            stale = changed | {owner.key[0] for uid in changed for owner in self._watchers.get(uid, ())}
            candidates = _objects_at(np.flatnonzero(np.isin(ids, list(stale))).tolist())
        self._object_ids = ids

        kept = {owner: item for owner, item in self.stretchers.items() if owner.key[0] not in stale}
        found = [owner for obj in candidates for owner in configured(obj)]
        if may_edit:
            self.deleted.forget_collections()
            for owner in found:
                tidy(owner, self.deleted)
        activity.everything = False
        activity.touched.clear()
        new = {owner: describe(owner) for owner in found if settings_of(owner).enabled}
        if not (everything or new or len(kept) != len(self.stretchers)):
            return False
        self.stretchers = kept | new
        self._index()
        return True

    def _index(self) -> None:
        levels, self.problems = arrange(self.stretchers.values())
        self.levels = [live for level in levels if (live := [item for item in level if item.live])]
        self._watchers = {}
        for owner, stretcher in self.stretchers.items():
            for source in stretcher.sources:
                self._watchers.setdefault(source.key[0], set()).add(owner)


def _objects_at(places: list[int]) -> list[Object]:
    # Each lookup by place walks Blender's list from its start.
    objects = list(bpy.data.objects) if len(places) > 50 else bpy.data.objects
    return [objects[place] for place in places]


registry = Registry()
