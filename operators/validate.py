"""Validating the scene, and acting on what it finds."""

import math
from typing import Annotated

from bpy.props import BoolProperty, EnumProperty, FloatProperty

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.selection import select_only
from ..stretcher_addon.live.readout import last_results
from ..stretcher_addon.model.state import check_editable
from ..stretcher_addon.validate.repairs import REPAIRS
from ..stretcher_addon.validate.validate import validate_open_file
from .base import OnNamed, ReportingOperator


class STRETCHER_OT_validate(ReportingOperator):
    """Check every stretcher in the scene over the whole frame range"""

    bl_idname, bl_label = "stretcher.validate", "Validate Scene"
    bl_options = set()

    def run(self, context: Context) -> None:
        last_results.findings = validate_open_file(context.scene)
        faults = sum(finding.severity != "info" for finding, _ in last_results.findings)
        self.report({"WARNING" if faults else "INFO"}, f"Errors and warnings: {faults}")


class STRETCHER_OT_select(OnNamed):
    """Select this stretcher, and go to the frame of its finding if it has one"""

    bl_idname, bl_label = "stretcher.select", "Select Stretcher"
    use_frame: Annotated[bool, BoolProperty(name="Use Frame", description="Go to the frame", options={"SKIP_SAVE"})]
    frame: Annotated[float, FloatProperty(name="Frame", description="The frame to go to", options={"SKIP_SAVE"})]

    def run(self, context: Context) -> None:
        if self.use_frame:
            context.scene.frame_set(math.floor(self.frame), subframe=self.frame % 1.0)
        select_only(context, self.owner(context))


class STRETCHER_OT_fix(OnNamed):
    """Apply the cure"""

    bl_idname, bl_label = "stretcher.fix", "Fix"
    repair: Annotated[
        str,
        EnumProperty(
            name="Repair",
            description="The cure to apply",
            items=[(name, repair.label, repair.label) for name, repair in REPAIRS.items()],
        ),
    ]

    def run(self, context: Context) -> None:
        owner = self.owner(context)
        check_editable(owner)
        REPAIRS[self.repair].apply(context.scene, owner)
        if last_results.findings is not None:
            last_results.findings = validate_open_file(context.scene)


CLASSES = (STRETCHER_OT_validate, STRETCHER_OT_select, STRETCHER_OT_fix)
