"""Handing the layers below the calls that keep rigs in step."""

from contextlib import nullcontext

from ..model.rig_hooks import rig_hooks
from ..model.rig_values import RIG_NUMBERS, pass_to_rig
from ..model.upkeep import reconcile
from ..scene.movables import Movable
from .build import rebuild_rig


def _setting_changed(owner: Movable, name: str) -> None:
    if name != "mute" and not (name in RIG_NUMBERS and pass_to_rig(owner, name)):
        reconcile(owner)
        rebuild_rig(owner)


def install() -> None:
    rig_hooks.setting_changed = _setting_changed
    rig_hooks.changed_together = lambda _owner, _names: nullcontext()
    rig_hooks.follow = lambda _updated, _deleted: False
