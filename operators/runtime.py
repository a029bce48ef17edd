"""Copying a runtime into a game's project."""

from pathlib import Path
from typing import Annotated

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Event

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.export.engines.runtimes import RUNTIMES, copy_runtime, misplacement
from .base import ReportingOperator


class STRETCHER_OT_copy_runtime(ReportingOperator):
    """Copy the Godot plugin or the three.js module, which keep tethers live, into a game's project"""

    bl_idname, bl_label = "stretcher.copy_runtime", "Copy Runtime"
    bl_options = set()
    directory: Annotated[
        str,
        StringProperty(
            name="Folder", description="The Godot project, or the folder for stretcher.js", subtype="DIR_PATH"
        ),
    ]
    engine: Annotated[
        str,
        EnumProperty(
            name="Engine",
            description="The engine that the project uses",
            items=[(name.upper(), item.label, f"Copy the {item.label} runtime") for name, item in RUNTIMES.items()],
        ),
    ]
    overwrite: Annotated[
        bool,
        BoolProperty(
            name="Overwrite Changes", description="Replace files that you have changed", options={"SKIP_SAVE"}
        ),
    ]

    def invoke(self, context: Context, _event: Event) -> set[str]:
        context.window_manager.fileselect_add(self.as_blender())
        return {"RUNNING_MODAL"}

    def run(self, _context: Context) -> None:
        if not self.directory:
            raise StretcherError("No folder was chosen for the runtime. Choose the game's project.")
        engine, project = self.engine.lower(), Path(bpy.path.abspath(self.directory))
        folder = copy_runtime(engine, project, overwrite=self.overwrite)
        self.report({"INFO"}, f"Copied to {folder}. {RUNTIMES[engine].next_step}")
        if warning := misplacement(engine, project):
            self.report({"WARNING"}, warning)


CLASSES = (STRETCHER_OT_copy_runtime,)
