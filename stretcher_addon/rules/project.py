"""A configuration together with the prefabs that it points at."""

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

    def catalogue(self, policy: Policy) -> Catalogue | None:
        if policy.prefabs is not None and policy.prefabs not in self._catalogues:
            self._catalogues[policy.prefabs] = scan_prefabs(policy.prefabs)
        return None if policy.prefabs is None else self._catalogues[policy.prefabs]
