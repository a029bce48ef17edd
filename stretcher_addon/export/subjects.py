"""What an exported file must get right for each stretcher: points on its nodes, and the vertices that it moves."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, cast

import bpy
import numpy as np
from bpy.types import ID, Mesh, Object, Scene

from ..blender.movables import Movable
from ..core.arrays import Floats, Indices
from ..core.stretch import DIRECTIONS
from ..graph.describe import aims_of
from ..graph.followers import drawn_boxes, followers_of
from ..kinds.lookup import kind_of, posed_by
from ..model.rig_values import axis_of, values_of
from ..model.shape import tip_reach
from .meshes import is_skinned, shapers_of, skin_bones, vertex_groups
from .placements import Placement, instance_shift, is_scattered, placements_in

Role = Literal["owner", "target", "follower"]


@dataclass(frozen=True)
class Subject:
    role: Role
    placement: Placement
    points: Floats
    """In the movable's own space."""


@dataclass(frozen=True)
class MovedMesh:
    placement: Placement
    groups: frozenset[int] | None
    """The vertex groups that move, where the rest of the mesh does not."""
    shaped: bool
    """The tether changes it through a modifier or a shape key."""

    @property
    def object(self) -> Object:
        return self.placement.movable.object

    def rows(self, mesh: Mesh) -> Indices:
        """Return the vertices that move, in the object's mesh or in an evaluated copy."""
        if self.groups is None:
            return np.arange(len(mesh.vertices))
        found = [rows for group, rows in vertex_groups(mesh).items() if group in self.groups]
        return np.unique(np.concatenate([np.empty(0, np.intp), *found]))


@dataclass(frozen=True, eq=False)
class Tether:
    """A stretcher, with all that it moves."""

    owner: Movable
    subjects: Sequence[Subject]
    meshes: Sequence[MovedMesh]


def subjects_in(tethers: Iterable[Tether]) -> list[Placement]:
    return list(dict.fromkeys(item.placement for tether in tethers for item in tether.subjects))


def tethers_of(scene: Scene, owners: Sequence[Movable], *, keeps_skins: bool) -> list[Tether]:
    """What another of these owners moves is left to that one. `keeps_skins` is false for a format that bakes them."""
    if not owners:
        return []
    followers = followers_of(scene, [movable for owner in owners for movable in posed_by(owner)])
    reach = {owner: set(posed_by(owner)).union(*map(followers.__getitem__, posed_by(owner))) for owner in owners}
    shown = _Shown(scene, set().union(*reach.values()), keeps_skins=keeps_skins)
    roles, meshes = {}, {}
    for owner in owners:
        later = [reach[other] for other in reach[owner] & reach.keys() if owner not in reach[other]]
        moved = sorted(reach[owner].difference(*later), key=lambda movable: movable.key)
        meshes[owner] = shown.meshes(moved)
        carried = [item for movable in moved for item in shown.placements(movable)]
        carried += [item for mesh in meshes[owner] for item in (mesh.placement, *shown.bones(mesh))]
        own: dict[Placement, Role] = {item: "owner" for each in posed_by(owner) for item in shown.placements(each)}
        own |= {item: "follower" for item in carried if item not in own}
        roles[owner] = {item: role for item, role in own.items() if shown.has_own_node(item.movable)}
    boxes = drawn_boxes(scene, {item.movable for found in roles.values() for item in found})
    tethers = []
    for owner in owners:
        subjects = [Subject(role, item, boxes[item.movable]) for item, role in roles[owner].items()]
        if (target := aims_of(owner)[0]) and shown.has_own_node(target):
            point = np.array([target.local_point(values_of(owner).head_tail)[:]])
            contexts = {item.through for item in shown.placements(owner)}
            subjects += [
                Subject("target", item, point) for item in shown.placements(target) if item.through in contexts
            ]
        tethers.append(Tether(owner, subjects, meshes[owner]))
    return tethers


class _Shown:
    """What a scene shows, indexed by what moves it."""

    def __init__(self, scene: Scene, moved: Collection[Movable], *, keeps_skins: bool) -> None:
        self._keeps_skins = keeps_skins
        self._places: dict[Object, list[Placement]] = {}
        self._meshes: dict[Movable, list[MovedMesh]] = {}
        self._groups = cache(vertex_groups)
        reads: dict[ID, list[Object]] = {}
        for obj, users in bpy.data.user_map(subset=list({movable.object for movable in moved})).items():
            for user in users:
                reads.setdefault(user, []).append(cast(Object, obj))
        for placement in placements_in(scene):
            obj = placement.movable.object
            if is_scattered(obj):
                continue
            self._places.setdefault(obj, []).append(placement)
            if isinstance(obj.data, Mesh):
                parts = [(item, None, False) for item in (placement.movable, *map(Movable, placement.through))]
                bones = [(bone, group, False) for bone, group in skin_bones(obj).items()]
                for movable, group, shaped in (
                    *parts,
                    *bones,
                    *((item, None, True) for item in shapers_of(obj, reads)),
                ):
                    groups = None if group is None else frozenset([group])
                    self._meshes.setdefault(movable, []).append(MovedMesh(placement, groups, shaped))

    def placements(self, movable: Movable) -> list[Placement]:
        return [Placement(movable, item.through) for item in self._places.get(movable.object, ())]

    def meshes(self, moved: Iterable[Movable]) -> list[MovedMesh]:
        parts: dict[Placement, list[MovedMesh]] = {}
        for movable in moved:
            for mesh in self._meshes.get(movable, ()):
                parts.setdefault(mesh.placement, []).append(mesh)
        merged = []
        for placement, found in parts.items():
            groups = [mesh.groups for mesh in found if mesh.groups is not None]
            chosen = frozenset[int]().union(*groups) if len(groups) == len(found) else None
            if chosen is None or chosen & self._groups(found[0].object.data).keys():
                merged.append(MovedMesh(placement, chosen, any(mesh.shaped for mesh in found)))
        return merged

    def bones(self, mesh: MovedMesh) -> list[Placement]:
        """Return every bone that has a share in the vertices that move."""
        bones = skin_bones(mesh.object)
        members = self._groups(mesh.object.data) if bones else {}
        moving = np.zeros(len(cast(Mesh, mesh.object.data).vertices), dtype=bool)
        for group, rows in members.items():
            moving[rows] |= mesh.groups is None or group in mesh.groups
        sharing = [bone for bone, group in bones.items() if group in members and moving[members[group]].any()]
        return [item for bone in sharing for item in self.placements(bone) if item.through == mesh.placement.through]

    def has_own_node(self, movable: Movable) -> bool:
        """A skinned mesh's node means nothing, and exporters fold a collection's offset into that of its instancer."""
        return not (self._keeps_skins and is_skinned(movable)) and not instance_shift(movable)[:3, 3].any()


def posed_by_all(tethers: Iterable[Tether]) -> set[Movable]:
    return {movable for tether in tethers for movable in posed_by(tether.owner)}


def tip_point(owner: Movable) -> Floats:
    """Return the point that reaches the target, in the space of the owner's last joint."""
    if not kind_of(owner).poses_owner:
        return np.zeros(3)
    axis = axis_of(owner)
    point: Floats = DIRECTIONS[axis] * (tip_reach(owner, axis) or 0.0)
    return point
