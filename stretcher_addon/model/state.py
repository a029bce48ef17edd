"""Whether an owner is live, baked or a rig. Nothing else works that out from the stored fields."""

from enum import IntEnum, StrEnum

from bpy.types import Scene

from ..blender.animation import all_curves
from ..blender.clips import check_not_tweaking
from ..blender.compat import has_custom
from ..blender.movables import Movable
from ..core.errors import StretcherError
from .settings import DATA_VERSION, Settings, has_settings, scene_settings, settings_of


class State(StrEnum):
    """What poses an owner. Blender numbers the `state` property in this order."""

    LIVE = "LIVE"
    BAKED = "BAKED"
    RIG = "RIG"


class OverrideRig(IntEnum):
    """The values of `override_rig`. An override can neither remove nor alter the parts of its library's rig."""

    AS_SAVED = 0
    """It is no override, or has the library's rig, or neither has one."""
    REMOVED = 1
    """The library's rig is switched off, and its custom properties mean nothing."""
    OWN = 2
    """The same, and the override has a rig of its own. Its numbers stay in the settings."""


def stored_state(settings: Settings) -> State:
    """A baked rig counts as baked, and is a rig again once the bake is cleared."""
    return State.BAKED if settings.bake else State.RIG if settings.rig else State.LIVE


def state_of(owner: Movable) -> State:
    return stored_state(settings_of(owner))


def is_stretcher(movable: Movable) -> bool:
    return has_settings(movable) and settings_of(movable).enabled


def is_live(movable: Movable) -> bool:
    return is_stretcher(movable) and state_of(movable) is State.LIVE


def is_baked(owner: Movable) -> bool:
    return state_of(owner) is State.BAKED


def has_rig(owner: Movable) -> bool:
    """Return whether the owner is a rig, or a baked one."""
    return bool(settings_of(owner).rig)


def has_rig_values(owner: Movable) -> bool:
    """Return whether the owner has a rig's numbers. That holds even while a job plays the rig as a live stretcher."""
    if has_settings(owner) and (stage := settings_of(owner).override_rig):
        return stage == OverrideRig.OWN
    return has_custom(owner.struct, "stretcher_resting_length")


def is_attached(movable: Movable) -> bool:
    """Return whether the movable is set up to carry a live pose."""
    return has_settings(movable) and settings_of(movable).attached


def is_scene_asleep(scene: Scene) -> bool:
    return scene.is_property_set("stretcher") and scene_settings(scene).mute


def is_sleep_keyed(scene: Scene) -> bool:
    return any(curve.data_path == "stretcher.mute" and not curve.mute for curve in all_curves(scene))


def is_asleep_by_hand(scene: Scene) -> bool:
    """Return whether Sleep All holds every live stretcher on every frame. Bakes play on."""
    return is_scene_asleep(scene) and not is_sleep_keyed(scene)


def check_editable(owner: Movable) -> None:
    if owner.object.library:
        raise StretcherError(f"{owner.label} is linked, so it cannot be changed here. Make a library override first.")
    if has_settings(owner) and settings_of(owner).version > DATA_VERSION:
        raise StretcherError(f"{owner.label} was saved by a newer Stretcher. Update the add-on to change it.")
    check_not_tweaking(owner.object)
