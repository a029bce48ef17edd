"""Converting between live stretchers and rigs."""

from collections.abc import Sequence

from bpy.types import Scene

from ..bake import notices
from ..bake.bake import remove_bakes
from ..bake.keys import remove_bake
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..core.errors import StretcherError
from ..kinds.lookup import kind_of
from ..kinds.straight.kind import STRAIGHT
from ..model.activity import without_handlers
from ..model.state import State, check_editable, has_rig, is_baked, is_live, state_of
from .build import build_rigs, remove_rigs
from .check import keeping_the_motion
from .numbers import check_movable
from .status import rig_status


def convert_to_rig(scene: Scene, owners: Sequence[Movable]) -> None:
    """Convert all of them, or none: each rig is played against its live stretcher before it is kept."""
    owners = [owner for owner in owners if state_of(owner) is not State.RIG]
    for owner in owners:
        check_editable(owner)
        if (kind := kind_of(owner)) != STRAIGHT:
            raise StretcherError(
                f"{owner.label} cannot become a rig: constraints cannot pose {kind.noun}. Bake it instead."
            )
    if not owners:
        return
    baked = [owner for owner in owners if is_baked(owner)]
    bare = {owner.object for owner in owners if is_baked(owner) or not owner.object.animation_data}
    with without_handlers(), rig_status.paused(), Rollback() as rollback:
        rollback.keep_scene(scene, rekeyed=baked)
        warnings = [text for owner in baked for text in remove_bake(owner, rollback)]
        if live := [owner for owner in owners if is_live(owner)]:
            with keeping_the_motion(scene, live):
                build_rigs(live, rollback, bare=bare)
        notices.warn(warnings)
        rollback.commit()


def convert_to_live(owners: Sequence[Movable]) -> None:
    changed = [owner for owner in owners if state_of(owner) is not State.LIVE]
    if not changed:
        return
    for owner in changed:
        check_editable(owner)
        check_movable(owner)
    with without_handlers():
        remove_bakes(changed)
        remove_rigs([owner for owner in changed if has_rig(owner)])
