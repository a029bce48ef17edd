"""Where each file of a folder goes, and with which options."""

import unicodedata
from argparse import Namespace
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from ..core.errors import StretcherError
from ..core.results import DEFAULT_TOLERANCE
from ..rules.catalogue import RULES
from ..rules.config import Config, find_config, load_config

DEFAULTS: dict[str, object] = {
    "to": "glb",
    "tolerance": DEFAULT_TOLERANCE,
    "option": [],
    **dict.fromkeys(("frames", "only", "scene", "engine")),
    **dict.fromkeys(
        ("every_frame", "whole_frames", "clips", "actions", "simulate", "from_zero", "force", "no_keys"), False
    ),
}
"""The flags that stretcher.toml may give too."""
_EXCLUSIVE = ({"clips", "actions"}, {"tolerance", "every_frame"})


def with_configuration(arguments: Namespace, config: Config, blend: Path) -> Namespace:
    """The flags that were given come first, then the last override that matches, then [export]."""
    given = {name: value for name, value in vars(arguments).items() if name not in DEFAULTS or value is not None}
    values = dict(DEFAULTS)
    for layer in (*config.export_layers(blend), given):
        for names in (names for names in _EXCLUSIVE if any(map(layer.get, names))):
            values |= {name: DEFAULTS[name] for name in names}
        values |= {**layer, "option": [*cast(list[str], values["option"]), *cast(list[str], layer.get("option", []))]}
    return Namespace(**values | {"blend": blend})


def configuration_for(path: Path, chosen: Path | None, loaded: dict[Path | None, Config]) -> Config:
    source = chosen or find_config(path.absolute().parent)
    if source not in loaded:
        loaded[source] = load_config(source, RULES) if source else Config()
    return loaded[source]


@dataclass(frozen=True)
class FolderPlan:
    arguments: Namespace
    """With absolute paths."""
    configs: Mapping[Path, Config]
    """By the folder of each .blend file."""

    def arguments_for(self, path: Path) -> Namespace:
        own = with_configuration(self.arguments, self.configs[path.parent], path)
        own.output = self.arguments.output / path.relative_to(self.arguments.blend).with_suffix(f".{own.to}")
        return own

    def check_outputs(self, paths: Iterable[Path]) -> None:
        """Names that differ only in case are one file on Windows and macOS."""
        sources: dict[str, Path] = {}
        for path in paths:
            output = self.arguments_for(path).output
            if (other := sources.setdefault(unicodedata.normalize("NFC", str(output)).casefold(), path)) != path:
                raise StretcherError(f"{other} and {path} would both be exported as {output}. Rename one of them.")
