"""The sidebar's panels about the whole scene."""

import math
from typing import NamedTuple

import bpy
from bpy.types import UILayout

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable, find_movable, scene_objects
from ..stretcher_addon.core.results import Result
from ..stretcher_addon.graph.owners import active_owner, owners_in
from ..stretcher_addon.graph.scene_problems import missing_libraries, stray_parts
from ..stretcher_addon.live.bake_status import is_stale
from ..stretcher_addon.live.readout import UntilEdited, is_job_running, known_stretchers, last_results
from ..stretcher_addon.model.settings import scene_settings, settings_of
from ..stretcher_addon.model.state import State, is_live, state_of
from ..stretcher_addon.simulate.job import SimulationRow
from .widgets import SIDEBAR, Icon, Panel, distance, fix_button, paragraph, row_for, select_button

_SEVERITY_ICONS = {"error": "CANCEL", "warning": "ERROR", "info": "INFO"}
_MOST_SHOWN = 50
_UNHOOKED = ("EXPORT_SCENE_OT_fbx", "WM_OT_usd_export", "WM_OT_alembic_export")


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
        if is_job_running():
            return
        for problem in _problems.get(context.scene.session_uid, lambda: _scene_problems(context)):
            paragraph(layout.box(), context, problem, "ERROR")
        rows, count = _listed.get((context.scene.session_uid, _key(active_owner(context))), lambda: _list(context))
        column = layout.column(align=True)
        for item in rows:
            row = column.split(factor=0.58)
            select_button(row, item.object, item.bone, depress=item.active)
            text, icon = item.state or _present_state(item, context)
            row.label(text=text, icon=icon)
        _draw_rest(column, count)


class _Listed(NamedTuple):
    object: str
    bone: str
    active: bool
    state: tuple[str, Icon] | None
    """None where it may change with the frame: sleep, and staleness."""


_listed: UntilEdited[tuple[list[_Listed], int]] = UntilEdited()
_problems: UntilEdited[list[str]] = UntilEdited()


def _scene_problems(context: Context) -> list[str]:
    return [str(item) for item in (*missing_libraries(context.scene).values(), *stray_parts(context.scene))]


def _key(owner: Movable | None) -> object:
    return owner and owner.key


def _list(context: Context) -> tuple[list[_Listed], int]:
    """Return the rows to show, and the number of stretchers. The active one and the stopped ones are never left out."""
    stretchers, stopped = known_stretchers()
    present, active = set(scene_objects(context.scene) if stretchers else ()), active_owner(context)
    owners = [owner for owner in stretchers if owner.object in present]
    first = sorted(owners, key=lambda owner: (owner != active, owner not in stopped, owner.label))[:_MOST_SHOWN]
    return [
        _Listed(owner.object.name, owner.bone, owner == active, _state(owner, stopped=owner in stopped))
        for owner in sorted(first, key=lambda owner: owner.label)
    ], len(owners)


def _draw_rest(layout: UILayout, count: int) -> None:
    if count > _MOST_SHOWN:
        layout.label(text=f"And {count - _MOST_SHOWN} more")


def _state(owner: Movable, *, stopped: bool) -> tuple[str, Icon] | None:
    if stopped:
        return "Stopped", "ERROR"
    return ("Rig", "CONSTRAINT") if state_of(owner) is State.RIG else None


def _present_state(item: _Listed, context: Context) -> tuple[str, Icon]:
    obj = bpy.data.objects.get(item.object)
    owner = find_movable(obj, item.bone) if obj else None
    if owner and state_of(owner) is State.BAKED:
        stale = is_stale(owner, judge=not (context.screen and context.screen.is_animation_playing))
        return ("Stale", "ERROR") if stale else ("Baked", "KEYFRAME_HLT")
    asleep = scene_settings(context.scene).mute or (owner is not None and settings_of(owner).mute)
    return ("Asleep", "PAUSE") if asleep else ("Live", "PLAY")


_result: UntilEdited[tuple[str, Result] | None] = UntilEdited()


class STRETCHER_PT_output(_ScenePanel):
    bl_label = "Bake and Export"

    def draw(self, context: Context) -> None:
        row = row_for(self.layout, context, "Clear Bake")
        row.operator("stretcher.bake", text="Bake...", icon="KEYFRAME_HLT")
        row.operator("stretcher.clear_bake")
        row = row_for(self.layout, context, "Export...", icons=True)
        row.operator("stretcher.export", text="Export...", icon="EXPORT")
        row.operator("stretcher.verify", text="Verify...")
        self.layout.operator("stretcher.copy_runtime", text="Copy Runtime...")
        if result := _result.get(None, lambda: last_results.result):
            _draw_result(self.layout.box(), context, *result)


def _draw_result(box: UILayout, context: Context, heading: str, result: Result) -> None:
    box.label(text=heading, icon="CHECKMARK" if result.ok and result.rows else "ERROR")
    text = f"{sum(row.keys for row in result.rows):,} keys."
    if simulated := [row for row in result.rows if isinstance(row, SimulationRow)]:
        text = f"Stretched by at most {max(row.stretch for row in simulated):.2%}."
        text += f" At most {distance(context, result.max_error)} inside a collider." if result.max_error else ""
    elif result.max_error is not None and math.isfinite(result.max_error):
        text += f" Worst error {distance(context, result.max_error)}, on frame {result.worst_frame:.5g}."
    paragraph(box, context, text if result.rows else "")
    for row in [row for row in result.rows if row.cause][:_MOST_SHOWN]:
        select_button(box, row.object, row.bone, row.worst_frame)
        paragraph(box, context, f"{f'{row.clip}: ' if row.clip else ''}{row.cause}. {row.cure}")
    for warning in result.warnings[:_MOST_SHOWN]:
        paragraph(box, context, warning, "ERROR")
    _draw_rest(box, len(result.warnings))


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
        _draw_rest(layout, len(ordered))


class STRETCHER_PT_other_exporter(Panel):
    """These exporters have no hook through which the tethers could be put right."""

    bl_space_type, bl_region_type, bl_parent_id, bl_label = "FILE_BROWSER", "TOOL_PROPS", "FILE_PT_operator", "Tethers"

    @classmethod
    def poll(cls, context: Context) -> bool:
        operator = getattr(context.space_data, "active_operator", None)
        return bool(operator and operator.bl_idname in _UNHOOKED and any(map(is_live, owners_in(context.scene))))

    def draw(self, context: Context) -> None:
        paragraph(self.layout, context, "The scene has live tethers, which this exporter may leave frozen.", "ERROR")
        self.layout.operator("stretcher.export_instead")


CLASSES = (STRETCHER_PT_other_exporter, STRETCHER_PT_output, STRETCHER_PT_scene, STRETCHER_PT_validate)
