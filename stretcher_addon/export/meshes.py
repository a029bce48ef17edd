"""What bends a mesh: its skin, and the objects and bones that its modifiers and shape keys read."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import cast

import numpy as np
from bpy.types import ID, ArmatureModifier, Mesh, Modifier, NodesModifier, NodeTree, Object, PoseBone

from ..blender.compat import animation_of
from ..blender.movables import Movable, find_movable, movables_of
from ..core.arrays import Indices


def skins_of(obj: Object) -> list[ArmatureModifier]:
    return [item for item in obj.modifiers if isinstance(item, ArmatureModifier) and item.object]


def other_modifiers(obj: Object) -> list[Modifier]:
    return [item for item in obj.modifiers if item.show_viewport and not isinstance(item, ArmatureModifier)]


def is_skinned(movable: Movable) -> bool:
    """Return whether a file holds it as a skinned mesh, whose own transform an engine ignores."""
    obj = movable.object
    return bool(not movable.bone and isinstance(obj.data, Mesh) and obj.vertex_groups and skins_of(obj))


def skin_bones(obj: Object) -> dict[Movable, int | None]:
    """Return the bones that bend a mesh, each with its vertex group. One that acts by its envelope has none."""
    bones: dict[Movable, int | None] = {}
    for skin in skins_of(obj):
        armature = cast(Object, skin.object)
        bones |= {bone: group.index for group in obj.vertex_groups if (bone := find_movable(armature, group.name))}
        if skin.use_bone_envelopes:
            bones |= dict.fromkeys(movables_of(armature)[1:])
    return {bone: group for bone, group in bones.items() if cast(PoseBone, bone.struct).bone.use_deform}


def vertex_groups(mesh: Mesh) -> dict[int, Indices]:
    """Return the vertices that have any weight in each group."""
    members: dict[int, list[int]] = {}
    for vertex in mesh.vertices:
        for entry in vertex.groups:
            if entry.weight > 0.0:
                members.setdefault(entry.group, []).append(vertex.index)
    return {group: np.array(rows) for group, rows in members.items()}


def shapers_of(obj: Object, reads: Mapping[ID, Collection[Object]], seen: Collection[Object] = ()) -> set[Movable]:
    """Return the movables that change a mesh other than as its skin.

    `reads` has the objects that datablocks refer to.
    """
    found = {*_driver_sources(getattr(obj.data, "shape_keys", None), ""), *_driver_sources(obj, "modifiers")}
    for modifier in other_modifiers(obj):
        pointers = [item.identifier for item in modifier.bl_rna.properties if item.type == "POINTER"]
        others = [value for name in pointers if isinstance(value := getattr(modifier, name), Object)]
        if isinstance(modifier, NodesModifier):
            others += [other for block in (obj, *_trees(modifier.node_group)) for other in reads.get(block, ())]
        for other in others:
            bones = [getattr(modifier, name, "") for name in ("subtarget", "bone_from", "bone_to")]
            found |= {find_movable(other, bone) or Movable(other) for bone in bones}
            if other != obj and other not in seen:  # A lattice or a curve may be bent in its turn.
                found |= skin_bones(other).keys() | shapers_of(other, reads, [*seen, obj])
    return found


def _trees(tree: NodeTree | None) -> Iterator[NodeTree]:
    if tree is not None:
        yield tree
        for node in tree.nodes:
            yield from _trees(getattr(node, "node_tree", None))


def _driver_sources(block: ID | None, prefix: str) -> Iterator[Movable]:
    data = animation_of(block) if block else None
    drivers = [curve.driver for curve in (data.drivers if data else ()) if curve.data_path.startswith(prefix)]
    for variable in [variable for driver in drivers if driver for variable in driver.variables]:
        for target in variable.targets:
            if isinstance(target.id, Object):
                bone = target.bone_target
                if variable.type == "SINGLE_PROP" and target.data_path.startswith("pose.bones["):
                    with suppress(ValueError):
                        bone = cast(
                            PoseBone, target.id.path_resolve("".join(target.data_path.partition('"]')[:2]))
                        ).name
                yield find_movable(target.id, bone) or Movable(target.id)
