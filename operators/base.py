"""What the operators share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import StringProperty

from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.model.activity import activity
from ..stretcher_addon.scene.movables import Node, find_node
from ..stretcher_addon.scene.selection import active_node, selected_stretchers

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


class Action(Operator):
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


class OnActive(Action):
    @classmethod
    def objection(cls, context: Any) -> str:
        node = active_node(context)
        if node is None or not node.is_stretcher:
            return NO_STRETCHER
        return LINKED if node.object.library else ""

    def run(self, context: Any) -> None:
        node = active_node(context)
        assert node is not None
        self.run_on(context, node)

    def run_on(self, context: Any, node: Node) -> None:
        raise NotImplementedError


class OnSelected(Action):
    @classmethod
    def objection(cls, context: Any) -> str:
        return "" if selected_stretchers(context) else "Select an object or bone that has a stretcher"


class OnNamed(Action):
    """A button in a list, which names its owner."""

    bl_options = {"UNDO", "INTERNAL"}
    if not TYPE_CHECKING:
        object: StringProperty(name="Object", description="The owner, or its armature", options={"SKIP_SAVE"})
        bone: StringProperty(name="Bone", description="The owner, if it is a bone", options={"SKIP_SAVE"})

    def node(self, context: Any) -> Node:
        owner = context.scene.objects.get(self.object) or bpy.data.objects.get(self.object)
        node = owner and find_node(owner, self.bone)
        if not isinstance(node, Node):
            raise StretcherError(f'"{self.bone or self.object}" was renamed or deleted. Validate again.')
        return node
