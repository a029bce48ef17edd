"""A configuration together with the prefabs that it points at."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..lua.prefabs import Catalogue, scan_prefabs
from .config import Config, Policy


@dataclass(frozen=True)
class Project:
    config: Config
    prefabs: Path | None = None
    """Takes the place of every prefab path in the configuration."""
    _catalogues: dict[Path, Catalogue] = field(default_factory=dict)

    def policy(self, blend: Path | None, object_name: str | None = None) -> Policy:
        policy = self.config.policy(blend, object_name)
        return replace(policy, prefabs=self.prefabs) if self.prefabs else policy

    def read_prefabs(self) -> None:
        """Read every prefab path now, so that a bad one is an error here and no worker reads one again."""
        for settings in (self.config.settings, *(override.settings for override in self.config.overrides)):
            self.catalogue(replace(settings, prefabs=self.prefabs) if self.prefabs else settings)

    def catalogue(self, policy: Policy) -> Catalogue | None:
        if policy.prefabs is not None and policy.prefabs not in self._catalogues:
            self._catalogues[policy.prefabs] = scan_prefabs(policy.prefabs)
        return None if policy.prefabs is None else self._catalogues[policy.prefabs]


@dataclass(frozen=True)
class Request:
    """What the workers of one check are told."""

    projects: Mapping[Path, Project]
    """By the folder of each .blend file."""
    trust_scripts: bool
    plots: bool

    def project_for(self, blend: Path) -> Project:
        return self.projects[blend.absolute().parent]
