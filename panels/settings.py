"""Drawing one stretcher's settings."""

from dataclasses import replace

from bpy.types import UILayout

from ..stretcher_addon.bake.record import record_of
from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.core.problems import Problem
from ..stretcher_addon.core.settings import SETTINGS
from ..stretcher_addon.edit.ends import deforming_bone
from ..stretcher_addon.edit.from_stretch_to import stretch_to_of
from ..stretcher_addon.edit.sizing import length_behind
from ..stretcher_addon.graph.describe import aims_of
from ..stretcher_addon.graph.owners import selected_stretchers
from ..stretcher_addon.kinds.lookup import kind_of
from ..stretcher_addon.kinds.straight.kind import STRAIGHT
from ..stretcher_addon.live.bake_status import is_edited, is_stale
from ..stretcher_addon.live.readout import is_job_running, shown_depsgraph, status_and_advice
from ..stretcher_addon.model.rig_values import custom_path, has_rig_value, values_of
from ..stretcher_addon.model.settings import bone_alias, scene_settings, settings_of
from ..stretcher_addon.model.state import State, state_of
from ..stretcher_addon.rig.status import rig_status
from .widgets import button, distance, fix_button, paragraph, row_for


def draw_setting(layout: UILayout, owner: Movable, name: str, text: str | None = None) -> None:
    """Draw a setting from wherever it is kept, so that I and Add Driver work on it, and reach what poses the owner."""
    setting = SETTINGS[name]
    text = setting.label if text is None else text
    if has_rig_value(owner, name):
        layout.prop(owner.struct, custom_path(name), text=text)
    elif owner.bone and setting.keyable:
        layout.prop(owner.struct, bone_alias(name), text=text)
    elif isinstance(setting.default, bool | float | tuple):
        layout.prop(settings_of(owner), name, text=text)
    else:
        field, text = _labelled(layout, text)
        field.prop(settings_of(owner), name, text=text)


def _labelled(layout: UILayout, text: str) -> tuple[UILayout, str]:
    """Return the layout and text for a field that cannot hold its label. Blender would give that a quarter of a row."""
    if layout.use_property_split:
        return layout, text
    row = layout.split(factor=0.38)
    row.label(text=text)
    return row, ""


def draw_start(layout: UILayout, context: Context, owner: Movable | None) -> None:
    """Draw the panel of something that has no stretcher."""
    layout.operator("stretcher.add", icon="CON_STRETCHTO")
    if owner and stretch_to_of(owner):
        layout.operator("stretcher.convert_from_stretch_to")
    row = row_for(layout, context, "Other Tethers")
    row.operator("stretcher.add_rope")
    row.menu("STRETCHER_MT_tether", text="Other Tethers")
    if selected_stretchers(context):
        column = layout.column(align=True)
        column.operator("stretcher.attach")
        column.operator("stretcher.put_on_end")
        column.operator("stretcher.pass_through")
        column.operator("stretcher.hang_from_end")
        column.operator("stretcher.collide_with")
    paragraph(
        layout, context, "Select the target, then Shift-select what stretches, or what a rope hangs from.", "INFO"
    )


def draw_main(layout: UILayout, context: Context, owner: Movable) -> None:
    settings = settings_of(owner)
    column = layout.column()
    draw_setting(column, owner, "target")
    if settings.target and settings.target.type == "ARMATURE":
        field, text = _labelled(column, "Bone")
        field.prop_search(settings, "subtarget", settings.target.data, "bones", text=text)
    elif settings.target and settings.subtarget:
        draw_setting(column, owner, "subtarget")
    if settings.target and settings.subtarget:
        draw_setting(column, owner, "head_tail")
    is_straight = kind_of(owner).poses_owner
    draw_setting(column, owner, "resting_length", None if is_straight else "Rope Out")
    row = row_for(column, context, "From Distance")
    row.operator("stretcher.rest_from_distance")
    row.operator(
        "stretcher.rest_from_mesh",
        text=("From Bone" if owner.bone else "From Mesh") if is_straight else "All Out",
    )
    if is_straight:
        _draw_width_ratio(column, owner)
    row = column.row()
    row.active = state_of(owner) is not State.RIG
    draw_setting(row, owner, "mute")
    if refusal := rig_status.refusals.get(owner.key):
        box = layout.box()
        box.alert = True
        paragraph(box, context, refusal, "ERROR")
    if settings.enabled and not is_job_running():
        box = layout.box()
        box.use_property_split = False
        _draw_pose(box, context, owner)
        _draw_state(box, context, owner)
    column = layout.column(align=True)
    row = row_for(column, context, "Attach to Selected")
    row.operator("stretcher.attach")
    row.operator("stretcher.retract")
    row = row_for(column, context, "Copy to Selected")
    row.operator("stretcher.copy_to_selected")
    row.operator("stretcher.remove", text="Remove")


def _draw_width_ratio(layout: UILayout, owner: Movable) -> None:
    draw_setting(
        layout, owner, "width_ratio", "Volume Variation" if settings_of(owner).width_mode == "VOLUME" else None
    )


def _draw_problem(box: UILayout, context: Context, owner: Movable, problem: Problem) -> None:
    paragraph(box, context, f"{problem.message} {problem.cure}", "ERROR")
    fix_button(box, owner.object.name, owner.bone, problem.fix)


