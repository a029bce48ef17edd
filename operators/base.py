"""What the operators share."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy.types import UILayout

from ..stretcher_addon.bake.notices import collected
from ..stretcher_addon.blender.compat import Context
from ..stretcher_addon.blender.movables import Movable, find_movable
from ..stretcher_addon.blender.placing import End
from ..stretcher_addon.core.errors import StretcherError
from ..stretcher_addon.graph.owners import active_owner, selected_stretchers
from ..stretcher_addon.kinds.lookup import kind_of
from ..stretcher_addon.kinds.straight.kind import STRAIGHT
from ..stretcher_addon.model.activity import activity
from ..stretcher_addon.model.state import is_stretcher

if TYPE_CHECKING:

    class _Operator:
        """The stubs' own operator wants a context whose members are all optional."""

        has_reports: bool
        layout: UILayout
        options: bpy.types.OperatorOptions
        properties: bpy.types.OperatorProperties
        bl_label: str

        def report(self, kind: set[Literal["INFO", "WARNING", "ERROR"]], message: str) -> None: ...

        @classmethod
        def poll_message_set(cls, message: str) -> None: ...

else:
    _Operator = bpy.types.Operator


class Operator(_Operator):
    """Lets a property be declared as `name: Annotated[type, SomeProperty(...)]`, which mypy can check."""

    def __init_subclass__(cls) -> None:
        hints = inspect.get_annotations(cls)
        cls.__annotations__ = {name: getattr(hint, "__metadata__", [hint])[0] for name, hint in hints.items()}

    def as_blender(self) -> bpy.types.Operator:
        return cast(bpy.types.Operator, self)


NO_STRETCHER = "The active object or bone has no stretcher"
LINKED = "It is linked. Make a library override first"


def straight_only(owner: Movable) -> str:
    kind = kind_of(owner)
    return "" if kind == STRAIGHT else f"This is for straight stretchers, not for {kind.noun}"


def bone_end(name: str, description: str) -> Any:
    """Make the property that `end_on` reads."""
    items = [("HEAD", "Head", "The bone's head"), ("TAIL", "Tail", "The bone's tail")]
    return EnumProperty(name=name, description=description, items=items, options={"SKIP_SAVE"})


def end_on(movable: Movable, end: str) -> End:
    return End(movable, float(bool(movable.bone) and end == "TAIL"))


class ReportingOperator(Operator):
    """One undo step, whose errors become reports."""

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def why_disabled(cls, _context: Context) -> str:
        """Explain why the button is grey."""
        return ""

    @classmethod
    def poll(cls, context: Context) -> bool:
        reason = "Leave Edit Mode first" if context.mode.startswith("EDIT") else cls.why_disabled(context)
        if reason:
            cls.poll_message_set(reason)
        return not reason

    def run(self, context: Context) -> None:
        raise NotImplementedError

    def execute(self, context: Context) -> set[str]:
        return self.guarded(context, lambda: self.run(context))

    def guarded(self, context: Context, work: Callable[[], set[str] | None]) -> set[str]:
        try:
            with collected() as warnings:
                status = work()
            for warning in warnings:
                self.report({"WARNING"}, warning)
            return status or {"FINISHED"}
        except StretcherError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        finally:
            activity.count_edit()
            for area in context.screen.areas if context.screen else ():
                area.tag_redraw()


class OnActive(ReportingOperator):
    @classmethod
    def why_disabled(cls, context: Context) -> str:
        owner = active_owner(context)
        if owner is None or not is_stretcher(owner):
            return NO_STRETCHER
        return LINKED if owner.object.library else ""

    def run(self, context: Context) -> None:
        owner = active_owner(context)
        assert owner is not None
        self.run_on(context, owner)

    def run_on(self, context: Context, owner: Movable) -> None:
        raise NotImplementedError


class OnStraight(OnActive):
    @classmethod
    def why_disabled(cls, context: Context) -> str:
        owner = active_owner(context)
        return (owner and straight_only(owner)) or super().why_disabled(context)


class OnSelected(ReportingOperator):
    @classmethod
    def why_disabled(cls, context: Context) -> str:
        return "" if selected_stretchers(context) else "Select an object or bone that has a stretcher"


class OnNamed(ReportingOperator):
    """A button in a list, which names its owner."""

    bl_options = {"UNDO", "INTERNAL"}
    object: Annotated[
        str, StringProperty(name="Object", description="The owner, or its armature", options={"SKIP_SAVE"})
    ]
    bone: Annotated[str, StringProperty(name="Bone", description="The owner, if it is a bone", options={"SKIP_SAVE"})]

    def owner(self, context: Context) -> Movable:
        obj = context.scene.objects.get(self.object) or bpy.data.objects.get(self.object)
        owner = find_movable(obj, self.bone) if obj else None
        if owner is None:
            raise StretcherError(f'"{self.bone or self.object}" was renamed or deleted. Validate again.')
        return owner
