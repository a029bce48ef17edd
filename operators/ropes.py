"""Adding and resizing ropes."""

from collections.abc import Sequence
from typing import Annotated, Any, cast

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Event

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.evaluation import millimetre
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.blender.placing import End
from ..stretcher_addon.blender.selection import select_only, selected_movables
from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.edit.rope.adding import Preset, RopeOrder, add_ordered, resize_rope
from ..stretcher_addon.edit.rope.ends import fit_length
from ..stretcher_addon.graph.owners import active_owner
from ..stretcher_addon.kinds.rope.build import SLACK, RopeSize
from ..stretcher_addon.kinds.rope.joints import is_rope, skin_of
from ..stretcher_addon.kinds.rope.meshes import MeshSource
from ..stretcher_addon.kinds.rope.resize import fragile_edits, remakes_skin, size_of
from ..stretcher_addon.kinds.rope.solver import MAX_SEGMENTS
from .base import OnActive
from .tethers import BetweenSelected

_SIZES = ("length", "thickness", "segments")
_FREE_LENGTH = 2000.0
"""The length of a rope with no target, in millimetres."""


def _switch(name: str, description: str) -> Any:
    return BoolProperty(name=name, description=description, options={"SKIP_SAVE"})


def _size(name: str, description: str) -> Any:
    return FloatProperty(
        name=name, description=description, min=0.0, precision=4, subtype="DISTANCE", options={"SKIP_SAVE"}
    )


def _segments(description: str) -> Any:
    return IntProperty(name="Segments", description=description, min=0, max=MAX_SEGMENTS, options={"SKIP_SAVE"})


class STRETCHER_OT_add_rope(BetweenSelected):
    """Hang a rope from the active object or bone to each other selected one. With no other, its end hangs free"""

    bl_idname, bl_label = "stretcher.add_rope", "Add Rope"
    kind: Annotated[
        Preset,
        EnumProperty(
            name="Kind",
            description="What hangs",
            items=[
                ("ROPE", "Hanging Rope", "A round rope with a little slack"),
                ("CHAIN", "Chain", "A chain of rigid links"),
                ("MESH", "Rope from Mesh", "A copy of your own long mesh, or a chain of your own link"),
                ("GRAPPLE", "Grapple", "A line that starts drawn in, and catches the target on the current frame"),
                ("WINCH", "Winch", "A line that is always taut: it winds in and out as its target moves"),
                ("STRINGS", "Puppet Strings", "A thin string to each target, from the nearest part of the control bar"),
            ],
            options={"SKIP_SAVE"},
        ),
    ]
    mesh: Annotated[str, StringProperty(name="Mesh", description="The object to copy", options={"SKIP_SAVE"})]
    repeat: Annotated[bool, _switch("Repeat", "Make a chain of rigid links")]
    mesh_axis: Annotated[
        str,
        EnumProperty(
            name="Axis",
            description="The mesh's axis that runs along the rope",
            items=[("LONGEST", "Longest", "Its longest axis"), *((axis, axis, f"Its {axis} axis") for axis in "XYZ")],
            options={"SKIP_SAVE"},
        ),
    ]
    roll: Annotated[
        float,
        FloatProperty(name="Roll", description="Turn the mesh about the rope", subtype="ANGLE", options={"SKIP_SAVE"}),
    ]
    alternate: Annotated[
        str,
        EnumProperty(
            name="Alternate",
            description="Whether every other link is rolled by a quarter turn",
            items=[
                ("AUTO", "If Hollow", "Alternate links that have a hole, so that they hook into each other"),
                ("ON", "On", "As in a chain"),
                ("OFF", "Off", "As the planks of a bridge"),
            ],
            options={"SKIP_SAVE"},
        ),
    ]
    length: Annotated[float, _size("Length", "The whole rope. At 0, one that suits the distance")]
    thickness: Annotated[float, _size("Thickness", "At 0, one that suits its length, or the mesh's own")]
    segments: Annotated[int, _segments("How many parts bend, or how many links there are. At 0, as many as suit it")]
    proposed: Annotated[
        Sequence[float],
        FloatVectorProperty(
            name="Proposed", description="The sizes that were chosen for the artist", options={"HIDDEN", "SKIP_SAVE"}
        ),
    ]

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        return "" if selected_movables(context) else "Select the targets, then what they hang from"

    def invoke(self, context: Context, _event: Event) -> set[str]:
        if self.kind == "MESH" and not self.mesh:
            return set(context.window_manager.invoke_props_dialog(self.as_blender(), confirm_text="Add"))
        return self.execute(context)

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(self, "kind")
        if self.kind == "MESH":
            layout.prop_search(self, "mesh", context.scene, "objects")
            for name in ("mesh_axis", "roll", "repeat", *["alternate"] * self.repeat):
                layout.prop(self, name)
        elif self.kind in ("GRAPPLE", "WINCH"):
            layout.prop(self, "repeat", text="Chain")
        for name in _SIZES:
            layout.prop(self, name)
        for name in ("anchor_end", "target_end"):
            layout.row().prop(self, name, expand=True)

    def run(self, context: Context) -> None:
        """Adjust Last Operation shows the sizes that were chosen. Those that the artist leaves are chosen again."""
        for name, proposed in zip(_SIZES, self.proposed, strict=True):
            if getattr(self, name) == proposed:
                setattr(self, name, 0)
        if len(selected := selected_movables(context)) > 1:
            super().run(context)
        else:
            anchor = self.ends(selected, self.anchor_end)[0]
            select_only(context, self.make(context, anchor, None, _FREE_LENGTH * millimetre(context.scene) / SLACK))
        size = size_of(cast(Movable, active_owner(context)))
        self.proposed = [0.0 if getattr(self, name) else getattr(size, name) or 0.0 for name in _SIZES]
        for name in _SIZES:
            setattr(self, name, getattr(self, name) or getattr(size, name) or 0)

    def pair(self, anchors: list[End], targets: list[End]) -> list[tuple[End, End]]:
        if self.kind != "STRINGS":
            return super().pair(anchors, targets)
        return [(min(anchors, key=lambda bar: (bar.point() - limb.point()).xy.length), limb) for limb in targets]

    def make(self, context: Context, anchor: End, target: End | None, usual_distance: float) -> Movable:
        if target is None and self.kind in ("GRAPPLE", "WINCH", "STRINGS"):
            raise StretcherError(f"{anchor.movable.label} is all that is selected. Select the target first, then this.")
        obj = (context.scene.objects.get(self.mesh) or bpy.data.objects.get(self.mesh)) if self.kind == "MESH" else None
        mesh = MeshSource(obj, None if self.mesh_axis == "LONGEST" else self.mesh_axis, self.roll) if obj else None
        repeat = self.kind == "CHAIN" or (self.repeat and self.kind in ("MESH", "GRAPPLE", "WINCH"))
        alternate = None if self.alternate == "AUTO" else self.alternate == "ON"
        order = RopeOrder(self.kind, self.length, self.thickness, self.segments, mesh, repeat, alternate)
        return add_ordered(order, anchor, target, usual_distance, context.scene.frame_current)


