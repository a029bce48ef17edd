"""Adding, adjusting and removing stretchers."""

from typing import Annotated

from bpy.props import BoolProperty, EnumProperty

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.blender.selection import as_ends, selected_movables
from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.core.settings import AXES
from ..stretcher_addon.edit import sizing
from ..stretcher_addon.edit import stretchers as editing
from ..stretcher_addon.graph.owners import active_owner, others_selected, selected_stretchers
from ..stretcher_addon.kinds.lookup import as_owner
from ..stretcher_addon.model.settings import has_settings, settings_of
from .base import LINKED, NO_STRETCHER, OnActive, OnSelected, OnStraight, ReportingOperator, straight_only


class STRETCHER_OT_add(ReportingOperator):
    """Stretch the active object or bone to the other selected one, with its tip on the target"""

    bl_idname, bl_label = "stretcher.add", "Add Stretcher"
    axis: Annotated[
        str,
        EnumProperty(
            name="Axis",
            description="The axis that faces the target and stretches. A bone always uses Y",
            items=[
                ("LONGEST", "Longest", "The axis along which the geometry reaches furthest"),
                *((axis, axis, f"The owner's {axis} axis") for axis in AXES),
            ],
            options={"SKIP_SAVE"},
        ),
    ]
    keep_thickness: Annotated[
        bool,
        BoolProperty(name="Keep Thickness", description="Set Width Ratio to 0", default=True, options={"SKIP_SAVE"}),
    ]
    origin_to_end: Annotated[
        bool,
        BoolProperty(
            name="Move Origin to End",
            description="If the origin is inside the mesh, move it to the end that stays",
            options={"SKIP_SAVE"},
        ),
    ]

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        owner = active_owner(context)
        if owner is None:
            return "Select the target, then the object to stretch"
        return straight_only(owner) or (LINKED if owner.object.library else "")

    def run(self, context: Context) -> None:
        owner, target = _owner_and_target(context)
        if not self.properties.is_property_set("axis"):
            self.axis = sizing.propose_axis(owner, target) or self.axis
        width = {"width_ratio": 0.0} if self.keep_thickness else {}
        sizing.add_fitted(owner, target, None if self.axis == "LONGEST" else self.axis, **width)
        try:
            if self.origin_to_end:
                sizing.origin_to_end(owner)
        except StretcherError as error:  # The stretcher is there all the same, and needs its undo step.
            self.report({"WARNING"}, str(error))


def _owner_and_target(context: Context) -> tuple[Movable, Movable | None]:
    owner = active_owner(context)
    assert owner is not None
    others = as_ends(movable for movable in selected_movables(context) if movable != owner)
    if len(others) > 1:
        raise StretcherError(f"{owner.label} can have one target. Select only that, then the owner.")
    return owner, others[0] if others else None


class STRETCHER_OT_remove(ReportingOperator):
    """Take the stretcher away, with its bake or rig, and give the owner back as it was"""

    bl_idname, bl_label = "stretcher.remove", "Remove Stretcher"

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        owner = active_owner(context)
        return "" if owner and has_settings(owner) else NO_STRETCHER

    def run(self, context: Context) -> None:
        editing.remove([owner for owner in [active_owner(context)] if owner])


class STRETCHER_OT_copy_to_selected(OnActive):
    """Give the other selected objects or bones the same stretcher"""

    bl_idname, bl_label = "stretcher.copy_to_selected", "Copy to Selected"
    keep_own: Annotated[
        bool,
        BoolProperty(
            name="Keep Target and Length",
            description="Leave each one its own target and resting length",
            options={"SKIP_SAVE"},
        ),
    ]

    def run_on(self, context: Context, owner: Movable) -> None:
        others = list(dict.fromkeys(map(as_owner, others_selected(context, owner))))
        if not others:
            raise StretcherError(f"Select the others first, then {owner.label}.")
        for error in editing.copy_settings(owner, others, keep_own=self.keep_own):
            self.report({"WARNING"}, str(error))


class STRETCHER_OT_rest_from_distance(OnActive):
    """Set Resting Length to the present distance to the target"""

    bl_idname, bl_label = "stretcher.rest_from_distance", "From Distance"

    def run_on(self, _context: Context, owner: Movable) -> None:
        sizing.rest_at_distance(owner)


class STRETCHER_OT_rest_from_mesh(OnActive):
    """Set Resting Length to the owner's own length, so that its tip lands on the target"""

    bl_idname, bl_label = "stretcher.rest_from_mesh", "From Mesh"

    def run_on(self, _context: Context, owner: Movable) -> None:
        sizing.rest_at_mesh(owner)


class STRETCHER_OT_scale_to_rest(OnStraight):
    """Scale the owner along its axis until it is Resting Length long, so that its tip lands on the target"""

    bl_idname, bl_label = "stretcher.scale_to_rest", "Fit Artwork to Length"

    def run_on(self, _context: Context, owner: Movable) -> None:
        sizing.scale_to_rest(owner)


class STRETCHER_OT_origin_to_end(OnStraight):
    """Move the origin from inside the mesh to the end that stays, so that nothing sticks out behind"""

    bl_idname, bl_label = "stretcher.origin_to_end", "Move Origin to End"

    def run_on(self, _context: Context, owner: Movable) -> None:
        if not sizing.origin_to_end(owner):
            self.report({"INFO"}, f"{owner.label} keeps its origin: it is at the end, or the geometry needs it")


class STRETCHER_OT_sleep(OnSelected):
    """Make the selected stretchers hold their pose"""

    bl_idname, bl_label = "stretcher.sleep", "Sleep"

    def run(self, context: Context) -> None:
        for owner in selected_stretchers(context):
            settings_of(owner).mute = True


class STRETCHER_OT_wake(OnSelected):
    """Make the selected stretchers follow their targets again"""

    bl_idname, bl_label = "stretcher.wake", "Wake"

    def run(self, context: Context) -> None:
        for owner in selected_stretchers(context):
            settings_of(owner).mute = False


CLASSES = (
    STRETCHER_OT_add,
    STRETCHER_OT_remove,
    STRETCHER_OT_copy_to_selected,
    STRETCHER_OT_rest_from_distance,
    STRETCHER_OT_rest_from_mesh,
    STRETCHER_OT_scale_to_rest,
    STRETCHER_OT_origin_to_end,
    STRETCHER_OT_sleep,
    STRETCHER_OT_wake,
)
