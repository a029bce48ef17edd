"""The faults that only some versions of Blender have."""

import bpy

UPDATE_LOSES_BASES = bpy.app.version < (5, 2)
"""An update from a handler copies a changed scene again, without its view layer's bases. Evaluating any object's
visibility then crashes, however much later, unless that update rebuilds the relations too."""
PATHS_SKIP_HANDLERS = bpy.app.version >= (5, 1)
"""Motion paths are calculated without calling frame handlers."""

CANNOT_KEY_BONE_GROUPS = bpy.app.version[:2] == (4, 3)
"""Blender 4.3 inserts no key on a property in a group on a pose bone, by any route. It plays such keys."""

NO_HOOK_AFTER_GLTF = bpy.app.version < (5, 0)
"""The glTF exporter may have no hook that runs once the file is written."""