def draw_figures(layout: UILayout, figures: dict[str, str]) -> None:
    column = layout.column(align=True)
    for label, figure in figures.items():
        row = column.row()
        row.label(text=label)
        row.label(text=figure)


def _draw_pose(box: UILayout, context: Context, owner: Movable) -> None:
    depsgraph = shown_depsgraph(context)
    found, advice = status_and_advice(depsgraph, owner)
    if isinstance(found, Problem):
        _draw_problem(box, context, owner, found)
        return
    figures = {"Distance": distance(context, found.distance[0]), "Stretch": f"{found.length[0]:.3f}"}
    if kind_of(owner).poses_owner:
        figures["Width"] = f"{found.width[0]:.3f}"
    elif found.slack[0] > 0.0:
        figures = {"Distance": figures["Distance"], "Slack": distance(context, found.slack[0])}
    draw_figures(box, figures)
    if found.length[0] > kind_of(owner).most_stretch(owner):
        paragraph(box, context, "Its rigid links are stretched.", "ERROR")
        box.operator("stretcher.fit_length")
    if bone := deforming_bone(aims_of(owner)[0]) or deforming_bone(None if owner.bone else owner.parent):
        paragraph(
            box, context, f'An end is on a control, which IK or FK leaves behind. "{bone.bone}" never is.', "INFO"
        )
        box.operator("stretcher.use_deforming_bones")
    if advice:
        misfit = advice.fix == "FIT_MESH"
        tied = misfit and settings_of(owner).prefab  # The game sets its length.
        _draw_problem(box, context, owner, replace(advice, fix="") if tied else advice)
        if misfit and (tied or not owner.bone):
            box.operator("stretcher.scale_to_rest")
    if state_of(owner) is not State.BAKED and length_behind(owner.evaluated(depsgraph)):
        paragraph(box, context, "The origin is inside the mesh, so it sticks out behind as it stretches.", "INFO")
        box.operator("stretcher.origin_to_end")


def _draw_state(box: UILayout, context: Context, owner: Movable) -> None:
    state = state_of(owner)
    if state is State.BAKED:
        stale, edited = is_stale(owner), is_edited(owner)
        text = "The bake is stale" if stale else f"Baked: {record_of(owner).keys} keys"
        box.label(text=text, icon="ERROR" if stale else "KEYFRAME_HLT")
        if edited:
            paragraph(box, context, "Edited by hand. It is exported as you see it.", "GREASEPENCIL")
        row = row_for(box, context, "Clear Bake")
        if not edited:
            row.operator("stretcher.rebake")
        row.operator("stretcher.clear_bake")
    elif state is State.RIG:
        box.label(text="A rig: needs no add-on", icon="CONSTRAINT")
    elif scene_settings(context.scene).mute:
        box.label(text="The scene is asleep", icon="PAUSE")
    elif not context.scene.render.use_lock_interface:
        paragraph(box, context, "Renders are only safe with the interface locked.", "ERROR")
        box.prop(context.scene.render, "use_lock_interface")


def draw_ends(layout: UILayout, _context: Context, owner: Movable) -> None:
    draw_setting(layout, owner, "extended")
    column = layout.column()
    column.operator("stretcher.select_handle")
    column.operator("stretcher.put_on_end")


def draw_facing(layout: UILayout, _context: Context, owner: Movable) -> None:
    column = layout.column()
    for name in ("axis", "facing", "up_target", "flat", "scale_with_parent")[bool(owner.bone) :]:
        draw_setting(column, owner, name)


def draw_switched(layout: UILayout, owner: Movable, name: str) -> None:
    """Draw a number beside its switch, `use_<name>`."""
    split = layout.use_property_split
    row = layout.row(align=True, heading=SETTINGS[name].label if split else "")
    draw_setting(row, owner, f"use_{name}", "")
    value = row.row(align=True)
    value.active = bool(getattr(values_of(owner), f"use_{name}"))
    draw_setting(value, owner, name, "" if split else None)


def _draw_limits(layout: UILayout, owner: Movable, what: str) -> None:
    for end in ("min", "max"):
        draw_switched(layout, owner, f"{end}_{what}")


def draw_stretch(layout: UILayout, _context: Context, owner: Movable) -> None:
    draw_setting(layout, owner, "influence")
    _draw_limits(layout, owner, "stretch")


def draw_width(layout: UILayout, _context: Context, owner: Movable) -> None:
    if not kind_of(owner).poses_owner:
        _draw_width_ratio(layout, owner)
    draw_setting(layout, owner, "width_mode", "Mode")
    _draw_limits(layout, owner, "width")


def draw_game(layout: UILayout, _context: Context, owner: Movable) -> None:
    draw_setting(layout, owner, "prefab")
    column = layout.column()
    column.operator("stretcher.import_prefab", icon="IMPORT")
    column.operator("stretcher.scale_to_rest", icon="FULLSCREEN_ENTER")
    column.operator("stretcher.copy_as_lua", icon="COPYDOWN")


def draw_convert(layout: UILayout, _context: Context, owner: Movable) -> None:
    column = layout.column()
    button(column, "stretcher.bake", {"scope": "SELECTED"}, text="Bake...", icon="KEYFRAME_HLT")
    if state_of(owner) is not State.RIG and kind_of(owner) == STRAIGHT:
        column.operator("stretcher.convert_to_rig", icon="CONSTRAINT")
    if state_of(owner) is not State.LIVE:
        column.operator("stretcher.convert_to_live", icon="PLAY")
