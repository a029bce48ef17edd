"""When a stretcher whose sleep is keyed or driven may be awake."""

import math
from collections.abc import Mapping
from typing import cast

from bpy.types import ID, AnimData, FCurve, Scene

from ..blender.animation import all_curves
from ..blender.compat import animation_of, curves_of
from ..blender.evaluation import has_other_frame_handlers, time_scale
from ..blender.movables import Movable
from ..core.ordering import upstream_of
from ..model.state import is_sleep_keyed
from .describe import SLEEP_PATH, Stretcher


class SleepSchedule:
    """Keyed sleep holds the pose of the last whole frame awake, or else the pose that `first` would have had."""

    def __init__(self, scene: Scene, owner: Movable) -> None:
        self._scale = time_scale(scene)
        self._curves: list[FCurve] = []
        self._only_keys = True
        self._add(scene, SLEEP_PATH)
        self._add(owner.object, owner.path(SLEEP_PATH))
        keys = [end / self._scale for curve in self._curves for end in curve.range()[:]]
        self.first = math.floor(min(scene.frame_start, *keys, scene.frame_start if self._only_keys else 1))
        """The earliest frame that counts. A render farm moves the scene's start, so this may lie before it."""
        self.sleeps_before_its_keys = not self.may_be_awake(self.first) and self.first < math.floor(min(keys))
        """Then `first` is the scene's start, so the held pose changes with that."""
        self._last = math.ceil(max([scene.frame_end, *keys]))

    def may_be_awake(self, frame: int) -> bool:
        return not any(_is_on(curve.evaluate(frame * self._scale)) for curve in self._curves)

    def ever_wakes(self) -> bool:
        return any(map(self.may_be_awake, range(self.first, self._last + 1)))

    def _add(self, block: ID, path: str) -> None:
        found = [curve for curve in all_curves(block) if curve.data_path == path and not curve.mute]
        if not found:
            return
        data = cast(AnimData, animation_of(block))
        blended = data.action_blend_type != "REPLACE" or data.action_influence != 1.0 or data.use_tweak_mode
        curve = found[0]
        alone = len(found) == 1 and any(curve == other for other in curves_of(data))
        silent = curve.is_empty or (curve.group and curve.group.mute)
        if alone and not (blended or silent) and data.action_extrapolation == "HOLD":
            self._curves.append(curve)
            self._only_keys &= not curve.modifiers
        else:
            self._only_keys = False


def _is_on(value: float) -> bool:
    """Read a curve's value as Blender does for a switch."""
    return value > 1.0 - 1.2e-7


def order_matters(scene: Scene, stretchers: Mapping[Movable, Stretcher], owner: Movable) -> bool:
    """Return whether a held pose may depend on the frames played before, or on where the scene starts.

    `stretchers` holds the owner's, and those upstream of it.
    """
    if not (stretchers[owner].sleep_keyed or is_sleep_keyed(scene)):
        return False
    schedule = SleepSchedule(scene, owner)
    if not schedule.ever_wakes():
        return False
    posers = {owner} | upstream_of([owner], {other: item.upstream for other, item in stretchers.items()})
    return (
        schedule.sleeps_before_its_keys
        or has_other_frame_handlers()
        or any(stretchers[key].unknown_inputs for key in posers)
    )
