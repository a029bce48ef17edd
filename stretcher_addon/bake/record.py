"""What a bake stores on its owner, so that it can be cleared, repeated and checked."""

import json
from dataclasses import asdict, dataclass, field, fields
from functools import lru_cache

from ..blender.movables import Movable
from ..blender.stamps import Stamp
from ..core.results import Options
from ..model.pose import StoredPose
from ..model.settings import settings_of

CHANNELS = ("rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")
"""The properties that every bake takes over."""
NO_DELTAS = {"delta_rotation_quaternion": (1.0, 0.0, 0.0, 0.0), "delta_scale": (1.0, 1.0, 1.0)}


@dataclass(frozen=True)
class BakeRecord:
    """The field names are those of the stored JSON. A copy of the owner has the same record."""

    mode: str
    """The artist's rotation mode."""
    values: dict[str, tuple[float, ...]]
    """The artist's unkeyed rotation, scale and deltas."""
    held: list[StoredPose] | None
    """The live pose at the time, in one or more pieces."""
    drivers: list[tuple[str, int]]
    """The drivers that the bake muted."""
    had_animation: bool
    token: str
    """The bake ID. Each stamp that the bake left on an action has it too."""
    object: str = ""
    bone: str = ""
    """With `object`, the owner's name at the time. It only settles which of two copies is the original."""
    had_nla: bool = True
    options: Options = field(default_factory=Options)
    keys: int = 0
    max_error: float | None = None

    def store(self, owner: Movable) -> None:
        settings_of(owner).bake = json.dumps(vars(self) | {"options": asdict(self.options)})


def record_of(owner: Movable) -> BakeRecord:
    return parse_record(settings_of(owner).bake)


@lru_cache(maxsize=32)
def parse_record(text: str) -> BakeRecord:
    stored = json.loads(text)
    stored["options"] = Options.checked(**stored["options"])
    return BakeRecord(**{item.name: stored[item.name] for item in fields(BakeRecord) if item.name in stored})


def spare_stamps(owner: Movable) -> list[Stamp]:
    """Return the owner's own copy of its stamps, which outlives the actions."""
    return [Stamp(**stored) for stored in json.loads(settings_of(owner).bake_curves or "[]")]
