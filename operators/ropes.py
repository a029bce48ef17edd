"""Adding and resizing ropes."""

from typing import Annotated, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Event

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.blender.placing import End
from ..stretcher_addon.edit.ropes import Preset, RopeOrder, add_ordered, resize_rope
from ..stretcher_addon.graph.owners import active_owner
from ..stretcher_addon.kinds.rope.build import RopeSize
from ..stretcher_addon.kinds.rope.joints import is_rope, skin_of
from ..stretcher_addon.kinds.rope.resize import fragile_edits, remakes_skin, size_of
from ..stretcher_addon.kinds.rope.solver import MAX_SEGMENTS
from .base import OnActive
from .tethers import BetweenSelected


def _size(name: str, description: str) -> Any:
    return FloatProperty(
        name=name, description=description, min=0.0, precision=4, subtype="DISTANCE", options={"SKIP_SAVE"}
    )


def _segments(description: str) -> Any:
    return IntProperty(name="Segments", description=description, min=0, max=MAX_SEGMENTS, options={"SKIP_SAVE"})


class STRETCHER_OT_add_rope(BetweenSelected):
    """Hang a rope from the active object or bone to each other selected one. It sags while it has slack"""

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
            ],
            options={"SKIP_SAVE"},
        ),
    ]
    mesh: Annotated[str, StringProperty(name="Mesh", description="The object to copy", options={"SKIP_SAVE"})]
    repeat: Annotated[
        bool, BoolProperty(name="Repeat", description="The mesh is one link of a chain", options={"SKIP_SAVE"})
    ]
    length: Annotated[float, _size("Length", "The whole rope. At 0, a fifth more than the distance")]
    thickness: Annotated[float, _size("Thickness", "At 0, one that suits its length, or the mesh's own")]
    segments: Annotated[int, _segments("How many parts bend, or how many links there are. At 0, as many as suit it")]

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
            layout.prop(self, "repeat")
        for name in ("length", "thickness", "segments"):
            layout.prop(self, name)
        for name in ("anchor_end", "target_end"):
            layout.row().prop(self, name, expand=True)

    def make(self, context: Context, anchor: End, target: End, usual_distance: float) -> Movable:
        mesh = context.scene.objects.get(self.mesh) or bpy.data.objects.get(self.mesh)
        order = RopeOrder(self.kind, self.length, self.thickness, self.segments, mesh, self.repeat)
        return add_ordered(order, anchor, target, usual_distance, context.scene.frame_current)


class STRETCHER_OT_resize_rope(OnActive):
    """Give the rope another length, thickness or number of segments"""

    bl_idname, bl_label = "stretcher.resize_rope", "Resize Rope"
    length: Annotated[float, _size("Length", "The whole rope. At 0, as it is")]
    thickness: Annotated[float, _size("Thickness", "At 0, as it is")]
    segments: Annotated[int, _segments("How many parts bend, or how many links there are. At 0, as it is")]
    discard_edits: Annotated[
        bool,
        BoolProperty(
            name="Discard Edits",
            description="Resize even if painted weights, or edits to single links, cannot be kept",
            options={"SKIP_SAVE"},
        ),
    ]

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        owner = active_owner(context)
        return super().why_disabled(context) if owner and is_rope(owner) else "Select a rope"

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


CLASSES = (STRETCHER_OT_add_rope, STRETCHER_OT_resize_rope)
