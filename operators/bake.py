"""Baking, and clearing bakes."""

from bpy.types import Event, Scene

from ..stretcher_addon.bake.bake import bake
from ..stretcher_addon.bake.edits import hand_edits
from ..stretcher_addon.bake.orphans import orphaned_sites
from ..stretcher_addon.bake.record import record_of
from ..stretcher_addon.bake.workspace import Workspace
from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.blender.rollback import Rollback
from ..stretcher_addon.core.results import Options, Result, Row
from ..stretcher_addon.core.steps import Steps, as_part
from ..stretcher_addon.edit.stretchers import clear_bake
from ..stretcher_addon.graph.owners import selected_stretchers
from ..stretcher_addon.live.readout import UntilEdited, last_results
from ..stretcher_addon.model.state import is_baked
from .base import ReportingOperator
from .job import LongOperator, MeasuredOperator

_has_orphans: UntilEdited[bool] = UntilEdited()


def _baked(context: Context) -> list[Movable]:
    return [owner for owner in selected_stretchers(context) if is_baked(owner)]


class _OnBaked(ReportingOperator):
    @classmethod
    def why_disabled(cls, context: Context) -> str:
        return "" if _baked(context) else "Select a baked stretcher"

    def invoke(self, context: Context, event: Event) -> set[str]:
        """Ask first, if that would discard keys that were edited by hand."""
        edits = hand_edits(_baked(context))
        if not edits:
            return self.execute(context)
        message = edits[0] if len(edits) == 1 else f"The baked keys of {len(edits)} stretchers were edited by hand."
        return set(
            context.window_manager.invoke_confirm(
                self.as_blender(),
                event,
                title="Discard Your Edits?",
                message=message,
                confirm_text=self.bl_label,
                icon="WARNING",
            )
        )


class STRETCHER_OT_bake(MeasuredOperator):
    """Write rotation and scale keys that play the same without the add-on"""

    bl_idname, bl_label = "stretcher.bake", "Bake Stretchers"

    def invoke(self, context: Context, _event: Event) -> set[str]:
        self.propose(context)
        if not self.properties.is_property_set("scope", ghost=False):
            self.scope = "SELECTED" if selected_stretchers(context) else "SCENE"
        return set(context.window_manager.invoke_props_dialog(self.as_blender(), confirm_text="Bake"))

    def draw(self, context: Context) -> None:
        super().draw(context)
        if edits := hand_edits(self.owners_in_scope(context)):
            self.layout.label(text=f"This discards edits by hand in {len(edits)} of the bakes", icon="ERROR")

    def steps(self, context: Context) -> Steps[Result]:
        return bake(context.scene, self.owners_in_scope(context), self.chosen_options(context))


class STRETCHER_OT_rebake(_OnBaked, LongOperator):
    """Bake the selected stretchers again, as they were baked before"""

    bl_idname, bl_label = "stretcher.rebake", "Rebake"
    bl_options = {"UNDO"}

    def steps(self, context: Context) -> Steps[Result]:
        groups: dict[Options, list[Movable]] = {}
        for owner in _baked(context):
            groups.setdefault(record_of(owner).options, []).append(owner)
        return _bake_each(context.scene, groups)


def _bake_each(scene: Scene, groups: dict[Options, list[Movable]]) -> Steps[Result]:
    rows: list[Row] = []
    warnings: list[str] = []
    for index, (options, owners) in enumerate(groups.items()):
        result = yield from as_part(bake(scene, owners, options), index, len(groups))
        rows += result.rows
        warnings += result.warnings
    return Result(tuple(rows), warnings)


class STRETCHER_OT_clear_bake(_OnBaked):
    """Take the baked keys off the selected stretchers, give back their own keys, and make them live again"""

    bl_idname, bl_label = "stretcher.clear_bake", "Clear Bake"

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        reason = super().why_disabled(context)
        return "" if reason and _has_orphans.get(None, lambda: bool(orphaned_sites(Workspace(Rollback())))) else reason

    def run(self, context: Context) -> None:
        clear_bake(_baked(context))
        last_results.result = None


CLASSES = (STRETCHER_OT_bake, STRETCHER_OT_rebake, STRETCHER_OT_clear_bake)
