"""Drawing one stretcher's settings."""

from bpy.types import UILayout

from ..stretcher_addon.bake.record import record_of
from ..stretcher_addon.bake.staleness import is_stale
from ..stretcher_addon.core.problems import Problem
from ..stretcher_addon.live.readout import shown_depsgraph, status
from ..stretcher_addon.model.rig_values import custom_path, has_rig_value, values_of
from ..stretcher_addon.model.settings import bone_alias, group_of, scene_settings, settings_of
from ..stretcher_addon.model.state import State, state_of
from ..stretcher_addon.rig.from_stretch_to import stretch_to_of
from ..stretcher_addon.scene.compat import Context
from ..stretcher_addon.scene.movables import Movable
from .widgets import button, distance, fix_button, paragraph


def _setting(layout: UILayout, owner: Movable, name: str, text: str | None = None) -> None:
    """Draw a setting from wherever it is kept, so that keys go where a rig reads them."""
    text = group_of(owner).bl_rna.properties[name].name if text is None else text
    if has_rig_value(owner, name):
        layout.prop(owner.struct, custom_path(name), text=text)
    elif owner.bone:
        layout.prop(owner.struct, bone_alias(name), text=text)
    else:
        layout.prop(settings_of(owner), name, text=text)


def draw_start(layout: UILayout, context: Context, owner: Movable | None) -> None:
    """Draw the panel of something that has no stretcher."""
    layout.operator("stretcher.add", icon="CON_STRETCHTO")
    if owner and stretch_to_of(owner):
        layout.operator("stretcher.convert_from_stretch_to")
    row = layout.row(align=True)
    button(row, "stretcher.add_tether", {"shape": "ROPE"}, text="Add Rope")
    button(row, "stretcher.add_tether", {"shape": "RIBBON"}, text="Add Ribbon")
    paragraph(
        layout, context, "Select the target, then Shift-select what stretches, or what a rope hangs from.", "INFO"
    )


def draw_main(layout: UILayout, context: Context, owner: Movable) -> None:
    settings = settings_of(owner)
    column = layout.column()
    column.prop(settings, "target")
    if settings.target and (settings.target.type == "ARMATURE" or settings.subtarget):
        if settings.target.type == "ARMATURE":
            column.prop_search(settings, "subtarget", settings.target.data, "bones")
        else:
            column.prop(settings, "subtarget")
        if settings.subtarget:
            _setting(column, owner, "head_tail")
    _setting(column, owner, "resting_length")
    row = column.row(align=True)
    row.operator("stretcher.rest_from_distance")
    row.operator("stretcher.rest_from_mesh", text="From Bone" if owner.bone else "From Mesh")
    _setting(column, owner, "width_ratio", "Volume Variation" if settings.width_mode == "VOLUME" else None)
    row = column.row()
    row.active = state_of(owner) is not State.RIG
    _setting(row, owner, "mute")
    if settings.enabled:
        _draw_status(layout.box(), context, owner)
    row = layout.row(align=True)
    row.operator("stretcher.copy_to_selected")
    row.operator("stretcher.remove", text="Remove", icon="X")


def _draw_status(box: UILayout, context: Context, owner: Movable) -> None:
    box.use_property_split = False
    found = status(shown_depsgraph(context), owner)
    if isinstance(found, Problem):
        paragraph(box, context, f"{found.message} {found.cure}", "ERROR")
        fix_button(box, owner.object.name, owner.bone, found.fix)
    else:
        row = box.row()
        values = distance(context, found.distance[0]), f"{found.length[0]:.3f}", f"{found.width[0]:.3f}"
        for label, value in zip(("Distance", "Length", "Width"), values, strict=True):
            column = row.column(align=True)
            column.label(text=label)
            column.label(text=value)
    state = state_of(owner)
    if state is State.BAKED and record_of(owner).digest:
        stale = is_stale(owner)
        text = "The bake is stale" if stale else f"Baked: {record_of(owner).keys} keys"
        box.label(text=text, icon="ERROR" if stale else "KEYFRAME_HLT")
        row = box.row(align=True)
        row.operator("stretcher.rebake")
        row.operator("stretcher.clear_bake")
    elif state is State.RIG:
        box.label(text="A rig: it needs no add-on", icon="CONSTRAINT")
    elif scene_settings(context.scene).mute:
        box.label(text="The whole scene is asleep", icon="PAUSE")
    elif not context.scene.render.use_lock_interface:
        paragraph(box, context, "Renders are only safe with the interface locked.", "ERROR")
        box.prop(context.scene.render, "use_lock_interface")


def draw_facing(layout: UILayout, _context: Context, owner: Movable) -> None:
    settings = settings_of(owner)
    column = layout.column()
    for name in ("axis", "facing", "up_target", "flat", "scale_with_parent")[bool(owner.bone) :]:
        column.prop(settings, name)


def _draw_limits(layout: UILayout, owner: Movable, what: str) -> None:
    for end in ("min", "max"):
        row = layout.row(align=True, heading=f"{end} {what}".title())
        _setting(row, owner, f"use_{end}_{what}", "")
        value = row.row(align=True)
        value.active = bool(getattr(values_of(owner), f"use_{end}_{what}"))
        _setting(value, owner, f"{end}_{what}", "")


def draw_stretch(layout: UILayout, _context: Context, owner: Movable) -> None:
    _setting(layout, owner, "influence")
    _draw_limits(layout, owner, "stretch")


def draw_width(layout: UILayout, _context: Context, owner: Movable) -> None:
    layout.prop(settings_of(owner), "width_mode", text="Mode")
    _draw_limits(layout, owner, "width")


def draw_game(layout: UILayout, _context: Context, owner: Movable) -> None:
    layout.prop(settings_of(owner), "prefab")
    row = layout.row(align=True)
    row.operator("stretcher.import_prefab", icon="IMPORT")
    row.operator("stretcher.copy_as_lua", icon="COPYDOWN")


def draw_convert(layout: UILayout, _context: Context, owner: Movable) -> None:
    column = layout.column()
    button(column, "stretcher.bake", {"scope": "SELECTED"}, text="Bake...", icon="KEYFRAME_HLT")
    if state_of(owner) is not State.RIG:
        column.operator("stretcher.convert_to_rig", icon="CONSTRAINT")
    if state_of(owner) is not State.LIVE:
        column.operator("stretcher.convert_to_live", icon="PLAY")
