"""Long operators: their options, their progress, and Esc."""

from typing import Annotated

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Event, Scene

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.evaluation import millimetre
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.core.results import Clips, Options, Result
from ..stretcher_addon.core.steps import Steps, finish
from ..stretcher_addon.graph.owners import owners_in, selected_stretchers
from ..stretcher_addon.live.readout import last_results
from .base import ReportingOperator
from .running import RunningJob


class LongOperator(ReportingOperator):
    """Runs in slices when a user starts it, and in one go from a script."""

    bl_options = {"UNDO"}

    def steps(self, context: Context) -> Steps[Result]:
        raise NotImplementedError

    def summary(self, result: Result) -> str:
        error = "" if result.max_error is None else f", worst error {result.max_error:.3g}"
        return f"{sum(row.keys for row in result.rows)} keys{error}"

    def execute(self, context: Context) -> set[str]:
        return self.guarded(context, lambda: self._start(context))

    def invoke(self, context: Context, _event: Event) -> set[str]:
        return self.execute(context)

    def _start(self, context: Context) -> set[str]:
        if RunningJob.active:
            raise StretcherError(f"{RunningJob.active.label} is still running. Wait for it, or press Esc.")
        if not (self.options.is_invoke and context.window):
            return self._show(finish(self.steps(context)))
        self._job = RunningJob(self.bl_label, self.steps(context), context.window)
        manager = context.window_manager
        self._timer = manager.event_timer_add(0.001, window=context.window)
        manager.progress_begin(0, 100)
        manager.modal_handler_add(self.as_blender())
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        """Take every event, so that nothing edits the scene while the job has it."""
        status = {"CANCELLED"}
        try:
            if event.type != "ESC" and not self._job.escaped:
                is_due = event.type == "TIMER"
                status = self.guarded(context, lambda: self._advance(context)) if is_due else {"RUNNING_MODAL"}
        finally:
            if "RUNNING_MODAL" not in status:
                self.cancel(context)
        return status

    def _advance(self, context: Context) -> set[str]:
        outcome = self._job.advance()
        if isinstance(outcome, Result):
            return self._show(outcome)
        context.window_manager.progress_update(100 * outcome)
        context.workspace.status_text_set(f"{self.bl_label}: {outcome:.0%}. Esc to cancel")
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        if timer := vars(self).pop("_timer", None):
            context.window_manager.event_timer_remove(timer)
            context.window_manager.progress_end()
            if context.workspace:  # A window that is closing has none.
                context.workspace.status_text_set(None)
            self._job.end()

    def _show(self, result: Result) -> set[str]:
        """Report the result. The status bar shows the last report, so the gravest comes last."""
        last_results.result = self.bl_label, result
        missed = [str(row) for row in result.rows if row.cause]
        if not missed:
            self.report({"INFO"}, f"{self.bl_label}: {self.summary(result)}")
        for warning in (*result.warnings, *missed[:1]):
            self.report({"WARNING"}, warning)
        return {"FINISHED"}


class RangedOperator(LongOperator):
    """A job with a scope and a range."""

    scope: Annotated[
        str,
        EnumProperty(
            name="Stretchers",
            description="Which stretchers to work on",
            items=[("SCENE", "Scene", "All in the scene"), ("SELECTED", "Selected", "Those of the selection")],
        ),
    ]
    frames: Annotated[
        str,
        EnumProperty(
            name="Range",
            description="Which frames to work on",
            items=[
                ("SCENE", "Scene", "The scene's range"),
                ("PREVIEW", "Preview", "The preview range"),
                ("CUSTOM", "Custom", "The range given here"),
                ("CLIPS", "Clips", "Each NLA track name on its own, over the extent of its strips"),
                ("ACTIONS", "Actions", "Each action on its own, as the glTF exporter finds them"),
            ],
        ),
    ]
    only: Annotated[
        str, StringProperty(name="Only", description='The clips to take, such as "Walk,Run*". Leave it empty for all')
    ]
    frame_start: Annotated[int, IntProperty(name="Start", description="The first frame of a custom range", default=1)]
    frame_end: Annotated[int, IntProperty(name="End", description="The last frame of a custom range", default=250)]

    def propose(self, context: Context) -> None:
        for name, value in self.proposals(context.scene).items():
            if not self.properties.is_property_set(name):
                setattr(self, name, value)

    def proposals(self, scene: Scene) -> dict[str, float]:
        return {"frame_start": scene.frame_start, "frame_end": scene.frame_end}

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.row().prop(self, "scope", expand=True)
        layout.prop(self, "frames")
        if self.frames == "CUSTOM":
            column = layout.column(align=True)
            column.prop(self, "frame_start")
            column.prop(self, "frame_end")
        elif self.frames in ("CLIPS", "ACTIONS"):
            layout.prop(self, "only")

    def chosen_options(self, context: Context) -> Options:
        self.propose(context)
        scene = context.scene
        preview = (scene.frame_preview_start, scene.frame_preview_end) if scene.use_preview_range else None
        frames = {"PREVIEW": preview, "CUSTOM": (self.frame_start, self.frame_end)}.get(self.frames)
        clips: Clips = "actions" if self.frames == "ACTIONS" else self.frames == "CLIPS"
        return Options.checked(frames, None, True, clips, only=self.only if clips else None)

    def owners_in_scope(self, context: Context) -> list[Movable]:
        owners = selected_stretchers(context) if self.scope == "SELECTED" else owners_in(context.scene)
        if not owners:
            raise StretcherError(f"The {'selection' if self.scope == 'SELECTED' else 'scene'} has no stretcher.")
        return owners


class MeasuredOperator(RangedOperator):
    """A job with a tolerance too."""

    every_frame: Annotated[
        bool, BoolProperty(name="Every Frame", description="Put one key on every frame, with no tolerance")
    ]
    tolerance: Annotated[
        float,
        FloatProperty(
            name="Tolerance",
            description="The largest distance allowed between the keys and the live stretcher. Unset, it is 1 mm",
            default=0.001,
            min=1e-9,
            precision=4,
            step=0.01,
            subtype="DISTANCE",
        ),
    ]
    subframes: Annotated[
        bool,
        BoolProperty(
            name="Between Frames",
            description="Key and measure between frames too. Switch off for an engine that resamples",
            default=True,
        ),
    ]

    def proposals(self, scene: Scene) -> dict[str, float]:
        return {**super().proposals(scene), "tolerance": millimetre(scene)}

    def draw(self, context: Context) -> None:
        super().draw(context)
        self.layout.prop(self, "every_frame")
        column = self.layout.column()
        column.active = not self.every_frame
        column.prop(self, "tolerance")
        column.prop(self, "subframes")

    def chosen_options(self, context: Context) -> Options:
        ranged = super().chosen_options(context)
        return Options.checked(
            ranged.frames, None if self.every_frame else self.tolerance, self.subframes, ranged.clips, only=ranged.only
        )
