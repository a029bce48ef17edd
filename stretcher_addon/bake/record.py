"""What a bake stores on its owner, so that it can be cleared, repeated and checked."""

import json
from dataclasses import asdict, dataclass, field

from ..core.results import Options
from ..model.pose import HeldPose
from ..model.settings import settings_of
from ..scene.curves import CurveData
from ..scene.movables import Movable


@dataclass(frozen=True)
class BakeRecord:
    """The field names are those of the stored JSON."""

    mode: str
    """The artist's rotation mode."""
    values: dict[str, tuple[float, ...]]
    """The artist's unkeyed rotation, scale and deltas."""
    held: HeldPose | None
    curves: list[CurveData]
    """The artist's curves that the baked ones replaced."""
    drivers: list[tuple[str, int]]
    """The drivers that the bake muted."""
    had_animation: bool
    token: str = ""
    """Also written on the action that holds the baked curves."""
    action: str = ""
    slot: str = ""
    options: Options = field(default_factory=Options)
    keys: int = 0
    max_error: float | None = None
    digest: str = ""
    """Of all that the live pose depended on. Empty while the bake is being made."""

    def store(self, owner: Movable) -> None:
        settings_of(owner).bake = json.dumps(vars(self) | {"options": asdict(self.options)})


def record_of(owner: Movable) -> BakeRecord:
    stored = json.loads(settings_of(owner).bake)
    return BakeRecord(**stored | {"options": Options.checked(**stored["options"])})
