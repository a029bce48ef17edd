"""Directing a rope: guides, handles and free ends."""

from typing import Annotated, Any, cast

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.blender.selection import select_only
from ..stretcher_addon.edit.rope import ends, guides, handles
from ..stretcher_addon.graph.owners import active_owner
from ..stretcher_addon.kinds.rope.guides import guides_of
from ..stretcher_addon.kinds.rope.joints import is_rope
from ..stretcher_addon.model.settings import settings_of
from .ends import WithOthers, chosen_stretcher, other_ends
from .ropes import OnRope


class RopeAndOthers(WithOthers):
    @classmethod
    def why_disabled(cls, context: Context) -> str:
        rope = chosen_stretcher(context)
        return (
            "" if rope and is_rope(rope) and other_ends(context, rope) else "Select a rope, and another object or bone"
        )

    def run(self, context: Context) -> None:
        rope = cast(Movable, chosen_stretcher(context))
        self.run_with(rope, other_ends(context, rope))
        if context.mode == "OBJECT" and rope.object.visible_get():
            select_only(context, rope)

    def run_with(self, rope: Movable, others: list[Movable]) -> None:
        raise NotImplementedError


class STRETCHER_OT_pass_through(RopeAndOthers):
    """Run the rope through the other selected objects or bones, or round them if they are wheels"""

    bl_idname, bl_label = "stretcher.pass_through", "Pass Through Selected"
    shape: Annotated[
        str,
        EnumProperty(
            name="As",
            description="What the guides are",
            items=[
                ("AUTO", "By Shape", "A solid disc about its Z axis is a wheel, and anything else an eye"),
                ("EYE", "Eyes", "The rope passes through each one's origin"),
                ("WHEEL", "Wheels", "The rope goes round each one's Z axis, on its rim"),
            ],
            options={"SKIP_SAVE"},
        ),
    ]

    def run_with(self, rope: Movable, others: list[Movable]) -> None:
        guides.pass_through(rope, others, wheels=None if self.shape == "AUTO" else self.shape == "WHEEL")


class _OnGuide(OnRope):
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        rope = cast(Movable, active_owner(context))
        return super().why_disabled(context) or (
            "" if settings_of(rope).active_guide < len(guides_of(rope)) else "It has no guide"
        )


class STRETCHER_OT_move_guide(_OnGuide):
    """Have the rope meet this guide sooner or later"""

    bl_idname, bl_label = "stretcher.move_guide", "Move Guide"
    step: Annotated[int, IntProperty(name="Step", description="How many places it moves toward the end", default=1)]

    def run_on(self, _context: Context, owner: Movable) -> None:
        guides.move_guide(owner, settings_of(owner).active_guide, settings_of(owner).active_guide + self.step)


class STRETCHER_OT_remove_guide(_OnGuide):
    """Take the rope off this guide. The object stays"""

    bl_idname, bl_label = "stretcher.remove_guide", "Remove Guide"

    def run_on(self, _context: Context, owner: Movable) -> None:
        guides.remove_guide(owner, settings_of(owner).active_guide)


def _share(name: str, description: str, default: float, least: float) -> Any:
    return FloatProperty(
        name=name, description=description, default=default, min=least, max=1.0, subtype="FACTOR", options={"SKIP_SAVE"}
    )


class STRETCHER_OT_add_handle(OnRope):
    """Add an empty that rides the rope. Move and key it to shape the rope there"""

    bl_idname, bl_label = "stretcher.add_handle", "Add Handle"
    position: Annotated[float, _share("Position", "Where it is on the rope: 0 is the anchor's end", 0.5, 0.0)]
    falloff: Annotated[float, _share("Falloff", "The share of the rope, to each side, that it moves", 0.3, 0.001)]

    def run_on(self, context: Context, owner: Movable) -> None:
        if not self.properties.is_property_set("position"):
            self.position = handles.free_position(owner)
        select_only(context, Movable(handles.add_handle(owner, self.position, falloff=self.falloff)))


class STRETCHER_OT_keys_to_handles(OnRope):
    """Replace the location keys on the rope's joints with handles that do the same"""

    bl_idname, bl_label = "stretcher.keys_to_handles", "Turn Keys into Handles"

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        rope = cast(Movable, active_owner(context))
        return super().why_disabled(context) or ("" if handles.keyed_joints(rope) else "No joint has location keys")

    def run_on(self, context: Context, owner: Movable) -> None:
        select_only(context, Movable(handles.keys_to_handles(owner)[0]))


class STRETCHER_OT_let_go(OnRope):
    """Key one end of the rope to hang free, from the current frame on"""

    bl_idname, bl_label = "stretcher.let_go", "Let Go"
    start: Annotated[
        bool,
        BoolProperty(name="Start", description="Let go of the anchor's end, not the target's", options={"SKIP_SAVE"}),
    ]

    def run_on(self, context: Context, owner: Movable) -> None:
        ends.let_go(owner, context.scene.frame_current, start=self.start)


class STRETCHER_OT_hang_from_end(RopeAndOthers):
    """Free the rope's end, and hang the other selected objects or bones from it by their origins"""

    bl_idname, bl_label = "stretcher.hang_from_end", "Hang Selected from End"

    def run_with(self, rope: Movable, others: list[Movable]) -> None:
        ends.hang_from_end(rope, others)


class STRETCHER_OT_hold_back(OnRope):
    """Stop the target, with whatever carries it, where the rope goes taut"""

    bl_idname, bl_label = "stretcher.hold_back", "Hold Target Back"
    level: Annotated[
        bool, BoolProperty(name="Keep Height", description="It stays on the ground, and is not pulled up", default=True)
    ]

    def run_on(self, _context: Context, owner: Movable) -> None:
        self.report({"INFO"}, f"{ends.hold_back(owner, level=self.level).label} has a Limit Distance constraint")


CLASSES = (
    *(STRETCHER_OT_pass_through, STRETCHER_OT_move_guide, STRETCHER_OT_remove_guide, STRETCHER_OT_add_handle),
    *(STRETCHER_OT_keys_to_handles, STRETCHER_OT_let_go, STRETCHER_OT_hang_from_end, STRETCHER_OT_hold_back),
)
