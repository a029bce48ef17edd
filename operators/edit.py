"""Adding, adjusting and removing stretchers."""

from typing import TYPE_CHECKING, Any

from bpy.props import EnumProperty, FloatProperty

from ..stretcher_addon import editing
from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.scene.movables import Node
from ..stretcher_addon.scene.selection import active_node, as_end, select_only, selected_nodes, selected_stretchers
from ..stretcher_addon.tether import add_tether
from .base import LINKED, NO_STRETCHER, Action, OnActive, OnSelected


class STRETCHER_OT_add(Action):
    """Stretch the active object or bone to the other selected one, with its tip on the target"""

    bl_idname, bl_label = "stretcher.add", "Add Stretcher"

    @classmethod
    def objection(cls, context: Any) -> str:
        node = active_node(context)
        if node is None:
            return "Select the target, then the object to stretch"
        return LINKED if node.object.library else ""

    def run(self, context: Any) -> None:
        owner = active_node(context)
        assert owner is not None
        others = [node for node in selected_nodes(context) if node != owner]
        if len(others) > 1:
            raise StretcherError(f"{owner.label} can have one target. Select only that, then the owner.")
        editing.add_fitted(owner, as_end(others[0]) if others else None)


class STRETCHER_OT_add_tether(Action):
    """Make a mesh that hangs from the active object or bone and stretches to the other selected one"""

    bl_idname, bl_label = "stretcher.add_tether", "Add Tether"
    if not TYPE_CHECKING:
        shape: EnumProperty(
            name="Shape",
            description="The tether's cross-section",
            items=[("ROPE", "Rope", "A round rope"), ("RIBBON", "Ribbon", "A flat ribbon")],
        )
        thickness: FloatProperty(
            name="Thickness", description="At 0, a fiftieth of its length", min=0.0, subtype="DISTANCE"
        )

    @classmethod
    def objection(cls, context: Any) -> str:
        return "" if len(selected_nodes(context)) == 2 else "Select two objects or bones: the target, then the anchor"

    def run(self, context: Any) -> None:
        start, target = map(as_end, selected_nodes(context))
        select_only(context, add_tether(start, target, self.shape, self.thickness))


class STRETCHER_OT_remove(Action):
    """Take the stretcher away, with its bake or rig, and give the owner back as it was"""

    bl_idname, bl_label = "stretcher.remove", "Remove Stretcher"

    @classmethod
    def objection(cls, context: Any) -> str:
        node = active_node(context)
        return "" if node and node.has_settings else NO_STRETCHER

    def run(self, context: Any) -> None:
        editing.remove([node for node in [active_node(context)] if node])


class STRETCHER_OT_copy_to_selected(OnActive):
    """Give the other selected objects or bones the same stretcher"""

    bl_idname, bl_label = "stretcher.copy_to_selected", "Copy to Selected"

    def run_on(self, context: Any, node: Node) -> None:
        others = [other for other in selected_nodes(context) if other != node]
        if not others:
            raise StretcherError(f"Select the others first, then {node.label}.")
        for error in editing.copy_settings(node, others):
            self.report({"WARNING"}, str(error))


class STRETCHER_OT_rest_from_distance(OnActive):
    """Set Resting Length to the present distance to the target"""

    bl_idname, bl_label = "stretcher.rest_from_distance", "From Distance"

    def run_on(self, _context: Any, node: Node) -> None:
        editing.rest_at_distance(node)


class STRETCHER_OT_rest_from_mesh(OnActive):
    """Set Resting Length to the owner's own length, so that its tip lands on the target"""

    bl_idname, bl_label = "stretcher.rest_from_mesh", "From Mesh"

    def run_on(self, _context: Any, node: Node) -> None:
        editing.rest_at_mesh(node)


class STRETCHER_OT_sleep(OnSelected):
    """Make the selected stretchers hold their pose"""

    bl_idname, bl_label = "stretcher.sleep", "Sleep"

    def run(self, context: Any) -> None:
        for node in selected_stretchers(context):
            node.settings.mute = True


class STRETCHER_OT_wake(OnSelected):
    """Make the selected stretchers follow their targets again"""

    bl_idname, bl_label = "stretcher.wake", "Wake"

    def run(self, context: Any) -> None:
        for node in selected_stretchers(context):
            node.settings.mute = False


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
