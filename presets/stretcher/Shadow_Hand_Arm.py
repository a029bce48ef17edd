import bpy

owner = getattr(bpy.context, "stretcher_owner", None) or bpy.context.active_pose_bone or bpy.context.object
settings = owner.stretcher

settings.resting_length = 4.75
settings.width_ratio = 0.35
settings.width_mode = "LINEAR"
settings.axis = "X"
settings.facing = "GROUND"
settings.flat = True
settings.use_min_stretch = False
settings.use_max_stretch = False
