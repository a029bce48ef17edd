"""Making I work over a bone's settings in Blender 4.3."""

from typing import Any, ClassVar

from bpy.types import Armature, Object

from ..stretcher_addon.blender.compat import Context, current
from ..stretcher_addon.blender.movables import Movable, MovableBone
from ..stretcher_addon.blender.workarounds.bone_keys import insert_key
from ..stretcher_addon.blender.workarounds.versions import CANNOT_KEY_BONE_GROUPS
from ..stretcher_addon.model.settings import bone_alias
from .base import Operator


def _field(context: Any) -> tuple[Movable, str] | None:
    """Return the bone and the alias whose field is under the pointer. The panels show the active bone."""
    obj, name, _index = context.property or (None, "", 0)
    if not (name.startswith(bone_alias("")) and isinstance(obj, Object) and isinstance(obj.data, Armature)):
        return None
    bone = obj.data.bones.active
    return (MovableBone(obj, bone.name), name) if bone and not obj.library else None


class STRETCHER_OT_key_field(Operator):
    """Insert a keyframe for the bone's setting under the pointer"""

    bl_idname, bl_label = "stretcher.key_field", "Insert Keyframe"
    bl_options = {"UNDO", "INTERNAL"}
    _shortcuts: ClassVar[list[tuple[Any, Any]]] = []

    @classmethod
    def register(cls) -> None:
        if keys := current().window_manager.keyconfigs.addon:
            keymap = keys.keymaps.new(name="User Interface")
            cls._shortcuts.append((keymap, keymap.keymap_items.new(cls.bl_idname, "I", "PRESS")))

    @classmethod
    def unregister(cls) -> None:
        while cls._shortcuts:
            keymap, item = cls._shortcuts.pop()
            keymap.keymap_items.remove(item)

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _field(context) is not None

    def execute(self, context: Context) -> set[str]:
        if field := _field(context):
            owner, alias = field
            insert_key(owner.object, owner.path(alias), group=owner.bone)
        for area in context.screen.areas if context.screen else ():
            area.tag_redraw()
        return {"FINISHED"}


CLASSES = (STRETCHER_OT_key_field,) if CANNOT_KEY_BONE_GROUPS else ()
