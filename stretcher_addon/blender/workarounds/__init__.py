"""Ways round faults in Blender. Each module names the versions that need it."""
