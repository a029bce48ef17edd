"""The dynamics of ropes. Nothing here reads or writes Blender's data."""
