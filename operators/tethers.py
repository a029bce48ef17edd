"""Adding ready-made tethers between the selected things."""

from itertools import product
from statistics import fmean
from typing import Annotated

from bpy.props import EnumProperty, FloatProperty

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.blender.placing import End
from ..stretcher_addon.blender.selection import as_ends, select_only, selected_movables
from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.edit.bands import THINNESS, add_tether
from ..stretcher_addon.edit.ends import deforming_bone
from .base import ReportingOperator, bone_end, end_on


class BetweenSelected(ReportingOperator):
    """Makes one tether from the active object or bone to each of the other selected ones."""

    anchor_end: Annotated[str, bone_end("Anchor End", "Where it starts, if it hangs from a bone")]
    target_end: Annotated[str, bone_end("Target End", "Where it ends, if the target is a bone")]

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        return "" if len(selected_movables(context)) > 1 else "Select the targets, then what they hang from"

    def make(self, context: Context, anchor: End, target: End, usual_distance: float) -> Movable:
        raise NotImplementedError

    def pair(self, anchors: list[End], targets: list[End]) -> list[tuple[End, End]]:
        return list(product(anchors, targets))

    def ends(self, movables: list[Movable], end: str) -> list[End]:
        return [end_on(deforming_bone(movable) or movable, end) for movable in as_ends(movables)]

    def run(self, context: Context) -> None:
        active, *others = selected_movables(context)
        pairs = self.pair(self.ends([active], self.anchor_end), self.ends(others, self.target_end))
        usual_distance = fmean((target.point() - anchor.point()).length for anchor, target in pairs)
        made, refused = [], []
        for anchor, target in pairs:
            try:
                made.append(self.make(context, anchor, target, usual_distance))
            except StretcherError as error:
                refused.append(error)
        if not made:
            raise refused[0]
        for refusal in refused:
            self.report({"WARNING"}, str(refusal))
        select_only(context, made[0])
        for tether in made:
            tether.object.select_set(True)


class STRETCHER_OT_add_tether(BetweenSelected):
    """Make a straight mesh that stretches from the active object or bone to each other selected one"""

    bl_idname, bl_label = "stretcher.add_tether", "Add Straight Tether"
    shape: Annotated[
        str,
        EnumProperty(
            name="Shape",
            description="The tether's cross-section",
            items=[
                ("BAND", "Straight Band", "A round band that stays straight, and thins as it stretches"),
                ("RIBBON", "Straight Ribbon", "A flat ribbon that stays straight and upright"),
            ],
        ),
    ]
    thickness: Annotated[
        float,
        FloatProperty(name="Thickness", description="At 0, a fiftieth of its length", min=0.0, subtype="DISTANCE"),
    ]

    def make(self, _context: Context, anchor: End, target: End, usual_distance: float) -> Movable:
        return add_tether(anchor, target, self.shape, self.thickness or usual_distance / THINNESS)


CLASSES = (STRETCHER_OT_add_tether,)
