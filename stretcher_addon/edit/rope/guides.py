"""Adding, reordering and removing a rope's guides."""

import math
import numbers
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import cast

import numpy as np
from bpy.types import Object
from mathutils import Vector

from ...blender.actions import move_curves, remove_curves
from ...blender.compat import current
from ...blender.movables import Movable, MovableBone
from ...blender.placing import shown_point
from ...core.arrays import Floats
from ...core.errors import StretcherError
from ...core.stretch import TOO_LARGE
from ...graph.describe import aims_of, follows
from ...kinds.rope.guides import guide_movable, guides_of
from ...kinds.rope.joints import is_rope
from ...kinds.rope.resize import size_of
from ...kinds.rope.solver import MAX_SEGMENTS
from ...model.activity import tag_update
from ...model.kind import Point
from ...model.settings import Guide, settings_of
from ...model.shape import bounds
from ...model.state import check_editable
from ..settings import show

_MOST_GUIDES = 32
_WHEEL_SEGMENT = 0.5
"""A segment of this share of a wheel's radius cuts 3% of that radius off the corner."""


def check_rope(rope: Movable) -> None:
    if not is_rope(rope):
        raise StretcherError(f"{rope.label} is not a rope. Give the armature that add_rope returned.")
    check_editable(rope)


def add_guide(rope: Movable, through: Movable, *, radius: float = 0.0, flip: bool = False) -> Guide:
    """Add a guide after the others."""
    _check(rope, through, radius, 1)
    guide = _append(rope, through, radius)
    guide.flip = bool(flip)
    _face_corners(rope, [len(guides_of(rope)) - 1])
    show([rope])
    return guide


def pass_through(rope: Movable, movables: Sequence[Movable], *, wheels: bool | None) -> None:
    """Add guides, each where it makes the route the least longer. With `wheels` None, the discs are wheels."""
    radii = {item: _rim(rope, item) if wheels or (wheels is None and _is_disc(item)) else 0.0 for item in movables}
    for movable, radius in radii.items():
        _check(rope, movable, radius, len(radii))
    start = shown_point(rope)
    for movable in sorted(radii, key=lambda item: (shown_point(item) - start).length):
        stops, point = _stops(rope), shown_point(movable)
        costs = [
            (point - before).length + ((after - point).length - (after - before).length if after else 0.0)
            for before, after in pairwise(stops)
            if before
        ]
        _append(rope, movable, radii[movable])
        if not rope.object.override_library:
            move_guide(rope, len(costs) - 1, int(np.argmin(costs)))
    _face_corners(rope, [index for index, guide in enumerate(guides_of(rope)) if guide_movable(guide) in radii])
    show([rope])


def _check(rope: Movable, through: Movable, radius: object, count: int) -> None:
    check_rope(rope)
    if not isinstance(radius, numbers.Real) or not 0.0 <= float(radius) < TOO_LARGE:
        raise StretcherError(
            f"{rope.label}: a guide's radius cannot be {radius!r}. Give 0 for an eye, or more for a wheel."
        )
    if len(guides_of(rope)) + count > _MOST_GUIDES:
        raise StretcherError(f"{rope.label} can have {_MOST_GUIDES} guides at most. Use two ropes.")
    if through == rope or follows(rope, [Point(through, offset=(0.0, 0.0, 1.0) if radius else None)]):
        raise StretcherError(
            f"{through.label} hangs from {rope.label}, so it cannot guide it. Unparent it, or choose another."
        )
    centre, axis = shown_point(through), _axis(through)
    stops = _stops(rope)
    for name, end in (("anchor", stops[0]), ("target", stops[-1])):
        if end and max(cast(Vector, (end - centre).cross(axis)).length, abs((end - centre).dot(axis))) < 0.9999 * float(
            radius
        ):
            raise StretcherError(
                f"{through.label}: a wheel of radius {float(radius):.4g} would hold the {name} of {rope.label}. "
                "Give a smaller radius, or move them apart."
            )


def _append(rope: Movable, through: Movable, radius: float) -> Guide:
    settings = settings_of(rope)
    guide = settings.guides.add()
    guide.object, guide.bone, guide.radius = through.object, through.bone, radius
    settings.active_guide = len(settings.guides) - 1
    return guide


def _axis(movable: Movable) -> Vector:
    return movable.evaluated(current().evaluated_depsgraph_get()).world().to_3x3().normalized() @ Vector(
        (0.0, 0.0, 1.0)
    )


