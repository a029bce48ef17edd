"""What happens while a tip travels: its arc, and what it carries home.

Each is a constraint at the bottom of the tip's stack, whose influence is keyed on for that one flight.
"""

from typing import Any, NamedTuple, cast

import bpy
import numpy as np
from bpy.types import AnimData, Constraint, CopyLocationConstraint, Object
from mathutils import Vector

from ..blender.compat import has_custom, remove_curve
from ..blender.movables import Movable, add_constraint, movables_of
from ..blender.placing import HOME, delete_object, home_of, new_object, shown_point
from ..blender.rollback import Rollback
from ..core.errors import StretcherError
from ..graph.dependencies import dependencies_of
from ..model.state import check_editable
from .event_keys import active_curve, influence_path, write_key
from .measuring import measure

_ARC, _CARRY = "Flight Arc", "Flight Start"
INSTANT = 0.05
"""The frames by which a key that nobody sees is set apart from its event."""


class Flight(NamedTuple):
    start: float
    frame: float
    from_home: bool
    to_home: bool


def is_flight(constraint: Constraint) -> bool:
    return constraint.name.startswith((_ARC, _CARRY))


def erase_flight(tip: Object, frame: float) -> None:
    """Remove the arc of the flight that ends on a frame, and stop it from carrying anything."""
    for constraint in list(filter(is_flight, tip.constraints)):
        curve = active_curve(tip, influence_path(constraint.name))
        if curve and abs(curve.keyframe_points[-1].co.x - frame) <= 1.5 * INSTANT:
            remove_curve(cast(AnimData, tip.animation_data), curve)
            pickup = cast(CopyLocationConstraint, constraint).target if constraint.name.startswith(_CARRY) else None
            tip.constraints.remove(constraint)
            if pickup:
                _release(pickup)


def remove_flights(tip: Object) -> None:
    for constraint in tip.constraints:
        if constraint.name.startswith(_CARRY) and (pickup := cast(CopyLocationConstraint, constraint).target):
            _release(pickup)


def _release(pickup: Object) -> None:
    """Delete the empty at which something was picked up, and the two constraints that carried it from there."""
    empties = {pickup}
    for movable in (item for obj in bpy.data.objects if not obj.library for item in movables_of(obj)):
        for constraint in [item for item in movable.struct.constraints if item.name.endswith(f"({pickup.name})")]:
            if curve := active_curve(movable.object, movable.path(influence_path(constraint.name))):
                remove_curve(cast(AnimData, movable.object.animation_data), curve)
            empties |= {target for target in [cast(Any, constraint).target] if target and has_custom(target, HOME)}
            movable.struct.constraints.remove(constraint)
    for empty in empties:
        delete_object(empty)


def lift(owner: Movable, tip: Object, flight: Flight, arc: float) -> None:
    """Raise the middle of a flight by a share of its length, along a parabola.

    On its way out or home, the end is only Extended of the way to the tip. So there a linear lift makes the parabola.
    """
    inputs = measure(owner, np.array([flight.start, flight.frame])).inputs
    start = inputs.origin[0] if flight.from_home else inputs.target[0]
    end = inputs.origin[1] if flight.to_home else inputs.target[1]
    # With no range to map from, the constraint only adds its minimum. Any target will do that does not follow the tip.
    source = next(cast(Any, item).target for item in tip.constraints if cast(Any, item).target)
    constraint = add_constraint(tip, "TRANSFORM", _ARC, Movable(source))
    height, path = arc * float(np.linalg.norm(end - start)), influence_path(constraint.name)
    constraint.to_min_z = constraint.to_max_z = height * (4.0 if flight.from_home or flight.to_home else 1.0)
    if flight.from_home or flight.to_home:
        _key_flight(tip, path, flight, float(flight.from_home), float(flight.to_home))
        return
    for frame, value, easing in (
        (flight.start, 0.0, "EASE_OUT"),
        ((flight.start + flight.frame) / 2.0, 1.0, "EASE_IN"),
    ):
        key: Any = write_key(tip, path, frame, value)
        key.interpolation, key.easing = "QUAD", easing
    write_key(tip, path, flight.frame, 0.0)


def _key_flight(obj: Object, path: str, flight: Flight, first: float, last: float) -> None:
    write_key(obj, path, flight.start - INSTANT, 0.0, constant=True)
    write_key(obj, path, flight.start, first)
    write_key(obj, path, flight.frame, last, constant=True)
    write_key(obj, path, flight.frame + INSTANT, 0.0, constant=True)


def check_carry(owner: Movable, caught: Movable | None) -> Movable:
    if caught is None:
        raise StretcherError(f"{owner.label} holds nothing on that frame, so it has nothing to carry. Attach it first.")
    check_editable(caught)
    if caught in dependencies_of([(owner, False)]).movables:
        raise StretcherError(f"{caught.label} moves {owner.label}, which therefore cannot carry it. Switch Carry off.")
    return caught


def carry_home(owner: Movable, tip: Object, caught: Movable, flight: Flight, arc: float) -> None:
    """Have what was caught go home with the end, and stay there.

    The tip follows its catch, so the catch cannot follow the tip. Both leave from an empty that stands still instead.
    """
    place = Vector(measure(owner, np.array([flight.start])).inputs.target[0].tolist())
    with Rollback() as rollback:
        pickup, home = (
            new_object(f"{caught.bone or caught.object.name} Pickup", None, rollback),
            home_of(owner, rollback),
        )
        rollback.commit()
    pickup.location, pickup.empty_display_size = place, tip.empty_display_size
    _key_flight(
        tip, influence_path(add_constraint(tip, "COPY_LOCATION", _CARRY, Movable(pickup)).name), flight, 1.0, 1.0
    )
    for name, target, first in (("Picked Up", Movable(pickup), 1.0), ("Carried", home, 0.0)):
        constraint = add_constraint(caught.struct, "COPY_LOCATION", f"{name} ({pickup.name})", target)
        path = caught.path(influence_path(constraint.name))
        write_key(caught.object, path, flight.start - INSTANT, 0.0, constant=True)
        write_key(caught.object, path, flight.start, first)
        write_key(caught.object, path, flight.frame, 1.0)
    if arc:  # The lift of the tip, on the empty that both leave from.
        height = 4.0 * arc * (place - shown_point(home)).length
        for frame, value in ((flight.start, place.z), (flight.frame, place.z + height)):
            write_key(pickup, "location", frame, value, index=2)
    caught.object.update_tag(refresh={"OBJECT", "TIME"})
