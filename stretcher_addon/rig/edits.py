"""Changing a rig's settings. A change that constraints cannot follow is refused, as it would be at conversion."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from ..bake.keys import as_live
from ..blender.compat import current
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..core.errors import StretcherError
from ..core.settings import SETTINGS
from ..graph.dependencies import TARGET_LINK, UP_LINK
from ..graph.links import link_of, reconcile
from ..model.activity import without_handlers
from ..model.rig_values import RIG_NUMBERS, custom_name, has_rig_value, values_of
from ..model.settings import has_settings, settings_of
from ..model.state import has_rig
from .as_built import settings_as_built
from .build import build_rigs, is_out_of_step, rebuild_rigs
from .check import keeping_the_motion
from .layout import layout_of
from .numbers import check_movable
from .parts import parts_of, update_copies
from .status import rig_status

_AIMING = ("enabled", "target", "subtarget", "up_target", "axis", "facing")
"""The settings that decide whether constraints can give the pose. A rig follows any value of the others."""


@contextmanager
def changing_rig(owner: Movable, names: Collection[str]) -> Iterator[None]:
    if not (has_settings(owner) and has_rig(owner)):
        yield
        return
    settings = settings_of(owner)
    before = {name: getattr(values_of(owner) if name in RIG_NUMBERS else settings, name) for name in names}
    with rig_status.paused():
        yield
        _follow(owner, before)


def rig_setting_changed(owner: Movable, name: str) -> None:
    """Blender lets no error out of a property's callback, so a refusal is kept for the panel."""
    if rig_status.pauses or name in {"mute", "prefab"}:
        return
    with rig_status.paused():
        if name in RIG_NUMBERS and has_rig_value(owner, name):
            _pass_numbers(owner, [name])
            return
        try:
            names = (name, "subtarget") if name == "target" else (name,)
            _follow(owner, {each: _previous(owner, each) for each in names})
        except StretcherError as error:
            rig_status.refusals[owner.key] = str(error)


def _follow(owner: Movable, before: Mapping[str, object]) -> None:
    """Make the rig fit settings that have just changed. If it cannot, restore their values from `before`."""
    settings = settings_of(owner)
    rig_status.refusals.pop(owner.key, None)
    _pass_numbers(owner, before)
    reconcile(owner)
    if not is_out_of_step(owner):
        parts = parts_of(owner)
        update_copies(owner, parts.anchor, parts.holder)
        return
    try:
        check_movable(owner)
        if layout_of(owner) and any(getattr(settings, name) != before[name] for name in _AIMING if name in before):
            _try_rig(owner)
    except StretcherError:
        for name, value in before.items():
            setattr(settings, name, value)
        _pass_numbers(owner, before)
        reconcile(owner)
        raise
    rebuild_rigs([owner])


def _pass_numbers(owner: Movable, names: Collection[str]) -> None:
    for name in names:
        if name in RIG_NUMBERS and has_rig_value(owner, name):
            owner.struct[custom_name(name)] = getattr(settings_of(owner), name)


def _try_rig(owner: Movable) -> None:
    """Build a second rig from the new settings, measure it and take it away."""
    scene = current().scene
    with without_handlers(), Rollback() as rollback:
        rollback.keep_scene(scene)
        rollback.enter_context(as_live([owner]))
        try:
            with keeping_the_motion(scene, [owner]):
                build_rigs([owner], rollback)
        except StretcherError as error:
            raise StretcherError(f"{error} The change was put back: to make it, Convert to Live first.") from error


def _previous(owner: Movable, name: str) -> object:
    """Return the value that a setting had before the assignment just made. Blender does not tell, but the rig does."""
    settings, link, up = settings_of(owner), link_of(owner, TARGET_LINK), link_of(owner, UP_LINK)
    found = settings_as_built(owner) | {"target": link and link.target, "up_target": up and up.target}
    found["enabled"] = bool(link and link.target) or (settings.enabled and not settings.target)
    if link and link.target:
        found["subtarget"] = link.subtarget
    if name in RIG_NUMBERS and not settings.override_rig:  # With no custom property, it was built in.
        found[name] = SETTINGS[name].default
    return found.get(name, getattr(settings, name))
