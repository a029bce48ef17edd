"""Blender 4.2: `bpy.context` can keep the address of a scene that has been freed."""

import bpy


def renew_context() -> None:
    """Call this after a load, and before anything is written through `bpy.context.window`.

    Reading `tool_settings` or `layer_collection` stores the scene's address in `bpy.context` itself. Blender 4.2 then
    writes to that address even if the scene is gone. Reading one again replaces it.
    """
    _ = bpy.context.tool_settings
