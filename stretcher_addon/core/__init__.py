"""Maths and plain data, free of Blender."""
