"""The property groups in a rope's lists of guides and handles."""

from collections.abc import Callable
from typing import cast

from bpy import props
from bpy.types import Context, Object, PropertyGroup

from ...model.activity import tag_update

_OVERRIDABLE = {"LIBRARY_OVERRIDABLE"}


def _changed(entry: PropertyGroup, _context: Context) -> None:
    tag_update(cast(Object, entry.id_data))


def _field(kind: Callable[..., object], name: str, description: str, **details: object) -> object:
    details = {"options": set(), **details}
    return kind(name=name, description=description, override=_OVERRIDABLE, update=_changed, **details)


def _share(name: str, description: str, default: float, **details: object) -> object:
    details = {"min": 0.0, "max": 1.0, "subtype": "FACTOR", **details}
    return _field(props.FloatProperty, name, description, default=default, **details)


_GUIDE = {
    "object": _field(props.PointerProperty, "Object", "What the rope runs through or round", type=Object),
    "bone": _field(props.StringProperty, "Bone", "The object's bone that is the guide"),
    "radius": _field(
        props.FloatProperty,
        "Radius",
        "0 makes an eye. More makes a wheel about the guide's Z axis",
        min=0.0,
        subtype="DISTANCE",
    ),
    "flip": _field(props.BoolProperty, "Flip", "Go the other way round the wheel"),
    "influence": _share("Influence", "At 0 the rope ignores this guide", 1.0, options={"ANIMATABLE"}),
    "clockwise": _field(props.BoolProperty, "Clockwise", "The way round the wheel, before Flip", options={"HIDDEN"}),
}
_HANDLE = {
    "object": _field(props.PointerProperty, "Object", "The empty whose location pushes the rope", type=Object),
    "position": _share("Position", "Where it is on the rope: 0 is the anchor's end, and 1 the other", 0.5),
    "falloff": _share("Falloff", "The share of the rope, to each side, over which the push fades", 0.3, min=0.001),
}
ROPE_GROUPS = [
    type(name, (PropertyGroup,), {"__annotations__": fields})
    for name, fields in (("StretcherGuide", _GUIDE), ("StretcherHandle", _HANDLE))
]


def rope_fields() -> dict[str, object]:
    """Return the fields that an object's settings have for ropes."""
    collection: Callable[..., object] = props.CollectionProperty
    lists = {"options": set[str](), "override": {*_OVERRIDABLE, "USE_INSERTION"}}
    return {
        "guides": collection(
            name="Guides", description="What the rope runs through, from the anchor on", type=ROPE_GROUPS[0], **lists
        ),
        "handles": collection(
            name="Handles", description="The empties that shape the rope", type=ROPE_GROUPS[1], **lists
        ),
        "joints_locked": _hidden(props.BoolProperty, "Keys on the joints may have been muted"),
        "holsters": _hidden(props.BoolProperty, "Drawn in, its tip points the way its anchor does"),
        "simulation": _hidden(props.StringProperty, "The simulated motion"),
        "simulation_id": _hidden(props.StringProperty, "A digest of that, which is quicker to read"),
        "active_guide": _hidden(props.IntProperty, "The guide to edit"),
    }


def _hidden(kind: Callable[..., object], description: str) -> object:
    return kind(description=description, options={"HIDDEN"}, override=_OVERRIDABLE)
