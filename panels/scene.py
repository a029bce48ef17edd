"""The sidebar's panels about the whole scene."""

import math

from bpy.types import UILayout

from ..stretcher_addon.bake.staleness import is_stale
from ..stretcher_addon.core.results import CURES, Result
from ..stretcher_addon.live.readout import known, last_results
from ..stretcher_addon.model.settings import scene_settings, settings_of
from ..stretcher_addon.model.state import State, state_of
from ..stretcher_addon.scene.compat import Context
from ..stretcher_addon.scene.movables import Movable, scene_objects
from ..stretcher_addon.scene.selection import active_movable
from .widgets import SIDEBAR, Icon, Panel, distance, fix_button, paragraph, select_button

_SEVERITY_ICONS = {"error": "CANCEL", "warning": "ERROR", "info": "INFO"}
_MOST_SHOWN = 50


class _ScenePanel(Panel):
    bl_space_type, bl_region_type, bl_category = SIDEBAR.values()


class STRETCHER_PT_scene(_ScenePanel):
    bl_label = "Scene"

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, scene_settings(context.scene)
        row = layout.row()
        row.prop(settings, "mute")
        row.prop(settings, "show_overlay")
        row = layout.row(align=True)
        row.operator("stretcher.sleep", icon="PAUSE")
        row.operator("stretcher.wake", icon="PLAY")
        stretchers, stopped = known()
        present, active = set(scene_objects(context.scene) if stretchers else ()), active_movable(context)
        column = layout.column(align=True)
        for owner in sorted((owner for owner in stretchers if owner.object in present), key=lambda owner: owner.label):
            text, icon = _state(owner, context, stopped=owner in stopped)
            row = column.split(factor=0.65)
            select_button(row, owner.object.name, owner.bone, depress=owner == active)
            row.label(text=text, icon=icon)


def _state(owner: Movable, context: Context, *, stopped: bool) -> tuple[str, Icon]:
    if stopped:
        return "Stopped", "ERROR"
    match state_of(owner):
        case State.BAKED:
            return ("Stale", "ERROR") if is_stale(owner) else ("Baked", "KEYFRAME_HLT")
        case State.RIG:
            return "Rig", "CONSTRAINT"
    return ("Asleep", "PAUSE") if settings_of(owner).mute or scene_settings(context.scene).mute else ("Live", "PLAY")


class STRETCHER_PT_output(_ScenePanel):
    bl_label = "Bake and Export"

    def draw(self, context: Context) -> None:
        row = self.layout.row(align=True)
        row.operator("stretcher.bake", text="Bake...", icon="KEYFRAME_HLT")
        row.operator("stretcher.clear_bake")
        row = self.layout.row(align=True)
        row.operator("stretcher.export", text="Export...", icon="EXPORT")
        row.operator("stretcher.verify", text="Verify...")
        if last_results.result:
            _draw_result(self.layout.box(), context, *last_results.result)


def _draw_result(box: UILayout, context: Context, heading: str, result: Result) -> None:
    box.label(text=heading, icon="CHECKMARK" if result.ok else "ERROR")
    text = f"{sum(row.keys for row in result.rows):,} keys."
    if result.max_error is not None and math.isfinite(result.max_error):
        text += f" Worst error {distance(context, result.max_error)}, on frame {result.worst_frame:.5g}."
    paragraph(box, context, text)
    for row in [row for row in result.rows if row.cause][:_MOST_SHOWN]:
        select_button(box, row.object, row.bone, row.worst_frame)
        paragraph(box, context, f"{f'{row.clip}: ' if row.clip else ''}{row.cause}. {CURES[str(row.cause)]}")


class STRETCHER_PT_validate(_ScenePanel):
    bl_label = "Validate"

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.operator("stretcher.validate", icon="VIEWZOOM")
        if last_results.findings is None:
            return
        if all(finding.severity == "info" for finding, _ in last_results.findings):
            layout.label(text="No errors or warnings", icon="CHECKMARK")
        ordered = sorted(last_results.findings, key=lambda item: list(_SEVERITY_ICONS).index(item[0].severity))
        for finding, repair in ordered[:_MOST_SHOWN]:
            box, name = layout.box(), finding.object or ""
            select_button(box, name, finding.bone, finding.frame, icon=_SEVERITY_ICONS[finding.severity])
            when = "" if finding.frame is None else f"{finding.clip or 'Frame'} {finding.frame:g}: "
            paragraph(box, context, f"{when}{finding.message} {finding.cure}")
            fix_button(box, name, finding.bone, repair)
        if len(ordered) > _MOST_SHOWN:
            layout.label(text=f"And {len(ordered) - _MOST_SHOWN} more")


CLASSES = (STRETCHER_PT_scene, STRETCHER_PT_output, STRETCHER_PT_validate)
