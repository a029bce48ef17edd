"""Exporting and verifying files."""

from pathlib import Path
from typing import Annotated

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Event

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.core.results import Result
from ..stretcher_addon.core.steps import Steps
from ..stretcher_addon.export.export import export
from ..stretcher_addon.export.formats.lookup import SUFFIXES
from ..stretcher_addon.export.verify import verify
from .job import MeasuredOperator


class _FileOperator(MeasuredOperator):
    bl_options = set()
    filepath: Annotated[str, StringProperty(name="File Path", description="The exported file", subtype="FILE_PATH")]
    filter_glob: Annotated[
        str,
        StringProperty(
            description="The files to show", default=";".join(f"*{suffix}" for suffix in SUFFIXES), options={"HIDDEN"}
        ),
    ]
    from_zero: Annotated[
        bool,
        BoolProperty(
            name="Start at Zero",
            description="Each clip, or the range, starts at time 0, so that it loops with no pause",
        ),
    ]

    def check(self, _context: Context) -> bool:
        """Blender calls this after each change in the dialog. Choosing clips proposes to start them at zero."""
        by_clip = self.frames in {"CLIPS", "ACTIONS"}
        changed = by_clip != bool(vars(self).get("_by_clip", by_clip))
        self._by_clip = by_clip
        if changed:
            self.from_zero = by_clip
        return changed

    def draw(self, context: Context) -> None:
        super().draw(context)
        self.layout.prop(self, "from_zero")

    def invoke(self, context: Context, _event: Event) -> set[str]:
        self.propose(context)
        self._by_clip = self.frames in {"CLIPS", "ACTIONS"}
        if not self.properties.is_property_set("from_zero"):
            self.from_zero = self._by_clip
        if not self.filepath:
            self.filepath = str(Path(bpy.data.filepath or "untitled").with_suffix(".glb"))
        context.window_manager.fileselect_add(self.as_blender())
        return {"RUNNING_MODAL"}

    @property
    def path(self) -> Path:
        return Path(bpy.path.abspath(self.filepath))


def _rename(operator: "STRETCHER_OT_export", context: Context) -> None:
    browser = getattr(context.space_data, "params", None)
    if browser and browser.filename:
        browser.filename = str(Path(browser.filename).with_suffix(operator.format))


class STRETCHER_OT_export(_FileOperator):
    """Write glTF, FBX, USD or Alembic with the tethers right, then verify the file. The scene stays as it is"""

    bl_idname, bl_label = "stretcher.export", "Export and Verify"
    format: Annotated[
        str,
        EnumProperty(
            name="Format",
            description="The ending for a file name that has none",
            items=[(suffix, suffix, f"Write a {suffix} file") for suffix in SUFFIXES],
            update=_rename,
        ),
    ]
    engine: Annotated[
        str,
        EnumProperty(
            name="Engine",
            description="The engine whose import settings to write",
            items=[
                ("NONE", "Any", "Write only the file, and measure it as it is"),
                ("GODOT", "Godot", "Start at zero, write Godot's import settings, and measure what Godot will play"),
            ],
        ),
    ]
    force: Annotated[
        bool,
        BoolProperty(
            name="Replace Anyway",
            description="Replace an existing file even if the new one misses the tolerance",
            options={"SKIP_SAVE"},
        ),
    ]
    check_existing: Annotated[bool, BoolProperty(description="Warn of overwriting", default=True, options={"HIDDEN"})]

    def draw(self, context: Context) -> None:
        super().draw(context)
        self.layout.prop(self, "format")
        self.layout.prop(self, "engine")
        self.layout.prop(self, "force")

    def steps(self, context: Context) -> Steps[Result]:
        path = self.path if self.path.suffix.lower() in SUFFIXES else Path(f"{self.path}{self.format}")
        options, selected = self.chosen_options(context), self.scope == "SELECTED"
        engine = None if self.engine == "NONE" else self.engine.lower()
        return export(
            context.scene, path, options, selected=selected, from_zero=self.from_zero, engine=engine, force=self.force
        )


class STRETCHER_OT_verify(_FileOperator):
    """Play an exported file as an engine would, and compare it with the scene's stretchers"""

    bl_idname, bl_label = "stretcher.verify", "Verify File"

    def steps(self, context: Context) -> Steps[Result]:
        owners, options = self.owners_in_scope(context), self.chosen_options(context)
        return verify(context.scene, self.path, owners, options, from_zero=self.from_zero)


CLASSES = (STRETCHER_OT_export, STRETCHER_OT_verify)
