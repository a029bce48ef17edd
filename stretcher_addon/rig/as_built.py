"""Reading a rig's settings back from its constraints and drivers."""

import json
from typing import Any

from ..blender.compat import has_custom
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..core.settings import SETTINGS
from ..graph.links import reconcile
from ..model.activity import tag_update
from ..model.overrides import is_from_library, is_override
from ..model.rig_values import RIG_NUMBERS, custom_name, rig_constraints
from ..model.settings import settings_of
from ..model.state import OverrideRig, is_baked
from .helpers import is_helper
from .layout import FACE, ROLL, is_loose
from .numbers import move_to_settings
from .parts import parts_of, target_of


def settings_as_built(owner: Movable) -> dict[str, object]:
    """Return those settings that show in the rig's parts, and not in its custom properties."""
    parts = parts_of(owner)
    face: Any = parts.constraints.get(FACE)
    if not (face and parts.drivers):
        return {}
    along = "XYZ".index(face.track_axis[-1])
    width = next((driver.expression for axis, driver in parts.drivers.items() if axis != along), "")
    found: dict[str, object] = {
        "axis": face.track_axis.removeprefix("TRACK_").replace("NEGATIVE_", "-"),
        "facing": "GROUND" if face.type == "LOCKED_TRACK" else "FREE",
        "flat": sum("r" in driver.variables for driver in parts.drivers.values()) == 2,
        "width_mode": "VOLUME" if "pow(max(" in width else "LINEAR",
        "up_target": getattr(parts.constraints.get(ROLL), "target", None),
    }
    if target := target_of(face.target.constraints[0] if is_helper(face.target) else face):
        found |= {"target": target.object, "subtarget": target.bone}
    if owner.parent:
        found["scale_with_parent"] = (parts.unit is not None) == is_loose(owner)
    if holder := parts.holder:
        for name in RIG_NUMBERS:
            # A limit that is always on has no switch of its own.
            limit = name.removeprefix("use_")
            unused = has_custom(holder, custom_name(limit)) if limit != name else SETTINGS[name].default
            found[name] = type(getattr(settings_of(owner), name))(holder.get(custom_name(name), unused))
    return found


def recover_rig(owner: Movable) -> bool:
    """Restore the settings of an override's own rig. Return whether it had lost them.

    Saved without the add-on, an override keeps its constraints and forgets all of its settings.
    """
    settings = settings_of(owner)
    if not is_override(owner.object) or settings.override_rig or is_baked(owner):
        return False
    own = [item for item in rig_constraints(owner) if item.enabled and not is_from_library(owner, item)]
    if not any(is_helper(getattr(constraint, "target", None)) for constraint in own):
        return False
    with Rollback() as rollback:
        move_to_settings([owner], rollback)
        rollback.commit()
    settings.override_rig, settings.rig = OverrideRig.OWN, json.dumps({"had_animation": True})
    for name, value in {"enabled": True, **settings_as_built(owner)}.items():
        setattr(settings, name, value)
    reconcile(owner)
    tag_update(owner.object)
    return True
