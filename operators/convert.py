"""Converting between live stretchers, rigs and Stretch To."""

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable, movables_of
from ..stretcher_addon.blender.selection import selected_movables
from ..stretcher_addon.edit import from_stretch_to as stretch_to
from ..stretcher_addon.graph.owners import selected_stretchers
from ..stretcher_addon.rig import convert as rigging
from .base import OnSelected, ReportingOperator


class STRETCHER_OT_convert_to_rig(OnSelected):
    """Replace the selected stretchers with constraints and drivers that work without the add-on"""

    bl_idname, bl_label = "stretcher.convert_to_rig", "Convert to Rig"

    def run(self, context: Context) -> None:
        rigging.convert_to_rig(context.scene, selected_stretchers(context))


class STRETCHER_OT_convert_to_live(OnSelected):
    """Take the selected stretchers' rigs or bakes away, and let the add-on pose them"""

    bl_idname, bl_label = "stretcher.convert_to_live", "Convert to Live"

    def run(self, context: Context) -> None:
        rigging.convert_to_live(selected_stretchers(context))


def _constrained(context: Context) -> list[Movable]:
    owners = [
        found
        for owner in selected_movables(context)
        for found in ([owner] if owner.bone else movables_of(owner.object))
    ]
    return [owner for owner in dict.fromkeys(owners) if stretch_to.stretch_to_of(owner)]


class STRETCHER_OT_convert_from_stretch_to(ReportingOperator):
    """Turn the selection's Stretch To constraints into stretchers, where the motion stays the same"""

    bl_idname, bl_label = "stretcher.convert_from_stretch_to", "Convert from Stretch To"

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        return "" if _constrained(context) else "Select an object or bone with a Stretch To constraint"

    def run(self, context: Context) -> None:
        done = stretch_to.convert(context.scene, _constrained(context))
        for reason in done.left_alone.values():
            self.report({"WARNING"}, reason)
        left = f". Left alone: {len(done.left_alone)}. The Info editor has the reasons" if done.left_alone else ""
        if done.converted or len(done.left_alone) > 1:
            self.report({"WARNING" if left else "INFO"}, f"Converted: {len(done.converted)}{left}")


CLASSES = (STRETCHER_OT_convert_to_rig, STRETCHER_OT_convert_to_live, STRETCHER_OT_convert_from_stretch_to)
