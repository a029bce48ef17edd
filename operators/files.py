"""Exporting and verifying files."""

import os
from pathlib import Path
from typing import Annotated, Any, cast

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Event

from ..stretcher_addon.blender.compat import Context, current
from ..stretcher_addon.core.results import Result
from ..stretcher_addon.core.steps import Steps
from ..stretcher_addon.export.export import export
from ..stretcher_addon.export.formats.lookup import SUFFIXES
from ..stretcher_addon.export.verify import verify
from .base import Operator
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
    engine: Annotated[
        str,
        EnumProperty(
            name="Engine",
            description="The engine under whose default import the ends must hold",
            items=[
                ("AUTO", "By Folder", "The engine of the project that the file lies in, if any"),
                ("NONE", "None", "Measure the file as it is"),
                *(
                    (name, name.title(), f"Start at zero, and measure what {name.title()} will play")
                    for name in ("GODOT", "UNITY", "UNREAL")
                ),
            ],
        ),
    ]

    @property
    def engine_name(self) -> str | None:
        return None if self.engine == "AUTO" else self.engine.lower()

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
        self.layout.prop(self, "engine")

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
    force: Annotated[
        bool,
        BoolProperty(
            name="Replace Anyway",
            description="Replace an existing file even if the new one misses the tolerance",
            options={"SKIP_SAVE"},
        ),
    ]
    use_keys: Annotated[
        bool,
        BoolProperty(name="Keys", description="Switch off for a game whose runtime poses the tethers", default=True),
    ]
    collection: Annotated[
        str,
        StringProperty(
            description="The collection to export, for a collection exporter", options={"HIDDEN", "SKIP_SAVE"}
        ),
    ]
    check_existing: Annotated[bool, BoolProperty(description="Warn of overwriting", default=True, options={"HIDDEN"})]

    def draw(self, context: Context) -> None:
        super().draw(context)
        self.layout.prop(self, "format")
        self.layout.prop(self, "use_keys")
        self.layout.prop(self, "force")

    def steps(self, context: Context) -> Steps[Result]:
        path = self.path if self.path.suffix.lower() in SUFFIXES else Path(f"{self.path}{self.format}")
        options, selected = self.chosen_options(context), self.scope == "SELECTED"
        return export(
            context.scene,
            path,
            options,
            selected=selected,
            extra={"collection": self.collection} if self.collection else {},
            from_zero=self.from_zero,
            engine=self.engine_name,
            force=self.force,
            keys=self.use_keys,
        )


class STRETCHER_OT_verify(_FileOperator):
    """Play an exported file as an engine would, and compare it with the scene's stretchers"""

    bl_idname, bl_label = "stretcher.verify", "Verify File"

    def steps(self, context: Context) -> Steps[Result]:
        owners, options = self.owners_in_scope(context), self.chosen_options(context)
        return verify(context.scene, self.path, owners, options, from_zero=self.from_zero, engine=self.engine_name)


class STRETCHER_OT_export_instead(Operator):
    """Close this dialog, and open Stretcher's own, which writes the tethers right"""

    bl_idname, bl_label, bl_options = "stretcher.export_instead", "Use Stretcher's Export", {"INTERNAL"}

    def execute(self, context: Context) -> set[str]:
        browser: Any = context.space_data
        path = Path(os.fsdecode(browser.params.directory)) / browser.params.filename
        window, suffix = context.window_manager.windows[0], path.suffix if path.suffix in SUFFIXES else SUFFIXES[0]
        bpy.ops.file.cancel()

        def open_ours() -> None:
            with current().temp_override(window=window):
                cast(Any, bpy.ops).stretcher.export("INVOKE_DEFAULT", filepath=str(path), format=suffix)

        bpy.app.timers.register(open_ours, first_interval=0.2)
        return {"FINISHED"}


class STRETCHER_FH_export(bpy.types.FileHandler):
    """This offers our Export among a collection's exporters."""

    bl_label, bl_export_operator, bl_file_extensions = "Verified Tethers", "stretcher.export", ";".join(SUFFIXES)

    @classmethod
    def poll_drop(cls, _context: object) -> bool:
        return False


CLASSES = (STRETCHER_OT_export, STRETCHER_OT_verify, STRETCHER_OT_export_instead, STRETCHER_FH_export)
