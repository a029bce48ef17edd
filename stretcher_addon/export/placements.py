"""Where a scene shows each object and bone: once itself, and once for each instance of a collection that holds it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from bpy.types import Collection, Object, Scene

from ..blender.movables import Movable, parent_chain
from ..core.arrays import Floats
from ..core.steps import Steps
from ..core.transforms import affine
from ..motion.refine import worlds_together
from ..motion.sampler import Sampler


@dataclass(frozen=True)
class Placement:
    movable: Movable
    through: tuple[Object, ...] = ()
    """The objects that instance it, the outermost first."""

    @property
    def root(self) -> Object:
        """Return the object of the scene itself that shows it."""
        return self.through[0] if self.through else self.movable.object

    @property
    def label(self) -> str:
        return self.movable.label + "".join(f' in "{obj.name}"' for obj in reversed(self.through))

    def parent_chain(self) -> list["Placement"]:
        """Return it and its ancestors, including the objects that instance it."""
        above = Placement(Movable(self.through[-1]), self.through[:-1]).parent_chain() if self.through else []
        return [Placement(movable, self.through) for movable in parent_chain(self.movable)] + above

    def world(self, world_of: Callable[[Movable], Floats]) -> Floats:
        """Put together its world matrices from those of single movables."""
        world = world_of(self.movable)
        for obj in reversed(self.through):
            world = world_of(Movable(obj)) @ instance_shift(Movable(obj)) @ world
        return world


def instanced_collection(obj: Object) -> Collection | None:
    return obj.instance_collection if obj.instance_type == "COLLECTION" else None


def instance_shift(movable: Movable) -> Floats:
    """Return the matrix between an object and the collection that it instances."""
    collection = None if movable.bone else instanced_collection(movable.object)
    return affine(np.eye(3), -np.array(collection.instance_offset[:])) if collection else np.eye(4)


def is_scattered(obj: Object) -> bool:
    """Return whether a parent draws the object on its vertices or faces, in place of where it is."""
    return any(link.object.instance_type in {"VERTS", "FACES"} for link in parent_chain(Movable(obj))[1:])


def placements_in(scene: Scene) -> list[Placement]:
    """Return every object's placements, those of background scenes too."""

    def placed(objects: Iterable[Object], through: tuple[Object, ...]) -> Iterator[Placement]:
        for obj in objects:
            yield Placement(Movable(obj), through)
            if (collection := instanced_collection(obj)) and obj not in through:
                yield from placed(collection.all_objects, (*through, obj))

    behind = placements_in(scene.background_set) if scene.background_set else []
    return list(dict.fromkeys([*placed(scene.objects, ()), *behind]))


def movables_in(placements: Iterable[Placement]) -> list[Movable]:
    """Return all the movables that these placements hang from, themselves too."""
    return list(dict.fromkeys(link.movable for placement in placements for link in placement.parent_chain()))


PlacedLookup = Callable[[Placement, Floats], tuple[Floats, Floats]]


def sample_placements(sampler: Sampler, requests: Iterable[tuple[Placement, Floats]]) -> Steps[PlacedLookup]:
    """Return a function that answers each request with world matrices, and the signs of the local scale."""
    wanted = [(movable, times) for item, times in requests for movable in (item.movable, *map(Movable, item.through))]
    lookup = yield from worlds_together(sampler, wanted)

    def placed(placement: Placement, times: Floats) -> tuple[Floats, Floats]:
        return placement.world(lambda movable: lookup(movable, times)[0]), lookup(placement.movable, times)[1]

    return placed
