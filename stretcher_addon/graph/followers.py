"""Everything that a tether moves, and the box around what each of those draws."""

from collections.abc import Collection, Iterator

import numpy as np
from bpy.types import ArmatureModifier, Mesh, Object, Scene
from mathutils import Matrix

from ..blender.compat import has_custom
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable, MovableBone, movables_of, scene_objects
from ..core.arrays import Floats
from ..core.ordering import upstream_of
from ..core.transforms import transform_points
from ..model.rig_values import HELPER
from ..model.shape import bounds, corners, owner_box
from ..model.state import is_live, is_stretcher
from .dependencies import direct_dependencies
from .describe import point_needs, points_of


@lookup_cache()
def followers_of(scene: Scene, owners: Collection[Movable]) -> dict[Movable, set[Movable]]:
    """Return, for each owner, all that its pose moves: by parenting, constraints, drivers or other live stretchers."""
    readers: dict[Movable, set[Movable]] = {}
    pose_readers: dict[Movable, set[Movable]] = {}
    for obj in scene_objects(scene):
        moved = obj.parent or obj.pose or obj.constraints or (obj.animation_data and obj.animation_data.drivers)
        for movable in movables_of(obj) if moved and not has_custom(obj, HELPER) else ():
            readers.setdefault(movable, set())
            needs = [
                *direct_dependencies(movable),
                *(point_needs(points_of(movable, along_bone=True)) if is_live(movable) else ()),
            ]
            for source, whole in needs:
                if source != movable:
                    readers.setdefault(source, set()).add(movable)
                    if whole:
                        pose_readers.setdefault(source, set()).add(movable)
    direct = {owner: pose_readers.get(owner, set()) for owner in owners}
    return {owner: (first | upstream_of(first, readers)) - {owner} for owner, first in direct.items()}


def drawn_boxes(scene: Scene, movables: Collection[Movable]) -> dict[Movable, Floats]:
    """Return a local bounding box for each, around its geometry, its instances and the vertices skinned to it."""
    points = {movable: [own_box(movable)] for movable in movables}
    armatures = {movable.object for movable in movables if movable.bone}
    for obj in scene_objects(scene) if armatures else ():
        for modifier in obj.modifiers:
            if isinstance(modifier, ArmatureModifier) and modifier.object in armatures:
                for bone, skinned in _skinned_points(obj, modifier.object, points):
                    points[bone].append(skinned)
    return {
        movable: found[0] if len(found) == 1 else corners(np.vstack(found).min(axis=0), np.vstack(found).max(axis=0))
        for movable, found in points.items()
    }


def own_box(movable: Movable) -> Floats:
    if is_stretcher(movable) and not movable.object.instance_collection:
        return owner_box(movable)
    own = None if movable.bone else _extent(movable.object)
    return corners((0.0, 0.0, 0.0), movable.local_point(1.0)[:]) if own is None else own


def _extent(obj: Object) -> Floats | None:
    found = [] if (box := bounds(Movable(obj))) is None else [box]
    if (collection := obj.instance_collection) and obj.instance_type == "COLLECTION":
        shift = Matrix.Translation((-collection.instance_offset)[:])
        for member in collection.all_objects:
            if (inner := _extent(member)) is not None:
                found.append(transform_points(np.array(shift @ member.matrix_world), inner))
    return corners(np.vstack(found).min(axis=0), np.vstack(found).max(axis=0)) if found else None


def _skinned_points(obj: Object, armature: Object, wanted: Collection[Movable]) -> Iterator[tuple[Movable, Floats]]:
    """Return the vertices that each wanted bone has any weight on, in that bone's space at rest."""
    bones = {group.index: bone for group in obj.vertex_groups if (bone := MovableBone(armature, group.name)) in wanted}
    if not (bones and isinstance(obj.data, Mesh)):
        return
    places: dict[int, list[tuple[float, ...]]] = {}
    for vertex in obj.data.vertices:
        for entry in vertex.groups:
            if entry.group in bones and entry.weight > 0.0:
                places.setdefault(entry.group, []).append(vertex.co[:])
    for index, found in places.items():
        rest = armature.matrix_world @ bones[index].struct.bone.matrix_local
        yield bones[index], transform_points(np.array(rest.inverted_safe() @ obj.matrix_world), np.array(found))
