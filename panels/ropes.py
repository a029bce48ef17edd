"""The sub-panels of a rope."""

from typing import Any

from bpy.types import UILayout

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.edit.rope.guides import segments_for_wheels
from ..stretcher_addon.edit.rope.handles import keyed_joints
from ..stretcher_addon.kinds.rope.guides import guides_of, handles_of
from ..stretcher_addon.live.bake_status import is_simulation_stale
from ..stretcher_addon.live.readout import is_job_running
from ..stretcher_addon.model.settings import Guide, group_of, scene_settings, settings_of
from ..stretcher_addon.simulate.job import has_simulation
from .settings import draw_setting, draw_switched
from .widgets import UIList, button, distance, paragraph, row_for, select_button


def draw_rope(layout: UILayout, context: Context, owner: Movable) -> None:
    settings, column = settings_of(owner), layout.column()
    column.label(text=f"Length {distance(context, settings.rope_length)}, in {settings.segments} segments")
    row = row_for(column, context, "Fit to Shot")
    row.operator("stretcher.resize_rope", text="Resize...")
    row.operator("stretcher.fit_length", text="Fit to Shot")
    draw_setting(column, owner, "pay_out")
    draw_switched(column, owner, "floor")
    column = layout.column(align=True)
    column.operator("stretcher.pass_through")
    row = row_for(column, context, "Add Handle")
    row.operator("stretcher.add_handle")
    row.operator("stretcher.let_go")
    row = layout.row(align=True)
    row.operator("stretcher.simulate", icon="PHYSICS")
    row.operator("stretcher.simulate_range", text="", icon="PREVIEW_RANGE")
    if has_simulation(owner):
        row.operator("stretcher.clear_simulation", text="", icon="X")
        is_playing = bool(context.screen and context.screen.is_animation_playing)
        if not is_job_running() and is_simulation_stale(owner, judge=not is_playing):
            layout.label(text="The simulation is stale", icon="ERROR")
    if keyed_joints(owner):
        box = layout.box()
        paragraph(box, context, "Keys on a live rope's joints are muted.", "INFO")
        box.operator("stretcher.keys_to_handles")
    if segments := segments_for_wheels(owner):
        box = layout.box()
        paragraph(box, context, "Its segments cut into a wheel.", "INFO")
        button(box, "stretcher.resize_rope", {"segments": segments}, text=f"Use {segments} Segments...")


def draw_simulation(layout: UILayout, context: Context, owner: Movable) -> None:
    column = layout.column()
    for name in ("dynamics", "damping", "stiffness", "end_weight", "wind", "colliders"):
        draw_setting(column, owner, name)
    column.operator("stretcher.collide_with")
    draw_setting(column, owner, "friction")
    column.prop(scene_settings(context.scene), "show_colliders")


class STRETCHER_UL_guides(UIList):
    def draw_item(
        self, _context: Context, layout: UILayout, _data: object, guide: Any, _icon: int, _active: object, _name: str
    ) -> None:
        name = (guide.bone or guide.object.name) if guide.object else "Deleted"
        layout.label(text=name, icon="MESH_CIRCLE" if guide.radius else "DOT", translate=False)
        layout.prop(guide, "influence", text="", emboss=False)


def draw_guides(layout: UILayout, _context: Context, owner: Movable) -> None:
    settings, guides = group_of(owner), guides_of(owner)
    if guides:
        row = layout.row()
        row.template_list("STRETCHER_UL_guides", "", settings, "guides", settings, "active_guide", rows=3)
        column = row.column(align=True)
        column.operator("stretcher.remove_guide", text="", icon="REMOVE")
        button(column, "stretcher.move_guide", {"step": -1}, text="", icon="TRIA_UP")
        button(column, "stretcher.move_guide", {"step": 1}, text="", icon="TRIA_DOWN")
        _draw_guide(layout.column(), guides[min(max(settings_of(owner).active_guide, 0), len(guides) - 1)])
    else:
        layout.operator("stretcher.pass_through")
    for handle in handles_of(owner):
        if handle.object:
            column = layout.column(align=True)
            select_button(column, handle.object.name, None, icon="SPHERE")
            column.prop(handle, "position")
            column.prop(handle, "falloff")
    layout.operator("stretcher.add_handle")


def _draw_guide(layout: UILayout, guide: Guide) -> None:
    layout.prop(guide, "object")
    if guide.object and guide.object.type == "ARMATURE":
        layout.prop_search(guide, "bone", guide.object.data, "bones")
    layout.prop(guide, "influence")
    layout.prop(guide, "radius")
    row = layout.row()
    row.active = guide.radius > 0.0
    row.prop(guide, "flip")


def draw_ends(layout: UILayout, context: Context, owner: Movable) -> None:
    column = layout.column()
    for name in ("hold_start", "hold_end", "extended"):
        draw_setting(column, owner, name)
    row = row_for(column, context, "Let Go of Start")
    button(row, "stretcher.let_go", {"start": True}, text="Let Go of Start")
    row.operator("stretcher.let_go", text="Let Go of End")
    button(column, "stretcher.select", {"object": owner.object.name}, text="Select Start")
    for name in ("select_handle", "put_on_end", "hang_from_end", "hold_back"):
        column.operator(f"stretcher.{name}")


def draw_hanging(layout: UILayout, _context: Context, owner: Movable) -> None:
    draw_setting(layout.column(), owner, "gravity")
    draw_setting(layout, owner, "up_target")
    draw_setting(layout, owner, "scale_with_parent")