def _stops(rope: Movable) -> list[Vector | None]:
    """Return the anchor, each guide, and the target or None. A deleted guide stands at the stop before it."""
    stops, target = [shown_point(rope)], aims_of(rope)[0]
    for movable in map(guide_movable, guides_of(rope)):
        stops.append(shown_point(movable) if movable else stops[-1])
    is_held = target and settings_of(rope).hold_end
    return [*stops, shown_point(target, settings_of(rope).head_tail) if target and is_held else None]


def _face_corners(rope: Movable, indices: Iterable[int]) -> None:
    """Have the rope go round the outside of these guides' corners. Where it runs straight, it goes over the top."""
    stops, guides, down = _stops(rope), guides_of(rope), Vector(settings_of(rope).gravity[:]).normalized()
    for index in indices:
        before, centre, after = cast(list[Vector], stops[index : index + 3])
        onward = (after - centre).normalized() + 1e-3 * down if after else down
        turn = cast(Vector, (centre - before).cross(onward))
        guides[index].clockwise = turn.dot(_axis(cast(Movable, guide_movable(guides[index])))) < 0.0


def _size(movable: Movable) -> Floats:
    shown = movable.evaluated(current().evaluated_depsgraph_get())
    box = None if movable.bone else bounds(shown)
    reach = shown.struct.length if isinstance(shown, MovableBone) else shown.object.empty_display_size
    sizes: Floats = np.abs(shown.world().to_scale()[:]) * (2.0 * reach if box is None else np.ptp(box, axis=0))
    return sizes


def _is_disc(movable: Movable) -> bool:
    """Return whether a mesh is round about Z, and solid at its middle. A ring is an eye, and so is a ball."""
    shown = movable.evaluated(current().evaluated_depsgraph_get()).object
    x, y, z = _size(movable).tolist()
    if (
        movable.bone
        or shown.type != "MESH"
        or not shown.is_evaluated
        or not math.isclose(x, y, rel_tol=0.1)
        or z > 0.9 * x
    ):
        return False
    return bool(shown.ray_cast((1e-5, 1e-5, 1e3), (0.0, 0.0, -1.0))[0])


def _rim(rope: Movable, wheel: Movable) -> float:
    """Return the radius at which the rope lies on a wheel's rim."""
    scale = shown_scale(rope)
    return float(_size(wheel)[:2].max() + scale * (size_of(rope).thickness or 0.0)) / 2.0


def shown_scale(rope: Movable) -> float:
    """Return one of the rope's own units in the world."""
    world = rope.evaluated(current().evaluated_depsgraph_get()).world()
    return abs(world.determinant()) ** (1.0 / 3.0) if settings_of(rope).scale_with_parent else 1.0


def segments_for_wheels(rope: Movable) -> int:
    """Return how many segments would follow the smallest wheel closely, or 0 if the rope has enough."""
    settings, radii = settings_of(rope), [guide.radius for guide in guides_of(rope) if guide.object and guide.radius]
    wanted = min(math.ceil(settings.rope_length / (_WHEEL_SEGMENT * min(radii))), MAX_SEGMENTS) if radii else 0
    return wanted if wanted > 1.25 * settings.segments else 0


def move_guide(rope: Movable, index: int, to: int) -> None:
    """Keys and drivers on an influence name their guide by its place in the list, so they move along."""
    check_rope(rope)
    settings = settings_of(rope)
    order = list(range(len(settings.guides)))
    if index == to or not (index in order and to in order):
        return
    _check_not_the_librarys(rope, min(index, to))
    order.insert(to, order.pop(index))
    settings.guides.move(index, to)
    move_curves(rope, {_influence(old): _influence(new) for new, old in enumerate(order) if old != new})
    settings.active_guide = to
    tag_update(rope.object)


def remove_guide(rope: Movable, index: int) -> None:
    settings, last = settings_of(rope), len(guides_of(rope)) - 1
    _check_not_the_librarys(rope, index)
    move_guide(rope, index, last)
    remove_curves(rope, lambda path: path == _influence(last))
    settings.guides.remove(last)
    settings.active_guide = max(min(index, last - 1), 0)
    show([rope])


def _influence(index: int) -> str:
    return f"stretcher.guides[{index}].influence"


def _check_not_the_librarys(rope: Movable, index: int) -> None:
    override = rope.object.override_library
    if override and index < len(guides_of(Movable(cast(Object, override.reference)))):
        raise StretcherError(
            f"{rope.label} has that guide from its library. Change it there, or set its Influence to 0."
        )
