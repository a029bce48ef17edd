"""Working with a stretcher's far end: catching, drawing in, dragging, and riding on it."""

from typing import Annotated, Any

from bpy.props import FloatProperty

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.blender.selection import as_ends, select_only
from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.edit import ends
from ..stretcher_addon.edit.catching import attach, tip_of
from ..stretcher_addon.edit.ropes import TRAVEL
from ..stretcher_addon.graph.owners import active_owner, others_selected, selected_stretchers
from ..stretcher_addon.model.state import is_stretcher
from .base import OnActive, OnSelected, ReportingOperator, bone_end, end_on


def _travel() -> Any:
    return FloatProperty(
        name="Travel", description="How many frames it takes to get there", default=TRAVEL, min=0.0, step=100
    )


def _chosen(context: Context) -> Movable | None:
    """Return the active stretcher, or else the only selected one, so that the order of selection does not matter."""
    active = active_owner(context)
    if active and is_stretcher(active):
        return active
    selected = selected_stretchers(context)
    return selected[0] if len(selected) == 1 else None


def _others(context: Context, owner: Movable) -> list[Movable]:
    return as_ends(other for other in others_selected(context, owner) if other.object != tip_of(owner))


def _show_keys(context: Context, owner: Movable) -> None:
    """The Dope Sheet shows only what is selected, and the catches are keys of the tip."""
    for obj in (owner.object, tip_of(owner)):
        if obj and obj.name in context.view_layer.objects:
            obj.select_set(True)


class _WithOthers(ReportingOperator):
    @classmethod
    def why_disabled(cls, context: Context) -> str:
        owner = _chosen(context)
        return "" if owner and _others(context, owner) else "Select a stretcher, and another object or bone"


class STRETCHER_OT_attach(_WithOthers):
    """Key the stretcher's tip onto the other selected object or bone, from the current frame on"""

    bl_idname, bl_label = "stretcher.attach", "Attach to Selected"
    travel: Annotated[float, _travel()]
    target_end: Annotated[str, bone_end("Target End", "Where it catches, if the target is a bone")]

    def run(self, context: Context) -> None:
        owner = _chosen(context)
        assert owner is not None
        target, *more = _others(context, owner)
        if more:
            raise StretcherError(f"{owner.label} can catch one thing at a time. Select only that, and the stretcher.")
        attach(owner, target, context.scene.frame_current, self.travel, end_on(target, self.target_end).along)
        if context.mode == "OBJECT":  # One Shift-click now chooses the next catch.
            target.object.select_set(False)
            if owner.object.name in context.view_layer.objects:
                context.view_layer.objects.active = owner.object
        _show_keys(context, owner)


class STRETCHER_OT_retract(OnSelected):
    """Key the selected stretchers to be drawn into their own origins, unseen, from the current frame on"""

    bl_idname, bl_label = "stretcher.retract", "Retract"
    travel: Annotated[float, _travel()]

    def run(self, context: Context) -> None:
        owners, refused = selected_stretchers(context), []
        for owner in owners:
            try:
                attach(owner, None, context.scene.frame_current, self.travel)
                _show_keys(context, owner)
            except StretcherError as error:
                refused.append(error)
        if len(refused) == len(owners):
            raise refused[0]
        for refusal in refused:
            self.report({"WARNING"}, str(refusal))


class STRETCHER_OT_put_on_end(_WithOthers):
    """Make the other selected objects or bones ride on the stretcher's end, without being scaled"""

    bl_idname, bl_label = "stretcher.put_on_end", "Put Selected on End"

    def run(self, context: Context) -> None:
        owner = _chosen(context)
        assert owner is not None
        ends.put_on_end(owner, _others(context, owner))


class STRETCHER_OT_select_handle(OnActive):
    """Select an empty by which the end can be dragged. It is added the first time, as a child of the target"""

    bl_idname, bl_label = "stretcher.select_handle", "Select End Handle"

    def run_on(self, context: Context, owner: Movable) -> None:
        select_only(context, ends.end_handle_of(owner))


CLASSES = (STRETCHER_OT_attach, STRETCHER_OT_retract, STRETCHER_OT_put_on_end, STRETCHER_OT_select_handle)
