"""One stretcher's panel and its sub-panels, in the sidebar and in Object and Bone properties."""

from collections.abc import Callable

from bl_ui.utils import PresetPanel
from bpy.types import UILayout

from ..stretcher_addon.model.settings import group_of, has_settings, settings_of
from ..stretcher_addon.scene.compat import Context
from ..stretcher_addon.scene.movables import Movable, find_movable
from ..stretcher_addon.scene.selection import OWNER_MEMBER, active_movable
from . import settings
from .widgets import SIDEBAR, Panel, is_wide

_PROPERTIES = {"bl_space_type": "PROPERTIES", "bl_region_type": "WINDOW"}
_SECTIONS = {
    "facing": ("Axis and Facing", settings.draw_facing),
    "stretch": ("Influence and Limits", settings.draw_stretch),
    "width": ("Width", settings.draw_width),
    "game": ("Game", settings.draw_game),
    "convert": ("Bake or Rig", settings.draw_convert),
}


def _object(context: Context) -> Movable | None:
    return Movable(context.object) if context.object else None


def _bone(context: Context) -> Movable | None:
    return find_movable(context.object, context.bone.name) if context.object and context.bone else None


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
        if owner := self.configured(context):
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
    bl_options = {"DEFAULT_CLOSED"}
    section: Callable[[UILayout, Context, Movable], None]

    @classmethod
    def poll(cls, context: Context) -> bool:
        return cls.configured(context) is not None

    def draw(self, context: Context) -> None:
        if owner := self.configured(context):
            self.layout.active = settings_of(owner).enabled
            type(self).section(self.prepared(context, owner), context, owner)


def _family(home: str, find: Callable[[Context], Movable | None], place: dict[str, str]) -> list[type]:
    """Blender needs a class for each panel in each place."""
    name, shared = f"STRETCHER_PT_{home}", {**place, "find": find}
    sections = [
        type(f"{name}_{part}", (_Section,), {**shared, "bl_parent_id": name, "bl_label": label, "section": draw})
        for part, (label, draw) in _SECTIONS.items()
    ]
    return [type(name, (_Main,), shared), *sections]


CLASSES = [
    STRETCHER_PT_presets,
    *_family("sidebar", active_movable, SIDEBAR),
    *_family("object", _object, {**_PROPERTIES, "bl_context": "object"}),
    *_family("bone", _bone, {**_PROPERTIES, "bl_context": "bone"}),
]
