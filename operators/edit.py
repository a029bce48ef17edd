"""Adding, adjusting and removing stretchers."""

from typing import Annotated

from bpy.props import EnumProperty, FloatProperty

from ..stretcher_addon import editing
from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.model.owners import selected_stretchers
from ..stretcher_addon.model.settings import has_settings, settings_of
from ..stretcher_addon.scene.compat import Context
from ..stretcher_addon.scene.movables import Movable
from ..stretcher_addon.scene.selection import active_movable, as_end, select_only, selected_movables
from ..stretcher_addon.tether import add_tether
from .base import LINKED, NO_STRETCHER, OnActive, OnSelected, ReportingOperator


class STRETCHER_OT_add(ReportingOperator):
    """Stretch the active object or bone to the other selected one, with its tip on the target"""

    bl_idname, bl_label = "stretcher.add", "Add Stretcher"

    @classmethod
    def objection(cls, context: Context) -> str:
        owner = active_movable(context)
        if owner is None:
            return "Select the target, then the object to stretch"
        return LINKED if owner.object.library else ""

    def run(self, context: Context) -> None:
        owner = active_movable(context)
        assert owner is not None
        others = [movable for movable in selected_movables(context) if movable != owner]
        if len(others) > 1:
            raise StretcherError(f"{owner.label} can have one target. Select only that, then the owner.")
        editing.add_fitted(owner, as_end(others[0]) if others else None)


class STRETCHER_OT_add_tether(ReportingOperator):
    """Make a mesh that hangs from the active object or bone and stretches to the other selected one"""

    bl_idname, bl_label = "stretcher.add_tether", "Add Tether"
    shape: Annotated[
        str,
        EnumProperty(
            name="Shape",
            description="The tether's cross-section",
            items=[("ROPE", "Rope", "A round rope"), ("RIBBON", "Ribbon", "A flat ribbon")],
        ),
    ]
    thickness: Annotated[
        float,
        FloatProperty(name="Thickness", description="At 0, a fiftieth of its length", min=0.0, subtype="DISTANCE"),
    ]

    @classmethod
    def objection(cls, context: Context) -> str:
        return (
            "" if len(selected_movables(context)) == 2 else "Select two objects or bones: the target, then the anchor"
        )

    def run(self, context: Context) -> None:
        start, target = map(as_end, selected_movables(context))
        select_only(context, add_tether(start, target, self.shape, self.thickness))


class STRETCHER_OT_remove(ReportingOperator):
    """Take the stretcher away, with its bake or rig, and give the owner back as it was"""

    bl_idname, bl_label = "stretcher.remove", "Remove Stretcher"

    @classmethod
    def objection(cls, context: Context) -> str:
        owner = active_movable(context)
        return "" if owner and has_settings(owner) else NO_STRETCHER

    def run(self, context: Context) -> None:
        editing.remove([owner for owner in [active_movable(context)] if owner])


class STRETCHER_OT_copy_to_selected(OnActive):
    """Give the other selected objects or bones the same stretcher"""

    bl_idname, bl_label = "stretcher.copy_to_selected", "Copy to Selected"

    def run_on(self, context: Context, owner: Movable) -> None:
        others = [other for other in selected_movables(context) if other != owner]
        if not others:
            raise StretcherError(f"Select the others first, then {owner.label}.")
        for error in editing.copy_settings(owner, others):
            self.report({"WARNING"}, str(error))


class STRETCHER_OT_rest_from_distance(OnActive):
    """Set Resting Length to the present distance to the target"""

    bl_idname, bl_label = "stretcher.rest_from_distance", "From Distance"

    def run_on(self, _context: Context, owner: Movable) -> None:
        editing.rest_at_distance(owner)


class STRETCHER_OT_rest_from_mesh(OnActive):
    """Set Resting Length to the owner's own length, so that its tip lands on the target"""

    bl_idname, bl_label = "stretcher.rest_from_mesh", "From Mesh"

    def run_on(self, _context: Context, owner: Movable) -> None:
        editing.rest_at_mesh(owner)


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
    STRETCHER_OT_add_tether,
    STRETCHER_OT_remove,
    STRETCHER_OT_copy_to_selected,
    STRETCHER_OT_rest_from_distance,
    STRETCHER_OT_rest_from_mesh,
    STRETCHER_OT_sleep,
    STRETCHER_OT_wake,
)
