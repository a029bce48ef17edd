"""stretcher.toml: severities, stretch limits, the prefab path and files to skip, for a project and for parts of it."""

import os
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import StretcherError
from ..core.findings import SEVERITIES
from ..core.suggest import nearest
from .config_export import EXPORT_FLAGS
from .config_patterns import name_matches, path_matches
from .config_source import ConfigFile, Place, read_document

FILE_NAME = "stretcher.toml"

_SETTINGS = ("prefabs", "min-stretch", "max-stretch", "rules")
_LEVELS = (*SEVERITIES, "off")


@dataclass(frozen=True)
class Policy:
    """What holds for one file or object. `severities` has only the rules that the configuration names."""

    prefabs: Path | None = None
    min_stretch: float | None = None
    max_stretch: float | None = None
    severities: Mapping[str, str] = field(default_factory=dict)

    def overridden_by(self, other: "Policy") -> "Policy":
        return Policy(
            self.prefabs if other.prefabs is None else other.prefabs,
            self.min_stretch if other.min_stretch is None else other.min_stretch,
            self.max_stretch if other.max_stretch is None else other.max_stretch,
            {**self.severities, **other.severities},
        )


@dataclass(frozen=True)
class Override:
    """Settings for some files and objects. A list that is None matches everything."""

    paths: tuple[str, ...] | None
    objects: tuple[str, ...] | None
    settings: Policy
    export: Mapping[str, object] = field(default_factory=dict)

    def matches(self, folder: Path, blend: Path | None, object_name: str | None) -> bool:
        if self.objects is not None and (
            object_name is None or not any(name_matches(pattern, object_name) for pattern in self.objects)
        ):
            return False
        return self.paths is None or (
            blend is not None and any(path_matches(pattern, folder, blend) for pattern in self.paths)
        )


@dataclass(frozen=True)
class Config:
    folder: Path = Path()
    settings: Policy = field(default_factory=Policy)
    overrides: tuple[Override, ...] = ()
    exclude: tuple[str, ...] = ()
    export: Mapping[str, object] = field(default_factory=dict)
    """The flags of `stretcher export`, by their names in Python."""

    def export_layers(self, blend: Path) -> list[Mapping[str, object]]:
        return [self.export, *(item.export for item in self.overrides if item.matches(self.folder, blend, None))]

    def excludes(self, blend: Path) -> bool:
        return any(path_matches(pattern, self.folder, blend) for pattern in self.exclude)

    def policy(self, blend: Path | None, object_name: str | None = None) -> Policy:
        """The settings, with each matching override applied in file order. An unsaved file's `blend` is None."""
        policy = self.settings
        for override in self.overrides:
            if override.matches(self.folder, blend, object_name):
                policy = policy.overridden_by(override.settings)
        return policy


def find_config(start: Path) -> Path | None:
    """The nearest stretcher.toml, from the folder `start`, or the folder of the file `start`, upward."""
    start = Path(os.path.normpath(start.absolute()))
    for folder in (start, *start.parents):
        # Unlike Path.is_file, this takes a folder that may not be entered as holding nothing.
        if os.path.isfile(folder / FILE_NAME):  # noqa: PTH113
            return folder / FILE_NAME
    return None


def load_config(path: Path, rule_names: Collection[str]) -> Config:
    """Raises `StretcherError` with `file:line` and the cure."""
    reader = _Reader(read_document(path), Path(os.path.normpath(path.absolute())).parent, rule_names)
    return reader.config()


