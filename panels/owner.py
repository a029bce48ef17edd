"""One stretcher's panel and its sub-panels, in the sidebar and in Object and Bone properties."""

from collections.abc import Callable
from typing import NamedTuple

from bl_ui.utils import PresetPanel
from bpy.types import UILayout

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable, find_movable
from ..stretcher_addon.blender.selection import OWNER_MEMBER
from ..stretcher_addon.graph.owners import active_owner
from ..stretcher_addon.kinds.lookup import as_owner, kind_of
from ..stretcher_addon.kinds.straight.kind import STRAIGHT
from ..stretcher_addon.model.settings import group_of, has_settings, settings_of
from . import ropes, settings
from .widgets import SIDEBAR, Panel, is_wide

_PROPERTIES = {"bl_space_type": "PROPERTIES", "bl_region_type": "WINDOW"}


class _Part(NamedTuple):
    label: str
    draw: Callable[[UILayout, Context, Movable], None]
    closed: bool = True


_SECTIONS = {
    "rope": _Part("Rope", ropes.draw_rope, closed=False),
    "simulation": _Part("Simulation", ropes.draw_simulation),
    "guides": _Part("Guides and Handles", ropes.draw_guides),
    "rope_ends": _Part("Ends", ropes.draw_ends),
    "hanging": _Part("Gravity and Roll", ropes.draw_hanging),
    "ends": _Part("Ends", settings.draw_ends),
    "facing": _Part("Axis and Facing", settings.draw_facing),
    "stretch": _Part("Influence and Limits", settings.draw_stretch),
    "width": _Part("Width", settings.draw_width),
    "game": _Part("Game", settings.draw_game),
    "convert": _Part("Bake or Rig", settings.draw_convert),
}


def _object(context: Context) -> Movable | None:
    return as_owner(Movable(context.object)) if context.object else None


def _bone(context: Context) -> Movable | None:
    bone = find_movable(context.object, context.bone.name) if context.object and context.bone else None
    return as_owner(bone) if bone else None


class STRETCHER_PT_presets(PresetPanel, Panel):
    bl_label = "Stretcher Presets"
    preset_subdir = "stretcher"
    preset_operator = "script.execute_preset"
    preset_add_operator = "stretcher.preset_add"


class _OwnerPanel(Panel):
    find: Callable[[Context], Movable | None]

    @classmethod
    def configured(cls, context: Context) -> Movable | None:
        owner = cls.find(context)
        return (
            owner
            if owner and has_settings(owner) and (settings_of(owner).enabled or settings_of(owner).version)
            else None
        )

    def prepared(self, context: Context, owner: Movable) -> UILayout:
        self.layout.context_pointer_set(OWNER_MEMBER, owner.struct)
        self.layout.use_property_split = is_wide(context)  # Otherwise labels go inside their fields.
        return self.layout


class _Main(_OwnerPanel):
    bl_label = "Stretcher"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return (context.area is not None and context.area.type == "VIEW_3D") or cls.find(context) is not None

    def draw_header(self, context: Context) -> None:
        if owner := self.configured(context):
            self.layout.prop(group_of(owner), "enabled", text="")

    def draw_header_preset(self, context: Context) -> None:
        if (owner := self.configured(context)) and kind_of(owner) == STRAIGHT:
            self.layout.context_pointer_set(OWNER_MEMBER, owner.struct)
            STRETCHER_PT_presets.draw_panel_header(self.layout)

    def draw(self, context: Context) -> None:
        if owner := self.configured(context):
            self.layout.active = settings_of(owner).enabled
            settings.draw_main(self.prepared(context, owner), context, owner)
        else:
            owner = type(self).find(context)
            settings.draw_start(self.prepared(context, owner) if owner else self.layout, context, owner)


class _Section(_OwnerPanel):
    key: str
    part: _Part

    @classmethod
    def poll(cls, context: Context) -> bool:
        owner = cls.configured(context)
        return owner is not None and cls.key in kind_of(owner).sections

    def draw(self, context: Context) -> None:
        if owner := self.configured(context):
            self.layout.active = settings_of(owner).enabled
            self.part.draw(self.prepared(context, owner), context, owner)


def _family(home: str, find: Callable[[Context], Movable | None], place: dict[str, str]) -> list[type]:
    """Blender needs a class for each panel in each place."""
    name, shared = f"STRETCHER_PT_{home}", {**place, "find": find}
    sections = [
        type(
            f"{name}_{key}",
            (_Section,),
            {
                **shared,
                "bl_parent_id": name,
                "bl_label": part.label,
                "key": key,
                "part": part,
                "bl_options": {"DEFAULT_CLOSED"} if part.closed else set(),
            },
        )
        for key, part in _SECTIONS.items()
    ]
    return [type(name, (_Main,), shared), *sections]


CLASSES = [
    STRETCHER_PT_presets,
    ropes.STRETCHER_UL_guides,
    *_family("sidebar", active_owner, SIDEBAR),
    *_family("object", _object, {**_PROPERTIES, "bl_context": "object"}),
    *_family("bone", _bone, {**_PROPERTIES, "bl_context": "bone"}),
]
