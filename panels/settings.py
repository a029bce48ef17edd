"""Drawing one stretcher's settings."""

from typing import Any

from ..stretcher_addon.bake.keys import record_of
from ..stretcher_addon.bake.staleness import is_stale
from ..stretcher_addon.core.problems import Problem
from ..stretcher_addon.live.readout import status
from ..stretcher_addon.model.rig_values import custom_name, custom_path, values_of
from ..stretcher_addon.rig.from_stretch_to import stretch_to_of
from ..stretcher_addon.scene.movables import Movable
from .widgets import distance, fix_button, paragraph


def _setting(layout: Any, owner: Movable, name: str, text: str | None = None) -> None:
    """Draw a setting from wherever it is kept, so that keys go where a rig reads them."""
    text = owner.settings.bl_rna.properties[name].name if text is None else text
    if custom_name(name) in owner.struct:
        layout.prop(owner.struct, custom_path(name), text=text)
    else:
        layout.prop(owner.settings, name, text=text)


def draw_start(layout: Any, context: Any, owner: Movable | None) -> None:
    """Draw the panel of something that has no stretcher."""
    layout.operator("stretcher.add", icon="CON_STRETCHTO")
    if owner and stretch_to_of(owner):
        layout.operator("stretcher.convert_from_stretch_to")
    row = layout.row(align=True)
    row.operator("stretcher.add_tether", text="Add Rope").shape = "ROPE"
    row.operator("stretcher.add_tether", text="Add Ribbon").shape = "RIBBON"
    paragraph(
        layout, context, "Select the target, then Shift-select what stretches, or what a rope hangs from.", "INFO"
    )


def draw_main(layout: Any, context: Any, owner: Movable) -> None:
    settings = owner.settings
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
    row.active = settings.state != "RIG"
    row.prop(settings, "mute")
    if settings.enabled:
        _draw_status(layout.box(), context, owner)
    row = layout.row(align=True)
    row.operator("stretcher.copy_to_selected")
    row.operator("stretcher.remove", text="Remove", icon="X")


def _draw_status(box: Any, context: Any, owner: Movable) -> None:
    box.use_property_split = False
    found = status(context.view_layer.depsgraph, owner)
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
    state = owner.settings.state
    if state == "BAKED" and "options" in record_of(owner):
        stale = is_stale(owner)
        text = "The bake is stale" if stale else f"Baked: {record_of(owner)['keys']} keys"
        box.label(text=text, icon="ERROR" if stale else "KEYFRAME_HLT")
        row = box.row(align=True)
        row.operator("stretcher.rebake")
        row.operator("stretcher.clear_bake")
    elif state == "RIG":
        box.label(text="A rig: it needs no add-on", icon="CONSTRAINT")
    elif context.scene.stretcher.mute:
        box.label(text="The whole scene is asleep", icon="PAUSE")
    elif not context.scene.render.use_lock_interface:
        paragraph(box, context, "Renders are only safe with the interface locked.", "ERROR")
        box.prop(context.scene.render, "use_lock_interface")


def draw_facing(layout: Any, _context: Any, owner: Movable) -> None:
    settings = owner.settings
    column = layout.column()
    for name in ("axis", "facing", "up_target", "flat", "scale_with_parent")[bool(owner.bone) :]:
        column.prop(settings, name)


def _draw_limits(layout: Any, owner: Movable, what: str) -> None:
    for end in ("min", "max"):
        row = layout.row(align=True, heading=f"{end} {what}".title())
        _setting(row, owner, f"use_{end}_{what}", "")
        value = row.row(align=True)
        value.active = bool(getattr(values_of(owner), f"use_{end}_{what}"))
        _setting(value, owner, f"{end}_{what}", "")


def draw_stretch(layout: Any, _context: Any, owner: Movable) -> None:
    _setting(layout, owner, "influence")
    _draw_limits(layout, owner, "stretch")


def draw_width(layout: Any, _context: Any, owner: Movable) -> None:
    layout.prop(owner.settings, "width_mode", text="Mode")
    _draw_limits(layout, owner, "width")


def draw_game(layout: Any, _context: Any, owner: Movable) -> None:
    layout.prop(owner.settings, "prefab")
    row = layout.row(align=True)
    row.operator("stretcher.import_prefab", icon="IMPORT")
    row.operator("stretcher.copy_as_lua", icon="COPYDOWN")


def draw_convert(layout: Any, _context: Any, owner: Movable) -> None:
    column = layout.column()
    column.operator("stretcher.bake", text="Bake...", icon="KEYFRAME_HLT").scope = "SELECTED"
    if owner.settings.state != "RIG":
        column.operator("stretcher.convert_to_rig", icon="CONSTRAINT")
    if owner.settings.state != "LIVE":
        column.operator("stretcher.convert_to_live", icon="PLAY")