@dataclass(frozen=True)
class _Reader:
    document: ConfigFile
    folder: Path
    rule_names: Collection[str]

    def config(self) -> Config:
        top = self.document.tables
        self._check_keys(top, (), (*_SETTINGS, "exclude", "overrides", "export"))
        settings = self._settings(top, (), Policy())
        tables = top.get("overrides", [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise self._wrong(("overrides",), tables, "tables that each start with [[overrides]]")
        overrides = [self._override(table, ("overrides", index), settings) for index, table in enumerate(tables)]
        exclude = None if top.get("exclude") == [] else self._patterns(top.get("exclude"), ("exclude",))
        return Config(self.folder, settings, tuple(overrides), exclude or (), self._export(top, ()))

    def _override(self, table: dict[str, Any], place: Place, inherited: Policy) -> Override:
        self._check_keys(table, place, ("paths", "objects", "export", *_SETTINGS))
        paths, objects = (self._patterns(table.get(key), (*place, key)) for key in ("paths", "objects"))
        if objects and "export" in table:
            raise self.document.error((*place, "export"), "export is for whole files. Choose them by paths alone.")
        return Override(paths, objects, self._settings(table, place, inherited), self._export(table, place))

    def _export(self, holder: dict[str, Any], place: Place) -> dict[str, object]:
        table, place = holder.get("export", {}), (*place, "export")
        if not isinstance(table, dict):
            raise self._wrong(place, table, 'a table of lines such as to = "fbx"')
        self._check_keys(table, place, tuple(EXPORT_FLAGS))
        for key, value in table.items():
            if not EXPORT_FLAGS[key].accepts(value):
                raise self._wrong((*place, key), value, EXPORT_FLAGS[key].wanted)
        return {key.replace("-", "_"): value for key, value in table.items()}

    def _settings(self, table: dict[str, Any], place: Place, inherited: Policy) -> Policy:
        prefabs = None
        if "prefabs" in table:
            text = self._text(table["prefabs"], (*place, "prefabs"), 'a path in quotes, such as "mod/scripts"')
            prefabs = Path(os.path.normpath(self.folder / text.replace("\\", "/")))
        low, high = (self._stretch(table.get(key), (*place, key)) for key in ("min-stretch", "max-stretch"))
        settings = Policy(prefabs, low, high, self._severities(table.get("rules", {}), (*place, "rules")))
        both = inherited.overridden_by(settings)
        if both.min_stretch is not None and both.max_stretch is not None and both.min_stretch > both.max_stretch:
            raise self.document.error(
                (*place, "max-stretch" if low is None else "min-stretch"),
                f"min-stretch ({both.min_stretch:g}) is above max-stretch ({both.max_stretch:g}). "
                "Lower the first or raise the second.",
            )
        return settings

    def _severities(self, table: Any, place: Place) -> dict[str, str]:
        if not isinstance(table, dict):
            raise self._wrong(place, table, 'a table of lines such as shear = "off"')
        for rule, level in table.items():
            if rule in (*_SETTINGS, "exclude", "paths", "objects"):
                raise self.document.error((*place, rule), f"{rule} is not a rule. Move it above the rules' header.")
            if rule not in self.rule_names:
                cure = _did_you_mean(rule, self.rule_names) or "`stretcher rules` lists them."
                raise self.document.error((*place, rule), f"{_shown(rule)} is not a rule. {cure}")
            if level not in _LEVELS:
                hint = _did_you_mean(level, _LEVELS) if isinstance(level, str) else ""
                raise self._wrong((*place, rule), level, '"error", "warning", "info" or "off"', hint)
        return table

    def _stretch(self, value: Any, place: Place) -> float | None:
        if value is None:
            return None
        if type(value) not in (int, float) or not 0 <= value <= sys.float_info.max:
            raise self._wrong(place, value, "a finite number, 0 or more, without quotes")
        return float(value)

    def _patterns(self, value: Any, place: Place) -> tuple[str, ...] | None:
        if value is None:
            return None
        wanted = 'a list of one or more patterns in quotes, such as ["rope*"]'
        if not isinstance(value, list) or not value:
            raise self._wrong(place, value, wanted)
        return tuple(self._text(pattern, place, wanted) for pattern in value)

    def _text(self, value: Any, place: Place, wanted: str) -> str:
        if not isinstance(value, str) or not value.strip():
            raise self._wrong(place, value, wanted)
        # "art\ropes" is valid TOML, but its \r is a carriage return.
        if any(character < " " for character in value):
            raise self.document.error(
                place,
                f"{place[-1]} has a backslash that TOML reads as a control character, in {_shown(value)}. "
                "Write paths with / or in 'single quotes'.",
            )
        return value

    def _check_keys(self, table: dict[str, Any], place: Place, known: tuple[str, ...]) -> None:
        for key in table:
            if key in known:
                continue
            if key in self.rule_names:
                cure = f"Put it under [{'overrides.rules' if place else 'rules'}]."
            elif key in ("paths", "objects"):
                cure = "Put it under [[overrides]]."
            elif key == "exclude":
                cure = "Put it at the top of the file, above every header."
            else:
                cure = _did_you_mean(key, known) or f"The keys here are {', '.join(known)}."
            raise self.document.error((*place, key), f"{_shown(key)} is not a known key. {cure}")

    def _wrong(self, place: Place, value: Any, wanted: str, hint: str = "") -> StretcherError:
        return self.document.error(place, f"{place[-1]} must be {wanted}, not {_shown(value)}. {hint}".rstrip())


def _did_you_mean(word: str, names: Collection[str]) -> str:
    name = nearest(word, names)
    return f"Did you mean {name!r}?" if name else ""


def _shown(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a table" if isinstance(value, dict) else "this list"
    if isinstance(value, int) and value.bit_length() > 64:
        return "a number that large"
    text = repr(value) if isinstance(value, str) else str(value).lower()
    return text if len(text) <= 60 else text[:60] + "…"
