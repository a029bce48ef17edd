"""What the [export] table of stretcher.toml may hold: the flags of `stretcher export`, by their own names."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ..core.lengths import parse_length

EXPORT_FORMATS = ("glb", "gltf", "fbx", "usd", "usda", "usdc", "abc")


class Flag(NamedTuple):
    wanted: str
    accepts: Callable[[Any], bool]


def _choice(*names: str) -> Flag:
    return Flag("one of " + ", ".join(f'"{name}"' for name in names), lambda value: value in names)


def _is_list(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(type(item) is kind for item in value)


def _is_length(value: Any) -> bool:
    length: Any = parse_length(value, 1.0) if isinstance(value, str) else value
    return type(length) in (int, float) and 0.0 < length < math.inf


EXPORT_FLAGS = {
    "to": _choice(*EXPORT_FORMATS),
    "engine": _choice("godot", "unity", "unreal", "none"),
    "tolerance": Flag('a length above 0, such as "2mm"', _is_length),
    "frames": Flag("the first and last frame, such as [1, 48]", lambda value: _is_list(value, int) and len(value) == 2),
    "only": Flag(
        'names of clips, such as ["Walk", "Run*"]', lambda value: isinstance(value, str) or _is_list(value, str)
    ),
    "scene": Flag("a name in quotes", lambda value: isinstance(value, str)),
    "option": Flag('a list such as ["export_apply=true"]', lambda value: _is_list(value, str)),
    **dict.fromkeys(
        ("every-frame", "whole-frames", "clips", "actions", "simulate", "from-zero", "force", "no-keys"),
        Flag("true or false, without quotes", lambda value: isinstance(value, bool)),
    ),
}
