"""Ropes, and the same skinned bones driven by Spline IK along a curve with hooks."""

from itertools import pairwise
from typing import Any

import bpy
import scenes

import stretcher

LENGTH = 5.0


def ropes(count: int, segments: int, *, ours: bool, carried: bool = False) -> list[tuple[Any, Any]]:
    """Replace the open file with ropes to keyed targets, now slack and now taut. Return each with its target.

    A rope that is `carried` hangs from something that moves and turns.
    """
    scenes.empty_file()
    stretcher.register()
    pairs = []
    for index, target in enumerate(scenes.targets(count, 250, 2.0)):
        anchor = scenes.link(f"Anchor {index}", None)
        anchor.location.x = index
        for frame, turn in ((250, 1.0), (1, 0.0)) if carried else ():
            anchor.location.z, anchor.rotation_euler = turn, (0.3 * turn, 0.2 * turn, turn)
            for channel in ("location", "rotation_euler"):
                anchor.keyframe_insert(channel, frame=frame)
        rope = stretcher.add_rope(anchor, target, length=LENGTH, segments=segments)
        if not ours:
            stretcher.remove(rope)
            _use_spline_ik(rope, anchor, target)
        pairs.append((rope, target))
    if not ours:
        stretcher.unregister()
    return pairs


def direct(pairs: list[tuple[Any, Any]]) -> None:
    """Give each rope two eyes, a wheel and two keyed handles."""
    for rope, _ in pairs:
        for step, radius in enumerate((0.0, 0.15, 0.0), 1):
            guide = scenes.link("Guide", None)
            guide.location, guide.rotation_euler.y = (rope.parent.location.x, 0.5 * step, 0.5 + radius), 1.57
            stretcher.add_guide(rope, guide, radius=radius)
        for position in (0.6, 0.8):
            handle = stretcher.add_handle(rope, position, falloff=0.1)
            for frame, push in ((1, 0.0), (250, 0.3)):
                handle.location.x = push
                handle.keyframe_insert("location", frame=frame)


def worst_gap(pairs: list[tuple[Any, Any]]) -> float:
    return max(
        (rope.matrix_world @ rope.pose.bones[-1].head - scenes.position(target)).length for rope, target in pairs
    )


def _use_spline_ik(rope: Any, anchor: Any, target: Any) -> None:
    bpy.context.view_layer.objects.active = rope
    bpy.ops.object.mode_set(mode="EDIT")
    bones = list(rope.data.edit_bones)
    for above, below in pairwise(bones):
        above.tail = below.head
        below.parent, below.use_connect = above, True
    bpy.ops.object.mode_set(mode="OBJECT")

    middle = scenes.link("Middle", None)
    for end, influence in ((anchor, 1.0), (target, 0.5)):
        follow = middle.constraints.new("COPY_LOCATION")
        follow.target, follow.subtarget, follow.influence = end.id_data, _bone(end), influence
    sag = scenes.link("Sag", None)
    sag.parent, sag.location.z = middle, -1.0
    path = scenes.link("Path", bpy.data.curves.new("Path", "CURVE"))
    path.data.dimensions = "3D"
    spline = path.data.splines.new("NURBS")
    spline.points.add(2)
    spline.order_u, spline.use_endpoint_u = 3, True
    for index, holder in enumerate((anchor, sag, target)):
        spline.points[index].co = 0, 0, 0, 1
        hook = path.modifiers.new("Hook", "HOOK")
        hook.object, hook.subtarget = holder.id_data, _bone(holder)
        hook.falloff_type, hook.use_apply_on_spline = "NONE", True
        hook.matrix_inverse.identity()
        hook.vertex_indices_set([index])
    solver = rope.pose.bones[-2].constraints.new("SPLINE_IK")
    solver.target, solver.chain_count = path, len(bones) - 1


def _bone(thing: Any) -> str:
    return thing.name if isinstance(thing, bpy.types.PoseBone) else ""
