"""Simulating ropes, and choosing what they collide with."""

from typing import Annotated

from bpy.props import BoolProperty
from bpy.types import Event

from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable
from ..stretcher_addon.core.results import Result
from ..stretcher_addon.core.steps import Steps
from ..stretcher_addon.edit.rope.colliders import collide_with
from ..stretcher_addon.graph.owners import selected_stretchers
from ..stretcher_addon.live.readout import last_results
from ..stretcher_addon.reports.wording import counted
from ..stretcher_addon.simulate.again import simulate_again
from ..stretcher_addon.simulate.job import clear_simulation, has_simulation, is_editable, ropes_among, simulate
from .base import ReportingOperator
from .directing import RopeAndOthers
from .job import LongOperator, RangedOperator


def _selected_ropes(context: Context) -> list[Movable]:
    return ropes_among(selected_stretchers(context))


class _Simulating(LongOperator):
    def summary(self, result: Result) -> str:
        return (
            str(result.rows[0]) if len(result.rows) == 1 else counted(len({row.object for row in result.rows}), "rope")
        )


class STRETCHER_OT_simulate(_Simulating):
    """Give the selected ropes weight and collisions: over the scene's range, or as they were simulated before"""

    bl_idname, bl_label = "stretcher.simulate", "Simulate"

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        return "" if _selected_ropes(context) else "Select a rope"

    def steps(self, context: Context) -> Steps[Result]:
        return simulate_again(context.scene, _selected_ropes(context))


class STRETCHER_OT_simulate_range(_Simulating, RangedOperator):
    """Simulate ropes over a range of your choice, as a loop, or for each clip"""

    bl_idname, bl_label = "stretcher.simulate_range", "Simulate Range"
    loop: Annotated[bool, BoolProperty(name="Loop", description="Make the last frame equal the first, in full swing")]

    def invoke(self, context: Context, _event: Event) -> set[str]:
        self.propose(context)
        self.scope = "SELECTED" if _selected_ropes(context) else "SCENE"
        return set(context.window_manager.invoke_props_dialog(self.as_blender(), confirm_text="Simulate"))

    def draw(self, context: Context) -> None:
        super().draw(context)
        self.layout.prop(self, "loop")

    def steps(self, context: Context) -> Steps[Result]:
        ropes = [
            rope for rope in ropes_among(self.owners_in_scope(context)) if self.scope == "SELECTED" or is_editable(rope)
        ]
        return simulate(context.scene, ropes, self.chosen_options(context), loop=self.loop)


class STRETCHER_OT_clear_simulation(ReportingOperator):
    """Forget the simulated motion of the selected ropes"""

    bl_idname, bl_label = "stretcher.clear_simulation", "Clear Simulation"

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        return "" if any(map(has_simulation, _selected_ropes(context))) else "Select a simulated rope"

    def run(self, context: Context) -> None:
        clear_simulation(_selected_ropes(context))
        last_results.result = None


class STRETCHER_OT_collide_with(RopeAndOthers):
    """Have the rope collide with the other selected meshes and characters, once it is simulated"""

    bl_idname, bl_label = "stretcher.collide_with", "Collide with Selected"

    def run_with(self, rope: Movable, others: list[Movable]) -> None:
        collide_with(rope, {other.object for other in others})


CLASSES = (STRETCHER_OT_simulate, STRETCHER_OT_simulate_range, STRETCHER_OT_clear_simulation, STRETCHER_OT_collide_with)
