import bpy

owner = getattr(bpy.context, "stretcher_owner", None) or bpy.context.active_pose_bone or bpy.context.object
settings = owner.stretcher

settings.facing = "FREE"
settings.min_stretch = 1.0
settings.max_stretch = 1.0
settings.use_min_stretch = True
settings.use_max_stretch = True
settings.use_min_width = False
settings.use_max_width = False
