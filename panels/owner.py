"""One stretcher's panel and its sub-panels, in the sidebar and in Object and Bone properties."""

from collections.abc import Callable
from typing import Any

from bl_ui.utils import PresetPanel

from ..stretcher_addon.scene.movables import Node, find_node
from ..stretcher_addon.scene.selection import OWNER_MEMBER, active_node
from . import settings
from .widgets import SIDEBAR, Panel

_PROPERTIES = {"bl_space_type": "PROPERTIES", "bl_region_type": "WINDOW"}
_SECTIONS = {
    "facing": ("Axis and Facing", settings.draw_facing),
    "stretch": ("Influence and Limits", settings.draw_stretch),
    "width": ("Width", settings.draw_width),
    "game": ("Game", settings.draw_game),
    "convert": ("Bake or Rig", settings.draw_convert),
}


def _object(context: Any) -> Node | None:
    return Node(context.object) if context.object else None


def _bone(context: Any) -> Node | None:
    return find_node(context.object, context.bone.name) if context.object and context.bone else None


class STRETCHER_PT_presets(PresetPanel, Panel):
    bl_label = "Stretcher Presets"
    preset_subdir = "stretcher"
    preset_operator = "script.execute_preset"
    preset_add_operator = "stretcher.preset_add"


class _OwnerPanel(Panel):
    find: Callable[[Any], Node | None]

    @classmethod
    def configured(cls, context: Any) -> Node | None:
        node = cls.find(context)
        return node if node and node.has_settings and (node.settings.enabled or node.settings.version) else None

    def prepared(self, node: Node) -> Any:
        self.layout.context_pointer_set(OWNER_MEMBER, node.struct)
        self.layout.use_property_split = True
        return self.layout


class _Main(_OwnerPanel):
    bl_label = "Stretcher"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.area.type == "VIEW_3D" or cls.find(context) is not None

    def draw_header(self, context: Any) -> None:
        if node := self.configured(context):
            self.layout.prop(node.settings, "enabled", text="")

    def draw_header_preset(self, context: Any) -> None:
        if node := self.configured(context):
            self.layout.context_pointer_set(OWNER_MEMBER, node.struct)
            STRETCHER_PT_presets.draw_panel_header(self.layout)

    def draw(self, context: Any) -> None:
        if node := self.configured(context):
            self.layout.active = node.settings.enabled
            settings.draw_main(self.prepared(node), context, node)
        else:
            node = type(self).find(context)
            settings.draw_start(self.prepared(node) if node else self.layout, context, node)


class _Section(_OwnerPanel):
    bl_options = {"DEFAULT_CLOSED"}
    section: Callable[[Any, Any, Node], None]

    @classmethod
    def poll(cls, context: Any) -> bool:
        return cls.configured(context) is not None

    def draw(self, context: Any) -> None:
        if node := self.configured(context):
            self.layout.active = node.settings.enabled
            type(self).section(self.prepared(node), context, node)


def _family(home: str, find: Callable[[Any], Node | None], place: dict[str, str]) -> list[type]:
    """Blender needs a class for each panel in each place."""
    name, shared = f"STRETCHER_PT_{home}", {**place, "find": find}
    sections = [
        type(f"{name}_{part}", (_Section,), {**shared, "bl_parent_id": name, "bl_label": label, "section": draw})
        for part, (label, draw) in _SECTIONS.items()
    ]
    return [type(name, (_Main,), shared), *sections]


CLASSES = [
    STRETCHER_PT_presets,
    *_family("sidebar", active_node, SIDEBAR),
    *_family("object", _object, {**_PROPERTIES, "bl_context": "object"}),
    *_family("bone", _bone, {**_PROPERTIES, "bl_context": "bone"}),
]
