"""What is added to the scene for the length of an export, so that a format can hold all of the motion."""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..scene.actions import animation_of
from ..scene.compat import current
from ..scene.movables import Node
from ..scene.rollback import Journal

_UNEVEN = 1e-5


def _empty(scene: Any, name: str, like: Any, journal: Journal) -> Any:
    empty: Any = bpy.data.objects.new(name, None)
    journal.callback(bpy.data.objects.remove, empty)
    scene.collection.objects.link(empty)
    empty.select_set(like.name in current().view_layer.objects and like.select_get())
    return empty


def add_sockets(scene: Any, nodes: Iterable[Node], journal: Journal) -> None:
    """Give each uneven parent inverse a node of its own. Folded into its object's transform it would be a shear."""
    for owner in {node.object for node in nodes}:
        if owner.parent is None or owner.library:
            continue
        inverse = owner.matrix_parent_inverse.copy()
        _, sizes, inner = np.linalg.svd(np.array(inverse.to_3x3()))
        if np.ptp(sizes) <= _UNEVEN * sizes[0] or not sizes[-1]:
            continue
        inner[0] *= np.sign(np.linalg.det(inner))
        turn = Matrix(inner.tolist()).to_4x4()
        socket = _empty(scene, f"{owner.name} Socket", owner, journal)
        socket.parent, socket.parent_type, socket.parent_bone = owner.parent, owner.parent_type, owner.parent_bone
        socket.matrix_basis = inverse @ turn.transposed()
        journal.keep(owner, "matrix_parent_inverse", "parent_bone", "parent_type", "parent")
        owner.parent, owner.parent_type, owner.matrix_parent_inverse = socket, "OBJECT", turn


def mark_animated(nodes: Iterable[Node], journal: Journal) -> None:
    """Have USD and Alembic sample objects that only a bone or IK moves. Any sign of animation is enough."""
    for owner in {node.object for node in nodes}:
        if owner.pose:
            animation_of(owner, journal)
        if owner.parent and not owner.constraints:
            journal.callback(owner.constraints.remove, owner.constraints.new("LIMIT_LOCATION"))


def mark_bones(scene: Any, nodes: Iterable[Node], journal: Journal) -> None:
    """Alembic has no bones, so an empty follows each one that matters."""
    for node in nodes:
        if node.bone:
            marker = _empty(scene, f"{node.object.name}_{node.bone}", node.object, journal)
            follow = marker.constraints.new("COPY_TRANSFORMS")
            follow.target, follow.subtarget = node.object, node.bone
