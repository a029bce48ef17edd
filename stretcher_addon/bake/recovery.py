"""Repairing a file's bakes when it is loaded.

Old ones are migrated. An override gets its bake back after a Blender without the add-on has saved the file: that drops
every override of our settings, the bake's record too, but keeps the baked action.
"""

import bpy
from bpy.app.handlers import persistent

from ..blender.animation import action_users
from ..blender.stamps import RECORDS
from ..model.overrides import is_override
from .keys import adopt_bake
from .migration import migrate_bakes


@persistent  # type: ignore[untyped-decorator]
def _after_load(*_: object) -> None:
    migrate_bakes()
    for obj in bpy.data.objects:
        if is_override(obj) and obj.animation_data:
            for action in {user.action for user in action_users(obj.animation_data) if user.action}:
                for text in () if action.library else action.get(RECORDS, {}).values():
                    adopt_bake(obj, text)


def register() -> None:
    bpy.app.handlers.load_post.append(_after_load)


def unregister() -> None:
    bpy.app.handlers.load_post.remove(_after_load)
