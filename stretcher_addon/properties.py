"""The property groups on objects, bones and scenes."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import PointerProperty
from bpy.types import Object, PoseBone, Scene

from .live.changes import change, show
from .model.settings import SceneSettings, Settings, axis_option, parent_scale_option
from .scene.movables import find_movable, owner_of


class Methods(Settings):
    """The methods of the game's component."""

    def set_resting_length(self, length: float) -> None:
        """Set the distance at which the owner has its own size. It shows at the next update."""
        change(owner_of(self), {"resting_length": length})

    def set_width_ratio(self, ratio: float) -> None:
        """Set how width follows length. It shows at the next update."""
        change(owner_of(self), {"width_ratio": ratio})

    def set_stretch_target(self, target: Object | PoseBone | None) -> None:
        """Wake, and stretch to the target at once. With None, stop and hold the pose."""
        owner = owner_of(self)
        if target is None:
            change(owner, {"target": None})
            return
        bone = self.subtarget if isinstance(target, Object) and find_movable(target, self.subtarget) else ""
        change(owner, {"target": target, "subtarget": bone, "mute": False, "enabled": True})
        show(owner, even_asleep=True)

    def sleep(self) -> None:
        """Hold the pose."""
        self.mute = True

    def wake(self) -> None:
        """Follow the target again, from the next update."""
        self.mute = False

    def update(self) -> None:
        """Pose the owner now, asleep or not."""
        show(owner_of(self), even_asleep=True)


class StretcherObjectSettings(Methods):
    if not TYPE_CHECKING:
        axis: axis_option("X")
        scale_with_parent: parent_scale_option(False)


class StretcherBoneSettings(Methods):
    if not TYPE_CHECKING:
        axis: axis_option("Y")
        scale_with_parent: parent_scale_option(True)


class StretcherSceneSettings(SceneSettings):
    pass


_GROUPS = ((Object, StretcherObjectSettings), (PoseBone, StretcherBoneSettings), (Scene, StretcherSceneSettings))


def register() -> None:
    for holder, group in _GROUPS:
        bpy.utils.register_class(group)
        pointer = PointerProperty(
            type=group, name="Stretcher", description="Stretcher settings", override={"LIBRARY_OVERRIDABLE"}
        )
        setattr(holder, "stretcher", pointer)  # noqa: B010


def unregister() -> None:
    for holder, group in _GROUPS:
        delattr(holder, "stretcher")
        bpy.utils.unregister_class(group)