class OnRope(OnActive):
    @classmethod
    def why_disabled(cls, context: Context) -> str:
        owner = active_owner(context)
        return super().why_disabled(context) if owner and is_rope(owner) else "Select a rope"


class STRETCHER_OT_fit_length(OnRope):
    """Make the rope just long enough for the furthest that its ends get in the scene's frame range"""

    bl_idname, bl_label = "stretcher.fit_length", "Fit Length to Shot"
    slack: Annotated[
        float,
        FloatProperty(
            name="Slack",
            description="What it has to spare then",
            default=2.0,
            min=0.0,
            max=1000.0,
            subtype="PERCENTAGE",
        ),
    ]

    def run_on(self, _context: Context, owner: Movable) -> None:
        fit_length(owner, self.slack / 100.0)


class STRETCHER_OT_resize_rope(OnRope):
    """Give the rope another length, thickness or number of segments"""

    bl_idname, bl_label = "stretcher.resize_rope", "Resize Rope"
    length: Annotated[float, _size("Length", "The whole rope. At 0, as it is")]
    thickness: Annotated[float, _size("Thickness", "At 0, as it is")]
    segments: Annotated[int, _segments("How many parts bend, or how many links there are. At 0, as it is")]
    discard_edits: Annotated[
        bool, _switch("Discard Edits", "Resize even if painted weights, or edits to single links, cannot be kept")
    ]

    def invoke(self, context: Context, _event: Event) -> set[str]:
        if owner := active_owner(context):
            size = self._wanted(owner)
            self.length, self.segments, self.thickness = size.length, size.segments, size.thickness or 0.0
            self._old, self._fragile = size_of(owner), fragile_edits(owner)
        return set(context.window_manager.invoke_props_dialog(self.as_blender(), confirm_text="Resize"))

    def draw(self, context: Context) -> None:
        layout, owner = self.layout, active_owner(context)
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in ("length", "thickness", "segments"):
            layout.prop(self, name)
        skin, size = owner and skin_of(owner), RopeSize(self.length, self.segments, self.thickness)
        if skin and vars(self).get("_fragile") and remakes_skin(self._old, size, skin):
            layout.label(text=f"{self._fragile} would be lost", icon="ERROR")
            layout.prop(self, "discard_edits")

    def _wanted(self, rope: Movable) -> RopeSize:
        old = size_of(rope)
        return RopeSize(
            self.length or old.length, self.segments or old.segments, self.thickness or old.thickness or None
        )

    def run_on(self, _context: Context, owner: Movable) -> None:
        size = self._wanted(owner)
        size = RopeSize.checked(owner.label, size.length, size.segments, size.thickness)
        resize_rope(owner, size, discard_edits=self.discard_edits)


CLASSES = (STRETCHER_OT_add_rope, STRETCHER_OT_resize_rope, STRETCHER_OT_fit_length)
