"""Reading a rope's guides and handles, and keeping them right after edits."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from bpy.types import Action, Armature, Depsgraph, FCurve, Object, Scene, ViewLayer

from ...blender.animation import all_curves, split_path
from ...blender.compat import curves_of
from ...blender.movables import Movable, add_constraint, find_movable, original
from ...blender.stamps import holds_bake
from ...model.kind import POINT_LINK, Point
from ...model.settings import Guide, Handle, group_of, settings_of
from ...model.state import is_live
from .joints import joint_bones

HANDLE_CONSTRAINT = "Ride Rope"
_JOINT_CHANNELS = ("location", "rotation_", "scale")


def guides_of(rope: Movable) -> Sequence[Guide]:
    """Reading an empty list would store one, so ask first."""
    return list(settings_of(rope).guides) if group_of(rope).is_property_set("guides") else []


def handles_of(rope: Movable) -> Sequence[Handle]:
    return list(settings_of(rope).handles) if group_of(rope).is_property_set("handles") else []


def guide_movable(guide: Guide) -> Movable | None:
    return find_movable(guide.object, guide.bone) if guide.object else None


def link_name(index: int) -> str:
    return f"{POINT_LINK} {index + 1}"


def guide_points(rope: Movable) -> Iterator[Point]:
    for guide in guides_of(rope):
        movable = guide_movable(guide)
        yield from (Point(movable), Point(movable, offset=(0.0, 0.0, 1.0)) if guide.radius else Point(None))


def handle_offset(handle: Object | None, depsgraph: Depsgraph | None) -> Sequence[float]:
    """Blender does not evaluate a disabled handle, and a link to one would be a cycle. So its keys are read."""
    if handle is None:
        return 0.0, 0.0, 0.0
    shown = depsgraph.id_eval_get(handle) if depsgraph else handle
    offset = list(shown.location[:])
    if depsgraph and handle.animation_data and not _is_evaluated(shown, depsgraph):
        time = cast(Scene, depsgraph.scene_eval).frame_current_final
        for curve in curves_of(handle.animation_data):
            if curve.data_path == "location" and not curve.mute:
                offset[curve.array_index] = curve.evaluate(time)
    return offset


def _is_evaluated(shown: Object, depsgraph: Depsgraph) -> bool:
    if depsgraph.mode == "RENDER":
        return (
            shown.is_evaluated
            and not shown.hide_render
            and shown.name in cast(ViewLayer, depsgraph.view_layer_eval).objects
        )
    return (
        shown.is_evaluated and not shown.hide_viewport and original(shown).visible_get(view_layer=depsgraph.view_layer)
    )


def seat_handle(rope: Movable, handle: Handle) -> None:
    """Have a handle shown where it is on the rope. That leaves its own location free to be the push."""
    joints = joint_bones(rope)
    if handle.object is None or handle.object.library or len(joints) < 2:
        return
    place = handle.position * (len(joints) - 1)
    joint = min(int(place), len(joints) - 2)
    seat: Any = handle.object.constraints.get(HANDLE_CONSTRAINT)
    seat = seat or add_constraint(handle.object, "COPY_LOCATION", HANDLE_CONSTRAINT, rope)
    if seat.target == rope.object and (seat.subtarget != joints[joint] or abs(seat.head_tail - (place - joint)) > 1e-5):
        seat.subtarget, seat.head_tail = joints[joint], place - joint


def joint_curves(rope: Movable) -> list[FCurve]:
    """Return the artist's keys and drivers on the joints' own channels."""
    names = set(joint_bones(rope)) if rope.object.animation_data else set()
    paths = [(curve, *split_path(curve.data_path)) for curve in all_curves(rope.object)]
    return [curve for curve, bone, name in paths if bone in names and name.startswith(_JOINT_CHANNELS)]


def tidy_rope(rope: Movable, is_deleted: Callable[[Object | None], bool]) -> None:
    settings = settings_of(rope)
    entries: list[Guide | Handle] = [*guides_of(rope), *handles_of(rope)]
    for entry in entries:
        if is_deleted(entry.object):
            entry.object = None
    for index, guide in enumerate(guides_of(rope)):
        link: Any = rope.object.constraints.get(link_name(index))
        renamed = link and guide.object and link.target == guide.object and not guide_movable(guide)
        if renamed and link.subtarget and find_movable(link.target, link.subtarget):
            guide.bone = link.subtarget
    for handle in handles_of(rope):
        seat_handle(rope, handle)
    if settings.enabled or settings.joints_locked:
        lock_joints(rope, locked=is_live(rope))


def lock_joints(rope: Movable, *, locked: bool) -> None:
    """While the rope is live, clicks miss its joints, and keys on them are muted: they would fight its pose."""
    armature, settings = cast(Armature, rope.object.data), settings_of(rope)
    for bone in [armature.bones[name] for name in joint_bones(rope)] if armature.is_editable else ():
        if bone.hide_select != locked:
            bone.hide_select = locked
    for curve in joint_curves(rope) if locked or not settings.enabled else ():
        if curve.mute != locked and not holds_baked_curves(curve):
            curve.mute = locked
    if settings.joints_locked != settings.enabled:
        settings.joints_locked = settings.enabled


def holds_baked_curves(curve: FCurve) -> bool:
    """A live copy of a baked rope may still share the original's action."""
    return isinstance(curve.id_data, Action) and holds_bake(curve.id_data)
