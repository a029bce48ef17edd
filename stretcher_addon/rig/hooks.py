"""Handing the layers below the calls that keep rigs in step."""

from . import edits
from .follow import RigFollower
from .status import rig_hooks


def install() -> None:
    follower = RigFollower()
    rig_hooks.setting_changed, rig_hooks.changing = edits.setting_changed, edits.changing
    rig_hooks.follow, rig_hooks.before_saving = follower.follow, follower.before_saving
