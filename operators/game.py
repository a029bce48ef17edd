"""Taking numbers from the game's Lua, and giving them back."""

from pathlib import Path
from typing import Annotated

import bpy
from bpy.props import StringProperty
from bpy.types import Event

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.edit.stretchers import choose_prefab, use_prefab
from ..stretcher_addon.graph.owners import active_owner
from ..stretcher_addon.lua.prefabs import scan_prefabs
from ..stretcher_addon.lua.snippet import setup_lines
from ..stretcher_addon.model.rig_values import values_of
from ..stretcher_addon.model.settings import settings_of
from ..stretcher_addon.model.state import is_stretcher
from .base import NO_STRETCHER, OnActive, OnStraight


def _names(operator: "STRETCHER_OT_import_prefab", context: Context, _typed: str) -> list[str]:
    """Offer the prefabs of the script that is chosen in the file browser."""
    browser = getattr(context.space_data, "params", None)
    path = Path(browser.directory.decode(), browser.filename) if browser else Path(operator.filepath)
    return sorted(scan_prefabs(path).prefabs) if path.is_file() else []


class STRETCHER_OT_import_prefab(OnStraight):
    """Take a prefab's numbers from its Lua script, switch to the game's mode, and tie the stretcher to it"""

    bl_idname, bl_label = "stretcher.import_prefab", "Import Prefab"
    bl_options = {"UNDO"}
    filepath: Annotated[
        str, StringProperty(name="File Path", description="A Lua script or a mod's folder", subtype="FILE_PATH")
    ]
    filter_glob: Annotated[str, StringProperty(description="The files to show", default="*.lua", options={"HIDDEN"})]
    prefab: Annotated[
        str,
        StringProperty(
            name="Prefab", description="Which prefab, if there are several", search=_names, options={"SKIP_SAVE"}
        ),
    ]

    def invoke(self, context: Context, _event: Event) -> set[str]:
        context.window_manager.fileselect_add(self.as_blender())
        return {"RUNNING_MODAL"}

    def run_on(self, _context: Context, owner: Movable) -> None:
        prefab = choose_prefab(Path(bpy.path.abspath(self.filepath)), self.prefab, settings_of(owner).prefab)
        use_prefab(owner, prefab)
        self.report({"INFO"}, f'{owner.label} now follows "{prefab.name}"')


class STRETCHER_OT_copy_as_lua(OnActive):
    """Copy the lines that set this stretcher up in a prefab's function"""

    bl_idname, bl_label = "stretcher.copy_as_lua", "Copy as Lua"
    bl_options = set()

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        owner = active_owner(context)
        return "" if owner and is_stretcher(owner) else NO_STRETCHER

    def run_on(self, context: Context, owner: Movable) -> None:
        values = values_of(owner)
        context.window_manager.clipboard = setup_lines(values.resting_length, values.width_ratio)
        if values.width_mode != "LINEAR":
            self.report({"WARNING"}, "Copied, but the game has no Volume mode, so its width will differ")
        else:
            self.report({"INFO"}, "Copied")


CLASSES = (STRETCHER_OT_import_prefab, STRETCHER_OT_copy_as_lua)
