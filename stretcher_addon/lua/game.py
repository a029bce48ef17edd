"""The little of the game that a prefab's stretcher depends on, as the server sees it."""

from dataclasses import dataclass
from functools import partial

from . import library
from .journal import stay
from .limits import Refusal
from .statements import Evaluator
from .values import Builtin, Component, Rest, Solid, Table, Unknown, Value, nth, options

# The component's two numbers. Both start at 1.
FIELDS = ("restinglength", "widthratio")

# These take tables or functions, and are known neither to change a stretcher's numbers nor to make a prefab.
_HARMLESS_METHODS = (
    "OnEntitySleep",
    "OnEntityWake",
    "OnUpdate",
    "SetStretchTarget",
    "StartUpdatingComponent",
    "StopUpdatingComponent",
)
_HARMLESS_FUNCTIONS = ("Action", "Class", "EventHandler", "FrameEvent", "State", "StateGraph", "TimeEvent")


@dataclass(frozen=True)
class Definition:
    """A call to `Prefab`, or to `AddPrefabPostInit`, whose function is given an entity made elsewhere."""

    name: Value
    function: Value
    line: int
    is_patch: bool


class Game(Evaluator):
    def __init__(self) -> None:
        super().__init__()
        self.definitions: list[Definition] = []
        # The line of each `AddComponent("stretcher")` followed so far, on any way and any entity.
        self.additions: list[int] = []
        library.install(self)
        world = Solid("the world", "TheWorld")
        world.fields["ismastersim"] = True
        network = Solid("the network", "TheNet")
        network.fields["GetIsServer"] = Builtin(lambda arguments, line: [True])
        network.fields["GetIsClient"] = Builtin(lambda arguments, line: [False])
        self.globals.fields.update({name: Builtin(partial(_harmless, name)) for name in _HARMLESS_FUNCTIONS})
        self.globals.fields.update(
            {
                "AddPrefabPostInit": Builtin(partial(self._define, True)),
                "CreateEntity": Builtin(self._create_entity),
                "GLOBAL": self.globals,
                "Prefab": Builtin(partial(self._define, False)),
                "TheNet": network,
                "TheWorld": world,
                "env": self.globals,
            }
        )
        self.methods = {name: Builtin(partial(_harmless, name)) for name in _HARMLESS_METHODS} | {
            "AddComponent": Builtin(partial(self._change_component, True)),
            "RemoveComponent": Builtin(partial(self._change_component, False)),
            "SetRestingLength": Builtin(partial(self._set, "restinglength")),
            "SetWidthRatio": Builtin(partial(self._set, "widthratio")),
        }

    def stretcher_of(self, entity: Value, line: int) -> Value:
        return self.index(self.index(entity, "components", line), "stretcher", line)

    def assign(self, holder: Value, key: Value, value: Value, line: int) -> None:
        if key in FIELDS and not any(isinstance(option, Table) for option in options(holder)):
            raise Refusal(
                line,
                "sets a number of a stretcher that the script has not added. "
                'Call inst:AddComponent("stretcher") first, and call its methods with a colon.',
            )
        super().assign(holder, key, value, line)

    def _define(self, is_patch: bool, arguments: list[Value], line: int) -> list[Value]:
        if self.callbacks is None:
            self.definitions.append(Definition(nth(arguments, 0), nth(arguments, 1), line, is_patch))
        return [] if is_patch else [Solid(f"the prefab on line {line}")]

    def _create_entity(self, arguments: list[Value], line: int) -> list[Value]:
        entity, components = Solid("the entity", "inst"), Solid("the components", "inst.components")
        entity.fields["components"] = self.journal.born(components)
        components.fields["stretcher"] = None
        return [self.journal.born(entity)]

    def _change_component(self, add: bool, arguments: list[Value], line: int) -> list[Value]:
        name = nth(arguments, 1)
        if "stretcher" not in options(name):
            return [Unknown(f"the component on line {line}", is_field=True)]

        def change() -> list[Value]:
            component = self.journal.born(Component(dict.fromkeys(FIELDS, 1.0))) if add else None
            self.assign(self.index(nth(arguments, 0), "components", line), "stretcher", component, line)
            return [component]

        if add:
            self.additions.append(line)
        return (self.journal.fork([change, stay], name.why) or []) if isinstance(name, Unknown) else change()

    def _set(self, key: str, arguments: list[Value], line: int) -> list[Value]:
        receiver = nth(arguments, 0)
        if isinstance(receiver, Unknown) and type(receiver) is Unknown and not receiver.is_field:
            raise Refusal(
                line,
                f"sets a number of a stretcher whose owner depends on {receiver.why}. "
                "Reach it through inst.components.stretcher.",
            )
        self.assign(receiver, key, nth(arguments, 1), line)
        return []


def _harmless(name: str, arguments: list[Value], line: int) -> list[Value]:
    return [Rest(f"the call to {name} on line {line}")]
