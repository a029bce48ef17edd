"""What programs may rely on. A line may be added to the list, but never changed or taken out."""

import dataclasses
import inspect
import json
from pathlib import Path

import bpy

import stretcher
from stretcher.stretcher_addon.cli import parser
from stretcher.stretcher_addon.core.findings import Finding
from stretcher.stretcher_addon.core.results import CURES, Result, Row
from stretcher.stretcher_addon.lua.prefabs import Prefab
from stretcher.stretcher_addon.properties import StretcherSettings
from stretcher.stretcher_addon.rules.catalogue import RULES

HERE = Path(__file__).parent
PINNED = (HERE / "data/public-surface.txt").read_text().splitlines()


def arguments(function):
    signature = inspect.signature(function)
    bare = [item.replace(annotation=item.empty) for item in signature.parameters.values()]
    return signature.replace(parameters=bare, return_annotation=signature.empty)


def properties(name, struct):
    for item in struct.properties:
        if item.identifier not in ("rna_type", "name") and not item.is_hidden:
            default = getattr(item, "default", None)
            default = round(default, 6) if isinstance(default, float) else default
            choices = f" of {' '.join(item.enum_items.keys())}" if item.type == "ENUM" else ""
            yield f"{name}.{item.identifier}: {item.type}{choices} = {default!r}"


def surface():
    for name in stretcher.__all__:
        value = getattr(stretcher, name)
        yield f"stretcher.{name}{arguments(value) if inspect.isfunction(value) else ''}"
    for holder in (bpy.types.Object, bpy.types.PoseBone, bpy.types.Scene):
        yield from properties(f"{holder.__name__}.stretcher", holder.bl_rna.properties["stretcher"].fixed_type)
    yield from (
        f"method {name}{arguments(item)}" for name, item in vars(StretcherSettings).items() if inspect.isfunction(item)
    )
    for kind in (Result, Row, Finding, Prefab):
        computed = [name for name, item in vars(kind).items() if isinstance(item, property)]
        yield from (
            f"{kind.__name__}.{name}" for name in [*(f.name for f in dataclasses.fields(kind) if f.repr), *computed]
        )
    yield from (f"cause {name}" for name in CURES)
    for name, command in parser()._subparsers._group_actions[0].choices.items():
        for action in command._actions:
            yield " ".join(
                [
                    "stretcher",
                    name,
                    *(action.option_strings or [action.metavar or action.dest]),
                    *(action.choices or ()),
                ]
            )
    yield from (f"rule {rule.name} {rule.severity}" for rule in RULES.values())
    for path in (
        *HERE.parent.glob("stretcher_addon/reports/*.schema.json"),
        *HERE.parent.glob("runtimes/*.schema.json"),
    ):
        yield from schema_lines(json.loads(path.read_text()), path.name.partition(".")[0])


def schema_lines(schema, path):
    for key, value in schema.items():
        if isinstance(value, dict):
            yield from schema_lines(value, f"{path}/{key}")
        elif key not in ("description", "title"):
            yield f"{path}/{key} {json.dumps(value)}"


def extends(line, pinned):
    """A function may gain arguments at its end, and a list of choices may grow at its end."""
    if pinned.endswith(")"):
        return line.startswith(pinned[:-1] + ", ")
    head, _, default = pinned.partition(" = ")
    return " of " in pinned and line.startswith(head + " ") and line.endswith(f" = {default}")


def test_every_pinned_name_still_holds(scene):
    lines = set(surface())
    assert [pinned for pinned in PINNED if pinned not in lines and not any(extends(x, pinned) for x in lines)] == []


def test_every_public_name_is_pinned(scene):
    assert sorted(set(surface()) - set(PINNED)) == []
