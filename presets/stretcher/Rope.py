import bpy

owner = getattr(bpy.context, "stretcher_owner", None) or bpy.context.active_pose_bone or bpy.context.object
settings = owner.stretcher

settings.width_ratio = 0.5
settings.width_mode = "VOLUME"
settings.facing = "FREE"
settings.flat = False
settings.use_min_stretch = False
settings.use_max_stretch = False
