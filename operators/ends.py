"""Working with a stretcher's far end: catching, drawing in, dragging, and riding on it."""

from typing import Annotated, Any

from bpy.props import BoolProperty, FloatProperty

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.blender.selection import as_ends, select_only
from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.edit import ends
from ..stretcher_addon.edit.catching import TRAVEL, attach, tip_of
from ..stretcher_addon.edit.ends import use_deforming_bones
from ..stretcher_addon.graph.owners import active_owner, others_selected, selected_stretchers
from ..stretcher_addon.model.state import is_stretcher
from .base import OnActive, OnSelected, ReportingOperator, bone_end, end_on


def _travel() -> Any:
    return FloatProperty(
        name="Travel", description="How many frames it takes to get there", default=TRAVEL, min=0.0, step=100
    )


def _arc() -> Any:
    description = "How high the tip flies, as a share of its distance"
    return FloatProperty(
        name="Arc", description=description, min=-10.0, max=10.0, soft_min=0.0, soft_max=1.0, subtype="FACTOR"
    )


def chosen_stretcher(context: Context) -> Movable | None:
    """Return the active stretcher, or else the only selected one, so that the order of selection does not matter."""
    active = active_owner(context)
    if active and is_stretcher(active):
        return active
    selected = selected_stretchers(context)
    return selected[0] if len(selected) == 1 else None


def other_ends(context: Context, owner: Movable) -> list[Movable]:
    return as_ends(other for other in others_selected(context, owner) if other.object != tip_of(owner))


def _show_keys(context: Context, owner: Movable) -> None:
    """The Dope Sheet shows only what is selected, and the catches are keys of the tip."""
    for obj in (owner.object, tip_of(owner)):
        if obj and obj.name in context.view_layer.objects:
            obj.select_set(True)


class WithOthers(ReportingOperator):
    @classmethod
    def why_disabled(cls, context: Context) -> str:
        owner = chosen_stretcher(context)
        return "" if owner and other_ends(context, owner) else "Select a stretcher, and another object or bone"


class STRETCHER_OT_attach(WithOthers):
    """Key the stretcher's tip onto the other selected object or bone, from the current frame on"""

    bl_idname, bl_label = "stretcher.attach", "Attach to Selected"
    travel: Annotated[float, _travel()]
    arc: Annotated[float, _arc()]
    target_end: Annotated[str, bone_end("Target End", "Where it catches, if the target is a bone")]

    def run(self, context: Context) -> None:
        owner = chosen_stretcher(context)
        assert owner is not None
        target, *more = other_ends(context, owner)
        if more:
            raise StretcherError(f"{owner.label} can catch one thing at a time. Select only that, and the stretcher.")
        attach(
            owner,
            target,
            context.scene.frame_current,
            self.travel,
            head_tail=end_on(target, self.target_end).along,
            arc=self.arc,
        )
        if context.mode == "OBJECT":  # One Shift-click now chooses the next catch.
            target.object.select_set(False)
            if owner.object.name in context.view_layer.objects:
                context.view_layer.objects.active = owner.object
        _show_keys(context, owner)


class STRETCHER_OT_retract(OnSelected):
    """Key the selected stretchers to be drawn into their own origins, unseen, from the current frame on"""

    bl_idname, bl_label = "stretcher.retract", "Retract"
    travel: Annotated[float, _travel()]
    arc: Annotated[float, _arc()]
    carry: Annotated[
        bool, BoolProperty(name="Carry", description="Bring what it holds back with it", options={"SKIP_SAVE"})
    ]

    def run(self, context: Context) -> None:
        owners, refused = selected_stretchers(context), []
        for owner in owners:
            try:
                attach(owner, None, context.scene.frame_current, self.travel, arc=self.arc, carry=self.carry)
                _show_keys(context, owner)
            except StretcherError as error:
                refused.append(error)
        if len(refused) == len(owners):
            raise refused[0]
        for refusal in refused:
            self.report({"WARNING"}, str(refusal))


class STRETCHER_OT_put_on_end(WithOthers):
    """Make the other selected objects or bones ride on the stretcher's end, without being scaled"""

    bl_idname, bl_label = "stretcher.put_on_end", "Put Selected on End"

    def run(self, context: Context) -> None:
        owner = chosen_stretcher(context)
        assert owner is not None
        ends.put_on_end(owner, other_ends(context, owner))


class STRETCHER_OT_select_handle(OnActive):
    """Select an empty by which the end can be dragged. It is added the first time, as a child of the target"""

    bl_idname, bl_label = "stretcher.select_handle", "Select End Handle"

    def run_on(self, context: Context, owner: Movable) -> None:
        select_only(context, ends.end_handle_of(owner))


class STRETCHER_OT_use_deforming_bones(OnActive):
    """Move the ends from a rig's IK or FK controls to the bones that deform, which follow in both modes"""

    bl_idname, bl_label = "stretcher.use_deforming_bones", "Use Deforming Bones"

    def run_on(self, _context: Context, owner: Movable) -> None:
        use_deforming_bones(owner)


CLASSES = (
    STRETCHER_OT_use_deforming_bones,
    STRETCHER_OT_attach,
    STRETCHER_OT_retract,
    STRETCHER_OT_put_on_end,
    STRETCHER_OT_select_handle,
)
