"""Adding and removing many curves of an action, with exact rollback."""

from collections.abc import Iterable

from bpy.types import Action, FCurve

from .animation import split_path
from .compat import curves_in, find_group, new_curve, remove_slot_curve
from .curves import PARKED, CurveData, is_parked, load_curve
from .rollback import Rollback
from .stamps import channel_name


class SlotCurves:
    """The curves of one slot of an action, by bone. The object's own are under the name ""."""

    def __init__(self, action: Action, slot: str, rollback: Rollback) -> None:
        self.action, self.slot, self._rollback = action, slot, rollback
        self._parked: list[FCurve] = []
        self._bones: dict[str, dict[str, FCurve]] = {}
        for curve in curves_in(action, slot):
            if not is_parked(curve):
                self._enter(curve)

    def _enter(self, curve: FCurve) -> None:
        bone, name = split_path(curve.data_path)
        self._bones.setdefault(bone, {})[channel_name(name, curve.array_index)] = curve

    @property
    def bones(self) -> list[str]:
        return list(self._bones)

    def has_any(self) -> bool:
        return any(self._bones.values())

    def of(self, bone: str) -> dict[str, FCurve]:
        """Return a bone's curves, by `channel_name`."""
        return self._bones.get(bone, {})

    def named(self, bone: str, names: Iterable[str]) -> list[FCurve]:
        """Return the curves of some of a bone's properties."""
        starts = tuple(f"{name}[" for name in names)
        return [curve for channel, curve in self.of(bone).items() if channel.startswith(starts)]

    def add(self, path: str, index: int, group: str) -> FCurve:
        curve = new_curve(self.action, self.slot, path, index, group)
        self._rollback.callback(remove_slot_curve, self.action, self.slot, curve)
        self._enter(curve)
        return curve

    def load(self, path: str, saved: CurveData) -> FCurve:
        """Add a saved curve. If its group is gone, that comes back as it was too."""
        new_group = saved["group"] and not find_group(self.action, self.slot, saved["group"])
        curve = self.add(path, saved["index"], saved["group"])
        load_curve(curve, saved)
        for name, value in saved.get("group_options", {}).items() if new_group else ():
            setattr(curve.group, name, value)
        return curve

    def remove(self, curve: FCurve) -> None:
        """Only `finish` deletes the curve. Until then it is parked: muted, with an invalid data path."""
        bone, name = split_path(curve.data_path)
        del self._bones[bone][channel_name(name, curve.array_index)]
        self._rollback.set(curve, "mute", True)
        self._rollback.set(curve, "data_path", PARKED)
        self._parked.append(curve)

    def finish(self) -> None:
        for curve in self._parked:
            remove_slot_curve(self.action, self.slot, curve)
        if self._parked:
            self.action.update_tag()
