"""What the sidebar shows for an owner. The panels' own code draws into a layout that only takes notes."""

from types import SimpleNamespace

import bpy

from stretcher.panels import ropes, settings
from stretcher.stretcher_addon.blender.movables import as_movable


class Notes:
    """Stands for a layout. `shown` has each label, button and field, with whether it is greyed out."""

    def __init__(self, parent=None):
        self.parent, self.active, self.use_property_split = parent, True, True
        self.shown = parent.shown if parent else {}

    def is_active(self):
        return self.active and (self.parent is None or self.parent.is_active())

    def label(self, text="", **_):
        self.shown[text] = self.is_active()

    def operator(self, name, **_):
        self.label(name)
        return SimpleNamespace()

    def prop(self, _struct, name, text="", **_):
        self.label(text or name)

    def __getattr__(self, _name):
        return lambda *_, **__: Notes(self)


class WideSidebar:
    region = SimpleNamespace(width=5000)

    def __getattr__(self, name):
        return getattr(bpy.context, name)


def panel(owner, part="main"):
    bpy.context.view_layer.update()
    draw = getattr(settings, f"draw_{part}", None) or getattr(ropes, f"draw_{part}")
    draw(notes := Notes(), WideSidebar(), as_movable(owner))
    return notes.shown


def says_stale(owner):
    return "The bake is stale" in panel(owner)
