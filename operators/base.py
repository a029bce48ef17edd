"""What the operators share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import StringProperty

from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.model.activity import activity
from ..stretcher_addon.scene.movables import Movable, find_movable
from ..stretcher_addon.scene.selection import active_movable, selected_stretchers

if TYPE_CHECKING:

    class Operator:
        """The stubs cannot know an operator's own properties."""

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...

        @classmethod
        def poll_message_set(cls, message: str) -> None: ...

else:
    Operator = bpy.types.Operator

NO_STRETCHER = "The active object or bone has no stretcher"
LINKED = "It is linked. Make a library override first"


class ReportingOperator(Operator):
    """One undo step, whose errors become reports."""

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def objection(cls, _context: Any) -> str:
        """Say why the button is grey."""
        return ""

    @classmethod
    def poll(cls, context: Any) -> bool:
        reason = "Leave Edit Mode first" if context.mode.startswith("EDIT") else cls.objection(context)
        if reason:
            cls.poll_message_set(reason)
        return not reason

    def run(self, context: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> set[str]:
        return self.guarded(context, lambda: self.run(context))

    def guarded(self, context: Any, work: Callable[[], set[str] | None]) -> set[str]:
        try:
            return work() or {"FINISHED"}
        except StretcherError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        finally:
            activity.edits += 1
            for area in context.screen.areas if context.screen else ():
                area.tag_redraw()


class OnActive(ReportingOperator):
    @classmethod
    def objection(cls, context: Any) -> str:
        owner = active_movable(context)
        if owner is None or not owner.is_stretcher:
            return NO_STRETCHER
        return LINKED if owner.object.library else ""

    def run(self, context: Any) -> None:
        owner = active_movable(context)
        assert owner is not None
        self.run_on(context, owner)

    def run_on(self, context: Any, owner: Movable) -> None:
        raise NotImplementedError


class OnSelected(ReportingOperator):
    @classmethod
    def objection(cls, context: Any) -> str:
        return "" if selected_stretchers(context) else "Select an object or bone that has a stretcher"


class OnNamed(ReportingOperator):
    """A button in a list, which names its owner."""

    bl_options = {"UNDO", "INTERNAL"}
    if not TYPE_CHECKING:
        object: StringProperty(name="Object", description="The owner, or its armature", options={"SKIP_SAVE"})
        bone: StringProperty(name="Bone", description="The owner, if it is a bone", options={"SKIP_SAVE"})

    def owner(self, context: Any) -> Movable:
        obj = context.scene.objects.get(self.object) or bpy.data.objects.get(self.object)
        owner = obj and find_movable(obj, self.bone)
        if not isinstance(owner, Movable):
            raise StretcherError(f'"{self.bone or self.object}" was renamed or deleted. Validate again.')
        return owner
